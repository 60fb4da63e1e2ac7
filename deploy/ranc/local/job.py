"""`ranc local`: a folder for each participant, party processes on loopback, and a job through the ordinary driver."""

import shutil
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomli_w
from threadpoolctl import threadpool_limits

from ranc.coordinator.job.config import JobConfig
from ranc.coordinator.job.driver import drive
from ranc.coordinator.job.predictor import Predictor
from ranc.local.launcher import Launcher
from ranc.local.layout import COORDINATOR, JOB_FILE, PARTY_FILE
from ranc.shared.certificates import Authority
from ranc.shared.errors import InputError
from ranc.shared.files import Roster, Source, expand, read_ids, read_roster, write_predictions
from ranc.shared.progress import Progress
from ranc.shared.settings import check_settings, load_settings
from ranc.shared.storage import State, exclusive, private_folder, require_unused, write_private
from ranc.shared.wire.grammar import DISCLOSURES, MOST_CLASSES

_HOST = "127.0.0.1"
_CERTIFICATE_DAYS = 3650


@dataclass(frozen=True)
class LocalJob:
    views: Sequence[str]
    labels: str
    out: Path
    score: str | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)
    """Keys of `Source` that hold for every file."""
    party: Mapping[str, Any] = field(default_factory=dict)
    """Keys of each party's file."""
    job: Mapping[str, Any] = field(default_factory=dict)
    """Keys of the job's file."""


def run_local(local: LocalJob, launcher: Launcher, progress: Progress, *, resume: bool = False) -> State:
    """Returns the report."""
    out, job_file = local.out, local.out / COORDINATOR / JOB_FILE
    resume = resume and job_file.exists()
    if not resume:
        require_unused(out)
    labels = Source.parse(local.labels, **local.reading)
    views = _named([view for spec in local.views for view in expand(Source.parse(spec, **local.reading))])
    job = {"out": "..", **local.job, "labels": _table(labels) | {"share": True}}
    job["parties"] = {name: {"address": f"{_HOST}:0"} for name in views}
    check_settings(JobConfig, job, "The options")
    roster = read_roster(labels)
    if len(roster.classes) > MOST_CLASSES:
        raise InputError(f"{labels.origin} has {len(roster.classes)} classes, and the limit is {MOST_CLASSES}.")
    ids = read_ids(Source.parse(local.score, **local.reading)) if local.score else None

    progress.stage(f"Starting {len(views)} parties, which will see the labels")
    with exclusive(out / COORDINATOR, wait=False) if resume else exclusive(out, wait=False):
        if not resume:
            require_unused(out)  # Again, now that no other run can claim it.
        try:
            if not resume:
                _lay_out(local, views, roster)
                write_private(job_file, tomli_w.dumps(job).encode())
            else:
                _check_unchanged(local, views, load_settings(JobConfig, job_file))
            addresses = launcher.serve({name: out / "parties" / name / PARTY_FILE for name in views})
        except InputError:
            for folder in () if resume else ("authority", COORDINATOR, "parties"):
                shutil.rmtree(out / folder, ignore_errors=True)
            raise
    job["parties"] = {name: {"address": address} for name, address in addresses.items()}
    if not resume:
        write_private(job_file, tomli_w.dumps(job).encode())
    config = check_settings(JobConfig, job, "The options", job_file.parent).model_copy(update={"out": out})

    # The coordinator's matrices are thin, and idle BLAS threads would spin on the parties' cores.
    with threadpool_limits(1):
        report = drive(job_file, config, roster, resume=resume, progress=progress, gone=launcher.gone)
        if ids is not None:
            with Predictor(out, addresses=addresses, progress=progress) as predictor:
                prediction = predictor.predict(ids)
            for note in prediction.notes:
                progress.note(note)
            write_predictions(out / "scores.csv", ids, prediction.classes, prediction.probabilities)
            launcher.score_alone(report["job"], ids)
    return report


def _table(source: Source) -> dict[str, Any]:
    return source.model_dump(mode="json", exclude_defaults=True) | {"path": str(source.path.absolute())}


def _named(views: list[Source]) -> dict[str, Source]:
    """Each party is named after its file, with a number where names would clash."""
    named: dict[str, Source] = {}
    for view in views:
        stem = view.name.replace("/", "-").encode(errors="replace")[:56].decode(errors="ignore").strip(". ") or "party"
        name, number = stem, 1
        while name.casefold() in {taken.casefold() for taken in named}:
            number += 1
            name = f"{stem}-{number}"
        named[name] = view
    return named


def _check_unchanged(local: LocalJob, views: Mapping[str, Source], before: JobConfig) -> None:
    """The parties resume from the files that were written for them, so the options must still say the same."""
    same = list(before.parties) == list(views)
    for name, view in views.items() if same else ():
        saved = tomllib.loads((local.out / "parties" / name / PARTY_FILE).read_text("utf-8"))
        saved["data"].pop("records", None)
        same &= saved["data"] == _table(view) and all(
            saved.get(k) == local.party.get(k) for k in ("release", "learner")
        )
        same &= "scores" in saved["policy"]["replies"] or not local.score
    if not same:
        raise InputError(
            f"Cannot resume the job in {local.out}, because its views or the parties' options changed. "
            "Repeat the first command, with --resume."
        )


def _lay_out(local: LocalJob, views: Mapping[str, Source], roster: Roster) -> None:
    authority = Authority.create(private_folder(local.out / "authority"))
    authority.equip(private_folder(local.out / COORDINATOR) / "tls", COORDINATOR, [], _CERTIFICATE_DAYS)
    policy = {
        "coordinators": [COORDINATOR],
        "replies": [reply for reply in DISCLOSURES if reply != "scores" or local.score],
        "min_cohort": 2,
        "max_rounds": 2_000_000,
        "min_gamma": 1e-12,
        "max_gamma": 1e12,
    }
    # Only a roster of all row numbers says how many records a matrix has.
    count = len(roster.ids)
    numbered = not all(view.is_table() for view in views.values()) and set(roster.ids) == set(map(str, range(count)))
    for name, view in views.items():
        folder = private_folder(local.out / "parties" / name)
        authority.equip(folder / "tls", name, [_HOST], _CERTIFICATE_DAYS)
        data = _table(view) | ({"records": count} if numbered and not view.is_table() else {})
        party = {"listen": f"{_HOST}:0", "classes": len(roster.classes), **local.party, "data": data, "policy": policy}
        write_private(folder / PARTY_FILE, tomli_w.dumps(party).encode())
