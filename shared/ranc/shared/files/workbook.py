"""A sheet of an xlsx workbook as a grid."""

import re
import warnings
from collections.abc import Generator
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from typing import Any

import openpyxl

from ranc.shared.errors import InputError
from ranc.shared.files import limits
from ranc.shared.files.grid import HEADER_SEARCH, Grid, Row, find_header, no_id_column
from ranc.shared.files.source import Source, reading
from ranc.shared.files.spelling import fold, listed, number_text, shown


def open_workbook(source: Source) -> Grid:
    """The sheet that is named, or else the only one with the id column."""
    with _book(source) as book:
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        titles = [title for title in sheets if source.sheet is None or fold(title) == fold(source.sheet)]
        if not titles:
            raise InputError(f"{source.origin}: there is no such sheet. Name one of {listed(list(sheets))}.")
        heads = {title: list(islice(_cells(sheets[title]), HEADER_SEARCH)) for title in titles}
    headers = {title: header for title, head in heads.items() if (header := find_header(head, source))}
    if not headers:
        raise no_id_column(source, [cells for head in heads.values() for _, cells in head[:5]])
    if len(headers) > 1:
        raise InputError(
            f"{source.origin} has the id column {shown(source.id_column)} in the sheets {listed(list(headers))}. "
            f"Name one with the key sheet, or as {source.origin}:SHEET."
        )
    title, header = headers.popitem()
    return Grid(source, partial(_rows, source, title), header)


@contextmanager
def _book(source: Source) -> Generator[Any]:
    with reading(source, "an xlsx workbook without a password"), source.path.open("rb") as file:
        size = limits.unpacked_size(source.path)
        limits.WORKBOOK.check(size, source.origin)
        limits.inflation_limit(source.path).check(size, source.origin)
        with warnings.catch_warnings(action="ignore"):  # of styles and other features that hold no data
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            yield book


def _rows(source: Source, title: str) -> Generator[Row]:
    with _book(source) as book:
        yield from _cells(book[title])


def _cells(sheet: Any) -> Generator[Row]:
    sheet.reset_dimensions()  # some writers declare a range that is too small
    for number, row in enumerate(sheet.iter_rows(), 1):
        yield number, [_text(cell) for cell in row]


def _text(cell: Any) -> str:
    value = cell.value
    if type(value) not in (int, float):
        return "" if value is None else str(value)
    if type(value) is int and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return number_text(value) if type(value) is float else str(value)
