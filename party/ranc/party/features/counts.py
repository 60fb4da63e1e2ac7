"""Features of mostly-zero columns, such as word counts: weighted unit rows, and their topics."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import eigh, qr

from ranc.party.ridge.design import Reals, Sparse
from ranc.shared.arrays import Floats

TOPICS = (8, 16, 32, 64)
_EXTRA_COLUMNS, _POWER_STEPS = 10, 3
_TOPIC_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class Counts:
    """Terms are sign(x) sqrt(|x| idf), in rows of length 1.

    Topics are the terms' first 8, 16, 32 and 64 principal components, each set in rows of length 1.
    Terms and topics each have total variance 1.
    """

    idf: Floats
    term_gain: float
    components: Reals
    centre: Reals
    """The components of the mean row."""
    topic_gains: Floats

    @classmethod
    def fit(cls, columns: Sparse, precision: str, rng: np.random.Generator) -> "Counts":
        count, width = columns.shape
        idf = 1 + np.log((1 + count) / (1 + np.bincount(columns.indices[columns.data != 0], minlength=width)))
        if count > _TOPIC_ROWS:
            columns, count = columns[np.sort(rng.choice(count, _TOPIC_ROWS, replace=False))], _TOPIC_ROWS
        terms = _terms(columns, idf, precision)
        mean = np.bincount(terms.indices, terms.data, width) / count
        variance = np.square(terms.data).sum(dtype=np.float64) / count - mean @ mean
        components = _components(terms, mean.astype(precision), rng)
        centre = mean.astype(precision) @ components
        variances = np.array([cut.var(0, dtype=np.float64).sum() for cut in _cuts(terms @ components - centre)])
        return cls(idf, float(_gain(variance)), components, centre, _gain(variances) / np.sqrt(len(TOPICS)))

    @property
    def topic_width(self) -> int:
        return sum(min(count, self.components.shape[1]) for count in TOPICS)

    def __call__(self, columns: Sparse) -> tuple[Sparse, Reals]:
        """The terms and the topics."""
        terms = _terms(columns, self.idf, self.components.dtype.name)
        cuts = _cuts(terms @ self.components - self.centre)
        terms.data *= self.term_gain
        return terms, np.hstack([cut * float(gain) for cut, gain in zip(cuts, self.topic_gains, strict=True)])


def _terms(columns: Sparse, idf: Floats, precision: str) -> Sparse:
    count = columns.shape[0]
    squares = np.minimum(np.abs(columns.data, dtype=np.float64), 1e290) * idf[columns.indices]
    row = np.repeat(np.arange(count), np.diff(columns.indptr))
    squares /= np.maximum(np.bincount(row, squares, count), 1e-300)[row]
    data = np.copysign(np.sqrt(squares), columns.data).astype(precision)
    return sparse.csr_array((data, columns.indices, columns.indptr), shape=columns.shape)


def _components(terms: Sparse, mean: Reals, rng: np.random.Generator) -> Reals:
    """The leading principal axes, by a randomised range finder that centres implicitly."""
    count = max(1, min(TOPICS[-1], terms.shape[0] // 2, terms.shape[1]))

    def back(basis: Reals) -> Reals:
        return np.asarray(terms.T @ basis - np.outer(mean, basis.sum(0)))

    axes = back(rng.normal(size=(terms.shape[0], count + _EXTRA_COLUMNS)).astype(mean.dtype))
    for _ in range(_POWER_STEPS):
        axes = back(qr(terms @ axes - mean @ axes, mode="economic", overwrite_a=True, check_finite=False)[0])
    precise = axes.astype(np.float64)
    values, vectors = eigh(precise.T @ precise)
    values, vectors = values[::-1][:count], vectors[:, ::-1][:, :count]
    real = values > max(1e-9 * values[0], terms.shape[0] * float(np.finfo(mean.dtype).eps) ** 1.5)
    return np.asarray(precise @ (vectors[:, real] / np.sqrt(values[real])), mean.dtype)


def _cuts(scores: Reals) -> list[Reals]:
    cuts = (scores[:, :count] for count in TOPICS)
    return [cut / np.maximum(np.linalg.norm(cut, axis=1, keepdims=True), 1e-6) for cut in cuts]


def _gain(variance: Floats) -> Floats:
    return np.where(variance > 1e-6, variance, 1.0) ** -0.5
