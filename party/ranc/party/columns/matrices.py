"""A matrix as a view. Its columns are named by their numbers, from 0."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranc.party.columns.inference import CONSTANT, COUNTER, EMPTY, is_counter
from ranc.party.columns.tables import left_out_notes
from ranc.party.columns.view import EXCLUDED, MatrixView
from ranc.shared.arrays import Indices
from ranc.shared.errors import InputError
from ranc.shared.files.matrix import Matrix, Values
from ranc.shared.files.source import Source
from ranc.shared.files.spelling import shown

_BLOCK_CELLS = 2**20


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Runs of rows that are cheap to copy."""
    step = max(1, _BLOCK_CELLS // max(1, width))
    return (slice(start, start + step) for start in range(0, rows, step))


def matrix_view(matrix: Matrix, source: Source | None = None, fitted: bool = False) -> MatrixView:
    """Without a `source` the matrix is a caller's own, and no column is taken for an id."""
    values = matrix.values if matrix.present is None else matrix.values[np.flatnonzero(matrix.present)]
    ids, count = matrix.ids(), values.shape[1]
    if not ids:
        raise InputError(f"{matrix.origin} marks every record as absent. Check the key presence.")
    excluded = declared = np.zeros(0, np.intp)
    if source:
        if any(kind != "number" for kind in source.types.values()):
            raise InputError(f"{matrix.origin} is a matrix, whose types can only be number. Save it as a table.")
        excluded = _numbers(source.exclude, "exclude", matrix, fitted)
        declared = _numbers(source.types, "types", matrix, fitted)
    allowed = np.ones(count, bool)
    allowed[excluded[excluded < count]] = False
    gaps = _gaps(values, allowed, ids, matrix.origin)

    low, high = _range(values)
    varies = allowed & (low < high)
    left_out = dict.fromkeys(map(str, excluded.tolist()), EXCLUDED)
    notes = list(matrix.notes)
    if not isinstance(values, np.ndarray):
        allowed[0] &= not matrix.ragged or bool(varies[0])  # svmlight usually counts from 1
        kept = np.flatnonzero(allowed)
    else:
        for at in np.flatnonzero(allowed & ~varies).tolist():
            left_out[str(at)] = EMPTY if np.isnan(low[at]) else CONSTANT
        for at in np.setdiff1d(np.flatnonzero(varies & (high == low + len(ids) - 1)), declared).tolist():
            if source and is_counter(values[:, at]):
                left_out[str(at)], varies[at] = COUNTER, False
        kept = np.flatnonzero(varies)
        notes += [] if fitted else left_out_notes(left_out)
    if gaps:
        filling = "the column's mean" if isinstance(values, np.ndarray) else "zero"
        notes.append(f"Gaps are filled with {filling}: {gaps:,} in all.")
    return MatrixView(matrix.origin, ids, int(varies.sum()), notes, left_out, matrix, values, kept, excluded, gaps)


def _numbers(names: Collection[str], key: str, matrix: Matrix, fitted: bool) -> Indices:
    count = matrix.values.shape[1]
    for name in names:
        if not (name.isdecimal() and len(name) < 10 and (fitted or int(name) < count)):
            raise InputError(
                f"{matrix.origin} has no column {shown(name)}, which {key} names. "
                f"Its columns are numbered from 0 to {count - 1}."
            )
    return np.unique(np.array([int(name) for name in names], np.intp))


def _gaps(values: Values, allowed: NDArray[np.bool_], ids: list[str], origin: str) -> int:
    """Count the NaN in the allowed columns, and refuse an infinite value."""
    if values.dtype.kind != "f":
        return 0
    gaps = 0
    for rows, columns, odd in _not_finite(values):
        if (infinite := np.isinf(odd) & allowed[columns]).any():
            at = infinite.argmax()
            raise InputError(
                f"{origin}, row {ids[rows[at]]}, column {columns[at]} (both from 0): the value is infinite (inf). "
                "Put a number, or NaN for a gap."
            )
        gaps += int(allowed[columns].sum())
    return gaps


def _not_finite(values: Values) -> Iterator[tuple[NDArray[Any], NDArray[Any], NDArray[Any]]]:
    if not isinstance(values, np.ndarray):
        at = np.flatnonzero(~np.isfinite(values.data))
        yield np.searchsorted(values.indptr, at, "right") - 1, values.indices[at], values.data[at]
        return
    for block in blocks(*values.shape):
        if not (finite := np.isfinite(values[block])).all():
            rows, columns = np.nonzero(~finite)
            yield rows + block.start, columns, values[block][rows, columns]


def _range(values: Values) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each column's least and greatest value, gaps aside."""
    if isinstance(values, np.ndarray):
        return np.fmin.reduce(values).astype(float), np.fmax.reduce(values).astype(float)
    full = np.bincount(values.indices, minlength=values.shape[1]) == values.shape[0]
    low, high = np.where(full, np.inf, 0.0), np.where(full, -np.inf, 0.0)
    data = np.nan_to_num(values.data.astype(float), copy=False)
    np.minimum.at(low, values.indices, data)
    np.maximum.at(high, values.indices, data)
    return low, high
