"""A job for one of the paper's solvers: its rounds, and then the classifiers of Eq. 4 and their vote."""

from dataclasses import replace

import numpy as np

from ranc.coordinator import admm, apg, apm, rank1
from ranc.coordinator.labels import Labels
from ranc.coordinator.method import Method
from ranc.coordinator.outcome import OnRound, Outcome, singular_values
from ranc.coordinator.problem import Problem, Solver
from ranc.coordinator.tuning import tune
from ranc.coordinator.views import Views
from ranc.coordinator.vote import JointModel, Scores
from ranc.shared.arrays import UNLABELLED, Floats
from ranc.shared.storage import State

SOLVERS: dict[str, Solver] = {"apg": apg.SOLVER, "admm": admm.SOLVER, "rank1": rank1.SOLVER}
LEAST_SPREAD = 1e-9
LEAST_COMPARED_ROWS = 20


def solve(
    views: Views,
    labels: Labels,
    method: Method,
    first: Scores,
    vote: JointModel,
    resume: State | None,
    on_round: OnRound,
) -> Outcome:
    """Start from the `first` round's scores, which solve Eq. 5 nearly for lambda = 0, or else from `resume`."""
    solver = SOLVERS[method.solver]
    if resume:
        lambda_, gamma = resume["lambda"], resume["gamma"]
    else:
        lambda_, gamma = tune(solver, views, labels, method) if method.tune else (method.strength, method.gamma)
    problem = Problem(views, labels, lambda_, gamma)
    if resume:
        state, history = resume["solver"], list(resume["history"])
    else:
        state, history = solver.start(problem, problem.project(apm.join(first.centred + first.centres[:, None]))), []

    def snapshot() -> State:
        return {"lambda": lambda_, "gamma": gamma, "solver": state, "history": list(history)}

    while len(history) < method.round_limit and not (history and method.settled(history[-1])):
        state, residual = solver.step(problem, state)
        history.append(residual)
        on_round(len(history), snapshot)

    targets = apm.split(state["f"], labels.classes)
    scores = _classifiers(views, targets, gamma)
    scale = np.ones(len(targets)) if vote.plain else _matching_scale(scores, first, labels)
    scores = Scores(scores.centred * scale[:, None, None], scores.centres * scale[:, None], scores.present)
    model = replace(vote, centres=scores.centres)
    return Outcome(
        probabilities=model.vote(scores),
        rounds=len(history),
        converged=method.settled(history[-1]),
        history=history,
        singular_values=singular_values(targets),
        gamma=gamma,
        lambda_=lambda_,
        targets=targets,
        mix=[[0.0, float(factor)] for factor in scale],
        model=model,
        weights=model.influence(scores),
    )


def _classifiers(views: Views, targets: Floats, gamma: float | None) -> Scores:
    """Eq. 4: each party fits its block of the final F."""
    present = views.present
    answers = views.teach(dict(enumerate(targets)), np.ones(present.shape[1]), gamma, release=False)
    centres = (present[:, None] @ targets)[:, 0] / np.maximum(present.sum(axis=1, keepdims=True), 1)
    return Scores.of(np.stack([answers[k].scores for k in range(len(targets))]), centres, present)


def _matching_scale(final: Scores, first: Scores, labels: Labels) -> Floats:
    """The factors that give the final scores the spread of the first, so that the first vote's weights fit them.

    A vote fitted on the final scores would favour whichever view overfits most: every label has shaped F, and
    leaving its row out does not undo that.
    """
    rows = np.flatnonzero(labels.values == UNLABELLED)
    if len(rows) >= LEAST_COMPARED_ROWS:
        final, first = final.at(rows), first.at(rows)
    spread = final.spread()
    scale: Floats = np.divide(first.spread(), spread, out=np.ones(len(spread)), where=spread > LEAST_SPREAD)
    return scale
