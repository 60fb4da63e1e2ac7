"""A column's cells as values of one kind."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ranc.party.columns.dates import date_orders, parse_date
from ranc.party.columns.words import as_words
from ranc.shared.files.engine import Cells, Numbers, Words
from ranc.shared.files.source import Kind
from ranc.shared.files.spelling import decimal_mark, listed, parse_number, shown
from ranc.shared.files.table import Table

_TRUTH = dict.fromkeys(["true", "yes", "t", "y"], 1.0) | dict.fromkeys(["false", "no", "f", "n"], 0.0)


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    values: Cells
    """Words for a category or text, and otherwise numbers."""
    gaps: int
    notation: str | None = None
    """The decimal mark, or the order of day and month, that the cells were read with."""
    note: str | None = None


def parse_boolean(text: str) -> float:
    return _TRUTH.get(text.lower(), math.nan)


def convert(table: Table, name: str, kind: Kind, stated: str | None = None, fitted: str | None = None) -> Column:
    """Read a column as `kind`. Cells that are not of that kind become gaps, with a note.

    The notation is the one `stated` by the owner, else the one that the cells show, else the one `fitted` earlier.
    """
    cells = table.columns[name]
    if kind in ("category", "text"):
        words = as_words(cells)
        return Column(name, kind, words, int(words.counts()[[not level for level in words.levels]].sum()))
    if kind != "number":
        cells = as_words(cells)
    values, notation, note = cells, table.decimal, None
    if isinstance(cells, Words):
        if kind == "boolean":
            parsed = [float(level) if level in ("0", "1") else parse_boolean(level) for level in cells.levels]
        elif kind == "number":
            notation = stated or decimal_mark(cells.levels) or table.decimal or fitted
            parsed = _parse(table, name, cells, parse_number, notation, "decimal", (".", ","))
        else:
            notation = stated or _date_order(table, name, cells) or fitted
            parsed = _parse(table, name, cells, parse_date, notation, "dates", ("day-first", "month-first"))
        values = np.array(parsed)[cells.codes]
        note = _strays(table, name, kind, cells, parsed)
    assert not isinstance(values, Words)
    return Column(name, kind, values, _gaps(table, name, values), notation, note)


def _gaps(table: Table, name: str, values: Numbers) -> int:
    gaps = len(values) - int(np.count_nonzero(np.isfinite(values)))
    if gaps and (infinite := np.isinf(values)).any():
        raise table.fault(int(infinite.argmax()), name, "the value is infinite (inf). Put a number or leave it empty.")
    return gaps


def _parse(
    table: Table,
    name: str,
    words: Words,
    parse: Callable[[str, str], float],
    notation: str | None,
    key: str,
    choices: tuple[str, str],
) -> list[float]:
    """Parse each level. With no notation to go by, a level that the two choices read differently is refused."""
    parsed = [parse(level, notation or choices[0]) for level in words.levels]
    if notation is None:
        for code, (level, value) in enumerate(zip(words.levels, parsed, strict=True)):
            other = parse(level, choices[1])
            if other != value and not (math.isnan(other) and math.isnan(value)):
                raise table.fault(
                    int((words.codes == code).argmax()),
                    name,
                    f'{shown(level)} is ambiguous. Set {key} = "{choices[0]}" or "{choices[1]}" under [data], '
                    f"or write {'dates as 2024-12-31' if key == 'dates' else 'numbers as 1234.5'}.",
                )
    return parsed


def _date_order(table: Table, name: str, words: Words) -> str | None:
    orders = date_orders(words.levels)
    if len(orders) > 1:
        raise table.fault(
            int((words.codes == words.levels.index(orders["month-first"])).argmax()),
            name,
            f"{shown(orders['month-first'])} has the month first, but {shown(orders['day-first'])} has the day first. "
            "Write all dates in one order.",
        )
    return next(iter(orders), None)


def _strays(table: Table, name: str, kind: Kind, words: Words, parsed: list[float]) -> str | None:
    stray = np.isnan(parsed) & np.array([bool(level) for level in words.levels])
    if not stray.any():
        return None
    rows = np.flatnonzero(stray[words.codes])
    examples = listed([words.levels[code] for code in np.flatnonzero(stray)], 3)
    return (
        f"Column {shown(name)} is read as {kind}s, so {examples} in {len(rows):,} of its rows (first at id "
        f"{shown(table.ids[rows[0]])}) count as gaps. Correct them, or set the column's type under [data.types]."
    )
