"""A table as a view."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from ranc.party.columns.inference import COUNTER, UNIQUE, infer, judge
from ranc.party.columns.values import AmbiguityError, Column, convert
from ranc.party.columns.view import EXCLUDED, LABEL, TableView, missing_column, withheld_column
from ranc.shared.errors import InputError
from ranc.shared.files import limits
from ranc.shared.files.engine import Words
from ranc.shared.files.grid import Names
from ranc.shared.files.source import Kind, Source
from ranc.shared.files.spelling import fold, listed, shown
from ranc.shared.files.table import Table, open_table, read_table


def read_table_view(source: Source) -> TableView:
    scan = open_table(source)
    names = Names(scan.names)
    for key, given in ("exclude", source.exclude), ("types", source.types):
        if unknown := [name for name in given if not names.alike(name)]:
            raise InputError(
                f"{source.origin} has no column {listed(unknown)}, which {key} names. "
                f"Its columns are {listed(scan.names)}. Correct the name."
            )
    id_column = scan.names[scan.id_at]
    withheld = _withheld(source, names, id_column)
    declared = {found: kind for name, kind in source.types.items() for found in names.meant(name)}
    wanted = [name for name in scan.names if name != id_column and name not in withheld]
    table = read_table(source, scan, wanted, spelled={name for name, kind in declared.items() if kind != "number"})
    return table_view(blank_gaps(table, source.gaps), declared, withheld, id_column, source)


def read_fitted_table(source: Source, fitted: Mapping[str, tuple[Kind, str | None]]) -> TableView:
    """Read only the `fitted` columns, each with its kind and notation, and leave none out."""
    scan = open_table(source)
    names, id_column = Names(scan.names), scan.names[scan.id_at]
    withheld = _withheld(source, names, id_column)
    found = {}
    for fitted_name, reading in fitted.items():
        name = names.find(fitted_name)
        if name is None or name == id_column:
            raise missing_column(source.origin, fitted_name, scan.names)
        if name in withheld:
            raise withheld_column(source.origin, name, withheld[name])
        found[name] = reading
    spelled = {name for name, (kind, _) in found.items() if kind != "number"}
    table = blank_gaps(read_table(source, scan, list(found), spelled), source.gaps)
    columns = {
        name: convert(table, name, kind, _stated(source, kind), notation) for name, (kind, notation) in found.items()
    }
    notes = table.notes + _column_notes(list(columns.values()))
    return TableView(table.origin, table.ids, len(columns), notes, withheld, table, id_column, columns)


def table_view(
    table: Table,
    declared: Mapping[str, Kind],
    withheld: Mapping[str, str],
    id_column: str | None = None,
    source: Source | None = None,
) -> TableView:
    columns, left_out, width, doubts = {}, dict(withheld), 0, []
    ambiguity = None
    for name, cells in table.columns.items():
        kind, doubt = (declared[name], None) if name in declared else infer(cells)
        try:
            column = columns[name] = convert(table, name, kind, _stated(source, kind))
        except AmbiguityError as error:
            if source:
                raise
            # These may be new rows for a fitted encoder, which knows the notation.
            columns[name], ambiguity = convert(table, name, "category"), str(error)
            continue
        added, reason = judge(column, name in declared)
        width += added
        if reason:
            left_out[name] = reason
        elif isinstance(column.values, Words) and kind == "category":
            limits.CATEGORIES.check(len(column.values.levels), f"{table.origin}, column {shown(name)}")
        if doubt:
            doubts.append(
                f"Column {shown(name)} {doubt}, and is read as {'text' if kind == 'text' else 'categories'}. "
                "If that is wrong, correct it or set its type under [data.types]."
            )
    features = [column for name, column in columns.items() if name not in left_out]
    strays = [column.note for name, column in columns.items() if column.note and name in left_out]
    notes = table.notes + left_out_notes(left_out) + doubts + strays + _column_notes(features)
    return TableView(table.origin, table.ids, width, notes, left_out, table, id_column, columns, ambiguity)


def blank_gaps(table: Table, gaps: Iterable[str]) -> Table:
    """Empty the cells that spell a gap, such as `NA`."""
    blank = {fold(gap) for gap in gaps}
    longest = max(map(len, blank), default=0)
    columns = dict(table.columns)
    for name, cells in columns.items():
        if isinstance(cells, Words):
            levels = ["" if len(level) <= longest and fold(level) in blank else level for level in cells.levels]
            columns[name] = Words(cells.codes, levels)
    return replace(table, columns=columns)


def left_out_notes(left_out: Mapping[str, str]) -> list[str]:
    """One note for each reason that the owner did not give."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        if reason not in (EXCLUDED, LABEL):
            by_reason.setdefault(reason, []).append(name)
    return [
        f"Left out as {reason}: column{'s' * (len(names) > 1)} {listed(names, 10)}."
        + " To keep a column, set its type under [data.types]." * (reason in (COUNTER, UNIQUE))
        for reason, names in by_reason.items()
    ]


def _withheld(source: Source, names: Names, id_column: str) -> dict[str, str]:
    withheld = {found: EXCLUDED for name in source.exclude for found in names.alike(name)}
    withheld |= dict.fromkeys(names.meant(source.label_column), LABEL)
    withheld.pop(id_column, None)
    return withheld


def _stated(source: Source | None, kind: Kind) -> str | None:
    return None if source is None else source.dates if kind == "date" else source.decimal


def _column_notes(columns: list[Column]) -> list[str]:
    notes = [column.note for column in columns if column.note]
    for is_words, treatment in (False, "filled with the column's mean"), (True, "read as unknown"):
        gappy = [column for column in columns if column.gaps and isinstance(column.values, np.ndarray) != is_words]
        if gappy:
            counts = ", ".join(f"{column.gaps:,} in {shown(column.name)}" for column in gappy[:10])
            rest = f", and {sum(column.gaps for column in gappy[10:]):,} in other columns" if gappy[10:] else ""
            notes.append(f"Gaps are {treatment}: {counts}{rest}.")
    return notes
