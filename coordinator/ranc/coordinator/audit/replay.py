"""Training each finished job again on its logged replies, and comparing the result with `predictions.csv`."""

import csv
import tempfile
from collections import defaultdict
from functools import partial
from itertools import zip_longest
from pathlib import Path

import numpy as np

from ranc.coordinator.audit.recording import REQUESTS, TOLERANCE, NeverAsked, Recording, exchange_from
from ranc.coordinator.federation import Federation
from ranc.coordinator.job.plan import Plan
from ranc.coordinator.method import Method
from ranc.coordinator.train import train
from ranc.shared.arrays import Floats
from ranc.shared.audit.entries import Entry
from ranc.shared.audit.reader import Log
from ranc.shared.audit.replayed import NO_PAYLOAD, Replayed
from ranc.shared.errors import AuditError
from ranc.shared.files import write_predictions
from ranc.shared.text import one_line

_PREDICTIONS = "predictions.csv"


def replay_coordinator(log: Log) -> Replayed:
    """`log` has passed `verify`. Raises `AuditError` at the first job whose result does not follow."""
    result = Replayed(("job's result", "jobs' results"), "the logged replies")
    jobs: dict[str, list[tuple[Entry, Entry]]] = defaultdict(list)
    for request, reply in log.exchanges():
        if request["direction"] == "sent" and request["type"] in REQUESTS:
            jobs[str(request["job"])].append((request, reply))
    outputs = {e["job"]: e["fields"]["out"] for e in log.entries() if e["type"] == "finished"}
    for job, exchanges in jobs.items():
        if job not in outputs:
            result.unchecked["training did not finish"] += 1
        elif not all(log.holds(entry) for pair in exchanges for entry in pair):
            result.unchecked[NO_PAYLOAD] += 1
        elif (plan := Plan.find(log.state, job)) is None:
            result.unchecked[f"there is no plan in {log.state / 'jobs'}"] += 1
        elif not (path := (log.state / outputs[job] / _PREDICTIONS).resolve()).is_file():
            result.unchecked[f"{path} is no longer there"] += 1
        else:
            try:
                cause = _difference(path, plan, _train(log, plan, exchanges))
            except NeverAsked as error:
                cause = str(error)
            if cause:
                raise AuditError(
                    f"The result of job {job} does not follow from the replies in {log.folder}: {one_line(cause)}. "
                    "Do not rely on it. Check that this is the version of ranc that ran the job, or run it again."
                )
            result.checked += 1
    return result


def _train(log: Log, plan: Plan, exchanges: list[tuple[Entry, Entry]]) -> Floats:
    recordings = [
        Recording(log, name, [pair for pair in exchanges if pair[0]["peer"] == name]) for name in plan.parties
    ]
    federation = Federation(partial(exchange_from, recordings), plan.ids, plan.present)
    solution = train(federation, plan.labels, len(plan.classes), Method.model_construct(**plan.method))
    federation.finish(solution)
    return solution.probabilities


def _difference(path: Path, plan: Plan, probabilities: Floats) -> str | None:
    order = np.argsort(plan.rows)
    with tempfile.TemporaryDirectory() as folder:
        due = Path(folder, _PREDICTIONS)
        write_predictions(due, [plan.ids[row] for row in order.tolist()], plan.classes, probabilities[order])
        with (
            due.open(encoding="utf-8", newline="") as ours,
            path.open(encoding="utf-8", errors="replace", newline="") as theirs,
        ):
            try:
                for number, (expected, found) in enumerate(
                    zip_longest(csv.reader(ours), csv.reader(theirs), fillvalue=[""]), 1
                ):
                    if expected != found and not _close(expected, found):
                        return f"row {number} of {path} is not what training gives"
            except csv.Error:
                return f"{path} is no longer a CSV file"
    return None


def _close(expected: list[str], found: list[str]) -> bool:
    try:
        pairs = zip(expected[2:], found[2:], strict=True)
        return expected[:2] == found[:2] and all(abs(float(a) - float(b)) <= TOLERANCE for a, b in pairs)
    except ValueError:
        return False
