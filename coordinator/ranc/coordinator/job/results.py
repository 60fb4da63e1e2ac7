"""What a finished job leaves in its output folder."""

import json
import os
from pathlib import Path

import numpy as np

from ranc.coordinator.federation import Federation
from ranc.coordinator.job.config import JobConfig
from ranc.coordinator.job.plan import Plan
from ranc.coordinator.network.connection import Connection
from ranc.coordinator.report import render
from ranc.coordinator.train import Solution
from ranc.shared.arrays import UNLABELLED
from ranc.shared.files import Roster, write_predictions
from ranc.shared.storage import Format, State, write_private

JOINT_MODEL = Format("ranc joint model", 1)
MODEL_NAME = "model.npz"
REPORT_NAME = "report.json"


def summarise(
    config: JobConfig,
    roster: Roster,
    plan: Plan,
    solution: Solution,
    federation: Federation,
    connections: list[Connection],
    matching_bytes: list[int],
) -> State:
    """The content of `report.json`, which `docs/results.md` describes."""
    estimate = solution.estimate
    first, final = solution.first_vote.argmax(axis=1), solution.probabilities.argmax(axis=1)
    parties = {
        connection.name: {
            "records": int(plan.present[k].sum()),
            "weight": float(solution.weights[k]),
            "alone": float(estimate.alone[k]),
            "gain": float(estimate.gain[k]),
            "adds_nothing": k in estimate.idle,
            "bytes_sent": connection.bytes["received"],
            "bytes_received": connection.bytes["sent"],
            "training_bytes": connection.bytes.total() - matching_bytes[k],
            "released": max(connection.welcome.released, federation.released[k]) if connection.welcome.budget else None,
            "budget": connection.welcome.budget,
            "spent": federation.spent[k],
        }
        for k, connection in enumerate(connections)
    }
    holdout = None
    if (rows := plan.held_out).size:
        truth, confusion = roster.labels[plan.rows[rows]], np.zeros((len(plan.classes),) * 2, int)
        np.add.at(confusion, (truth, final[rows]), 1)
        holdout = {
            "records": len(rows),
            "first_vote": float(np.mean(first[rows] == truth)),
            "final": float(np.mean(final[rows] == truth)),
            "confusion": confusion.tolist(),
        }
    report: State = {
        "version": 1,
        "task": config.task,
        "solver": config.solver,
        "vote": config.vote,
        "rounds": solution.rounds,
        "converged": bool(solution.converged),
        "gamma": solution.gamma,
        "lambda": solution.lambda_,
        "classes": plan.classes,
        "roster": len(roster.ids),
        "records": len(plan.ids),
        "labelled": int((plan.labels != UNLABELLED).sum()),
        "labels": {"shared": config.labels.share, "epsilon": config.labels.epsilon},
        "first_vote_estimate": {
            **{key: float(getattr(estimate, key)) for key in ("accuracy", "low", "high")},
            "confusion": np.asarray(estimate.confusion).tolist(),
        },
        "changed_since_first_vote": float(np.mean(first != final)),
        "holdout": holdout,
        "parties": parties,
        "history": solution.history,
        "singular_values": solution.singular_values,
    }
    return report | {"notes": _notes(config, plan, report)}


def _notes(config: JobConfig, plan: Plan, report: State) -> list[str]:
    notes = []
    if config.lambda_ and report["lambda"] is None:
        notes.append(f"The solver {config.solver} has no lambda, so that setting had no effect.")
    if not report["converged"]:
        notes.append(f"The solver reached its limit of {report['rounds']} rounds before it converged.")
    if left_out := report["roster"] - report["records"]:
        notes.append(f"{left_out} of the roster's {report['roster']} records did not match and have no prediction.")
    if lacking := [f"{name} lacks {count}" for name, count in zip(plan.parties, plan.lacking, strict=True) if count]:
        notes.append(
            f"Of the roster's ids, party {', party '.join(lacking)}. If that is unexpected, check their spelling: "
            "a spreadsheet drops leading zeros, and 007 is not 7."
        )
    if report["labels"]["epsilon"]:
        notes.append("The first vote's estimate is against the randomised labels, so it understates the accuracy.")
    whole = len(report["classes"]) - 1
    for name, party in report["parties"].items():
        if party["spent"]:
            notes.append(f"Party {name} had spent its budget, and answered from the numbers that it released earlier.")
        if party["budget"] is not None and party["budget"] < whole:
            notes.append(
                f"Party {name} has a budget of {party['budget']}, where a whole prediction takes {whole} numbers. "
                "That can cost accuracy."
            )
        if party["adds_nothing"]:
            notes.append(f"Party {name} adds nothing measurable to the other views.")
    return notes


def write_results(job_file: Path, config: JobConfig, plan: Plan, solution: Solution, report: State) -> None:
    out, order = config.out, np.argsort(plan.rows)
    ids = [plan.ids[row] for row in order.tolist()]
    write_predictions(out / "predictions.csv", ids, plan.classes, solution.probabilities[order])
    about = {key: report[key] for key in ("job", "task", "solver", "classes")}
    job = os.path.relpath(job_file.resolve(), out.resolve())
    JOINT_MODEL.save(
        out / MODEL_NAME, about | {"parties": plan.parties, "job_file": job, "vote": solution.model.state()}
    )
    write_private(out / "report.html", render(report).encode())
    write_private(out / REPORT_NAME, json.dumps(report, indent=2).encode())
