"""Every audit check on one page, under a verdict in plain words."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from ranc.local.audit import exposure, replay
from ranc.party.audit.leakage import LOWER_BOUND, Leakage
from ranc.party.audit.rebuild import SHARES
from ranc.shared.audit.reconcile import compare
from ranc.shared.audit.story import KINDS, Story
from ranc.shared.audit.verify import Verified, verify
from ranc.shared.errors import AuditError, InputError
from ranc.shared.pages import render_page
from ranc.shared.text import one_line

_INTACT = "Is the log intact, and was every message permitted?"
_AGREED = "Do the other ends tell the same story?"
_FOLLOWS = "Does what was sent or concluded follow from what it should?"
_EXPOSED = "Could exposure be measured?"
_TONES = {"Yes": "good", "In part": "warning", "Not checked": "warning", "No": "bad"}
_MOST_ROWS = 500


class Check(NamedTuple):
    question: str
    outcome: Literal["Yes", "In part", "Not checked", "No"]
    lines: list[str]


class Report(NamedTuple):
    page: str
    verdict: str
    failures: list[str]


def report(folder: Path, others: Sequence[Path] = (), party_file: Path | None = None) -> Report:
    """A failed check is told on the page, and not raised. `others` are peers' folders to reconcile with."""
    found: Verified | None = None
    story: Story | None = None
    leakage: Leakage | None = None
    try:
        found = verify(folder)
    except AuditError as error:
        checks = [_stopped(_INTACT, error)]
    else:
        whole = not (found.dropped or found.digest_only or found.torn)
        checks = [Check(_INTACT, "Yes" if whole else "In part", [found.summary, *found.notes])]
        checks += [_agreed(found, others), _follows(found, party_file)]
        story = Story()
        for entry in found.log.entries():
            story.add(entry)
        if found.roles != {"coordinator"}:
            try:
                leakage = exposure(found, party_file)
            except (AuditError, InputError) as error:
                checks.append(_stopped(_EXPOSED, error))
    verdict, tone = _verdict(checks)
    page = render_page(
        "ranc.shared.audit",
        "report.html",
        name=(found and found.name) or folder.absolute().name,
        verdict=verdict,
        tone=tone,
        checks=checks,
        found=found,
        story=story,
        leakage=leakage,
        text=one_line,
        tones=_TONES,
        kinds=KINDS,
        shares=SHARES,
        lower_bound=LOWER_BOUND,
        most=_MOST_ROWS,
    )
    return Report(page, verdict, [check.lines[0] for check in checks if check.outcome == "No"])


def _stopped(question: str, error: AuditError | InputError) -> Check:
    return Check(question, "No" if isinstance(error, AuditError) else "Not checked", [str(error)])


def _agreed(found: Verified, others: Sequence[Path]) -> Check:
    if not others:
        why = "A log alone cannot show that it was cut short or rewritten whole. Add a peer's folder with --with."
        return Check(_AGREED, "Not checked", [why])
    try:
        result = compare([found, *map(verify, others)])
    except AuditError as error:
        return _stopped(_AGREED, error)
    peers, lines = {stream.peer for stream in found.streams.values()}, [result.summary, *result.notes]
    if not peers - result.absent:
        return Check(_AGREED, "Not checked", lines)
    return Check(_AGREED, "In part" if peers & result.absent else "Yes", lines)


def _follows(found: Verified, party_file: Path | None) -> Check:
    try:
        result = replay(found, party_file)
    except (AuditError, InputError) as error:
        return _stopped(_FOLLOWS, error)
    lines = [result.summary, *result.notes]
    return Check(_FOLLOWS, "Not checked" if not result.checked else "In part" if result.unchecked else "Yes", lines)


def _verdict(checks: list[Check]) -> tuple[str, str]:
    outcomes = {check.outcome for check in checks}
    if "No" in outcomes:
        return "The audit failed. Do not rely on this record until the fault named below is explained.", "bad"
    if outcomes == {"Yes"}:
        return "The audit passed. The record is intact, the other ends confirm it, and its numbers check out.", "good"
    return (
        "No fault was found, but not everything could be checked. The report says what is missing.",
        "warning",
    )
