"""`ranc init`, `ranc run` and `ranc predict`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder.")],
    party: Annotated[list[str], Option(metavar="NAME=HOST:PORT", help="Once for each party.")],
    classes: Annotated[int, Option(min=2, max=1000, help="The most classes that a job may have.")] = 2,
    paper: Annotated[bool, Option("--paper", help="Write the settings of the method as published.")] = False,
    own_keys: Annotated[bool, Option("--own-keys", help="Leave each party to make its own key.")] = False,
) -> None:
    """Write a certificate authority, and a folder with a commented file for each participant."""
    from ranc.cli.display import say
    from ranc.local.scaffold import scaffold

    say(scaffold(folder, party, classes, paper=paper, own_keys=own_keys))


def run(
    job: Annotated[Path, Argument(metavar="JOB.toml")],
    resume: Annotated[bool, Option("--resume", help="Go on with an interrupted job.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only check that every party would take the job.")] = False,
    out: Annotated[Path | None, Option(help="The output folder, in place of the file's.")] = None,
) -> None:
    """Run a job against party endpoints."""
    from threadpoolctl import threadpool_limits

    from ranc.cli.display import say, say_result, showing_progress
    from ranc.coordinator.job import driver
    from ranc.coordinator.job.config import JobConfig
    from ranc.shared.settings import load_settings

    if dry_run:
        say(driver.dry_run(job))
        return
    out = out or load_settings(JobConfig, job).out
    with showing_progress() as progress, threadpool_limits(1):
        report = driver.run_job(job, resume=resume, out=out, progress=progress)
    say_result(report, out)


def predict(
    run: Annotated[Path, Argument(metavar="RUN_DIR", help="The output folder of a finished job.")],
    ids: Annotated[str, Option(metavar="FILE", help="The records to predict.")],
    out: Annotated[Path | None, Option(help="A new CSV file. Default: standard output.")] = None,
    id_column: Annotated[str, Option(metavar="NAME")] = "id",
    job: Annotated[Path | None, Option(help="The job's file, if it has moved.")] = None,
) -> None:
    """Predict more records jointly. The column `parties` says who answered for each."""
    from itertools import compress

    from ranc.cli.display import refuse_to_overwrite, showing_progress
    from ranc.local.launcher import Launcher
    from ranc.local.layout import local_parties
    from ranc.shared.errors import InputError

    refuse_to_overwrite(out)
    own = local_parties(run)
    if own and not any(b'"scores"' in path.read_bytes() for path in own.values()):
        raise InputError(
            f"The parties in {run} do not allow joint predictions, since `ranc local` ran without --score. "
            f'Add "scores" to `replies` in each of {run}/parties/*/party.toml.'
        )
    with showing_progress() as progress, Launcher(len(own), progress) as launcher:
        from ranc.coordinator import Predictor
        from ranc.shared.files import Source, read_ids, write_predictions

        wanted = read_ids(Source.parse(ids, id_column=id_column))
        addresses = launcher.serve(own, all_needed=False)
        with Predictor(run, job=job, addresses=addresses, progress=progress) as predictor:
            prediction = predictor.predict(wanted)
        for note in prediction.notes:
            progress.note(note)
    answered = [";".join(compress(prediction.parties, row)) for row in prediction.answered.T.tolist()]
    write_predictions(out, wanted, prediction.classes, prediction.probabilities, {"parties": answered})
