"""Reading a log as it stood at one moment. No entry or payload is handed on before its hash has been checked."""

import fcntl
import hashlib
import re
from collections.abc import Iterator
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import orjson
from pydantic import ConfigDict, ValidationError, create_model

from ranc.shared.audit.entries import FORMAT, GENESIS, HASH_KEY, LOG_NAME, Entry, segment_path
from ranc.shared.errors import AuditError, InputError
from ranc.shared.text import one_line
from ranc.shared.wire.frames import decode
from ranc.shared.wire.messages import Message, ProtocolError

_TAIL_BYTES = len(HASH_KEY) + 64 + len(b'"}\n')
_CONTROL = re.compile(rb"[\x00-\x1f]")
_KEYS: dict[str, Any] = {key: (kind, ...) for key, kind in Entry.__annotations__.items()}
_SCHEMA = create_model("Entry", __config__=ConfigDict(strict=True, extra="forbid"), **_KEYS)


class Log:
    """`place` is a participant's folder, its `audit` folder, or a copy of that under any name."""

    def __init__(self, place: Path) -> None:
        self.folder = place if (place / LOG_NAME).is_file() else place / "audit"
        self._path_of = cache(partial(segment_path, self.folder))
        self.torn = b""
        """What follows the last whole line, once `entries` has reached it."""
        if not (self.folder / LOG_NAME).is_file():
            for folder in place, self.folder:
                if any(folder.glob("payloads/*.bin")):
                    raise AuditError(f"{folder} holds payloads, but its {LOG_NAME} is gone. Restore it from a backup.")
            raise InputError(f"{place} holds no audit log. Name a participant's folder: one with audit/{LOG_NAME}.")
        with (self.folder / LOG_NAME).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            self.files = {path: path.stat().st_size if path.is_file() else -1 for path in self.folder.rglob("*")}
            """The size of everything in the folder, or -1 for what is not a file."""

    @property
    def state(self) -> Path:
        """The participant's folder."""
        return self.folder.absolute().parent

    def failure(self, number: int, cause: str) -> AuditError:
        return AuditError(
            f"The log in {self.folder} fails at entry {number}: {one_line(cause)}. "
            "Keep it as it is, and compare it with a backup and with the peers' logs."
        )

    def entries(self) -> Iterator[Entry]:
        previous = GENESIS
        for number, line in enumerate(self._lines(), 1):
            if not line.endswith(b"\n"):
                if not could_begin(line, number, previous):
                    raise self.failure(number, "its line has no end, and is not the beginning of an entry")
                self.torn = line
                return
            entry = self._parse(number, line)
            if entry["number"] != number:
                raise self.failure(number, f"entry {entry['number']} stands in its place")
            if entry["previous"] != previous:
                raise self.failure(number, "it does not follow from the entry before it")
            previous = entry["hash"]
            yield entry

    @cached_property
    def dropped(self) -> set[int]:
        """The segments whose payloads the owner has dropped, according to entries anywhere in the log."""
        segments: set[int] = set()
        for line in self._lines():
            if b'"direction":"local","type":"dropped"' in line and line.endswith(b"\n"):
                try:
                    segments.update(orjson.loads(line)["fields"]["segments"])
                except (ValueError, KeyError, TypeError):
                    continue  # `entries` names the line.
        return segments

    def holds(self, entry: Entry) -> bool:
        """Whether the entry's payload should be here."""
        if not entry["stored"]:
            return False
        return entry["segment"] not in self.dropped or self._path_of(entry["segment"]) in self.files

    def frames(self, entry: Entry) -> list[bytes]:
        path = self._path_of(entry["segment"])
        if not 0 <= entry["size"] <= entry["end"] <= self.files.get(path, -1):
            raise self.failure(entry["number"], f"its payload is missing from payloads/{path.name}")
        digest, frames = hashlib.sha256(), []
        with path.open("rb", buffering=0) as file:
            file.seek(entry["end"] - entry["size"])
            for size in entry["frames"]:
                frames.append(file.read(size))
                digest.update(frames[-1])
        if digest.hexdigest() != entry["digest"]:
            raise self.failure(entry["number"], f"its payload in payloads/{path.name} was changed")
        return frames

    def message(self, entry: Entry) -> Message:
        try:
            return decode(self.frames(entry))
        except ProtocolError as error:
            raise self.failure(entry["number"], str(error)) from None

    def exchanges(self) -> Iterator[tuple[Entry, Entry]]:
        """Each request with the reply that answered it, in the order of the replies."""
        asks: dict[int | None, str] = {}
        waiting: dict[int | None, Entry] = {}
        for entry in self.entries():
            link = entry["link"]
            if entry["direction"] == "local":
                if entry["type"] == "opened":
                    asks[link] = "received" if entry["fields"]["role"] == "party" else "sent"
            elif entry["fault"] is not None or entry["type"] == "refusal":
                waiting.pop(link, None)
            elif entry["direction"] == asks[link]:
                waiting[link] = entry
            else:
                yield waiting.pop(link), entry

    def _lines(self) -> Iterator[bytes]:
        path = self.folder / LOG_NAME
        left = self.files[path]
        with path.open("rb") as file:
            while left and (line := file.readline(left)):
                left -= len(line)
                yield line

    def _parse(self, number: int, line: bytes) -> Entry:
        if line[-_TAIL_BYTES:] != _tail(line[:-_TAIL_BYTES]):
            raise self.failure(number, "its line does not match its hash")
        try:
            entry: Entry = orjson.loads(line)
            if entry.get("format") != FORMAT:
                raise self.failure(number, f"it is not in format {FORMAT}, the one that this ranc reads")
            _SCHEMA.model_validate(entry)
        except (orjson.JSONDecodeError, ValidationError):
            raise self.failure(number, "it does not have the keys and types of an entry") from None
        if entry["size"] != sum(entry["frames"]) or min(entry["frames"], default=0) < 0:
            raise self.failure(number, "its size is not that of its frames")
        return entry


def _tail(body: bytes) -> bytes:
    return b"".join([HASH_KEY, hashlib.sha256(body).hexdigest().encode(), b'"}\n'])


def could_begin(text: bytes, number: int, previous: str) -> bool:
    """Whether an interrupted write of the entry with this number and predecessor could have left `text`."""
    start = b'{"format":%d,"number":%d,"time":"' % (FORMAT, number)
    if not start.startswith(text[: len(start)]) or _CONTROL.search(text):
        return False
    before, key, rest = text.partition(b',"previous":"')
    chained = previous.encode() + b'"'
    return (chained + _tail(before + key + chained)).startswith(rest)
