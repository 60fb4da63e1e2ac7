"""Views from files and from data in memory."""

from typing import Any

import numpy as np
from scipy import sparse

from ranc.party.columns.matrices import matrix_view
from ranc.party.columns.tables import blank_gaps, read_table_view, table_view
from ranc.party.columns.view import View
from ranc.shared.errors import InputError
from ranc.shared.files.engine import Cells, Words
from ranc.shared.files.matrix import Matrix, as_values, read_matrix
from ranc.shared.files.source import Kind, Source
from ranc.shared.files.spelling import listed
from ranc.shared.files.table import Table

_ORIGIN = "The data"


def read_view(source: Source) -> View:
    """Read an owner's file and infer what its columns hold."""
    return read_table_view(source) if source.is_table() else matrix_view(read_matrix(source), source)


def view_from_data(data: Any) -> View:
    """A view of an array, a sparse matrix or a pandas data frame. Its ids are the row numbers."""
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return _frame_view(data)
    if not sparse.issparse(data):
        try:
            data = np.asarray(data)
            data = data.astype(float) if data.dtype.kind in "OUS" else data
        except (TypeError, ValueError) as error:
            raise InputError(f"{_ORIGIN} is not a matrix of numbers ({error}). Pass words in a data frame.") from None
    return matrix_view(Matrix(_ORIGIN, as_values(data, _ORIGIN)))


def _frame_view(frame: Any) -> View:
    names = [str(name) for name in frame.columns]
    if len(set(names)) < len(names):
        raise InputError(f"{_ORIGIN} repeats a column name among {listed(names)}. Rename or remove one.")
    if 0 in frame.shape:
        raise InputError(f"{_ORIGIN} has shape {frame.shape}. A view has at least one row and one column.")
    series = {name: frame.iloc[:, at] for at, name in enumerate(names)}
    declared: dict[str, Kind] = {name: "category" for name in names if series[name].dtype.name == "category"}
    ids = list(map(str, range(len(frame))))
    table = Table(_ORIGIN, ids, {name: _cells(series[name]) for name in names}, "row {}".format)
    return table_view(blank_gaps(table, Source.model_fields["gaps"].default), declared, {})


def _cells(series: Any) -> Cells:
    if series.dtype.kind in "iuf":
        precision = np.float32 if series.dtype.name.lower() == "float32" else np.float64
        return np.asarray(series.to_numpy(precision, na_value=np.nan))
    if series.dtype.kind == "m":
        return np.asarray(series.dt.total_seconds() / 86_400)
    return Words.of(["" if gap else str(value) for value, gap in zip(series, series.isna(), strict=True)])
