"""One job's ridge problems on one design: which gamma, which solver, and what is kept between requests."""

from functools import cached_property
from typing import TypeAlias

import numpy as np

from ranc.party.ridge.design import Design, Fit, magnitude
from ranc.party.ridge.exact import Exact, Spectrum
from ranc.party.ridge.iterative import Head, Iterative
from ranc.party.ridge.operator import Operator
from ranc.party.ridge.weighted import Weighted
from ranc.shared.arrays import Floats

_LEAST_WEIGHT = 1e-12
_BALANCED_GAMMAS = 10.0 ** np.arange(-3, 1.1, 0.5)
_RELATIVE_GAMMAS = 10.0 ** np.arange(-12, 4.1, 0.5)

Solver: TypeAlias = Exact | Iterative


class Learner:
    """Minimises sum_i w_i |x_i coef + bias - target_i|^2 + gamma |coef|^2.

    It is made from a job's first request, whose targets and weights choose gamma wherever a method is given None.
    Nothing is computed until it is needed. The first request's factorisation is kept, and the latest other one.
    """

    def __init__(self, design: Design, targets: Floats, weights: Floats) -> None:
        self.design, self._targets, self._weights = design, targets, weights
        self._latest: tuple[float | None, Solver] | None = None

    @property
    def gamma(self) -> float:
        """The gamma of least leave-one-out error on the first request."""
        return self._variance if self._first is None else self._first.gamma

    @property
    def later_gamma(self) -> float:
        """The geometric mean of `gamma` and the total variance, but at most 32 times `gamma` and at least a third."""
        return self.gamma * float(np.clip(np.sqrt(self._variance / self.gamma), 10**-0.5, 10**1.5))

    def teach(self, targets: Floats, weights: Floats, gamma: float | None = None) -> tuple[Fit, Floats]:
        """The model and n x C scores: leave-one-out on rows of non-zero weight, and plain on the others."""
        solver, unit = self._solver(weights, gamma), magnitude(targets)
        targets = targets / unit
        fit = self._fit(solver, targets)
        scores = fit.predict(self.design)
        if solver is not None and solver.rows.count > 1:
            scores[solver.rows.active] = solver.held_out(targets, scores)
        return Fit(_times(fit.coef, unit), _times(fit.bias, unit)), _times(scores, unit)

    def fit(self, targets: Floats, weights: Floats, gamma: float | None = None) -> Fit:
        unit = magnitude(targets)
        fit = self._fit(self._solver(weights, gamma), targets / unit)
        return Fit(_times(fit.coef, unit), _times(fit.bias, unit))

    def residual(self, values: Floats, gamma: float | None = None) -> Floats:
        """E values, where E = H - X (X'X + gamma I)^-1 X', X is centred, and H centres. All rows have weight 1."""
        return self._operator.apply(values, self.gamma if gamma is None else gamma)

    def block_update(self, values: Floats, c: float, gamma: float | None = None) -> Floats:
        """c (E + cI)^-1 values, for c > 0. This equals values - E' values / (1 + c), with E' at gamma (1 + c) / c."""
        shift = (self.gamma if gamma is None else gamma) * (1 + 1 / c)
        return values - self._operator.apply(values, shift) / (1 + c)

    def _fit(self, solver: Solver | None, targets: Floats) -> Fit:
        if solver is None:
            return Fit(np.zeros((self.design.shape[1], targets.shape[1])), np.zeros(targets.shape[1]))
        y, mean = solver.rows.centre(targets)
        coef = np.asarray(solver.coef(y), np.float64)
        return Fit(coef, mean - solver.rows.mean @ coef)

    def _solver(self, weights: Floats, gamma: float | None) -> Solver | None:
        """None if no row has weight."""
        if gamma is None and np.array_equal(weights, self._weights):
            return self._first
        weights = _significant(weights)
        if not weights.any():
            return None
        if not (self._latest and self._latest[0] == gamma and np.array_equal(weights, self._latest[1].rows.weights)):
            self._latest = None  # free the old factor before making the new one
            chosen, earlier = (self.later_gamma, self._first_rows) if gamma is None else (gamma, None)
            self._latest = gamma, _solver(Weighted(self.design, weights, earlier), chosen)
        return self._latest[1]

    @cached_property
    def _first_rows(self) -> Weighted | None:
        weights = _significant(self._weights)
        return Weighted(self.design, weights) if weights.any() else None

    @cached_property
    def _first(self) -> Solver | None:
        rows = self._first_rows
        if rows is None:
            return None
        targets = self._targets / magnitude(self._targets)
        if not rows.can_factorise:
            return Iterative.best(rows, targets, self._gammas(1e-6 * self._variance))
        spectrum = Spectrum(rows)
        # On the dual side a tiny gamma would fit any targets, and so make E vanish.
        return spectrum.best(targets, self._gammas(spectrum.weakest / (1e2 if rows.is_dual else 1e4)))

    def _gammas(self, least: float) -> Floats:
        """Unscaled columns need a grid that reaches below their weakest direction, but no further."""
        if self.design.balanced:
            return _BALANCED_GAMMAS
        gammas = self._variance * _RELATIVE_GAMMAS
        return gammas[gammas >= min(9e-4 * self._variance, least)]

    @cached_property
    def _variance(self) -> float:
        rows = None if self.design.balanced else self._first_rows
        variance = 0.0 if rows is None else float(rows.energy.sum()) / rows.total
        return variance if variance > 1e-200 else 1.0

    @cached_property
    def _operator(self) -> Operator:
        return Operator(self.design)


def _solver(rows: Weighted, gamma: float) -> Solver:
    if not rows.can_factorise:
        return Iterative(Head(rows), gamma)
    return Exact.cholesky(rows, gamma) if rows.size else Spectrum(rows).solver(gamma)


def _significant(weights: Floats) -> Floats:
    return np.where(weights >= _LEAST_WEIGHT, weights, 0.0)


def _times(values: Floats, unit: float) -> Floats:
    """Scale back, stopping at the largest finite number."""
    limit = float(np.finfo(np.float64).max) / max(unit, 1.0)
    return np.clip(values, -limit, limit) * unit
