"""Ridge by factorising the smaller side, with leave-one-out scores in closed form.

With A and y centred and weighted, coef = (A'A + gamma I)^-1 A'y = A'(AA' + gamma I)^-1 y. Leaving a row out divides
its residual by its slack, 1 - h, where h is its entry on the diagonal of the hat matrix.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import eigh, get_blas_funcs, get_lapack_funcs

from ranc.party.ridge.design import Reals
from ranc.party.ridge.weighted import Weighted
from ranc.shared.arrays import Floats

_LEAST_SLACK = 1e-14
_SKETCH_ROWS = 200_000
_SKETCH_WIDTH = 16
_SMALL_LEVERAGE = 0.01
"""From `_SKETCH_ROWS` on, leverages are first estimated from a random projection. That is good to about a third, which
moves a residual by a fraction of a percent if the leverage is below this. A block with a larger one is done exactly.
"""


class Gram:
    """The Gram matrix of the smaller side. AA' is singular along q, so `lift` qq' is added to it."""

    def __init__(self, rows: Weighted) -> None:
        self.matrix = rows.smaller_gram()
        trace = max(float(np.trace(self.matrix)), 0.0)
        self.lift = trace / rows.count or 1.0
        if rows.is_dual:
            q = rows.q.astype(rows.dtype)
            self.matrix += (self.lift * q) * q.T
        self.floor = float(np.finfo(self.matrix.dtype).eps) * (trace or 1.0)
        """A smaller gamma is lost in rounding."""


@dataclass(eq=False)
class Exact:
    """One gamma's solver, where (Gram + gamma I)^-1 = basis diag(scale) basis'."""

    rows: Weighted
    gamma: float
    lift: float
    basis: Reals
    scale: Reals | None = None
    """None if the basis is the inverse of an upper Cholesky factor."""

    @classmethod
    def cholesky(cls, rows: Weighted, gamma: float) -> "Exact":
        gram = Gram(rows)
        gamma = _usable(gamma, gram.floor)
        routines: Any = get_lapack_funcs(("potrf", "trtri"), dtype=gram.matrix.dtype)
        potrf, trtri = routines
        matrix = gram.matrix if gram.matrix.flags.f_contiguous else gram.matrix.T
        matrix[np.diag_indices(rows.size)] += gamma
        factor, failed = potrf(matrix, lower=1, overwrite_a=1)
        if failed:
            return Spectrum(rows).solver(gamma)
        return cls(rows, gamma, gram.lift, trtri(factor, lower=1, overwrite_c=1)[0].T)

    def coef(self, y: Reals) -> Reals:
        return self.rows.back(self._solve(y)) if self.rows.is_dual else self._solve(self.rows.back(y))

    def residual(self, y: Reals) -> Reals:
        """y - A coef."""
        return self.gamma * self._solve(y) if self.rows.is_dual else y - self.rows.forward(self.coef(y))

    def held_out(self, targets: Floats, plain: Floats) -> Floats:
        """The leave-one-out scores of the rows of non-zero weight, given the plain scores of all rows."""
        rows, slack = self.rows, np.maximum(self.slack, _LEAST_SLACK)[:, None]
        known = targets[rows.active]
        errors = known - plain[rows.active]
        if rows.is_dual:  # a row that is fitted almost exactly loses its digits in that difference
            errors = np.where(slack < 0.5, self.residual(rows.centre(targets)[0]) / rows.root, errors)
        return known - errors / slack

    @cached_property
    def slack(self) -> Floats:
        rows, scale = self.rows, self.scale

        def norms(block: Reals) -> Reals:
            return np.einsum("ij,ij->i", block, block) if scale is None else np.square(block) @ scale

        if rows.is_dual:
            return _dual_slack(norms(self.basis), rows.q[:, 0], self.gamma, self.lift)
        exact, rough = rows.rotation(self.basis, scale is None), None
        if scale is None and rows.count >= _SKETCH_ROWS:
            sketch = np.random.default_rng(0).normal(size=(rows.size, _SKETCH_WIDTH)) / np.sqrt(_SKETCH_WIDTH)
            rough = rows.rotation(self.basis @ sketch)
        leverages = []
        for span, block in rows.blocks():
            estimate = norms(rough(span, block)) if rough else None
            if estimate is None or estimate.max() >= _SMALL_LEVERAGE:
                estimate = norms(exact(span, block))
            leverages.append(estimate)
        return np.asarray(1 - rows.q[:, 0] ** 2 - np.concatenate(leverages), np.float64)

    def _solve(self, values: Reals) -> Reals:
        values = values.astype(self.basis.dtype, copy=False)
        if self.scale is not None:
            return self.basis @ (self.scale[:, None] * (self.basis.T @ values))
        trmm, lower = get_blas_funcs("trmm", dtype=self.basis.dtype), self.basis.T
        return np.asarray(trmm(1.0, lower, trmm(1.0, lower, values, lower=1), lower=1, trans_a=1), np.float64)


class Spectrum:
    """An eigendecomposition, which serves every gamma."""

    def __init__(self, rows: Weighted) -> None:
        gram = Gram(rows)
        self.rows, self._lift, self._floor = rows, gram.lift, gram.floor
        values, self._vectors = eigh(gram.matrix, overwrite_a=True, check_finite=False, driver="evd")
        self._values = np.maximum(values, 0).astype(np.float64)

    @property
    def weakest(self) -> float:
        """The least eigenvalue that is more than rounding error."""
        return float(self._values[self._values > 10 * self._floor].min(initial=np.inf))

    def solver(self, gamma: float) -> Exact:
        gamma = _usable(gamma, self._floor)
        scale = (1 / (self._values + gamma)).astype(self._vectors.dtype, copy=False)
        return Exact(self.rows, gamma, self._lift, self._vectors, scale)

    def best(self, targets: Floats, gammas: Floats) -> Exact:
        """The solver of least weighted leave-one-out squared error. One pass over the rows tries every gamma."""
        rows, y = self.rows, self.rows.centre(targets)[0]
        gammas = np.array([_usable(gamma, self._floor) for gamma in gammas])
        scales = 1 / (self._values[:, None] + gammas)
        along = self._vectors.T @ (y if rows.is_dual else rows.back(y))
        paths = (scales[:, :, None] * along[:, None]).reshape(rows.size, len(gammas) * y.shape[1])
        losses, slacks = np.zeros(len(gammas)), []
        for span, block in [(slice(None), self._vectors)] if rows.is_dual else rows.rotated(self._vectors):
            solved = (block @ paths.astype(block.dtype, copy=False)).reshape(len(block), len(gammas), y.shape[1])
            norms = np.square(block) @ scales.astype(block.dtype)
            if rows.is_dual:
                errors, slack = gammas[:, None] * solved, _dual_slack(norms, rows.q, gammas, self._lift)
            else:
                errors, slack = y[span, None] - solved, 1 - rows.q[span] ** 2 - norms
            losses += (np.square(errors).sum(2) / np.maximum(slack, _LEAST_SLACK) ** 2).sum(0)
            slacks.append(slack)
        # Of gammas that tie, as all do with two rows or constant targets, take the largest.
        chosen = np.flatnonzero(losses <= losses.min() * (1 + 1e-9))[-1]
        solver = self.solver(float(gammas[chosen]))
        solver.slack = np.concatenate([slack[:, chosen] for slack in slacks])
        return solver


def _dual_slack(inverse_diagonal: Reals, q: Reals, gamma: float | Floats, lift: float) -> Floats:
    return np.asarray(gamma * (inverse_diagonal - q**2 / (lift + gamma)), np.float64)


def _usable(gamma: float, floor: float) -> float:
    return float(min(max(gamma, floor), floor * 1e35))
