"""For the owner: how many numbers have left for each record, and what they expose."""

from dataclasses import dataclass, field

import numpy as np

from ranc.party.audit.rebuild import LEAST_KNOWN, MODELS, SHARES, Attempt, rebuild
from ranc.party.columns import read_view
from ranc.party.config import PartyConfig
from ranc.party.private.holdings import Holdings
from ranc.party.private.journal import TableError
from ranc.party.private.keeper import budget_of
from ranc.party.private.releases import Releases
from ranc.party.private.table import Table
from ranc.shared.audit.reader import Log
from ranc.shared.errors import AuditError
from ranc.shared.pages.formats import counted
from ranc.shared.wire.grammar import DISCLOSURES

LOWER_BOUND = (
    "These figures are lower bounds: better models, other knowledge, or requests aimed at a column can recover more."
)
_NOTABLE = 0.1
_NAMED = 3


@dataclass(frozen=True)
class Release:
    number: int
    released: int
    budget: int
    records: int


@dataclass
class Leakage:
    columns: int
    unlimited_replies: int
    """Sent under release = "all"."""
    releases: list[Release] = field(default_factory=list)
    attempt: Attempt | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def released(self) -> int:
        return sum(release.released for release in self.releases)

    @property
    def summary(self) -> str:
        if self.unlimited_replies:
            return (
                f'{counted(self.unlimited_replies, "reply", "replies")} left under release = "all", with no budget '
                f"and no noise. Treat all {self.columns:,} columns as known to the coordinator."
            )
        if not self.released:
            return "No number computed from the features has left."
        said = (
            f"At most {counted(self.released, 'number')} for each record went out, against a budget of "
            f"{sum(release.budget for release in self.releases):,}, from {counted(self.columns, 'column')}."
        )
        if not self.attempt or not self.attempt.columns:
            return said
        named = [f"{c.column} ({c.worst:.0%})" for c in self.attempt.columns[:_NAMED] if c.worst >= _NOTABLE]
        if not named:
            return f"{said} The models tried rebuilt less than {_NOTABLE:.0%} of the variation of every column tried."
        return f"{said} Most exposed, with the share of their variation that was rebuilt: {', '.join(named)}."

    def lines(self) -> list[str]:
        lines = [self.summary] + [
            f"Release {r.number}: {r.released} of {r.budget} numbers for each of {counted(r.records, 'record')}."
            for r in self.releases
        ]
        if attempt := self.attempt:
            known = (f"{share:.0%} known ({count:,} rows)" for share, count in zip(SHARES, attempt.known, strict=True))
            lines += ["", f"R^2 on {attempt.tested:,} held-out rows, where 1 is exact. {LOWER_BOUND}"]
            lines.append("".join(f"{text:>30}" for text in known))
            lines.append("".join(f"{model:>10}" for model in MODELS) * len(SHARES) + "  column")
            for column in attempt.columns:
                scores = (getattr(column, model)[at] for at in range(len(SHARES)) for model in MODELS)
                lines.append("".join(f"{score:>z10.2f}" for score in scores) + f"  {column.column}")
        return lines + self.notes


def leakage(log: Log, config: PartyConfig) -> Leakage:
    """`log` has passed `verify`. All releases count together, since one coordinator may have seen them all."""
    unlimited, logged = _logged(log)
    holdings = Holdings(read_view(config.data))
    result, tables = Leakage(holdings.view.width, unlimited), []
    releases = Releases(log.state)
    for number in range(1, max(releases.next_number(), max(logged, default=0) + 1)):
        try:
            table = releases.table(number)
        except TableError:
            table = None
        if (table.width if table else 0) < logged.get(number, 0):
            raise AuditError(
                f"The log in {log.folder} shows that release {number} gave out {logged[number]} numbers for each "
                "record, and its table is missing, damaged or holds fewer. Restore the table from a backup."
            )
        if table is None:
            continue
        if table.width or (config.release != "all" and number == releases.next_number() - 1):
            result.releases.append(
                Release(number, table.width, budget_of(config, holdings.view, table), len(table.ids))
            )
        if table.width:
            tables.append(table)
    if tables:
        _attempt(result, holdings, tables)
    return result


def _logged(log: Log) -> tuple[int, dict[int, int]]:
    """The number of replies under release = "all", and the width of each release according to the replies."""
    unlimited = 0
    release_of: dict[int | None, int] = {}
    widths: dict[int, int] = {}
    for entry in log.entries():
        if entry["direction"] != "sent":
            continue
        if entry["type"] == "welcome":
            release_of[entry["link"]] = entry["fields"]["release"]
        elif entry["type"] in DISCLOSURES:
            if release := release_of[entry["link"]]:
                widths[release] = max(widths.get(release, 0), entry["fields"].get("released", 0))
            else:
                unlimited += 1
    return unlimited, widths


def _attempt(result: Leakage, holdings: Holdings, tables: list[Table]) -> None:
    every = list(dict.fromkeys(id_ for table in tables for id_ in table.ids))
    ids = holdings.among(every)
    if gone := len(every) - len(ids):
        result.notes.append(f"Left out: {counted(gone, 'released record')} that the data file no longer holds.")
    if len(ids) <= 2 * LEAST_KNOWN:
        result.notes.append("Not checked: there are too few records to try rebuilding the columns.")
        return
    released = np.hstack([table.rows(ids, table.width) for table in tables])
    released = np.ma.masked_invalid(released)
    result.attempt = rebuild(holdings.view, holdings.rows(ids), (released - released.mean(axis=0)).filled(0))
    result.notes += result.attempt.notes
    if result.unlimited_replies:
        result.notes.append('The table of columns leaves out what was sent under release = "all".')
