"""Which encoded columns are treated as numbers, and which as counts. Values decide, never storage.

Columns are numbered through the encoder's dense part and then its sparse part.
"""

from typing import Any

import numpy as np
from scipy import sparse

from ranc.party.columns import Encoded, Encoder, View
from ranc.party.columns.matrices import blocks
from ranc.party.columns.view import TableView
from ranc.party.ridge.design import Reals, Sparse
from ranc.shared.arrays import Indices

_MOST_NUMBERS = 1000
"""The most columns that are held dense although they are mostly zero."""
_MOST_RARE_NUMBERS = 200
"""The same for columns that are at least nine tenths zero."""


def route(encoder: Encoder, view: View, rows: Indices) -> tuple[Indices, Indices]:
    """The columns that are numbers and those that are counts. A column may be both, and a constant one is neither."""
    layout = encoder.transform(view, rows[:1])
    dense_width = layout.dense.shape[1]
    filled, varies = _survey(encoder, view, rows, layout)
    used = np.flatnonzero(varies)
    if not isinstance(view, TableView) or not (layout.indicator.any() or layout.sparse.shape[1]):
        return _by_density(used, filled, len(rows))
    texts = {column.name for column in view.features if column.kind == "text"}
    is_word = np.array([False] * dense_width + [name in texts for name in encoder.sparse_names or ()])
    plain, levels = used[used < dense_width], used[(used >= dense_width) & ~is_word[used]]
    numbers = _by_density(plain, filled, len(rows))[0] if len(plain) > _MOST_NUMBERS else plain
    if len(levels) <= _MOST_RARE_NUMBERS:
        numbers = np.concatenate([numbers, levels])
    return numbers, np.setdiff1d(used, numbers)


def dense_columns(encoded: Encoded, columns: Indices) -> Reals:
    first, second = _split(encoded, columns)
    dense = encoded.dense if len(first) == encoded.dense.shape[1] else encoded.dense[:, first]
    return np.hstack([dense, _selected(encoded.sparse, second).toarray()]) if len(second) else dense


def sparse_columns(encoded: Encoded, columns: Indices) -> Sparse:
    first, second = _split(encoded, columns)
    part = _selected(encoded.sparse, second)
    return stacked([sparse.csr_array(encoded.dense[:, first]), part], axis=1) if len(first) else part


def stacked(parts: list[Any], axis: int) -> Sparse:
    return parts[0] if len(parts) == 1 else sparse.csr_array((sparse.hstack if axis else sparse.vstack)(parts, "csr"))


def runs(rows: Indices, width: int) -> list[Indices]:
    """The rows in runs that are cheap to encode at this dense width. No rows give one empty run."""
    return [rows[block] for block in blocks(len(rows), max(width, 64))] or [rows]


def _by_density(used: Indices, filled: Indices, count: int) -> tuple[Indices, Indices]:
    density = filled[used].sum() / max(1, count * len(used))
    if density > 0.5:
        return used, used[:0]
    is_wide = len(used) > (_MOST_NUMBERS if density > 0.1 else _MOST_RARE_NUMBERS)
    return used[:0] if is_wide else used, used


def _survey(encoder: Encoder, view: View, rows: Indices, first: Encoded) -> tuple[Indices, Indices]:
    """Each column's count of non-zeros, and whether any row differs there from the first row."""
    width, sparse_width = first.dense.shape[1], first.sparse.shape[1]
    filled, changes = np.zeros(width + sparse_width, np.intp), np.zeros(width + sparse_width, np.intp)
    reference = first.sparse.toarray()[0]
    for run in runs(rows, width):
        encoded = encoder.transform(view, run)
        filled[:width] += np.count_nonzero(encoded.dense, axis=0)
        changes[:width] += (encoded.dense != first.dense).any(0)
        columns, values = encoded.sparse.indices, encoded.sparse.data
        filled[width:] += np.bincount(columns[values != 0], minlength=sparse_width)
        changes[width:] += np.bincount(columns[values != reference[columns]], minlength=sparse_width)
    return filled, changes + filled % len(rows)


def _split(encoded: Encoded, columns: Indices) -> tuple[Indices, Indices]:
    width = encoded.dense.shape[1]
    at = np.searchsorted(columns, width)
    return columns[:at], columns[at:] - width


def _selected(matrix: Sparse, columns: Indices) -> Sparse:
    return matrix if len(columns) == matrix.shape[1] else matrix[:, columns]
