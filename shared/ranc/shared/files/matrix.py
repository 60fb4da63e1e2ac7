"""Files of numbers without names or ids. A record's id is its row number."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ranc.shared.arrays import Mask
from ranc.shared.errors import InputError
from ranc.shared.files import limits
from ranc.shared.files.source import Source, reading
from ranc.shared.files.spelling import listed

Values: TypeAlias = "NDArray[Any] | sparse.csr_array[Any]"


@dataclass(frozen=True)
class Matrix:
    """Records x features."""

    origin: str
    values: Values
    present: Mask | None = None
    """Which rows the view really has, if not all."""
    transposed: bool = False
    ragged: bool = False
    """Whether the file states no width, so that columns past its last are zero."""
    notes: list[str] = field(default_factory=list)

    def ids(self) -> list[str]:
        rows = range(self.values.shape[0]) if self.present is None else np.flatnonzero(self.present).tolist()
        return list(map(str, rows))


def read_matrix(source: Source, width: int | None = None, transposed: bool = False) -> Matrix:
    """Read a view. For new records, `width` and `transposed` tell how the fitted file was laid out."""
    file_format = source.file_format()
    if file_format == "svmlight":
        return Matrix(source.origin, _svmlight(source)[0], ragged=True)
    book = None
    if file_format == "mat":
        from ranc.shared.files.matlab import Workspace

        book = Workspace(source)
    values = as_values(book.view() if book else _load(source), source.origin)

    notes = []
    rows, columns = values.shape
    if source.transposed is not None:
        transposed = source.transposed
    elif width is not None:
        transposed = rows == width and (columns != width or transposed)
    else:
        hints = (book.records() if book else None, source.records)
        records = next((count for count in hints if count in (rows, columns)), rows)
        if transposed := records != rows:
            notes.append(
                f"The matrix is {rows:,} x {columns:,} and there are {records:,} records, so each column is read as "
                "a record. If each row is one, set transposed = false."
            )
    if transposed:
        values = values.T if isinstance(values, np.ndarray) else values.T.tocsr()
    present = book.presence(values) if book else None
    if present is not None:
        notes.append(f"The file marks {np.count_nonzero(~present):,} of {len(present):,} records as absent here.")
    return Matrix(source.origin, values, present, transposed, notes=notes)


def read_targets(source: Source) -> NDArray[Any]:
    """The labels that a matrix file holds, one for each row."""
    match source.file_format():
        case "svmlight":
            return _svmlight(source)[1]
        case "mat":
            from ranc.shared.files.matlab import Workspace

            values = Workspace(source).labels()
        case _:
            values = _load(source)
    if values.ndim > 2 or values.dtype.kind not in "biufU" or (values.ndim == 2 and min(values.shape) != 1):
        raise InputError(f"{source.origin} has shape {values.shape}, but labels are one number or word for each row.")
    return np.ravel(values if isinstance(values, np.ndarray) else values.toarray())


def as_values(data: Any, origin: str) -> Values:
    """Check that `data` is a matrix of real numbers within the limits. A vector is one column."""
    if data.dtype.kind not in "biuf":
        raise InputError(f"{origin} holds {data.dtype.name} values, not real numbers. Save mixed columns as a table.")
    if data.ndim == 1:
        data = data.reshape(-1, 1)
    if data.ndim != 2 or 0 in data.shape:
        raise InputError(f"{origin} has shape {data.shape}. A view is a matrix with one row for each record.")
    _check_shape(data.shape, origin)
    if isinstance(data, np.ndarray):
        return np.asarray(data)
    values: sparse.csr_array[Any] = sparse.csr_array(data)
    if not values.has_canonical_format:
        values = values.copy()
        values.sum_duplicates()
    return values


def _check_shape(shape: tuple[int, ...], origin: str) -> None:
    limits.ROWS.check(shape[0], origin)
    limits.MATRIX_COLUMNS.check(shape[1], origin)


def _load(source: Source) -> Any:
    match source.file_format():
        case "npy":
            with reading(source, "a NumPy file of numbers; pickled objects are never loaded"):
                limits.UNPACKED.check(np.lib.format.open_memmap(source.path, "r").nbytes, source.origin)
                return np.load(source.path, allow_pickle=False)
        case "npz":
            with reading(source, "an .npz file of numbers; pickled objects are never loaded"):
                return _archive(source)
        case _:
            from scipy.io import mminfo, mmread

            with reading(source, "a Matrix Market file"):
                rows, columns, entries, *_ = mminfo(source.path)
                _check_shape((rows, columns), source.origin)
                limits.UNPACKED.check(8 * entries, source.origin)
                _check_inflation(source)
                return mmread(source.path)


def _archive(source: Source) -> Any:
    limits.UNPACKED.check(limits.unpacked_size(source.path), source.origin)
    with np.load(source.path, allow_pickle=False) as archive:
        names = archive.files
        if {"format", "shape", "data"} <= set(names):
            return checked_sparse(sparse.load_npz(source.path))
        name = source.variable or (names[0] if len(names) == 1 else None)
        if name not in names:
            raise InputError(
                f"{source.origin} holds the arrays {listed(names)}. "
                f"Name one with the key variable, or as {source.path}:NAME."
            )
        return archive[name]


def checked_sparse(values: Any) -> Any:
    """SciPy trusts the indices in a file, and would read out of bounds if they were damaged."""
    if hasattr(values, "check_format"):
        values.check_format(full_check=True)
    return values


def _check_inflation(source: Source) -> None:
    if source.gzipped:
        limit = limits.inflation_limit(source.path)
        with source.open() as file:
            limit.check(file.seek(limit.most + 1), source.origin)


def _svmlight(source: Source) -> tuple[Values, NDArray[Any]]:
    from sklearn.datasets import load_svmlight_file

    with reading(source, "an svmlight file"), source.open() as file:
        _check_inflation(source)
        # A column's number is its index in the file, so it cannot shift between files that do and do not use 0.
        values, targets = load_svmlight_file(file, zero_based=True)
    return as_values(values, source.origin), targets
