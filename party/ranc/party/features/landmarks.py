"""Nystroem features of the kernel 1 / (1 + |x - x'|^2), a mixture of Gaussian kernels of all widths."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky, lapack

from ranc.party.ridge.design import Reals, spans
from ranc.shared.arrays import Floats

LANDMARKS = 500
LINEAR_SHARE = 0.3
"""The weight of the columns themselves, beside their kernel features."""
_JITTER = 1e-6
_KMEANS_STEPS = 2
_VARIANCE_ROWS = 2000
_SINGLE_PRECISION_GAIN = 300.0


@dataclass(frozen=True, eq=False)
class Landmarks:
    """The features of x are gain [0.3 x, kernel(x, points) whitening], of total variance 1."""

    points: Floats
    whitening: Floats
    """The inverse of the upper Cholesky factor of the points' own kernel matrix."""
    gain: float

    @classmethod
    def fit(cls, sample: Reals, rng: np.random.Generator) -> "Landmarks":
        """`sample` has total variance 1."""
        shuffled = sample[rng.permutation(len(sample))]
        points = shuffled[:LANDMARKS].astype(np.float64)
        for _ in range(_KMEANS_STEPS if len(sample) > LANDMARKS else 0):
            points = _kmeans_step(points, shuffled)
        points = points[np.sort(np.unique(points.round(9), axis=0, return_index=True)[1])]
        lifted = _lifted(points)
        own = _kernel(points, lifted) + _JITTER * np.eye(len(points))
        whitening = np.ascontiguousarray(lapack.dtrtri(cholesky(own, check_finite=False))[0])
        some = shuffled[-_VARIANCE_ROWS:].astype(np.float64)
        variance = LINEAR_SHARE**2 + (_kernel(some, lifted) @ whitening).var(0).sum()
        return cls(points, whitening, float(variance**-0.5))

    @property
    def suits_single_precision(self) -> bool:
        """Whitening magnifies rounding errors, the more so the closer the points lie."""
        return float(np.square(self.whitening).sum()) / len(self.points) < _SINGLE_PRECISION_GAIN

    def kernel(self, rows: Reals, out: Reals) -> None:
        """Write the kernel between these rows and the points, not yet whitened."""
        _kernel(rows, self._lifted[rows.dtype.name], out)

    @cached_property
    def _lifted(self) -> dict[str, Reals]:
        lifted = _lifted(self.points)
        return {"float64": lifted, "float32": lifted.astype(np.float32)}


def _lifted(points: Reals) -> Reals:
    """The matrix that takes [x, |x|^2, 1] to 1 + |x - point|^2 in one product."""
    return np.vstack([-2 * points.T, np.ones(len(points)), 1 + np.square(points).sum(1)])


def _distances(rows: Reals, lifted: Reals, out: Reals | None = None) -> Reals:
    extended = np.ones((len(rows), rows.shape[1] + 2), rows.dtype)
    extended[:, :-2], extended[:, -2] = rows, np.einsum("ij,ij->i", rows, rows)
    distances: Reals = np.matmul(extended, lifted, out=out)
    return distances


def _kernel(rows: Reals, lifted: Reals, out: Reals | None = None) -> Reals:
    distances = _distances(rows, lifted, out)
    return np.divide(1, distances, out=distances)


def _kmeans_step(points: Floats, sample: Reals) -> Floats:
    """Move each point to the mean of the rows nearest to it. A point with no rows stays put."""
    lifted, count = _lifted(points).astype(np.float32), len(sample)
    blocks = (sample[span].astype(np.float32) for span in spans(count, len(points)))
    nearest = np.concatenate([_distances(block, lifted).argmin(1) for block in blocks])
    members = sparse.csr_array((np.ones(count), (nearest, np.arange(count))), shape=(len(points), count))
    sizes = np.bincount(nearest, minlength=len(points))[:, None]
    return np.where(sizes > 0, members @ sample / np.maximum(sizes, 1), points)
