"""From a view's columns to numbers, in a way that is fitted once and then holds for any later file."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ranc.party.columns.matrices import blocks, matrix_view
from ranc.party.columns.tables import read_fitted_table
from ranc.party.columns.view import EXCLUDED, MatrixView, TableView, View, withheld_column
from ranc.party.columns.words import categories, count_terms, vocabulary
from ranc.shared.arrays import Floats, Indices, Mask
from ranc.shared.errors import InputError
from ranc.shared.files.engine import Words
from ranc.shared.files.matrix import read_matrix
from ranc.shared.files.source import Kind, Source
from ranc.shared.storage import State

FEW_LEVELS = 32
"""A category with more levels is encoded sparsely."""


@dataclass(frozen=True)
class Encoded:
    """Rows as numbers, unscaled and without gaps. Either part may have no columns."""

    dense: NDArray[np.floating[Any]]
    """Numbers, booleans, dates, and one-hot categories of few levels, in the fitted file's order."""
    indicator: Mask
    """Which columns of `dense` are one-hot."""
    sparse: "sparse.csr_array[Any]"
    """A sparse file's values, word counts, and one-hot categories of many levels."""


class Encoder(ABC):
    @staticmethod
    def fit(view: View, rows: Indices) -> "Encoder":
        """Learn the means, categories and vocabularies of these rows."""
        if isinstance(view, TableView):
            return _TableEncoder.of(view, rows)
        assert isinstance(view, MatrixView)
        return _MatrixEncoder.of(view, rows)

    @staticmethod
    def restore(state: State) -> "Encoder":
        if "columns" in state:
            return _TableEncoder([_Fitted(**column) for column in state["columns"]], state["precision"])
        return _MatrixEncoder(**state)

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def read(self, source: Source) -> View:
        """Read a file of new records with the fitted types."""

    @abstractmethod
    def transform(self, view: View, rows: Indices) -> Encoded: ...

    @property
    @abstractmethod
    def dense_names(self) -> list[str] | None:
        """The source column of each dense column, or None for a matrix, which has no names."""

    @property
    @abstractmethod
    def sparse_names(self) -> list[str] | None:
        """The same for the sparse columns."""


@dataclass(frozen=True)
class _Fitted:
    name: str
    kind: Kind
    notation: str | None = None
    mean: float = 0.0
    terms: list[str] | None = None
    """The categories or the vocabulary."""

    @cached_property
    def position(self) -> dict[str, int]:
        return {term: at for at, term in enumerate(self.terms or ())}

    @property
    def width(self) -> int:
        return 1 if self.terms is None else len(self.terms)

    @property
    def is_sparse(self) -> bool:
        return self.kind == "text" or self.width > FEW_LEVELS


@dataclass(frozen=True)
class _TableEncoder(Encoder):
    columns: list[_Fitted]
    precision: str

    @classmethod
    def of(cls, view: TableView, rows: Indices) -> "_TableEncoder":
        if view.ambiguity:
            raise InputError(view.ambiguity)
        columns = []
        for column in view.features:
            values = column.values[rows]
            if isinstance(values, Words):
                terms = vocabulary(values) if column.kind == "text" else categories(values)
                columns.append(_Fitted(column.name, column.kind, terms=terms))
            else:
                known = values[~np.isnan(values)] if column.gaps else values
                mean = float(known.mean(dtype=float)) if len(known) else 0.0
                columns.append(_Fitted(column.name, column.kind, column.notation, mean))
        stored = {column.values.dtype.name for column in view.features if not isinstance(column.values, Words)}
        return cls(columns, "float32" if stored == {"float32"} else "float64")

    def state(self) -> State:
        keys = "name", "kind", "notation", "mean", "terms"
        columns = [{key: getattr(column, key) for key in keys} for column in self.columns]
        return {"columns": columns, "precision": self.precision}

    def read(self, source: Source) -> View:
        if not source.is_table():
            raise _other_layout(source.origin, fitted_on_table=True)
        return read_fitted_table(source, {column.name: (column.kind, column.notation) for column in self.columns})

    def transform(self, view: View, rows: Indices) -> Encoded:
        if not isinstance(view, TableView):
            raise _other_layout(view.origin, fitted_on_table=True)
        width = sum(column.width for column in self.columns if not column.is_sparse)
        dense, indicator = np.empty((len(rows), width), self.precision, order="F"), np.zeros(width, bool)
        parts, at = [], 0
        for fitted in self.columns:
            column = view.column(fitted.name, fitted.kind, fitted.notation)
            values = column.values[rows]
            if not isinstance(values, Words):
                dense[:, at] = np.where(np.isnan(values), fitted.mean, values) if column.gaps else values
            elif fitted.is_sparse:
                parts.append(count_terms(values, fitted.position, fitted.kind == "text"))
                continue
            else:
                dense[:, at : at + fitted.width] = count_terms(values, fitted.position, False).toarray()
                indicator[at : at + fitted.width] = True
            at += fitted.width
        return Encoded(dense, indicator, sparse.csr_array(sparse.hstack(parts, "csr") if parts else (len(rows), 0)))

    @property
    def dense_names(self) -> list[str]:
        return [column.name for column in self.columns if not column.is_sparse for _ in range(column.width)]

    @property
    def sparse_names(self) -> list[str]:
        return [column.name for column in self.columns if column.is_sparse for _ in range(column.width)]


