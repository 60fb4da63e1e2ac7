"""Numbers as a reader of a page wants them."""

from collections.abc import Callable


def percent(share: float) -> str:
    return f"{share:.1%}"


def points(difference: float) -> str:
    """A difference of two shares, in signed percentage points."""
    return f"{100 * difference:+z.1f}".replace("-", "\N{MINUS SIGN}")


def grouped(number: int) -> str:
    return f"{number:,}"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 round" or "1,200 records"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def short(number: float) -> str:
    """Three significant digits."""
    return f"{float(f'{number:.3g}'):g}"


FILTERS: dict[str, Callable[..., str]] = {
    function.__name__: function for function in (percent, points, grouped, counted, short)
}
