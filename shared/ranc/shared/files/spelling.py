"""How people spell names, numbers and ids, and which spellings mean the same."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

from ranc.shared.text import one_line

PLAIN_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_WHOLE = re.compile(r"\+?(-?[0-9]+)(?:[.,]00?)?")
_FORMULA = re.compile(r"'*[-=+@\t\r]")


def _written_number(point: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{thousands} '\u2019]\d{{2,3}})*[{thousands} '\u2019]\d{{3}}|\d+"
    return re.compile(
        rf"(?P<sign>[-+(]?)[$€£¥₹]? ?(?P<inner>-?)(?=[{point}]?\d)(?P<whole>{whole})?(?:[{point}](?P<part>\d*))?"
        r"(?P<power>[eE][-+]?\d+)? ?[$€£¥₹%]?(?P<end>[-)]?)"
    )


_NUMBERS = {".": _written_number(".", ","), ",": _written_number(",", ".")}
_INFINITE = re.compile(r"[-+]?(?:inf|infinity|∞)", re.IGNORECASE)


def parse_number(text: str, decimal: str) -> float:
    """The value of `1,234.5`, `$12`, `7 %`, `(3)` or `3-` with this decimal mark, or NaN."""
    if decimal == "." and PLAIN_NUMBER.fullmatch(text):
        return float(text)
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").removeprefix("'")
    found = _NUMBERS[decimal].fullmatch(text)
    if not found:
        return math.inf if _INFINITE.fullmatch(text) else math.nan
    signs = found["sign"] + found["inner"] + found["end"]
    if signs not in ("", "+", "-", "()"):
        return math.nan
    whole = re.sub(r"\D", "", found["whole"] or "0")
    value = float(f"{whole}.{found['part'] or 0}{found['power'] or ''}")
    return value if signs in ("", "+") else -value


def decimal_mark(values: Iterable[str]) -> str | None:
    """The mark shown by most of the values that can be read in only one way: `1,5` can, and `1,500` cannot."""
    lead = 0
    for value in values:
        if "," in value or "." in value:
            lead += math.isnan(parse_number(value, ",")) - math.isnan(parse_number(value, "."))
            if abs(lead) >= 100:
                break
    return "." if lead > 0 else "," if lead < 0 else None


def fold(text: str) -> str:
    """Text without its differences of case, spacing and Unicode form."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\u2019", "'")
    return " ".join(text.casefold().replace("\0", " ").split())


def value_key(text: str) -> str:
    """What two spellings of one category or class share, such as `Yes` and `yes`, or `1` and `1.0`.

    Codes stay apart: `007` and `7`, `1.10` and `1.1`, and the lone letters `a` and `A`.
    """
    if whole := _WHOLE.fullmatch(text):
        return whole[1]
    return text if len(text) == 1 else fold(text)


def name_key(name: str) -> str:
    """What `Customer ID`, `customer_id` and `CustomerId` share."""
    return re.sub(r"[ _]|(?<=\w)-(?=[^\W\d])", "", fold(name))


def number_text(value: float) -> str:
    """A stored number as a person would type it: 3, not 3.0."""
    return str(int(value)) if value.is_integer() and abs(value) < 1e18 else repr(value)


def guard_formula(text: str) -> str:
    """Put a spreadsheet's text mark before anything that it would run."""
    return f"'{text}" if _FORMULA.match(text) and not PLAIN_NUMBER.fullmatch(text) else text


def unguard_formula(text: str) -> str:
    """Undo `guard_formula`."""
    return text[1:] if text.startswith("'") and guard_formula(text[1:]) == text else text


def shown(value: str) -> str:
    """A value from a file, quoted, short and safe to print."""
    return f"'{one_line(value[:60])}{'...' * (len(value) > 60)}'"


def listed(values: Sequence[str], most: int = 30) -> str:
    """The first few of some names or values."""
    rest = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(shown, values[:most])) + rest