@dataclass(frozen=True, eq=False)
class _MatrixEncoder(Encoder):
    width: int
    kept: Indices
    means: Floats | None
    """None for a sparse matrix, whose gaps are zeros."""
    transposed: bool
    precision: str

    @classmethod
    def of(cls, view: MatrixView, rows: Indices) -> "_MatrixEncoder":
        values, means = view.values, None
        if isinstance(values, np.ndarray):
            sums, counts = np.zeros(len(view.kept)), np.zeros(len(view.kept))
            for block in blocks(len(rows), values.shape[1]):
                part = _columns(values[rows[block]], view.kept)
                sums += np.nansum(part, axis=0, dtype=float) if view.gaps else part.sum(axis=0, dtype=float)
                counts += len(part) - (np.isnan(part).sum(axis=0) if view.gaps else 0)
            means = sums / np.maximum(counts, 1)
        precision = "float32" if values.dtype.name == "float32" else "float64"
        return cls(values.shape[1], view.kept, means, view.matrix.transposed, precision)

    def state(self) -> State:
        return dict(vars(self))

    def read(self, source: Source) -> View:
        if source.is_table():
            raise _other_layout(source.origin, fitted_on_table=False)
        return self._checked(matrix_view(read_matrix(source, self.width, self.transposed), source, fitted=True))

    def transform(self, view: View, rows: Indices) -> Encoded:
        view = self._checked(view)
        if self.means is None:
            values: Any = sparse.csr_array(self._rows(view, rows)).astype(self.precision, copy=False)
            if view.gaps:
                np.nan_to_num(values.data, copy=False)
            return Encoded(np.zeros((len(rows), 0), self.precision), np.zeros(0, bool), values)
        dense = np.empty((len(rows), len(self.kept)), self.precision)
        for block in blocks(len(rows), self.width):
            values = self._rows(view, rows[block])
            dense[block] = values if isinstance(values, np.ndarray) else values.toarray()
            if view.gaps:
                np.copyto(dense[block], self.means, where=np.isnan(dense[block]))
        return Encoded(dense, np.zeros(len(self.kept), bool), sparse.csr_array((len(rows), 0)))

    def _rows(self, view: MatrixView, rows: Indices) -> Any:
        values: Any = view.values[rows]
        if view.matrix.ragged:
            values.resize((len(rows), self.width))
        return _columns(values, self.kept)

    def _checked(self, view: View) -> MatrixView:
        if not isinstance(view, MatrixView):
            raise _other_layout(view.origin, fitted_on_table=False)
        if view.values.shape[1] != self.width and not view.matrix.ragged:
            raise InputError(
                f"{view.origin} has {view.values.shape[1]:,} columns, but the model was fitted with {self.width:,}. "
                "Give the same columns in the same order."
            )
        if len(view.excluded) and len(withheld := np.intersect1d(view.excluded, self.kept)):
            raise withheld_column(view.origin, str(withheld[0]), EXCLUDED)
        return view

    @property
    def dense_names(self) -> None:
        return None

    @property
    def sparse_names(self) -> None:
        return None


def _columns(values: Any, kept: Indices) -> Any:
    return values if len(kept) == values.shape[1] else values[:, kept]


def _other_layout(origin: str, fitted_on_table: bool) -> InputError:
    layouts = ["a matrix without column names", "a table with named columns"]
    return InputError(
        f"{origin} is {layouts[not fitted_on_table]}, but the model was fitted on {layouts[fitted_on_table]}. "
        "Give new records in the same form."
    )
