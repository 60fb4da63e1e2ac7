"""Running a job: connect, match ids, train, write the results."""

import json
import os
import secrets
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ranc.coordinator.federation import Federation, training_terms
from ranc.coordinator.job.checkpoint import CHECKPOINT_NAME, Checkpoint
from ranc.coordinator.job.config import JobConfig
from ranc.coordinator.job.plan import Plan, make_plan
from ranc.coordinator.job.results import REPORT_NAME, summarise, write_results
from ranc.coordinator.job.secrecy import check_consent, commitment_salt, shown_labels
from ranc.coordinator.matching import match_roster
from ranc.coordinator.network.parties import Parties
from ranc.coordinator.train import train
from ranc.shared.errors import InputError, PeerError
from ranc.shared.files import Roster, read_roster
from ranc.shared.progress import SILENT, Progress
from ranc.shared.settings import load_settings
from ranc.shared.storage import State, exclusive, require_unused


def run_job(
    job: str | os.PathLike[str],
    *,
    resume: bool = False,
    out: str | os.PathLike[str] | None = None,
    progress: Progress = SILENT,
) -> State:
    """Run the job in a TOML file, and return the content of its `report.json`. `out` overrides the file's folder."""
    config = load_settings(JobConfig, Path(job))
    if out is not None:
        config = config.model_copy(update={"out": Path(out)})
    check_consent(config)
    roster = read_roster(config.labels)
    if not (config.out / CHECKPOINT_NAME).exists() and not (resume and (config.out / REPORT_NAME).exists()):
        require_unused(config.out)
    return drive(Path(job), config, roster, resume=resume, progress=progress)


def drive(
    path: Path,
    config: JobConfig,
    roster: Roster,
    *,
    resume: bool,
    progress: Progress,
    gone: Callable[[str], bool] = lambda _: False,
) -> State:
    """Run a job whose files have been read, in an output folder that is its own."""
    for note in roster.notes:
        progress.note(note)
    with exclusive(config.out, wait=False):
        if (config.out / REPORT_NAME).exists() and not (config.out / CHECKPOINT_NAME).exists():
            progress.note(f"The job in {config.out} had already finished.")
            return dict(json.loads((config.out / REPORT_NAME).read_bytes()))
        checkpoint = Checkpoint(config, roster, resume=resume)
        terms = training_terms(checkpoint.job, config.task, roster.classes, config)
        run = _Run(config, roster, checkpoint, progress)
        try:
            with Parties(config, terms, progress, gone=gone) as parties:
                report = run.conduct(parties, path)
        except BaseException as error:
            if not run.begun:
                checkpoint.remove()
            elif isinstance(error, PeerError):
                raise PeerError(f"{error} The job can go on with --resume.") from None
            raise
        checkpoint.remove()
    return report


class _Run:
    def __init__(self, config: JobConfig, roster: Roster, checkpoint: Checkpoint, progress: Progress) -> None:
        self._config, self._roster, self._checkpoint, self._progress = config, roster, checkpoint, progress
        self._federation: Federation | None = None

    @property
    def begun(self) -> bool:
        """Whether there is anything to resume."""
        return self._checkpoint.resumed or (self._federation is not None and self._federation.agreed)

    def conduct(self, parties: Parties, path: Path) -> State:
        config, checkpoint, progress = self._config, self._checkpoint, self._progress
        progress.stage("Connecting")
        parties.open(all_needed=True)
        if config.tune and (limited := [c.name for c in parties.connections if c.welcome.budget is not None]):
            raise InputError(f'Tuning needs release = "all" at every party, and {", ".join(limited)} has a budget.')
        started = time.perf_counter()
        plan = self._plan(parties)
        aligned = time.perf_counter()
        matching_bytes = [connection.bytes.total() for connection in parties.connections]

        def on_round(_: int, snapshot: Callable[[], State]) -> None:
            progress.advance()
            checkpoint.offer(snapshot)

        progress.stage(f"Training with {config.solver} on {len(plan.ids)} records")
        self._federation = federation = Federation(parties.exchange, plan.ids, plan.present, commitment_salt(config))
        solution = train(
            federation, plan.labels, len(plan.classes), config, resume=checkpoint.solver, on_round=on_round
        )
        progress.stage("Saving the parties' models")
        federation.finish(solution)
        seconds = {"align": aligned - started, "train": time.perf_counter() - aligned}
        parties.log.note("finished", {"out": os.path.relpath(config.out, config.state)}, job=checkpoint.job)
        parties.close()

        report = summarise(config, self._roster, plan, solution, federation, parties.connections, matching_bytes)
        report = {"job": checkpoint.job, "seconds": seconds, **report}
        write_results(path, config, plan, solution, report)
        return report

    def _plan(self, parties: Parties) -> Plan:
        config, roster, job = self._config, self._roster, self._checkpoint.job
        releases = [connection.welcome.release for connection in parties.connections]
        if plan := Plan.find(config.state, job):
            if moved := [
                name for name, *pair in zip(plan.parties, plan.releases, releases, strict=True) if len(set(pair)) > 1
            ]:
                raise InputError(f"Cannot resume, because {', '.join(moved)} has another release now. Start a new job.")
            return plan
        self._progress.stage("Matching ids")
        order = np.array(sorted(range(len(roster.ids)), key=roster.ids.__getitem__))
        ids = [roster.ids[row] for row in order.tolist()]
        present, sizes = match_roster(parties.exchange, len(releases), ids, self._progress)
        plan = make_plan(config, roster, shown_labels(config, roster), order, present, sizes, releases)
        plan.save(config.state, job)
        return plan


def dry_run(path: Path, progress: Progress = SILENT) -> list[str]:
    """Check each party's reachability, certificate, version and policy. No id or label is sent, and no budget spent."""
    config = load_settings(JobConfig, path)
    terms = training_terms(secrets.token_hex(8), config.task, read_roster(config.labels).classes, config, "check")
    with Parties(config, terms, progress, patient=False) as parties:
        failures = parties.open(all_needed=False)
    lines = []
    for k, connection in enumerate(parties.connections):
        if k in failures:
            lines.append(str(failures[k]))
            continue
        welcome = connection.welcome
        state = 'release = "all"' if welcome.budget is None else f"{welcome.released} of {welcome.budget} released"
        lines.append(f"Party {connection.name} is ready: protocol version {welcome.version}, {state}.")
    if failures:
        raise PeerError("\n".join(["Not every party is ready.", *lines]))
    try:
        check_consent(config)
    except InputError as error:
        lines.append(str(error))
    return lines
