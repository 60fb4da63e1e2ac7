"""The two ways into a table's columns: text that is parsed, and Parquet that is typed already."""

import csv
import re
import tempfile
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from itertools import islice, takewhile
from pathlib import Path

import duckdb

from ranc.shared.errors import InputError
from ranc.shared.files import limits
from ranc.shared.files.engine import Cells, connect, fetch, file_literal, literal
from ranc.shared.files.grid import Grid, Names, column_names, no_id_column
from ranc.shared.files.source import Source, reading
from ranc.shared.files.spelling import PLAIN_NUMBER, decimal_mark, shown

_SAMPLE_CELLS = 20_000
_BUFFER = 2 * limits.LINE.most
_EITHER_MARK = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")
_PARQUET_NUMBER = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DOUBLE|FLOAT|DECIMAL\(.*\)")


def _id_position(names: list[str], source: Source) -> int:
    name = Names(names).find(source.id_column)
    if name is None:
        raise no_id_column(source, [names])
    return names.index(name)


def is_padded_code(values: Collection[str]) -> bool:
    """Whether these are digits of one length with leading zeros, as postcodes and account numbers are."""
    return (
        all(len(value) > 3 and value.isdigit() for value in values)
        and len(set(map(len, values))) == 1
        and any(value[0] == "0" for value in values)
    )


