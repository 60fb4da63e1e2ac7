"""A table with one row for each id, whatever file it came from."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from ranc.shared.errors import InputError
from ranc.shared.files import limits
from ranc.shared.files.delimited import open_delimited
from ranc.shared.files.engine import Cells, Words
from ranc.shared.files.scans import ParquetScan, TextScan
from ranc.shared.files.source import Source
from ranc.shared.files.spelling import shown, unguard_formula

Scan = TextScan | ParquetScan

_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d\d")


@dataclass(frozen=True)
class Table:
    origin: str
    ids: list[str]
    columns: dict[str, Cells]
    place: Callable[[int], str]
    """Where a row is in the file, such as `line 7`. It may read the file again."""
    decimal: str | None = "."
    """The decimal mark of the file as a whole, if it shows one."""
    notes: list[str] = field(default_factory=list)

    def fault(self, row: int, column: str, cause: str) -> InputError:
        return InputError(f"{self.origin}, {self.place(row)}, column {shown(column)}: {cause}")


def open_table(source: Source) -> Scan:
    """Find a table's header, without reading its rows."""
    match source.file_format():
        case "parquet":
            return ParquetScan(source)
        case "xlsx":
            from ranc.shared.files.workbook import open_workbook

            return TextScan(open_workbook(source))
        case _:
            return TextScan(open_delimited(source))


def read_table(source: Source, scan: Scan, wanted: Sequence[str] = (), spelled: Collection[str] = ()) -> Table:
    """Read the ids and the `wanted` columns. Those in `spelled` come as words even if they look like numbers."""
    ids, columns = scan.read(wanted, spelled)
    limits.ROWS.check(len(ids), source.origin)
    ids = [unguard_formula(value) if value[:1] == "'" else value for value in map(str.strip, ids)]
    notes = []
    if not scan.encoding.startswith("utf") and not source.encoding:
        notes.append(f"The file is not UTF-8 and was read as {scan.encoding}. If letters look wrong, set encoding.")

    keep = np.fromiter(map(bool, ids), bool, len(ids))
    if not keep.all() and (isinstance(scan, ParquetScan) or any(_holds(cells[~keep]) for cells in columns.values())):
        scan.refuse_rows_without_id()
    if not keep.any():
        raise InputError(f"{source.origin} has no rows. Export it again with its records.")
    last = len(keep) - 1 - int(keep[::-1].argmax())
    if _TOTAL.fullmatch(ids[last]):
        keep[last] = False
        notes.append(f"The last row, {shown(ids[last])}, is left out as a row of totals.")
    if not keep.all():
        ids = [value for value, kept in zip(ids, keep.tolist(), strict=True) if kept]
        for name in columns:
            columns[name] = columns[name][keep]

    table = Table(source.origin, ids, {name: columns[name] for name in wanted}, scan.place, scan.decimal, notes)
    if len(set(ids)) < len(ids):
        raise _repeated_id(table, scan.names[scan.id_at])
    return table


def _holds(cells: Cells) -> bool:
    return any(cells.levels) if isinstance(cells, Words) else not np.isnan(cells).all()


def _repeated_id(table: Table, column: str) -> InputError:
    first: dict[str, int] = {}
    row = next(row for row, value in enumerate(table.ids) if first.setdefault(value, row) != row)
    value = table.ids[row]
    remedy = (
        "A spreadsheet has rounded the ids: export them again as text."
        if _ROUNDED.fullmatch(value)
        else "Keep one row for each id, or name another id column."
    )
    earlier = table.place(first[value])
    return table.fault(row, column, f"the id {shown(value)} is repeated (a duplicate of {earlier}). {remedy}")
