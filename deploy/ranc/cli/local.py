"""`ranc demo` and `ranc local`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option


def _given(values: dict[str, object]) -> dict[str, object]:
    return {key: value for key, value in values.items() if value is not None}


def demo(out: Annotated[Path | None, Option(help="Keep the data, results and logs in this folder.")] = None) -> None:
    """Train three party processes on bundled digits, by the default method and by the paper's."""
    import tempfile

    from ranc.cli.display import say, showing_progress
    from ranc.local.demo import run_demo

    with tempfile.TemporaryDirectory() as scratch, showing_progress() as progress:
        lines = run_demo(out or Path(scratch), progress)
    say([*lines, "", f"Reports and logs are in {out}." if out else "Add --out DIR to keep the reports and logs."])


def local(
    views: Annotated[list[str], Argument(metavar="VIEW...", help="One file for each party.")],
    labels: Annotated[str, Option(metavar="FILE", help="The roster. An empty label means unlabelled.")],
    out: Annotated[Path, Option(help="A new folder for the results, states and logs.")],
    solver: Annotated[Literal["consensus", "apg", "admm", "rank1"] | None, Option(help="Default: consensus.")] = None,
    paper: Annotated[bool, Option("--paper", help="As published: release all, linear, plain vote, apg.")] = False,
    id_column: Annotated[str, Option(metavar="NAME")] = "id",
    label_column: Annotated[str, Option(metavar="NAME")] = "label",
    score: Annotated[str | None, Option(metavar="FILE", help="Ids to predict after training.")] = None,
    seed: Annotated[int, Option(help="Governs everything but noise and keys.")] = 0,
    release: Annotated[Literal["default", "all"] | None, Option(help="all: no budget and no noise.")] = None,
    learner: Annotated[Literal["auto", "linear", "rbf"] | None, Option(help="Default: auto.")] = None,
    vote: Annotated[Literal["weighted", "plain"] | None, Option(help="Default: weighted.")] = None,
    gamma: Annotated[float | None, Option(help="The ridge penalty. Default: each party chooses.")] = None,
    lambda_: Annotated[float | None, Option("--lambda", help="The rank penalty of the paper's solvers.")] = None,
    tune: Annotated[bool, Option("--tune", help="Cross-validate lambda and gamma. Needs release all.")] = False,
    overlap: Annotated[Literal["all", "any"], Option(help="any: keep records that some parties lack.")] = "all",
    holdout: Annotated[float, Option(help="The share of labels to measure on, such as 0.2.")] = 0,
    max_rounds: Annotated[int | None, Option(help="The round limit.")] = None,
    tol: Annotated[float | None, Option(help="Where to stop. 0 runs to the round limit.")] = None,
    decimal: Annotated[Literal[".", ","] | None, Option(help="The decimal mark, where files leave doubt.")] = None,
    dates: Annotated[Literal["day-first", "month-first"] | None, Option(help="Where files leave doubt.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="The files' text encoding.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the interrupted job in --out.")] = False,
) -> None:
    """Start a party process for each file, on loopback with mutual TLS, and run a job. The parties see the labels."""
    from ranc.cli.display import say_result, showing_progress
    from ranc.local.launcher import Launcher
    from ranc.local.layout import as_published

    reading = _given({"id_column": id_column, "label_column": label_column})
    reading |= _given({"decimal": decimal, "dates": dates, "encoding": encoding})
    party = _given({"release": release, "learner": learner})
    job = _given({"solver": solver, "vote": vote, "gamma": gamma, "lambda": lambda_, "tune": tune, "seed": seed})
    job |= _given({"overlap": overlap, "holdout": holdout, "max_rounds": max_rounds, "tol": tol})
    if paper:
        party, job = as_published(party, job)
    with showing_progress() as progress, Launcher(len(views), progress) as launcher:
        from ranc.local.job import LocalJob, run_local

        report = run_local(LocalJob(views, labels, out, score, reading, party, job), launcher, progress, resume=resume)
    say_result(report, out)
