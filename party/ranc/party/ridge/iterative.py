"""Ridge by preconditioned conjugate gradients, for a design whose sides are both too large to factorise.

The preconditioner treats the head (the dense columns and the heaviest sparse ones) exactly, and the rest by its
diagonal. Scores of fitted rows come from cross-fitting, since leave-one-out has no closed form here.
"""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg import eigh

from ranc.party.ridge.design import Design, Reals
from ranc.party.ridge.weighted import Weighted
from ranc.shared.arrays import Floats, Indices

FOLDS = 5
_HEAVY_COLUMNS, _WIDEST_DENSE_HEAD = 512, 2048
_MOST_STEPS = 1000
# Each tolerance bounds the residual of the linear system, relative to its right-hand side.
_FOLD_TOLERANCE, _FIT_TOLERANCE = 1e-3, 1e-4
_OPERATOR_TOLERANCE = {"float32": 1e-5, "float64": 1e-9}

_log = logging.getLogger(__name__)


class Head:
    """The columns that give A its largest singular values, factorised for every gamma."""

    def __init__(self, rows: Weighted) -> None:
        design, width = rows.design, rows.dense_width
        heavy = np.sort(np.argsort(-rows.energy[width:], kind="stable")[: min(_HEAVY_COLUMNS, rows.size // 4)])
        part = replace(design, sparse=design.sparse[:, heavy])
        if width > _WIDEST_DENSE_HEAD:
            part = Design(design.inputs[:, :0], part.sparse)
        self.rows, self._part = rows, Weighted(part, rows.weights)
        self._columns = np.concatenate([np.arange(part.dense_width), width + heavy])
        values, self._vectors = eigh(self._part.gram(), check_finite=False, driver="evd")
        self._values = np.maximum(values, 0)[:, None]
        self._tail = float(np.delete(rows.energy, self._columns).sum()) / rows.count
        if not rows.is_dual:
            del self._part

    def precondition(self, values: Reals, gamma: float) -> Reals:
        if self.rows.is_dual:  # Woodbury's identity for (head head' + shift I)^-1
            shift = gamma + self._tail
            return (values - self._part.forward(self._solve(self._part.back(values), shift))) / shift
        solved = values / (self.rows.energy[:, None] + gamma)
        solved[self._columns] = self._solve(values[self._columns], gamma)
        return solved

    def _solve(self, values: Reals, shift: float) -> Reals:
        return self._vectors @ (self._vectors.T @ values / (self._values + shift))


class Iterative:
    """One gamma's solver, with the methods of `Exact`."""

    def __init__(self, head: Head, gamma: float) -> None:
        self.rows, self._head = head.rows, head
        scale = float(self.rows.energy.sum()) / self.rows.count or 1.0
        self.gamma = min(max(gamma, 100 * float(np.finfo(self.rows.dtype).eps) * scale), 1e20 * scale)

    @classmethod
    def best(cls, rows: Weighted, targets: Floats, gammas: Floats) -> "Iterative":
        """Try gammas on one fold, a decade apart and from the largest down, until two in turn are no better."""
        held, head = next(_folds(rows))
        losses: list[float] = []
        for gamma in gammas[::-2]:
            errors = cls(head, float(gamma))._scores(targets, held) - targets[held]
            losses.append(float(rows.weights[held] @ np.square(errors).sum(1)))
            if np.argmin(losses) < len(losses) - 2:
                break
        return cls(Head(rows), float(gammas[::-2][np.argmin(losses)]))

    def coef(self, y: Reals, tolerance: float = _FIT_TOLERANCE) -> Reals:
        rows = self.rows
        inner, outer = (rows.back, rows.forward) if rows.is_dual else (rows.forward, rows.back)
        solved = conjugate_gradients(
            lambda values: outer(inner(values)) + self.gamma * values,
            lambda values: self._head.precondition(values, self.gamma),
            y if rows.is_dual else rows.back(y),
            tolerance,
        )
        return rows.back(solved) if rows.is_dual else solved

    def residual(self, y: Reals) -> Reals:
        return y - self.rows.forward(self.coef(y, _OPERATOR_TOLERANCE[self.rows.dtype.name]))

    def held_out(self, targets: Floats, plain: Floats) -> Floats:
        """Each row's score under a model fitted without its fold."""
        scores = plain.copy()
        for held, head in _folds(self.rows):
            scores[held] = Iterative(head, self.gamma)._scores(targets, held)
        return scores[self.rows.active]

    def _scores(self, targets: Floats, held: Indices) -> Floats:
        design, (y, mean) = self.rows.design, self.rows.centre(targets)
        coef = np.asarray(self.coef(y, _FOLD_TOLERANCE), np.float64)
        part = replace(design, inputs=design.inputs[held], sparse=design.sparse[held])
        return part.dot(coef) + (mean - self.rows.mean @ coef)


def conjugate_gradients(
    apply: Callable[[Reals], Reals], precondition: Callable[[Reals], Reals], right: Reals, tolerance: float
) -> Reals:
    """Solve a positive definite system for all columns of `right` at once, each with its own step lengths."""

    def inner(one: Reals, other: Reals) -> Floats:
        return np.asarray(np.einsum("ij,ij->j", one, other), np.float64)

    def ratio(above: Floats, below: Floats) -> Floats:
        return above / np.where(below > 0, below, np.inf)

    solved, direction, left = np.zeros(right.shape), np.zeros(right.shape), right.astype(np.float64)
    goal, previous = tolerance**2 * inner(right, right).sum(), np.zeros(right.shape[1])
    for _ in range(_MOST_STEPS):
        if inner(left, left).sum() <= goal:
            return solved
        eased = precondition(left)
        current = inner(left, eased)
        direction *= ratio(current, previous)
        direction += eased
        image = apply(direction)
        step, previous = ratio(current, inner(direction, image)), current
        solved += step * direction
        left -= step * image
    _log.warning("The ridge solve did not converge in %d steps, so its scores are rough. Raise gamma.", _MOST_STEPS)
    return solved


def _folds(rows: Weighted) -> Iterator[tuple[Indices, Head]]:
    """Each fold's rows, and the problem without them. The split depends only on which rows have weight."""
    shuffled = np.random.default_rng(0).permutation(rows.active)
    for fold in range(FOLDS):
        held, weights = np.sort(shuffled[fold::FOLDS]), rows.weights.copy()
        weights[held] = 0
        yield held, Head(Weighted(rows.design, weights))
