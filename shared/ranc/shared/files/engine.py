"""Columns out of DuckDB, which parses CSV and Parquet. It reads one local file and loads no extension."""

import glob
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import duckdb
import numpy as np
from numpy.typing import NDArray

Numbers: TypeAlias = NDArray[np.floating[Any]]
"""A column of numbers, with NaN for a gap."""


@dataclass(frozen=True)
class Words:
    """A column as it is spelled: row i holds `levels[codes[i]]`. An empty cell is the empty string."""

    codes: NDArray[np.integer[Any]]
    levels: list[str]

    def __getitem__(self, rows: Any) -> "Words":
        """Some rows, with only the levels that they use."""
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Words(codes.astype(self.codes.dtype), [self.levels[code] for code in used.tolist()])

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
    """Evaluate SQL expressions over `scan`: the ids, and the columns by name.

    Words cost one more pass, which finds their levels, so that no cell but an id becomes a Python object.
    """
    selected = [f"coalesce({ids}, '')", *(f"coalesce({value}, 'nan')" for value in numbers.values())]
    levels = []
    if words:
        texts = [f"coalesce({value}, '')" for value in words.values()]
        lists = ", ".join(f"list(DISTINCT {text}) AS w{at}" for at, text in enumerate(texts))
        connection.execute(f"CREATE OR REPLACE TABLE levels AS SELECT {lists} FROM {scan}")
        for at, text in enumerate(texts):
            ordered = f"SELECT unnest(coalesce(w{at}, [''])) AS level FROM levels ORDER BY level"
            connection.execute(f"CREATE OR REPLACE TYPE w{at} AS ENUM ({ordered})")
            levels.append(connection.execute(ordered).fetchnumpy()["level"].tolist())
            selected.append(f"enum_code({text}::w{at})")
    aliased = ", ".join(f"{value} AS r{at}" for at, value in enumerate(selected))
    arrays: list[Any] = list(connection.execute(f"SELECT {aliased} FROM {scan}").fetchnumpy().values())
    columns: dict[str, Cells] = dict(zip(numbers, arrays[1:], strict=False))
    for name, codes, spelled in zip(words, arrays[1 + len(numbers) :], levels, strict=True):
        columns[name] = Words(codes, [level.strip() for level in spelled])
    return arrays[0].tolist(), columns
