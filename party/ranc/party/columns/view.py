"""One owner's records, read and understood but not yet encoded."""

from dataclasses import dataclass

from ranc.party.columns.values import Column, convert
from ranc.shared.arrays import Indices
from ranc.shared.errors import InputError
from ranc.shared.files.grid import Names
from ranc.shared.files.matrix import Matrix, Values
from ranc.shared.files.source import Kind
from ranc.shared.files.spelling import listed, shown
from ranc.shared.files.table import Table

EXCLUDED = "excluded by the owner"
LABEL = "the label column"


@dataclass(eq=False, repr=False)
class View:
    origin: str
    ids: list[str]
    width: int
    """The columns that are features, before encoding, with a text column counted as its vocabulary."""
    notes: list[str]
    """What the owner must be told."""
    left_out: dict[str, str]
    """The columns that are not features, with the reason."""


@dataclass(eq=False, repr=False)
class TableView(View):
    table: Table
    id_column: str | None
    columns: dict[str, Column]
    """Every column that was read, features or not. Excluded columns and the label are never read."""
    ambiguity: str | None = None
    """Why the view can be transformed but not fitted."""

    def __post_init__(self) -> None:
        self._names = Names([*self.columns, *(name for name in self.left_out if name not in self.columns)])
        self._converted: dict[tuple[str, Kind], Column] = {}

    @property
    def features(self) -> list[Column]:
        return [column for name, column in self.columns.items() if name not in self.left_out]

    def column(self, fitted_name: str, kind: Kind, notation: str | None) -> Column:
        """A fitted column, as the kind that it was fitted with, whatever it looks like in this file."""
        name = fitted_name if fitted_name in self.columns else self._names.find(fitted_name)
        if name is None:
            raise missing_column(self.origin, fitted_name, list(self.columns))
        if name not in self.columns:
            raise withheld_column(self.origin, name, self.left_out[name])
        if self.columns[name].kind == kind:
            return self.columns[name]
        if (name, kind) not in self._converted:
            self._converted[name, kind] = convert(self.table, name, kind, fitted=notation)
        return self._converted[name, kind]


@dataclass(eq=False, repr=False)
class MatrixView(View):
    matrix: Matrix
    values: Values
    """The rows of `ids`, with all of the file's columns."""
    kept: Indices
    """The columns to encode. A sparse matrix keeps its constant columns, which cost nothing."""
    excluded: Indices
    gaps: int


def missing_column(origin: str, name: str, names: list[str]) -> InputError:
    return InputError(
        f"{origin} has no column {shown(name)}, which the model was fitted with. Its columns are {listed(names)}. "
        "Add the column, even if it is empty."
    )


def withheld_column(origin: str, name: str, reason: str) -> InputError:
    return InputError(
        f"{origin}: column {shown(name)} is now {reason}, but the model was fitted with it. "
        "Allow it again, or fit a new model in a new release."
    )
