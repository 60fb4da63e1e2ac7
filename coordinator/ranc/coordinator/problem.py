"""What the paper's three solvers share: the feasible set D, the parties' replies, and Algorithm 1."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ranc.coordinator import apm
from ranc.coordinator.labels import Labels
from ranc.coordinator.views import Views
from ranc.shared.arrays import Floats
from ranc.shared.storage import State

INNER_ROUNDS = 5


class Problem:
    """Eq. 5 for one lambda and gamma. Every matrix is an n x KC APM."""

    def __init__(self, views: Views, labels: Labels, lambda_: float, gamma: float | None) -> None:
        self.views, self.classes, self.lambda_, self.gamma = views, labels.classes, lambda_, gamma
        parties = len(views.present)
        self._rows = labels.rows
        self._known = np.tile(labels.one_hot, parties)
        self.blank = np.tile(labels.over(labels.shares), parties)
        """Y on the labelled rows, and the class shares on the others."""
        self.scale = max(apm.norm(apm.centre(self.blank)), 1.0)
        """What residuals are relative to: the spread of the labels."""

    def project(self, f: Floats) -> Floats:
        """The nearest point of D: Y on the labelled rows, and within [0, 1]."""
        feasible = f.clip(0, 1)
        feasible[self._rows] = self._known
        return feasible

    def residual(self, f: Floats) -> Floats:
        """[E_1 F_1 ... E_K F_K], in one round."""
        return apm.join(self.views.residual(apm.split(f, self.classes), self.gamma))

    def block_update(self, v: Floats, c: float) -> Floats:
        """c (E_k + cI)^-1 V_k for every k, in one round."""
        return apm.join(self.views.block_update(apm.split(v, self.classes), c, self.gamma))


class Solver(Protocol):
    """A solver's state holds the feasible APM under the key `f`. A state is never changed once it is made."""

    def start(self, problem: Problem, f: Floats) -> State:
        """The state at the feasible point `f`."""

    def step(self, problem: Problem, state: State) -> tuple[State, float]:
        """One round: the next state, and a relative residual that is zero only at a fixed point."""


@dataclass(frozen=True)
class Truncated:
    """Algorithm 1: hold A and B, work on the convex Eq. 7, and take A and B afresh from the new F.

    Each Eq. 7 is warm-started, and left once its residual has halved or after `INNER_ROUNDS`, since precision is
    wasted while A and B still move. The residual reported is never below the one found when they were last taken.
    """

    inner_start: Callable[[Floats], State]
    inner_step: Callable[[Problem, State, Floats], tuple[State, float]]
    centred: bool
    """Whether each column of the APM has a bias of its own, as in Eq. 10."""

    def start(self, problem: Problem, f: Floats) -> State:
        return self.inner_start(f) | {"age": 0}

    def step(self, problem: Problem, state: State) -> tuple[State, float]:
        f, age = state["f"], state["age"]
        ab = state["ab"] if age else apm.leading(apm.centre(f) if self.centred else f, problem.classes - 1)
        inner, residual = self.inner_step(problem, state, ab)
        initial = state["initial"] if age else residual
        age = 0 if residual <= initial / 2 else (age + 1) % INNER_ROUNDS
        return inner | {"ab": ab, "age": age, "initial": initial}, max(residual, initial)
