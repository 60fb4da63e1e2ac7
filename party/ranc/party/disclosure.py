"""All that passes from the private side to the answering side."""

from dataclasses import dataclass

from ranc.party.ridge import Design
from ranc.shared.arrays import Floats


def default_budget(columns: int, classes: int) -> int:
    """m: one prediction's worth of numbers for a narrow view, three for a wide one, and never over half the columns."""
    return min(columns // 2, max(classes - 1, min(3 * (classes - 1), columns // 10)))


@dataclass(frozen=True)
class Lesson:
    """The columns of Z that one teaching request released. Its scores are mean + Z[:, start:stop] loadings."""

    request: str
    start: int
    stop: int
    mean: Floats
    loadings: Floats
    more: bool
    """Whether the budget had room for another whole lesson after this one."""


@dataclass(frozen=True)
class Disclosure:
    """A cohort's rows of Z."""

    rows: Design
    lesson: Lesson | None = None
    """The columns that were released for the request at hand. They are the last of `rows`."""
    unlimited: bool = False
    """Under release = "all" the owner has chosen to let Z be the features."""
