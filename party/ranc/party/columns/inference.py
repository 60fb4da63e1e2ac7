"""What kind of value a column holds, and whether it can be a feature."""

import math
from collections.abc import Callable

import numpy as np

from ranc.party.columns.dates import parse_date
from ranc.party.columns.values import TRUTH_PAIRS, Column
from ranc.party.columns.words import categories, vocabulary, word_count
from ranc.shared.files.engine import Cells, Numbers, Words
from ranc.shared.files.scans import is_padded_code
from ranc.shared.files.source import Kind
from ranc.shared.files.spelling import parse_number

EMPTY = "empty"
CONSTANT = "constant"
COUNTER = "a second id (consecutive integers)"
UNIQUE = "a second id (a unique code)"

ID_ROWS = 10
"""With fewer rows, values are often distinct or consecutive by chance."""
_STRAYS = 0.1
_JUDGED = 2_000
_PHRASES = 50


def infer(cells: Cells) -> tuple[Kind, str | None]:
    """The kind, and a doubt that the owner should hear of."""
    if not isinstance(cells, Words):
        return "number", None
    filled = [(level, count) for level, count in zip(cells.levels, cells.counts().tolist(), strict=True) if level]
    if not filled:
        return "number", None
    # A long column is judged by levels spread over it, and by its most common ones.
    step = math.ceil(len(filled) / _JUDGED)
    common = sum(count for _, count in filled) / _JUDGED
    judged = [item for item in filled if item[1] > common]
    judged += [(level, count * step) for level, count in filled[::step] if count <= common]
    total = sum(count for _, count in judged)

    def share(parse: Callable[[str], float]) -> float:
        return sum(count for level, count in judged if not math.isnan(parse(level))) / total

    def mostly(found: float) -> bool:
        return found >= 1 - _STRAYS or (found > 0.5 and round((1 - found) * total) <= 2)

    if any({level.lower() for level, _ in judged} == set(pair) for pair in TRUTH_PAIRS):
        return "boolean", None
    if is_padded_code([level for level, _ in filled]):
        return "category", "holds digits with leading zeros"
    numbers = share(lambda level: np.fmax(parse_number(level, "."), parse_number(level, ",")))
    if mostly(numbers) or _are_numbers_with_a_gap_word(judged, numbers):
        return "number", None
    dates = share(lambda level: np.fmax(parse_date(level, "day-first"), parse_date(level, "month-first")))
    if mostly(dates):
        return "date", None

    doubt = None
    if max(numbers, dates) >= 0.25:
        doubt = f"mixes {'numbers' if numbers > dates else 'dates'} ({max(numbers, dates):.0%}) with words"
    elif share(_measure) > 0.9 and len(filled) > ID_ROWS:
        doubt = "holds numbers with units"
    words = sum(word_count(level) * count for level, count in judged) / total
    varied = len(filled) > total / 2 and total >= ID_ROWS
    is_text = (words >= 2 and varied) or (words >= 4 and len(filled) > min(_PHRASES, total / 2))
    return "text" if is_text else "category", doubt


def _measure(level: str) -> float:
    return parse_number(level.partition(" ")[0].replace(",", "."), ".")


def _are_numbers_with_a_gap_word(levels: list[tuple[str, int]], numbers: float) -> bool:
    """Many different numbers beside one or two words, such as `unknown`, however often those occur."""
    if not numbers or len(levels) <= ID_ROWS:
        return False
    return sum(math.isnan(parse_number(level.replace(",", "."), ".")) for level, _ in levels) <= 2


def is_counter(values: Numbers) -> bool:
    """Whether these are consecutive integers, in any order."""
    count = len(values)
    if count < ID_ROWS or float(values.max()) - float(values.min()) != count - 1:
        return False
    return bool((values == np.round(values)).all()) and len(np.unique(values)) == count


def judge(column: Column, declared: bool) -> tuple[int, str | None]:
    """What a column adds to the view's width, or why it is left out. A declared column is never taken for an id."""
    values = column.values
    if not isinstance(values, Words):
        if column.gaps == len(values):
            return 0, EMPTY
        if np.fmin.reduce(values) == np.fmax.reduce(values):
            return 0, CONSTANT
        if not declared and column.kind == "number" and is_counter(values):
            return 0, COUNTER
        return 1, None
    filled = len(values.codes) - column.gaps
    # Merging spellings matters only where there are few.
    distinct = len(categories(values)) if len(values.levels) <= _JUDGED else len(values.levels)
    if not distinct:
        return 0, EMPTY
    if distinct == 1 and not column.gaps:
        return 0, CONSTANT
    if column.kind == "text":
        width = len(vocabulary(values))
        return width, None if width else "text in which no word is repeated"
    if not declared and filled >= ID_ROWS and distinct >= 0.98 * filled:
        return 0, UNIQUE
    return 1, None
