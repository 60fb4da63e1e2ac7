"""Rows of cells, from a text file or a sheet: which is the header, and which are records."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TypeAlias

from ranc.shared.errors import InputError
from ranc.shared.files import limits
from ranc.shared.files.source import Source
from ranc.shared.files.spelling import PLAIN_NUMBER, listed, name_key, shown

Row: TypeAlias = tuple[int, list[str]]
"""The line on which a row begins, from 1, and its cells."""

HEADER_SEARCH = 50
"""How many rows of titles and remarks may stand above the header."""


class Names:
    """Column names, found as spelled or else whatever their case and spacing."""

    def __init__(self, names: Iterable[str]) -> None:
        self._alike: dict[str, list[str]] = {}
        for name in names:
            self._alike.setdefault(name_key(name), []).append(name)

    def alike(self, name: str) -> list[str]:
        return self._alike.get(name_key(name), [])

    def meant(self, name: str) -> list[str]:
        return [name] if name in self.alike(name) else self.alike(name)

    def find(self, name: str) -> str | None:
        meant = self.meant(name)
        return meant[0] if len(meant) == 1 else None


def column_names(cells: Sequence[str], source: Source) -> list[str]:
    """The names in a header. A column without one is called by its position."""
    limits.TABLE_COLUMNS.check(len(cells), source.origin)
    names = [cell.strip() or f"column {number}" for number, cell in enumerate(cells, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{source.origin} has more than one column named {listed(repeated)}. Rename or remove one.")
    return names


def find_header(rows: Iterable[Row], source: Source) -> Row | None:
    """The first row that names the id column, unless it is a title such as `ID`, or a record from Idaho."""
    wanted = name_key(source.id_column)
    header, fullest = None, 0
    for line, cells in rows:
        limits.TABLE_COLUMNS.check(len(cells), source.origin)
        filled = set(map(str.strip, cells)) - {""}
        is_record = len(filled) <= fullest and (header or len(filled) > 2 or any(map(PLAIN_NUMBER.fullmatch, filled)))
        if not is_record and wanted in map(name_key, filled):
            header = line, cells
            if len(filled) > 2:
                break
        fullest = max(fullest, len(filled))
    return header


def no_id_column(source: Source, rows: Sequence[list[str]]) -> InputError:
    """The refusal of a table whose first rows do not name the id column."""
    cells = [cell.strip() for cell in max(rows, key=lambda row: sum(map(bool, row)), default=[])]
    if not any(cells):
        return InputError(f"{source.origin} is empty. Export it again.")
    if sum(bool(PLAIN_NUMBER.fullmatch(cell)) for cell in cells) > len(cells) / 2:
        return InputError(
            f"{source.origin} has no id column {shown(source.id_column)}, and seems to have no header: it begins "
            f"{listed(cells, 5)}. Add a first line that names the columns."
        )
    return InputError(
        f"{source.origin} has no id column {shown(source.id_column)}. Its columns are {listed(cells)}. "
        "Name the one that identifies a record with id_column (--id-column)."
    )


@dataclass(frozen=True)
class Grid:
    """A table that can be walked row by row. That is slow, so it is for samples, untidy files and finding faults."""

    source: Source
    rows: Callable[[], Generator[Row]]
    header: Row
    delimiter: str | None = None
    """None for a sheet, whose rows may stop short."""
    encoding: str = "utf-8"

    def records(self, id_at: int) -> Generator[Row]:
        """The rows below the header that are not blank, each as wide as the header and with an id."""
        header_line, names = self.header
        width = len(names)
        named = max(at for at, name in enumerate(names, 1) if name.strip())
        with closing(self.rows()) as rows:
            for line, cells in rows:
                if line <= header_line or not any(map(str.strip, cells)):
                    continue
                if len(cells) != width:
                    if any(map(str.strip, cells[width:])) or (self.delimiter and len(cells) < named):
                        raise InputError(
                            f"{self.source.origin}, {self.place(line)} does not match the header: its number of "
                            f"cells is {len(cells)}, not {width}. "
                            "Complete or remove it, and quote any value that holds the separator."
                        )
                    cells = (cells + [""] * width)[:width]
                if not cells[id_at].strip():
                    raise InputError(
                        f"{self.source.origin}, {self.place(line)} has no id in column {shown(names[id_at])}. "
                        "Give it one, or remove the row if it holds units, totals or remarks."
                    )
                yield line, cells

    def place(self, line: int) -> str:
        return f"{'line' if self.delimiter else 'row'} {line}"
