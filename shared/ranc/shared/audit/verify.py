"""Checking one log, with neither features nor a private key. It raises at the first entry that breaks a rule.

1. Each line matches its hash, has the next number, and names the hash before it (`reader.py`).
2. Payloads lie end to end in their segments and match their digests, unless a `dropped` entry names the segment.
3. Each entry describes its payload (`payloads.py`), and each stream follows the protocol (`conformance.py`).
4. Each receipt that this end signed matches its own chain.
5. The folder holds nothing else, except what a write that could have been under way has left.
"""

from dataclasses import dataclass, field
from pathlib import Path

from ranc.shared.audit.conformance import Promise, Transcript
from ranc.shared.audit.entries import GENESIS, LOG_NAME, Entry, segment_path
from ranc.shared.audit.payloads import check_payload
from ranc.shared.audit.reader import Log, could_begin
from ranc.shared.errors import AuditError
from ranc.shared.pages.formats import counted
from ranc.shared.text import one_line
from ranc.shared.wire.messages import ProtocolError


@dataclass
class Verified:
    """What a log that passed holds."""

    log: Log
    name: str | None = None
    entries: int = 0
    head: str = GENESIS
    messages: int = 0
    payload_bytes: int = 0
    """Read and compared with their digests."""
    dropped: int = 0
    digest_only: int = 0
    recoveries: int = 0
    stray_bytes: int = 0
    """Of a payload whose line was never written."""
    under_way: bool = False
    """Whether a stream is open, as far as the log shows."""
    started: tuple[int, str] = (0, "")
    """The number and time of the last `started` entry."""
    streams: dict[int, Transcript] = field(default_factory=dict)
    chain: bytearray = field(default_factory=bytearray)
    """Every entry's hash, end to end."""

    @property
    def torn(self) -> bool:
        return bool(self.log.torn or self.stray_bytes)

    @property
    def roles(self) -> set[str]:
        return {stream.role for stream in self.streams.values()}

    def keeps(self, promise: Promise) -> bool:
        """Whether the chain is the one that a receipt describes."""
        stop = 32 * promise.entries
        return 0 < stop <= len(self.chain) and self.chain[stop - 32 : stop].hex() == promise.head

    @property
    def summary(self) -> str:
        return (
            f"The log of {self.name or 'an unnamed participant'} is intact: "
            f"{counted(self.entries, 'entry', 'entries')}, {counted(self.messages, 'message')} and "
            f"{counted(self.payload_bytes, 'byte')} of payloads. "
            "Every message sent or accepted was of a permitted kind and shape, in a permitted order."
        )

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.dropped:
            notes.append(f"Not checked: the payloads of {counted(self.dropped, 'message')}, which the owner dropped.")
        if self.digest_only:
            notes.append(f"Not checked: the payloads of {counted(self.digest_only, 'message')} kept as digests only.")
        if self.recoveries:
            notes.append(f"The log records {counted(self.recoveries, 'interrupted write')}.")
        if self.torn:
            notes.append(
                f"A torn write follows entry {self.entries}: {counted(len(self.log.torn), 'byte')} of a line and "
                f"{counted(self.stray_bytes, 'byte')} of a payload. A kill or a full disk leaves this, and the next "
                "start records it. `ranc audit reconcile` shows whether a peer saw more."
            )
        return notes


def verify(folder: Path) -> Verified:
    """Raises `AuditError` if the log fails, and `InputError` if there is none."""
    log = Log(folder)
    verifier = _Verifier(log)
    for entry in log.entries():
        try:
            verifier.add(entry)
        except ProtocolError as error:
            raise log.failure(entry["number"], str(error)) from None
        except (LookupError, TypeError, ValueError, AttributeError):
            raise log.failure(entry["number"], f"it lacks what an entry of type {entry['type']} holds") from None
    verifier.finish()
    return verifier.found


