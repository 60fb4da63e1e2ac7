"""The paper's E = H - X (X'X + gamma I)^-1 X', for centred X and the centring matrix H, which is never formed."""

from functools import cached_property

import numpy as np
from scipy import sparse

from ranc.party.ridge.design import Design, Reals, Sparse, magnitude
from ranc.party.ridge.exact import Exact, Spectrum
from ranc.party.ridge.iterative import Head, Iterative
from ranc.party.ridge.weighted import Weighted
from ranc.shared.arrays import Floats

_LARGEST_CHEAP = 256
"""Up to this side an eigendecomposition costs next to nothing."""
_KEPT_FACTORS = 2
_MOST_OVERLAPS = 50
"""XX' is factorised as a sparse matrix if a row shares a column with at most this many rows, on average."""


class Operator:
    def __init__(self, design: Design) -> None:
        self._rows = Weighted(design, np.ones(design.shape[0]))
        self._factors: dict[float, Exact | _SparseFactor] = {}

    def apply(self, values: Floats, gamma: float) -> Floats:
        unit = magnitude(values)
        return np.multiply(self._solver(gamma).residual(self._rows.project(values / unit)), unit, dtype=np.float64)

    def _solver(self, gamma: float) -> "Exact | Iterative | _SparseFactor":
        """A triangular factor is the quickest to make and to apply, until gamma keeps changing."""
        rows, factors = self._rows, self._factors
        if gamma in factors:
            return factors[gamma]
        if not rows.can_factorise:
            return Iterative(self._head, gamma)
        if rows.size <= _LARGEST_CHEAP:
            return self._spectrum.solver(gamma)
        if self._sparse_kernel is not None:
            if len(factors) == _KEPT_FACTORS:
                factors.popitem()
            return factors.setdefault(gamma, _SparseFactor(self._sparse_kernel, gamma))
        if len(factors) == _KEPT_FACTORS:
            return self._spectrum.solver(gamma)
        return factors.setdefault(gamma, Exact.cholesky(rows, gamma))

    @cached_property
    def _spectrum(self) -> Spectrum:
        return Spectrum(self._rows)

    @cached_property
    def _head(self) -> Head:
        return Head(self._rows)

    @cached_property
    def _sparse_kernel(self) -> "Sparse | None":
        """XX' without centring, if it is very sparse, as a citation graph's is."""
        rows = self._rows
        if rows.dense_width or rows.count > 2 * rows.width or not rows.energy.any():
            return None
        if np.square(np.bincount(rows.sparse.indices)).sum() > _MOST_OVERLAPS * rows.count:
            return None
        return sparse.csr_array(rows.sparse @ rows.sparse.T, dtype=np.float64)


class _SparseFactor:
    """With M = XX' + gamma I, E y = gamma M^-1 (y - 1 b'), where b makes the result's columns sum to zero."""

    def __init__(self, kernel: Sparse, gamma: float) -> None:
        from scipy.sparse.linalg import splu

        trace = float(kernel.trace())
        gamma = min(max(gamma, 1e-15 * trace), 1e20 * trace)
        matrix = sparse.csc_array(kernel / gamma + sparse.eye_array(kernel.shape[0]))
        self._factor = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        ones = self._factor.solve(np.ones(kernel.shape[0]))
        self._share = ones / ones.sum()

    def residual(self, y: Reals) -> Reals:
        solved = self._factor.solve(np.asarray(y, np.float64))
        return np.asarray(solved - np.outer(self._share, solved.sum(0)))
