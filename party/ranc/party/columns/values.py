"""A column's cells as values of one kind."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from ranc.party.columns.dates import date_orders, has_order, parse_date
from ranc.party.columns.words import as_words
from ranc.shared.errors import InputError
from ranc.shared.files.engine import Cells, Numbers, Words
from ranc.shared.files.source import Kind
from ranc.shared.files.spelling import decimal_mark, listed, parse_number, shown
from ranc.shared.files.table import Table

TRUTH_PAIRS = ("false", "true"), ("no", "yes"), ("f", "t"), ("n", "y")
_TRUTH = {word: float(value) for pair in (*TRUTH_PAIRS, ("0", "1")) for value, word in enumerate(pair)}
_NOTATIONS: dict[Kind, tuple[Callable[[str, str], float], str, tuple[str, str], str]] = {
    "number": (parse_number, "decimal", (".", ","), "1234.5"),
    "date": (parse_date, "dates", ("day-first", "month-first"), "2024-12-31"),
}


class AmbiguityError(InputError):
    """A column could be read in two notations."""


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
            parsed = [_TRUTH.get(level.lower(), math.nan) for level in cells.levels]
        elif kind == "number":
            notation = stated or decimal_mark(cells.levels) or table.decimal or fitted
            if notation is None:
                _refuse_doubt(table, name, cells, kind, cells.levels)
            parsed = [parse_number(level, notation or ".") for level in cells.levels]
        else:
            ordered = list(filter(has_order, cells.levels))
            notation = stated or _date_order(table, name, cells, ordered) or fitted
            if notation is None:
                _refuse_doubt(table, name, cells, kind, ordered)
            parsed = [parse_date(level, notation or "day-first") for level in cells.levels]
        values = np.array(parsed)[cells.codes]
        note = _strays(table, name, kind, cells, parsed)
    assert not isinstance(values, Words)
    return Column(name, kind, values, _gaps(table, name, values), notation, note)


def _gaps(table: Table, name: str, values: Numbers) -> int:
    gaps = len(values) - int(np.count_nonzero(np.isfinite(values)))
    if gaps and (infinite := np.isinf(values)).any():
        raise table.fault(int(infinite.argmax()), name, "the value is infinite (inf). Put a number or leave it empty.")
    return gaps


def _refuse_doubt(table: Table, name: str, words: Words, kind: Kind, doubtful: Iterable[str]) -> None:
    """With no notation to go by, refuse a level that the two notations read differently."""
    parse, key, choices, plain = _NOTATIONS[kind]
    for level in doubtful:
        one, other = (parse(level, choice) for choice in choices)
        if one != other and not (math.isnan(one) and math.isnan(other)):
            cause = (
                f'{shown(level)} is ambiguous. Set {key} = "{choices[0]}" or "{choices[1]}" under [data], '
                f"or write {kind}s as {plain}."
            )
            raise AmbiguityError(*table.fault(words.first_row(level), name, cause).args)


def _date_order(table: Table, name: str, words: Words, ordered: list[str]) -> str | None:
    orders = date_orders(ordered)
    if len(orders) > 1:
        raise table.fault(
            words.first_row(orders["month-first"]),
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
