"""What was exchanged, for a reader: entries as lines, and their totals."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from ranc.shared.audit.entries import Entry
from ranc.shared.audit.reader import Log
from ranc.shared.errors import InputError
from ranc.shared.pages.formats import counted
from ranc.shared.text import one_line
from ranc.shared.wire.frames import KINDS

HEADING = f"{'entry':>6}  {'time (UTC)':19}  {'job':16}  {'round':>5}  what"
_WAYS = {"sent": "to", "received": "from", "local": "with"}
_EVENTS = ("started", "opened", "lost", "released", "granted", "finished", "recovered", "dropped", "unreadable")


def select(log: Log, job: str | None = None, peer: str | None = None, kind: str | None = None) -> Iterator[Entry]:
    """The entries that match every filter given. The beginning of a job's id is enough."""
    jobs, peers = set(), set()
    if kind not in (None, *KINDS, *_EVENTS):
        raise InputError(f"There is no type {kind!r}. The types are {', '.join([*KINDS, *_EVENTS])}.")
    for entry in log.entries():
        jobs.add(entry["job"] or "")
        peers.add(entry["peer"])
        if (
            (entry["job"] or "").startswith(job or "")
            and peer in (None, entry["peer"])
            and kind in (None, entry["type"])
        ):
            yield entry
    # A misspelt filter must not read as "nothing was sent".
    if peer is not None and peer not in peers:
        known = one_line(", ".join(sorted(filter(None, peers)))) or "none"
        raise InputError(f"The log has no peer named {one_line(peer)}. Its peers: {known}.")
    if job and not any(known.startswith(job) for known in jobs):
        raise InputError(f"The log has no job whose id begins with {one_line(job)}.")


def moment(time: str) -> str:
    """An entry's time, to the second."""
    return time[:19].replace("T", " ")


def describe(entry: Entry) -> str:
    what = [entry["type"] if entry["direction"] == "local" else f"{entry['direction']} {entry['type']}"]
    if entry["peer"] is not None:
        what.append(f"{_WAYS[entry['direction']]} {entry['peer']}")
    details = [f"{name} {'x'.join(map(str, shape))}" for name, shape in entry["shapes"].items()]
    if entry["direction"] != "local":
        details.append(counted(entry["size"], "byte"))
    if entry["type"] == "refusal" or (entry["direction"] == "local" and entry["type"] not in ("opened", "recovered")):
        details += [f"{name}: {value}" for name, value in entry["fields"].items()]
    if entry["fault"] is not None:
        details.append(f"not acted on: {entry['fault']}")
    if details:
        what.append(f"({', '.join(details)})")
    start = f"{entry['number']:>6}  {moment(entry['time'])}  {entry['job'] or '-':16}  {entry['round']:>5}"
    return one_line(f"{start}  {' '.join(what)}")


class Totals:
    """Messages and bytes by peer, direction and type. Events are not counted."""

    def __init__(self) -> None:
        self._messages: Counter[tuple[str, str, str]] = Counter()
        self._bytes: Counter[tuple[str, str, str]] = Counter()

    def add(self, entry: Entry) -> None:
        if entry["direction"] != "local":
            key = entry["peer"] or "", entry["direction"], entry["type"]
            self._messages[key] += 1
            self._bytes[key] += entry["size"]

    def rows(self) -> list[dict[str, Any]]:
        return [
            dict(zip(("peer", "direction", "type"), key, strict=True), messages=count, bytes=self._bytes[key])
            for key, count in sorted(self._messages.items())
        ]

    def overall(self) -> dict[str, dict[str, int]]:
        rows = self.rows()
        return {
            way: {unit: sum(row[unit] for row in rows if row["direction"] == way) for unit in ("messages", "bytes")}
            for way in ("sent", "received")
        }

    def lines(self) -> list[str]:
        rows = [(f"{r['direction']} {r['type']} {_WAYS[r['direction']]} {r['peer']}", r) for r in self.rows()]
        rows += [(f"{way} in all", total) for way, total in self.overall().items()]
        return [f"{'messages':>10}  {'bytes':>15}"] + [
            one_line(f"{row['messages']:>10,}  {row['bytes']:>15,}  {label}") for label, row in rows
        ]
