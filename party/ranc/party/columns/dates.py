"""Dates and times as the day numbers that spreadsheets use, so that a cell reads the same with or without its format.

A time without a zone counts as UTC.
"""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

EPOCH = datetime(1899, 12, 30)

_EPOCH_UTC = EPOCH.replace(tzinfo=UTC)
_DAY_NUMBER = re.compile(r"\d{5}(?:\.\d+)?")
_MONTHS = "january february march april may june july august september october november december"
_MONTH = {name[:length]: at for at, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, len(name))}
_CLOCK = r"(?P<hour>\d\d?):(?P<rest>\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>[ap]m)? ?(?:z|utc|(?P<zone>[-+][\d:]{2,5}))?"
_DATES = [
    re.compile(rf"{day}(?:(?:t|,? +){_CLOCK})?")
    for day in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<first>\d\d?)(?P<mark>[-/])(?P<second>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)",
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4}|(?<=^\d\d\.\d\d\.)\d\d)",
        r"(?P<day>\d\d?)\.?[- ]?(?P<name>[a-z]{3,9})\.?,?[- ]?(?P<year>\d{4}|\d\d)",
        r"(?P<name>[a-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
        r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
    )
] + [re.compile(_CLOCK)]


def parse_date(text: str, order: str) -> float:
    """The days since `EPOCH`, or NaN. `order` settles forms such as 01/02/2024. A time alone is a part of a day."""
    if text[4:8:3] == "--":
        with suppress(ValueError):
            return _days(datetime.fromisoformat(text))
    if _DAY_NUMBER.fullmatch(text):
        return float(text)
    text = text.lower()
    for pattern in _DATES:
        if found := pattern.fullmatch(text):
            try:
                return _days(_moment(found.groupdict(), order))
            except (ValueError, KeyError):
                break
    return math.nan


def _moment(parts: dict[str, str], order: str) -> datetime:
    if "year" not in parts:
        parts = parts | {"year": str(EPOCH.year), "month": str(EPOCH.month), "day": str(EPOCH.day)}
    day, month = parts.get("day", "1"), _MONTH[parts["name"]] if "name" in parts else parts.get("month", "1")
    if "first" in parts:
        day, month = (parts["first"], parts["second"])[:: 1 if order == "day-first" else -1]
    year = parts["year"]
    if len(year) == 2:
        year = ("19" if year >= "69" else "20") + year
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    clock = f"{hour:02}:{parts['rest'] or '00'}{parts['zone'] or ''}"
    return datetime.fromisoformat(f"{year}-{int(month):02}-{int(day):02}T{clock}")


def _days(moment: datetime) -> float:
    return (moment - (_EPOCH_UTC if moment.tzinfo else EPOCH)).total_seconds() / 86_400


def has_order(text: str) -> bool:
    """Whether this is a form in which either the day or the month may come first."""
    return _DATES[1].match(text) is not None


def date_orders(values: Iterable[str]) -> dict[str, str]:
    """Each order that some value can only be read in, with the first such value."""
    orders: dict[str, str] = {}
    for value in values:
        if found := _DATES[1].match(value):
            first, second = int(found["first"]), int(found["second"])
            if min(first, second) <= 12 < max(first, second) <= 31:
                orders.setdefault("day-first" if first > 12 else "month-first", value)
    return orders
