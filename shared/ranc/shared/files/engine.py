"""Columns out of DuckDB, which parses CSV and Parquet. It reads one local file and loads no extension."""

import glob
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import duckdb
import numpy as np
from numpy.typing import NDArray

_SAMPLE = 2_000
_CODES = 50_000
"""DuckDB slows down with a longer list of levels."""

Numbers: TypeAlias = NDArray[np.floating[Any]]
"""A column of numbers, with NaN for a gap."""


@dataclass(frozen=True)
class Words:
    """A column as it is spelled: row i holds `levels[codes[i]]`. An empty cell is the empty string."""

    codes: NDArray[np.integer[Any]]
    levels: list[str]

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Words":
        position = {level: at for at, level in enumerate(dict.fromkeys(texts))}
        codes = np.fromiter(map(position.__getitem__, texts), np.min_scalar_type(len(position)), len(texts))
        return cls(codes, list(map(str.strip, position)))

    def __getitem__(self, rows: Any) -> "Words":
        """Some rows, with only the levels that they use."""
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Words(codes.astype(np.min_scalar_type(len(used))), [self.levels[code] for code in used.tolist()])

    def first_row(self, level: str) -> int:
        return int((self.codes == self.levels.index(level)).argmax())

    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes, minlength=len(self.levels))


Cells: TypeAlias = Numbers | Words


def connect() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": "",  # an owner's data never spills to disk
        }
    )
    connection.execute("SET enable_progress_bar = false")
    return connection


def literal(text: str) -> str:
    """A string in SQL. Bound parameters would make some versions of DuckDB import pandas."""
    return "'" + text.replace("'", "''") + "'"


def file_literal(path: Path) -> str:
    """A path that DuckDB can take for neither a URL nor a pattern."""
    return literal(glob.escape(str(path.resolve())))


def fetch(
    connection: duckdb.DuckDBPyConnection, scan: str, ids: str, numbers: Mapping[str, str], words: Mapping[str, str]
) -> tuple[list[str], dict[str, Cells]]:
    """Evaluate SQL expressions over `scan`: the ids, and the columns by name."""
    texts = {name: f"coalesce({value}, '')" for name, value in words.items()}
    coded, levels = _code_repetitive(connection, scan, texts)
    selected = {**numbers, **texts, **coded}
    aliased = "".join(f", {value} AS r{at}" for at, value in enumerate(selected.values()))
    arrays: dict[str, Any] = connection.execute(f"SELECT coalesce({ids}, '') AS id{aliased} FROM {scan}").fetchnumpy()
    columns: dict[str, Cells] = {}
    for at, name in enumerate(selected):
        values = arrays.pop(f"r{at}")
        if name in numbers:
            columns[name] = np.ma.filled(values, np.nan)
        else:
            columns[name] = Words(values, levels)[:] if name in coded else Words.of(values.tolist())
    return arrays["id"].tolist(), columns


def _code_repetitive(
    connection: duckdb.DuckDBPyConnection, scan: str, texts: Mapping[str, str]
) -> tuple[dict[str, str], list[str]]:
    """Expressions that fetch the repetitive columns of a long file as codes, and the levels that those stand for.

    It costs a pass over the file, and saves a Python string for each cell.
    """
    if not texts:
        return {}, []
    sample = connection.execute(f"SELECT {', '.join(texts.values())} FROM {scan} LIMIT {_SAMPLE}").fetchall()
    if len(sample) < _SAMPLE:
        return {}, []
    columns = zip(texts.items(), zip(*sample, strict=True), strict=True)
    repetitive = {name: text for (name, text), cells in columns if len(set(cells)) < _SAMPLE / 2}
    if not repetitive:
        return {}, []
    cells = f"SELECT unnest([{', '.join(repetitive.values())}]) AS level FROM {scan}"
    found = connection.execute(f"SELECT DISTINCT level FROM ({cells}) LIMIT {_CODES}").fetchall()
    levels = sorted(level for (level,) in found)
    if len(levels) == _CODES or any("\0" in level for level in levels):
        return {}, []
    connection.execute(f"CREATE TYPE word AS ENUM ({', '.join(map(literal, levels))})")
    return {name: f"enum_code({text}::word)" for name, text in repetitive.items()}, list(map(str.strip, levels))
