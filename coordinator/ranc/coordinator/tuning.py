"""Lambda and gamma for the paper's solvers, by cross-validation on the labelled rows.

A fold's labels are hidden, the solver runs from the class shares, and the mean of the parties' F on the hidden rows
is scored: by errors, with squared error to break ties. Gamma is chosen first, then lambda.
"""

from functools import cache

import numpy as np

from ranc.coordinator import apm
from ranc.coordinator.labels import Labels, folds
from ranc.coordinator.method import TUNING_FOLDS, TUNING_GAMMAS, TUNING_LAMBDA_FACTORS, TUNING_ROUNDS, Method
from ranc.coordinator.problem import Problem, Solver
from ranc.coordinator.views import Views
from ranc.shared.errors import InputError


def tune(solver: Solver, views: Views, labels: Labels, method: Method) -> tuple[float, float | None]:
    """The best lambda and gamma. One that `method` gives is kept."""
    if len(labels.rows) < TUNING_FOLDS:
        raise InputError(f"Tuning needs at least {TUNING_FOLDS} labelled records. Label more, or turn tuning off.")
    held_out = folds(labels.values[labels.rows], TUNING_FOLDS, method.seed)

    @cache
    def loss(lambda_: float, gamma: float | None) -> tuple[int, float]:
        guesses = np.empty_like(labels.one_hot)
        for fold in held_out:
            problem = Problem(views, labels.without(labels.rows[fold]), lambda_, gamma)
            state = solver.start(problem, problem.blank)
            for _ in range(TUNING_ROUNDS):
                state, residual = solver.step(problem, state)
                if method.settled(residual):
                    break
            guesses[fold] = apm.split(state["f"][labels.rows[fold]], labels.classes).mean(axis=0)
        return int((guesses.argmax(axis=1) != labels.values[labels.rows]).sum()), apm.norm(guesses - labels.one_hot)

    gamma = method.gamma or min(TUNING_GAMMAS, key=lambda gamma: loss(method.strength, gamma))
    lambdas = [method.strength * factor for factor in (1, *TUNING_LAMBDA_FACTORS)]
    return method.lambda_ or min(lambdas, key=lambda lambda_: loss(lambda_, gamma)), gamma
