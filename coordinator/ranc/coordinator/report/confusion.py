"""Confusion matrices that are too large to read whole."""

from collections.abc import Sequence
from heapq import nlargest
from typing import NamedTuple

MOST_TABULATED = 25
MOST_MISTAKES = 15


class Mistake(NamedTuple):
    truth: int
    guess: int
    records: int


def commonest_mistakes(matrix: Sequence[Sequence[int]]) -> list[Mistake]:
    """The largest cells off the diagonal."""
    cells = (Mistake(i, j, cell) for i, row in enumerate(matrix) for j, cell in enumerate(row) if cell and i != j)
    return nlargest(MOST_MISTAKES, cells, key=lambda cell: cell.records)
