"""Check a list of views, and turn each into points between which Euclidean distance means something."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np
from scipy import sparse
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.utils import check_array
from sklearn.utils.extmath import row_norms

from ranc.shared.arrays import Floats, Indices, Mask
from ranc.shared.errors import InputError

Matrix: TypeAlias = "Floats | sparse.csr_array[np.float64]"
Metric: TypeAlias = Literal["auto", "standard", "euclidean", "tfidf", "cosine"]

ANGULAR = ("tfidf", "cosine")
COUNTS_DENSITY, COUNTS_WIDTH = 0.2, 10
"""A view with at most this share of non-zero cells, in at least this many columns, is taken for counts."""
LARGEST_VALUE = 1e100
"""Sums of squares of values up to this size stay finite."""
BLOCK_CELLS = 2**17


def check_views(views: Sequence[Any]) -> list[Matrix]:
    """Return the views as float matrices with one number of rows. NaN stands for a missing value."""
    if not isinstance(views, list | tuple) or not views:
        raise InputError("The views must be a non-empty list of matrices. For a single view X, pass [X].")
    matrices: list[Matrix] = []
    for position, view in enumerate(views):
        try:
            matrix = check_array(view, accept_sparse="csr", dtype=np.float64, ensure_all_finite="allow-nan")
        except (TypeError, ValueError) as error:
            cause = str(error).splitlines()[0].rstrip(".:")
            raise InputError(f"View {position} must be a matrix of numbers, one row a record: {cause}.") from None
        if not isinstance(matrix, np.ndarray):
            matrix = sparse.csr_array(matrix, copy=True)
            matrix.sum_duplicates()
        if (np.abs(_values(matrix)) > LARGEST_VALUE).any():
            raise InputError(f"View {position} has values beyond {LARGEST_VALUE:g}. Rescale it.")
        matrices.append(matrix)
    if len(set(rows := [matrix.shape[0] for matrix in matrices])) > 1:
        raise InputError(f"The views have {rows} rows. Give every view the same records in the same order.")
    return matrices


def _values(matrix: Matrix) -> Floats:
    return matrix if isinstance(matrix, np.ndarray) else matrix.data


def _mostly_zero(matrix: Matrix) -> bool:
    values = _values(matrix)
    known = matrix.shape[0] * matrix.shape[1] - np.isnan(values).sum()
    return bool((np.abs(values) > 0).sum() <= COUNTS_DENSITY * known)


def choose_metric(matrix: Matrix, metric: Metric) -> Metric:
    """Settle "auto" by the values, so that it makes no difference whether they are stored densely or sparsely."""
    if metric not in get_args(Metric):
        raise InputError(f"There is no metric {metric!r}. Choose from {', '.join(get_args(Metric))}.")
    if metric != "auto":
        return metric
    return "tfidf" if matrix.shape[1] >= COUNTS_WIDTH and _mostly_zero(matrix) else "standard"


@dataclass(frozen=True)
class Points:
    """The records of one view, ready to be compared."""

    matrix: Matrix
    present: Mask
    """False where the view knows nothing of a record, and so casts no vote on it."""
    reach: float
    """The squared distance from which two records have nothing in common."""

    def squared_distances(self, rows: Indices, other: "Points", columns: Indices) -> Floats:
        """Compare record `rows[i]` with record `columns[i]` of `other`, for each i."""
        distances = np.empty(len(rows))
        step = 1 + BLOCK_CELLS * len(self.present) // (1 + _values(self.matrix).size)
        for start in range(0, len(rows), step):
            block = slice(start, start + step)
            distances[block] = row_norms(self.matrix[rows[block]] - other.matrix[columns[block]], squared=True)
        return distances

    def spread(self) -> float:
        """The mean squared distance between two records that are present, or 1 if they are all alike."""
        if not self.present.any():
            return 1.0
        matrix = self.matrix[np.flatnonzero(self.present)]
        centre: Floats = matrix.mean(axis=0)
        variance = float(row_norms(matrix, squared=True).mean() - centre @ centre)
        return 2 * variance if variance > 0 else 1.0


@dataclass(frozen=True)
class Scaling:
    """What was learned from a view's training rows in order to turn any of its rows into points."""

    metric: Metric
    centre: Floats
    factors: Floats
    """Zero for a constant column. A view with no other kind tells no records apart, so it does not vote."""
    is_sparse: bool

    @classmethod
    def fit(cls, matrix: Matrix, metric: Metric) -> Self:
        metric = choose_metric(matrix, metric)
        centre, factors = np.zeros(matrix.shape[1]), np.ones(matrix.shape[1])
        if metric == "tfidf":
            cells = sparse.csr_array(matrix)
            holders = np.bincount(cells.indices[np.abs(cells.data) > 0], minlength=matrix.shape[1])
            factors = 1 + np.log((1 + matrix.shape[0]) / (1 + holders))
        elif metric != "cosine":
            with np.errstate(invalid="ignore", divide="ignore"):  # A column may be wholly missing.
                moments = StandardScaler().fit(as_dense(matrix))
            centre = np.nan_to_num(moments.mean_)
            varies = np.fmax.reduce(as_dense(matrix)) > np.fmin.reduce(as_dense(matrix))
            factors = np.where(varies, 1 / moments.scale_ if metric == "standard" else 1, 0.0)
        return cls(metric, centre, factors, metric in ANGULAR and _mostly_zero(matrix))

    def points(self, matrix: Matrix) -> Points:
        """Scale the rows. A missing value counts as zero under an angular metric, and else as its column's mean."""
        if self.metric not in ANGULAR:
            scaled = (as_dense(matrix) - self.centre) * self.factors
            present = np.asarray(~np.isnan(scaled).all(axis=1) & self.factors.any())
            return Points(np.nan_to_num(scaled, copy=False), present, np.inf)
        counts = sparse.csr_array(matrix, copy=True)
        counts.data = np.nan_to_num(counts.data)
        if self.metric == "tfidf":
            counts.data = np.sign(counts.data) * np.log1p(np.abs(counts.data)) * self.factors[counts.indices]
        unit = sparse.csr_array(normalize(counts))
        return Points(unit if self.is_sparse else unit.toarray(), row_norms(unit) > 0, reach=2 - 1e-9)


def as_dense(matrix: Matrix) -> Floats:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
