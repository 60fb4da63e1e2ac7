"""CSV and its relatives as a grid.

The header is the line that names the id column, and the separator is the one that sets that name apart. So neither
is guessed from the shape of the data, where one ragged row can move the header or merge the columns unnoticed.
"""

import csv
import io
import re
from collections.abc import Generator
from contextlib import closing, suppress
from functools import partial
from itertools import islice

from ranc.shared.errors import InputError
from ranc.shared.files import limits
from ranc.shared.files.grid import HEADER_SEARCH, Grid, Row, find_header, no_id_column
from ranc.shared.files.source import Source, reading

_DELIMITERS = ",;\t|"
_TAG_VALUE = re.compile(r"[^,]+,(?:[01],)?(?:[^:;,]+:[-+.\deE]+;)+[^:;,]+:[-+.\deE]+;?\s*")


def open_delimited(source: Source) -> Grid:
    with reading(source, "a text table"):
        sample = _telling_bytes(source)
        encoding = source.encoding or _encoding(sample)
        with closing(_lines(source, encoding)) as lines:
            head = list(islice(lines, HEADER_SEARCH))
    if head and "\0" in head[0]:
        raise _wrong_encoding(source, encoding)
    splits = {mark: _split(head, mark) for mark in source.delimiter or _DELIMITERS}
    headers = {mark: header for mark, rows in splits.items() if (header := find_header(rows, source))}
    if headers:
        mark = max(headers, key=lambda mark: len(headers[mark][1]))
        return Grid(source, partial(_rows, source, encoding, mark), headers[mark], mark, encoding)
    if head and _TAG_VALUE.fullmatch(head[0]):
        raise InputError(
            f"{source.origin} is in FATE's tag:value dialect, which ranc does not read. "
            "Export it as CSV with a header and one column for each tag."
        )
    raise no_id_column(source, [cells for rows in splits.values() for _, cells in rows[:5]])


def _telling_bytes(source: Source) -> bytes:
    """The first lines that are not plain ASCII. The same pass holds the file to its limits."""
    sample, size, lines = b"", 0, 0
    packed_size, unpacked = source.path.stat().st_size, limits.inflation_limit(source.path)
    counting = True
    with source.open() as file:
        while (counting or not sample) and (block := file.read(2**20)):
            if not sample and not block.isascii():
                sample = block + file.readline(limits.LINE.most)
                sample += file.read(len(sample) % 2) if b"\0" in block else b""  # half of a UTF-16 line end
            if counting:
                size, lines = size + len(block), lines + block.count(b"\n")
                limits.ROWS.check(lines - HEADER_SEARCH, source.origin)
                unpacked.check(size, source.origin)
                counting = source.gzipped or lines / size * packed_size > limits.ROWS.most
    return sample


def _encoding(sample: bytes) -> str:
    if not sample:
        return "utf-8"
    from ftfy import guess_bytes

    return guess_bytes(sample)[1].removesuffix("-variants").removeprefix("sloppy-")


def _wrong_encoding(source: Source, tried: str) -> InputError:
    return InputError(
        f'{source.origin} is not {tried} text. Save it as CSV in UTF-8, or name its encoding, as in encoding = "gbk".'
    )


def _lines(source: Source, encoding: str) -> Generator[str]:
    with io.TextIOWrapper(source.open(), encoding) as text:  # type: ignore[type-var]
        try:
            for line in iter(partial(text.readline, limits.LINE.most + 1), ""):
                limits.LINE.check(len(line), source.origin)
                yield line.lstrip("\ufeff").rstrip(" \n\x1a") + "\n"
        except UnicodeError:
            raise _wrong_encoding(source, encoding) from None


def _split(lines: list[str], delimiter: str) -> list[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, line = [], 1
    with suppress(csv.Error):
        for cells in reader:
            rows.append((line, cells))
            line = reader.line_num + 1
    return rows


def _rows(source: Source, encoding: str, delimiter: str) -> Generator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE.most))
    with closing(_lines(source, encoding)) as lines:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        line = 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{source.origin}, line {line}: a quote is misplaced or never closed ({error}). "
                'Inside a quoted value, write a quote as "".'
            ) from None
