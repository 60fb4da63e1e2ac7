"""`ranc audit`."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from ranc.cli.display import refuse_to_overwrite, say
from ranc.shared.errors import AuditError, InputError
from ranc.shared.text import one_line

app = Typer(help="Check and read the logs of what was exchanged.")
Folder = Annotated[Path, Argument(metavar="DIR", help="A participant's folder, or its audit folder.")]
Job = Annotated[str | None, Option(metavar="ID", help="Only this job. The beginning of its id is enough.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
PartyFile = Annotated[
    Path | None, Option("--party", metavar="PARTY.toml", help="The party's file, if it is not DIR/party.toml.")
]


def _say(lines: Iterable[str]) -> None:
    say(map(one_line, lines))


def _check_output(out: Path) -> None:
    refuse_to_overwrite(out)
    if not out.parent.is_dir():
        raise InputError(f"Cannot write {out}: its folder does not exist. Make it, or name another file.")
    if any((parent / "log.jsonl").exists() and (parent / "payloads").is_dir() for parent in out.resolve().parents):
        raise InputError(f"{out} is inside an audit log's folder, which would then fail `verify`. Name another place.")


@app.command()
def verify(folder: Folder) -> None:
    """Check every byte of a log, and that every message was permitted."""
    from ranc.shared.audit.verify import verify

    found = verify(folder)
    _say([found.summary, *found.notes, f"The last entry's hash is {found.head}."])


@app.command()
def show(
    folder: Folder,
    job: Job = None,
    peer: Annotated[str | None, Option(metavar="NAME", help="Only this peer.")] = None,
    kind: Annotated[str | None, Option("--type", metavar="TYPE", help="Only this type of message or event.")] = None,
    totals: Annotated[bool, Option("--totals", help="Print only the totals.")] = False,
    as_json: Json = False,
) -> None:
    """List what was exchanged, with totals."""
    from ranc.shared.audit import listing
    from ranc.shared.audit.reader import Log

    log, sums, entries = Log(folder), listing.Totals(), []
    if not (as_json or totals):
        _say([listing.HEADING])
    for entry in listing.select(log, job, peer, kind):
        sums.add(entry)
        if as_json and not totals:
            entries.append(entry)
        elif not totals:
            _say([listing.describe(entry)])
    if as_json:
        print(json.dumps(({} if totals else {"entries": entries}) | {"volumes": sums.rows(), "totals": sums.overall()}))
    else:
        _say(sums.lines())


@app.command()
def reconcile(folders: Annotated[list[Path], Argument(metavar="DIR DIR...", help="Participants' folders.")]) -> None:
    """Check that both ends of each stream tell the same story, and that receipts match the chains."""
    from ranc.shared.audit.reconcile import reconcile

    result = reconcile(folders)
    _say([result.summary, *result.notes, *(f"{log.name}: {note}" for log in result.logs for note in log.notes)])


@app.command()
def export(
    folder: Folder,
    peer: Annotated[str, Option(metavar="NAME", help="The other end.")],
    out: Annotated[Path, Option(metavar="FILE.npz", help="The file to write.")],
    job: Job = None,
) -> None:
    """Write the matrices of each training exchange with a peer."""
    from ranc.shared.audit.export import export

    _check_output(out)
    _say(export(folder, peer, out, job))


@app.command()
def replay(folder: Folder, party: PartyFile = None) -> None:
    """Check that a party's replies follow from its release table, or the coordinator's results from the replies."""
    from ranc.local.audit import replay
    from ranc.shared.audit.verify import verify

    result = replay(verify(folder), party)
    _say([result.summary, *result.notes])


@app.command()
def leakage(folder: Folder, party: PartyFile = None, as_json: Json = False) -> None:
    """For a party's owner: how many numbers left for each record, and how well they rebuild each column."""
    from ranc.local.audit import exposure
    from ranc.shared.audit.verify import verify

    result = exposure(verify(folder), party)
    if as_json:
        print(json.dumps({"released": result.released} | asdict(result)))
    else:
        _say(result.lines())


@app.command()
def report(
    folder: Folder,
    out: Annotated[Path, Option(metavar="FILE.html", help="The file to write.")],
    others: Annotated[
        list[Path] | None, Option("--with", metavar="DIR", help="A peer's folder to reconcile with. May be repeated.")
    ] = None,
    party: PartyFile = None,
) -> None:
    """Run every check, and write one page for a reader who does not program."""
    from ranc.local.audit_report import report
    from ranc.shared.storage import write_private

    _check_output(out)
    result = report(folder, others or [], party)
    write_private(out, result.page.encode())
    _say([result.verdict, f"Wrote {out}."])
    if result.failures:
        raise AuditError(result.failures[0])


@app.command()
def drop(
    folder: Folder,
    before: Annotated[
        datetime | None, Option(metavar="TIME", help="Such as 2026-01-31 or 2026-01-31T12:00:00, in UTC.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Drop payloads of any age.")] = False,
) -> None:
    """Delete old payloads for good. The chain stays verifiable, but they can no longer be replayed or exported."""
    from ranc.shared.audit.drop import drop

    if everything == (before is not None):
        raise InputError("Say which payloads to drop, with either --before TIME or --all.")
    freed = drop(folder, before.replace(tzinfo=UTC) if before else None)
    _say([f"Dropped {freed:,} bytes of payloads, and logged that." if freed else "There are no such payloads to drop."])
