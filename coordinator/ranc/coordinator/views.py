"""How solvers see the parties. There are K views of n records in C classes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from ranc.shared.arrays import Floats, Mask


@dataclass(frozen=True)
class Taught:
    """One party's answer to teaching."""

    scores: Floats
    """n x C: leave-one-out on weighted rows, plain elsewhere, and zero on rows that the party lacks."""
    more: bool
    """Whether another round can tell the coordinator anything new."""


class Views(Protocol):
    """Each call is one round, to all parties at once. Where `gamma` is None, each party chooses its own."""

    @property
    def present(self) -> Mask:
        """K x n: which party holds which record."""

    def teach(
        self, targets: Mapping[int, Floats], weights: Floats, gamma: float | None, *, release: bool = True
    ) -> dict[int, Taught]:
        """Have each party k in `targets` fit weighted ridge to its n x C targets.

        A job's first round teaches every party, with weight 1 on labelled rows and 0 elsewhere. With `release=False`
        the fit uses what E is built on, and spends no budget.
        """

    def residual(self, blocks: Floats, gamma: float | None) -> Floats:
        """E_k F_k for K x n x C blocks. E_k is zero in the rows and columns of records that party k lacks."""

    def block_update(self, blocks: Floats, c: float, gamma: float | None) -> Floats:
        """c (E_k + cI)^-1 V_k for K x n x C blocks: Eq. 19 with c = lambda, and Eq. 15 with c = mu beta / 2."""
