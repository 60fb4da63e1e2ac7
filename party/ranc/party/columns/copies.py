"""Columns that merely copy the labels: under other names, as a flag for one class, or as groups of classes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranc.party.columns.view import MatrixView, TableView, View
from ranc.shared.arrays import UNLABELLED, Indices
from ranc.shared.files.engine import Words
from ranc.shared.files.spelling import value_key

_SCREEN = 200
"""Rows that a column must pass before all rows are compared."""
_SURPRISE = 3
"""Bits by which a match must beat chance, given the number of columns."""


def label_copies(view: View, rows: Indices, labels: Indices) -> list[str]:
    """The features whose value follows from the label, where `labels[i]` is the label of row `rows[i]`."""
    rows, labels = rows[labels != UNLABELLED], labels[labels != UNLABELLED]
    _, first, labels = np.unique(labels, return_index=True, return_inverse=True)
    if len(first) < 2:
        return []
    screen = np.union1d(first, np.linspace(0, len(rows) - 1, _SCREEN).astype(np.intp))
    if isinstance(view, TableView):
        candidates, count = _table_candidates(view, rows, labels, screen), len(view.features)
    else:
        assert isinstance(view, MatrixView)
        candidates, count = _matrix_candidates(view, rows, first[labels], screen), view.width
    return [name for name, values in candidates if _evidence(values, labels) >= np.log2(max(count, 1)) + _SURPRISE]


def _evidence(values: NDArray[Any], labels: Indices) -> float:
    """The bits that the labels foretell, or -1 if some class has two values. Gaps are passed over."""
    known = ~np.isnan(values)
    values, labels = values[known], labels[known]
    _, first, labels = np.unique(labels, return_index=True, return_inverse=True)
    if (values != values[first][labels]).any():
        return -1
    if not len(values):
        return 0
    shares = np.unique(values, return_counts=True)[1] / len(values)
    return float(-(shares * np.log2(shares)).sum() * (len(values) - len(first)))


def _table_candidates(
    view: TableView, rows: Indices, labels: Indices, screen: Indices
) -> Iterator[tuple[str, NDArray[Any]]]:
    def numbers(cells: NDArray[Any] | Words) -> NDArray[Any]:
        if not isinstance(cells, Words):
            return cells
        keys: dict[str, int] = {}
        codes = [keys.setdefault(value_key(level), len(keys)) if level else np.nan for level in cells.levels]
        return np.take(codes, cells.codes)

    for column in view.features:
        if _evidence(numbers(column.values[rows[screen]]), labels[screen]) >= 0:
            yield column.name, numbers(column.values[rows])


def _matrix_candidates(
    view: MatrixView, rows: Indices, first_of_class: Indices, screen: Indices
) -> Iterator[tuple[str, NDArray[Any]]]:
    values: Any = view.values
    own, usual = values[rows[screen]].astype(float), values[rows[first_of_class[screen]]].astype(float)
    agrees = (abs(own - usual) > 0).sum(axis=0) == 0
    is_used = (abs(own) > 0).sum(axis=0) > 0
    candidates = np.intersect1d(np.flatnonzero(agrees & is_used), view.kept)
    is_dense = isinstance(values, np.ndarray)
    if not is_dense:
        values = values[:, candidates][rows].tocsc()
    for at, column in enumerate(candidates.tolist()):
        yield str(column), (values[rows, column] if is_dense else values[:, [at]].toarray().ravel()).astype(float)
