"""What a solver hands back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from ranc.coordinator import apm
from ranc.coordinator.vote import JointModel
from ranc.shared.arrays import Floats
from ranc.shared.storage import State

OnRound: TypeAlias = Callable[[int, Callable[[], State]], None]
"""Called after each round with its number, from 1, and a function that gives the state to resume from."""


@dataclass(frozen=True)
class Outcome:
    probabilities: Floats
    """n x C, from the joint model. A labelled row's scores are leave-one-out, so it can disagree with its label."""
    rounds: int
    converged: bool
    """False when the round limit cut the solver short."""
    history: list[float]
    """The stopping residual of each round."""
    singular_values: list[float]
    """Of the final APM, with its columns centred."""
    gamma: float | None
    lambda_: float | None
    targets: Floats
    """K x n x C, perhaps a read-only view: what each party's own model is taught, at weight 1."""
    mix: list[list[float]]
    """Party k's part for a new record is sum_t mix[k][t] S_kt, over the teaching rounds that it took part in."""
    model: JointModel
    weights: list[float]
    """Each party's share of the vote."""


def singular_values(blocks: Floats) -> list[float]:
    """Those of the centred APM of K x n x C blocks."""
    return [float(value) for value in apm.spectrum(apm.centre(apm.join(blocks)))[0]]