class TextScan:
    """A grid. A sample says which columns DuckDB can parse as numbers; the rest are fetched as they are spelled."""

    def __init__(self, grid: Grid) -> None:
        self._grid, self._source = grid, grid.source
        self.names = column_names(grid.header[1], grid.source)
        self.id_at = _id_position(self.names, grid.source)
        self.encoding = grid.encoding
        with closing(grid.records(self.id_at)) as records:
            rows = [cells for _, cells in islice(records, max(20, _SAMPLE_CELLS // len(self.names)))]
        if not rows:
            raise InputError(f"{grid.source.origin} has a header but no rows. Export it again with its records.")
        self._first_ids = [cells[self.id_at].strip() for cells in rows]
        gaps = grid.source.gaps
        self._gaps = sorted({"", *gaps, *map(str.lower, gaps), *map(str.upper, gaps)})
        sample = [set(map(str.strip, cells)) - {""} for cells in zip(*rows, strict=True)]
        self._with_gap_words = {at for at, values in enumerate(sample) if not values.isdisjoint(self._gaps)}
        self._sample = [values.difference(self._gaps) for values in sample]
        spelled = (cell.strip() for row in rows for at, cell in enumerate(row) if at != self.id_at)
        apparent = decimal_mark(spelled) if grid.delimiter else "."  # a sheet's numbers are stored, not spelled
        self.decimal = grid.source.decimal or apparent or ("." if grid.delimiter == "," else None)

    def place(self, row: int) -> str:
        with suppress(OSError, InputError), closing(self._grid.records(self.id_at)) as records:
            for line, _ in islice(records, row, None):
                return self._grid.place(line)
        return f"record {row + 1}"

    def refuse_rows_without_id(self) -> None:
        for _ in self._grid.records(self.id_at):
            pass

    def read(self, wanted: Sequence[str], spelled: Collection[str]) -> tuple[list[str], dict[str, Cells]]:
        position = {name: at for at, name in enumerate(self.names)}
        columns = {name: position[name] for name in wanted}
        numeric = {at for name, at in columns.items() if name not in spelled and self._is_plain(self._sample[at])}
        grid = self._grid
        with reading(self._source, "a table"):
            if grid.delimiter and grid.encoding == "utf-8" and not self._has_spaced_quotes():
                with closing(grid.rows()) as rows:
                    titles = sum(1 for _ in takewhile(lambda row: row[0] < grid.header[0], rows))
                with suppress(duckdb.InvalidInputException):
                    ids, found = self._parse(self._source.path, grid.delimiter, titles, columns, numeric)
                    # A line break inside a title or a name can make DuckDB lose rows without an error.
                    if list(islice(filter(None, map(str.strip, ids)), len(self._first_ids))) == self._first_ids:
                        return ids, found
            # DuckDB takes only regular UTF-8. The walk either names the faulty line or yields a regular copy.
            with tempfile.NamedTemporaryFile("w", encoding="utf-8", newline="", prefix="ranc-") as copy:
                writer = csv.writer(copy, delimiter="\t", lineterminator="\n", quoting=csv.QUOTE_ALL)
                writer.writerow(range(len(self.names)))
                writer.writerows(cells for _, cells in grid.records(self.id_at))
                copy.flush()
                return self._parse(Path(copy.name), "\t", 0, columns, numeric)

    def _has_spaced_quotes(self) -> bool:
        """Whether the file is written as `a,  "b"`, where DuckDB would keep the quotes as part of the value."""
        with self._source.open() as file:
            return re.search(re.escape(f"{self._grid.delimiter} ").encode() + b' +"', file.read(2**16)) is not None

    def _is_plain(self, values: set[str]) -> bool:
        if self.decimal == ",":
            values = {value.replace(".", "_").replace(",", ".") for value in values}
        if self.decimal is None and any(map(_EITHER_MARK.fullmatch, values)):
            return False
        return all(map(PLAIN_NUMBER.fullmatch, values)) and not is_padded_code(values)

    def _parse(
        self, path: Path, delimiter: str, skip: int, columns: dict[str, int], numeric: set[int]
    ) -> tuple[list[str], dict[str, Cells]]:
        packed = path == self._source.path and self._source.gzipped
        gaps = ", ".join(map(literal, self._gaps))

        def scan(doubles: set[int]) -> str:
            types = ", ".join(f"c{at}: '{'DOUBLE' if at in doubles else 'VARCHAR'}'" for at in range(len(self.names)))
            return (
                f"read_csv({file_literal(path)}, auto_detect=false, header=true, skip={skip}, columns={{{types}}}, "
                f"delim={literal(delimiter)}, quote='\"', escape='\"', decimal_separator='{self.decimal or '.'}', "
                f"compression='{'gzip' if packed else 'none'}', hive_partitioning=false, "
                f"max_line_size={limits.LINE.most}, buffer_size={_BUFFER})"
            )

        def digits(at: int) -> str:
            # DuckDB's own list of gap words would also blank an id or a class that is spelled NA.
            number = f"translate(c{at}, ',.', '.,')" if self.decimal == "," else f"c{at}"
            return f"CASE WHEN c{at} NOT IN ({gaps}) THEN {number} END"

        def take(doubles: set[int], cast: set[int]) -> tuple[list[str], dict[str, Cells]]:
            numbers = {name: f"c{at}" for name, at in columns.items() if at in doubles}
            numbers |= {name: f"({digits(at)})::DOUBLE" for name, at in columns.items() if at in cast}
            words = {name: f"c{at}" for name, at in columns.items() if name not in numbers}
            with connect() as connection:
                return fetch(connection, scan(doubles), f"c{self.id_at}", numbers, words)

        with suppress(duckdb.ConversionException):
            return take(numeric - self._with_gap_words, numeric & self._with_gap_words)
        # Below the sample, some of those columns hold more than plain numbers.
        tests = ", ".join(f"bool_and(try_cast(coalesce({digits(at)}, '0') AS DOUBLE) NOTNULL)" for at in numeric)
        with connect() as connection:
            plain = connection.execute(f"SELECT {tests} FROM {scan(set())}").fetchall()[0]
        return take(set(), {at for at, is_plain in zip(numeric, plain, strict=True) if is_plain})


class ParquetScan:
    decimal = "."
    encoding = "utf-8"

    def __init__(self, source: Source) -> None:
        self._source = source
        path = file_literal(source.path)
        with reading(source, "a Parquet file"), connect() as connection:
            table = f"read_parquet({path}, hive_partitioning=false)"
            schema = connection.execute(f"DESCRIBE FROM {table}").fetchall()
            self._rows = connection.execute(f"SELECT num_rows FROM parquet_file_metadata({path})").fetchall()[0][0]
            size = connection.execute(f"SELECT sum(total_uncompressed_size) FROM parquet_metadata({path})").fetchall()
        limits.ROWS.check(self._rows, source.origin)
        limits.UNPACKED.check(max(size[0][0] or 0, 8 * self._rows * len(schema)), source.origin)
        self.names = column_names([column[0] for column in schema], source)
        self.id_at = _id_position(self.names, source)
        self._columns = {name: (f"c{at}", schema[at][1]) for at, name in enumerate(self.names)}
        self._scan = f"{table} AS file({', '.join(alias for alias, _ in self._columns.values())})"

    def place(self, row: int) -> str:
        return f"row {row + 1}"

    def refuse_rows_without_id(self) -> None:
        ids, _ = self.read([], [])
        row = [value.strip() for value in ids].index("")
        raise InputError(f"{self._source.origin}, {self.place(row)} has no id. Give it one, or remove the row.")

    def read(self, wanted: Sequence[str], spelled: Collection[str]) -> tuple[list[str], dict[str, Cells]]:
        numbers, words = {}, {}
        for name in wanted:
            alias, stored = self._columns[name]
            if name not in spelled and _PARQUET_NUMBER.fullmatch(stored):
                numbers[name] = alias if stored == "FLOAT" else f"{alias}::DOUBLE"
            else:
                words[name] = self._text(name)
        with reading(self._source, "a Parquet file"), connect() as connection:
            return fetch(connection, self._scan, self._text(self.names[self.id_at]), numbers, words)

    def _text(self, name: str) -> str:
        alias, stored = self._columns[name]
        if stored.endswith("]") or stored.startswith(("STRUCT", "MAP")):
            raise InputError(
                f"{self._source.origin}: column {shown(name)} holds lists or records. "
                "Spread it over plain columns, or exclude it."
            )
        if stored in ("DOUBLE", "FLOAT"):
            return rf"regexp_replace({alias}::VARCHAR, '\.0$|^-?nan$', '')"
        return f"{alias}::VARCHAR"
