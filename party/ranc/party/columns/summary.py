"""A view in plain text, for its owner to check before anything is served."""

from datetime import timedelta

import numpy as np

from ranc.party.columns.dates import EPOCH
from ranc.party.columns.values import Column
from ranc.party.columns.view import MatrixView, TableView, View
from ranc.party.columns.words import categories, vocabulary
from ranc.shared.files.engine import Words
from ranc.shared.text import one_line

_LISTED = 200
"""A wider table's plain number columns are counted, not listed."""


def describe(view: View) -> str:
    """The rows, the id column, each column's type and gaps, and what is left out."""
    id_column = view.id_column if isinstance(view, TableView) else None
    lines = [
        f"File: {view.origin}",
        f"Rows: {len(view.ids):,}",
        f"Id column: {id_column or 'none; a record is known by its row number, from 0'}",
        f"Features: {view.width:,}",
        "",
    ]
    if isinstance(view, TableView):
        lines += _table(view)
    elif isinstance(view, MatrixView):
        lines += _matrix(view)
    if view.notes:
        lines += ["", *view.notes]
    return "\n".join(map(one_line, lines))


def _table(view: TableView) -> list[str]:
    features = view.features
    listed = features
    if len(features) > _LISTED:
        listed = [column for at, column in enumerate(features) if at < 10 or column.kind != "number" or column.gaps]
    cells = [("Column", "Type", "Gaps", "Values")]
    cells += [(one_line(column.name), column.kind, f"{column.gaps:,}", _values(column)) for column in listed]
    cells += [(one_line(name), "left out", "", reason) for name, reason in view.left_out.items()]
    names, gaps = min(40, max(len(row[0]) for row in cells)), max(len(row[2]) for row in cells)
    lines = [f"{name:<{names}}  {kind:<8}  {count:>{gaps}}  {values}" for name, kind, count, values in cells]
    if len(listed) < len(features):
        lines.append(f"and {len(features) - len(listed):,} more columns of numbers without gaps")
    return lines


def _values(column: Column) -> str:
    values = column.values
    if isinstance(values, Words):
        if column.kind == "text":
            return f"{len(vocabulary(values)):,} words"
        levels = categories(values)
        return f"{len(levels):,}: {', '.join(level[:20] for level in levels[:4])}{', ...' * (len(levels) > 4)}"
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if np.isnan(low):
        return "none"
    if column.kind == "boolean":
        return f"{np.nanmean(values):.0%} true"
    if column.kind == "date":
        form = "%H:%M" if 0 <= low <= high < 1 else "%Y-%m-%d"
        return " to ".join((EPOCH + timedelta(seconds=round(days * 86_400))).strftime(form) for days in (low, high))
    return f"{low:.10g} to {high:.10g}"


def _matrix(view: MatrixView) -> list[str]:
    count = view.values.shape[1]
    storage = "dense" if isinstance(view.values, np.ndarray) else "sparse"
    lines = [f"Columns: {count:,}, all numbers ({storage}, {view.values.dtype.name})", f"Gaps: {view.gaps:,}"]
    if len(view.excluded):
        lines.append(f"Excluded by the owner: {', '.join(map(str, view.excluded))}")
    if storage == "sparse" and (constant := count - view.width - len(view.excluded)):
        lines.append(f"Constant or empty, and not counted as features: {constant:,}")
    return lines