class _Verifier:
    def __init__(self, log: Log) -> None:
        self.found = Verified(log)
        self._log = log
        self._unclaimed = set(log.files) - {log.folder / LOG_NAME}
        self._segment, self._end = 1, 0
        self._live: set[int] = set()
        """The streams on which a message may be being written."""

    def add(self, entry: Entry) -> None:
        found = self.found
        self._place(entry)
        frames = self._log.frames(entry) if self._log.holds(entry) else None
        found.payload_bytes += 0 if frames is None else entry["size"]
        if entry["direction"] == "local":
            self._event(entry)
        else:
            found.messages += 1
            found.digest_only += not entry["stored"]
            found.dropped += entry["stored"] and frames is None
            if frames is not None:
                check_payload(entry, frames)
        if entry["link"] is not None or entry["direction"] != "local":
            self._follow(entry)
        found.entries, found.head = entry["number"], entry["hash"]
        found.chain += bytes.fromhex(entry["hash"])

    def finish(self) -> None:
        self.found.under_way = bool(self._live)
        self.found.stray_bytes = self._leave_segment(may_be_torn=self.found.under_way)
        payloads = self._log.folder / "payloads"
        if unknown := sorted(path for path in self._unclaimed if path != payloads or not path.is_dir()):
            name = one_line(str(unknown[0].relative_to(self._log.folder)))
            raise AuditError(
                f"The log in {self._log.folder} fails after entry {self.found.entries}: no entry accounts for {name}. "
                "Either it was added, and should be moved away, or the log has lost its last entries."
            )

    def _place(self, entry: Entry) -> None:
        if entry["segment"] != self._segment:
            self._leave_segment(may_be_torn=False)
            self._segment, self._end = entry["number"], 0
        self._end += entry["size"] * entry["stored"]
        if (entry["segment"], entry["end"]) != (self._segment, self._end):
            raise ProtocolError("its payload does not lie where the one before it ends")

    def _leave_segment(self, *, may_be_torn: bool) -> int:
        path = segment_path(self._log.folder, self._segment)
        if (size := self._log.files.get(path, -1)) >= 0:
            self._unclaimed.discard(path)
        stray = max(size - self._end, 0)
        if stray and not may_be_torn:
            cause = f"payloads/{path.name} holds {counted(stray, 'byte')} after it that no entry accounts for"
            raise self._log.failure(self.found.entries, cause)
        return stray

    def _event(self, entry: Entry) -> None:
        found, kind, fields = self.found, entry["type"], entry["fields"]
        if entry["size"] and kind != "recovered":
            raise ProtocolError("an event has no payload")
        if kind == "opened":
            found.streams[entry["number"]] = stream = Transcript(entry)
            found.name = stream.name
        elif kind == "started":
            found.name, found.started = str(fields["name"]), (entry["number"], entry["time"])
            self._live = {
                link
                for link in self._live
                if found.streams[link].role != "party"
                and found.streams[link].conversation.job not in (None, entry["job"])
            }
        elif kind == "recovered":
            found.recoveries += 1
            if not could_begin(bytes.fromhex(fields["torn_line"]), entry["number"], entry["previous"]):
                raise ProtocolError("it records a damaged line that no interrupted write could have left")
            if entry["size"] and not self._live:
                raise ProtocolError("it records payload bytes that appeared while no stream was open")
        elif kind == "dropped" and not all(segment < entry["segment"] for segment in fields["segments"]):
            raise ProtocolError("it drops payloads that were not yet written")

    def _follow(self, entry: Entry) -> None:
        stream = self.found.streams.get(entry["link"] or 0)
        if stream is None:
            raise ProtocolError("it belongs to no stream")
        promise = stream.add(entry)
        if promise and not self.found.keeps(promise):
            raise ProtocolError(f"it is a receipt for another chain: entries up to {promise.entries} were rewritten")
        if stream.lost or stream.conversation.state == "closed":
            self._live.discard(stream.opened)
        else:
            self._live.add(stream.opened)
