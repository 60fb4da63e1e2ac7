"""Training from start to finish: the first round and its vote, then the chosen solver. There is no I/O here."""

from dataclasses import dataclass

from ranc.coordinator import consensus, paper
from ranc.coordinator.estimate import Estimate, estimate
from ranc.coordinator.labels import Labels
from ranc.coordinator.method import Method
from ranc.coordinator.opening import first_round
from ranc.coordinator.outcome import OnRound, Outcome
from ranc.coordinator.views import Views
from ranc.coordinator.vote import JointModel, fit_vote
from ranc.shared.arrays import Floats, Indices
from ranc.shared.errors import InputError
from ranc.shared.storage import State


@dataclass(frozen=True)
class Solution(Outcome):
    """The solver's outcome, beside what stopping after the first round would have given."""

    first_vote: Floats
    first_mix: list[list[float]]
    first_model: JointModel
    estimate: Estimate


def train(
    views: Views,
    labels: Indices,
    classes: int,
    method: Method,
    *,
    resume: State | None = None,
    on_round: OnRound | None = None,
) -> Solution:
    """Train on n records, whose `labels` are classes from 0 or `UNLABELLED`. The same replies give the same result.

    `resume` is a snapshot that `on_round` was offered. The first teaching round is repeated, and the paper's solvers
    then go on from the snapshot. Those of `consensus` are empty, so it starts again.
    """
    known = Labels(labels, classes)
    if not len(known.rows):
        raise InputError("No record has a label. Label some records of each class.")
    on_round = on_round or (lambda number, snapshot: None)
    first, more = first_round(views, known, method.gamma)
    vote = fit_vote(first, known, method.vote, method.seed)
    first_model = consensus.nudged(vote, first, method.seed)
    if method.solver == "consensus":
        outcome = consensus.solve(views, known, method, first, vote, more, on_round)
    else:
        outcome = paper.solve(views, known, method, first, first_model, resume, on_round)
    return Solution(
        **vars(outcome),
        first_vote=first_model.vote(first),
        first_mix=[[1.0] + [0.0] * (len(mix) - 1) for mix in outcome.mix],
        first_model=first_model,
        estimate=estimate(first, known, vote, method.seed),
    )
