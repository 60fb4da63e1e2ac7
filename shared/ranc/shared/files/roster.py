"""The labels file, which lists every record of a job, and plain lists of ids."""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ranc.shared.arrays import UNLABELLED, Indices
from ranc.shared.errors import InputError
from ranc.shared.files import limits
from ranc.shared.files.grid import Names
from ranc.shared.files.source import Source
from ranc.shared.files.spelling import fold, listed, number_text, parse_number, shown, unguard_formula, value_key

_GRADES = 20
"""Numbers with up to this many values, such as half stars, can be classes."""


@dataclass(frozen=True)
class Roster:
    ids: list[str]
    classes: tuple[str, ...]
    """As spelled: numbers by value, then words alphabetically."""
    labels: Indices
    """For each id, its position in `classes`, or `UNLABELLED`."""
    notes: list[str] = field(default_factory=list)


def read_ids(source: Source) -> list[str]:
    """The ids in a file, in its order."""
    if source.is_table():
        from ranc.shared.files.table import open_table, read_table

        return read_table(source, open_table(source)).ids
    from ranc.shared.files.matrix import read_matrix

    matrix = read_matrix(source)
    if matrix.values.shape[1] == 1:
        raise InputError(f"{source.origin} is a bare vector. List the ids in a CSV file, below a line that says id.")
    return matrix.ids()


def read_roster(source: Source) -> Roster:
    """Read the records of a job and their classes."""
    read = _from_table if source.is_table() else _from_matrix
    origin, ids, codes, levels, notes = read(source)
    levels = [unguard_formula(level) for level in levels]

    gaps = {fold(gap) for gap in source.gaps}
    spellings: dict[str, Counter[str]] = {}
    for level, count in zip(levels, np.bincount(codes, minlength=len(levels)).tolist(), strict=True):
        if fold(level) in gaps:
            notes.append(f"{count:,} labels {shown(level)} are read as unlabelled. If that is a class, set gaps = [].")
        elif level:
            spellings.setdefault(value_key(level), Counter())[level] += count
    usual = {key: max(sorted(counts), key=counts.__getitem__) for key, counts in spellings.items()}
    notes += [f"The labels {listed(sorted(counts))} are one class." for counts in spellings.values() if len(counts) > 1]

    classes = sorted(usual.values(), key=_order)
    if not classes:
        raise InputError(f"{origin} holds no labels. Label some records of each class.")
    if len(classes) == 1:
        raise InputError(f"{origin} has only one class, {shown(classes[0])}. Label records of at least two classes.")
    declared = source.types.get(source.label_column) == "category"
    if not declared and _is_continuous(classes, sum(counts.total() for counts in spellings.values())):
        raise InputError(
            f"{origin} is a continuous target, with {len(classes):,} different numbers, and ranc is a classifier. "
            "Group the values into classes, or name another label column."
        )
    limits.CLASSES.check(len(classes), origin)
    position = {value_key(name): at for at, name in enumerate(classes)}
    labels = np.array([position.get(value_key(level), UNLABELLED) for level in levels], np.intp)[codes]
    return Roster(ids, tuple(classes), labels, notes)


def _from_table(source: Source) -> tuple[str, list[str], Indices, list[str], list[str]]:
    from ranc.shared.files.engine import Words
    from ranc.shared.files.table import open_table, read_table

    scan = open_table(source)
    name = Names(scan.names).find(source.label_column)
    if name is None or name == scan.names[scan.id_at]:
        raise InputError(
            f"{source.origin} has no label column {shown(source.label_column)} beside its ids. Its columns are "
            f"{listed(scan.names)}. Name the one that holds the classes with label_column (--label-column)."
        )
    table = read_table(source, scan, [name], spelled=[name])
    words = table.columns[name]
    assert isinstance(words, Words)
    return f"{source.origin}, column {shown(name)}", table.ids, words.codes.astype(np.intp), words.levels, table.notes


def _from_matrix(source: Source) -> tuple[str, list[str], Indices, list[str], list[str]]:
    from ranc.shared.files.matrix import read_targets

    values, codes = np.unique(read_targets(source), return_inverse=True)
    levels = [
        ("" if math.isnan(value) else number_text(value)) if isinstance(value, float) else str(value).strip()
        for value in values.tolist()
    ]
    return source.origin, list(map(str, range(len(codes)))), codes, levels, []


def _value(name: str) -> float:
    value = parse_number(name, ".")
    return parse_number(name, ",") if math.isnan(value) else value


def _order(name: str) -> tuple[float, str, str]:
    value = _value(name)
    return math.inf if math.isnan(value) else value, fold(name), name


def _is_continuous(classes: list[str], labelled: int) -> bool:
    """Whether the labels are measurements: fractions of many values, or scattered integers that seldom repeat."""
    values = [value for value in map(_value, classes) if math.isfinite(value)]
    if len(values) < 0.9 * len(classes):
        return False
    seldom_repeat = len(values) > max(2, labelled / 2)
    if not all(value.is_integer() for value in values):
        return seldom_repeat or len(values) > _GRADES
    return seldom_repeat and len(values) > _GRADES and max(values) - min(values) >= 2 * len(values)
