"""Who takes part in a job and with which labels, as id matching leaves it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ranc.coordinator.job.config import JobConfig
from ranc.coordinator.method import Method
from ranc.shared.arrays import UNLABELLED, Indices, Mask
from ranc.shared.errors import InputError
from ranc.shared.files import Roster
from ranc.shared.storage import Format, State, private_folder

PLAN = Format("ranc job plan", 1)


@dataclass(frozen=True)
class Plan:
    """With the parties' replies, this decides the result. It is kept in `STATE/jobs` for resuming and replay."""

    parties: list[str]
    releases: list[int]
    classes: list[str]
    method: State
    ids: list[str]
    """The cohort, sorted, since the roster's own order could reveal labels."""
    rows: Indices
    """Each record's place in the roster."""
    present: Mask
    labels: Indices
    """As the parties see them, without those held out."""
    held_out: Indices
    lacking: list[int]
    """How many of the roster's ids each party lacks."""

    def save(self, state: Path, job: str) -> None:
        PLAN.save(private_folder(state / "jobs") / f"{job}.npz", vars(self))

    @classmethod
    def find(cls, state: Path, job: str) -> "Plan | None":
        path = state / "jobs" / f"{job}.npz"
        return cls(**PLAN.load(path)) if path.exists() else None


def make_plan(
    config: JobConfig,
    roster: Roster,
    shown: Indices,
    order: Indices,
    present: Mask,
    sizes: list[int],
    releases: list[int],
) -> Plan:
    """`present` has its columns in the order of the roster's rows `order`."""
    kept = present.all(axis=0) if config.overlap == "all" else present.any(axis=0)
    counts = "; ".join(
        f"party {name} has {size}, of which {held.sum()} match"
        for name, size, held in zip(config.parties, sizes, present, strict=True)
    )
    counts = f"The roster has {len(roster.ids)} ids; {counts}."
    if not present.any(axis=1).all():
        raise InputError(
            f"No common ids. {counts} Ids are compared as text, so check their spelling: "
            "leading zeros (007 is not 7), letter case, and a decimal point."
        )
    if not kept.any():
        raise InputError(f'No id is common to all parties. {counts} Set overlap to "any" to use them all the same.')
    rows = order[kept]
    labels = shown[rows]
    if len(np.unique(labels[labels != UNLABELLED])) < 2:
        raise InputError(f"The {len(rows)} matched records have labels of fewer than two classes. {counts} Label more.")
    held_out = _hold_out(labels, config.holdout, config.seed)
    labels[held_out] = UNLABELLED
    method = config.model_dump(include=set(Method.model_fields))
    ids = [roster.ids[row] for row in rows.tolist()]
    return Plan(
        list(config.parties),
        releases,
        list(roster.classes),
        method,
        ids,
        rows,
        present[:, kept],
        labels,
        held_out,
        (~present).sum(axis=1).tolist(),
    )


def _hold_out(labels: Indices, share: float, seed: int) -> Indices:
    """A stratified share of the labelled rows. Every class keeps a label."""
    generator, chosen = np.random.default_rng(seed), []
    for label in np.unique(labels[labels != UNLABELLED]):
        rows = generator.permutation(np.flatnonzero(labels == label))
        chosen.append(rows[: min(round(share * len(rows)), len(rows) - 1)])
    held_out = np.sort(np.concatenate(chosen))
    if share and not held_out.size:
        raise InputError(f"A holdout of {share:g} leaves no record to measure on. Raise it, or label more records.")
    return held_out
