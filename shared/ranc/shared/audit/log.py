"""Appending to the log. Threads and processes may share one, and it stays one chain."""

import fcntl
import hashlib
import mmap
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson

from ranc.shared.audit.entries import FORMAT, GENESIS, LOG_NAME, Direction, seal, segment_path
from ranc.shared.errors import AuditError
from ranc.shared.settings import Settings
from ranc.shared.storage import private_folder, sync_folder
from ranc.shared.wire.frames import Head


class AuditSettings(Settings):
    """The `[audit]` table."""

    payloads: bool = True


def _append_only(path: Path) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)


def _write(descriptor: int, content: bytes) -> None:
    while content:
        content = content[os.write(descriptor, content) :]


class AuditLog:
    """Writes a payload and then its line, under a lock. What an interrupted write left is recorded by the next."""

    def __init__(self, folder: Path, *, payloads: bool = True) -> None:
        self.folder = folder
        self._keep = payloads
        self._lock = threading.Lock()
        self._size = -1
        self._entries, self._head, self._segment, self._end = 0, GENESIS, 1, 0
        self._payloads: int | None = None
        private_folder(private_folder(folder) / "payloads")
        self._file = _append_only(folder / LOG_NAME)
        sync_folder(folder)

    def close(self) -> None:
        with self._lock:
            self._leave_segment()
            os.close(self._file)
            self._file = -1

    def head(self) -> tuple[int, str]:
        """The number of entries and the hash of the last."""
        with self._writing():
            return self._entries, self._head

    def flush(self) -> None:
        """Make everything so far survive a power cut."""
        with self._writing():
            if self._payloads is not None:
                os.fsync(self._payloads)
            os.fsync(self._file)

    def open_link(self, peer: str, fields: dict[str, Any]) -> int:
        """Log a new stream, which also begins a new file of payloads. Returns the stream's number."""
        with self._writing():
            self._begin_segment()
            self._append("local", Head("opened", 0, fields, {}), link=self._entries + 1, peer=peer)
            return self._entries

    def note(
        self,
        event: str,
        fields: dict[str, Any],
        *,
        link: int | None = None,
        job: str | None = None,
        peer: str | None = None,
        new_segment: bool = False,
    ) -> int:
        """Log an event at this end, durably. Returns its number."""
        with self._writing():
            if new_segment:
                self._begin_segment()
            self._append("local", Head(event, 0, fields, {}), link=link, job=job, peer=peer)
            os.fsync(self._file)
            return self._entries

    def record(
        self,
        direction: Direction,
        head: Head,
        frames: list[bytes],
        link: int,
        job: str | None,
        peer: str,
        fault: str | None,
    ) -> None:
        """Log a message."""
        digest = hashlib.sha256()
        for frame in frames:
            digest.update(frame)
        with self._writing():
            if self._keep:
                if self._payloads is None:
                    self._payloads = _append_only(segment_path(self.folder, self._segment))
                    sync_folder(self.folder / "payloads")
                for frame in frames:
                    _write(self._payloads, frame)
            sizes = [len(frame) for frame in frames]
            self._append(direction, head, link, job, peer, fault, sizes, digest.hexdigest(), stored=self._keep)

    def _append(
        self,
        direction: Direction,
        head: Head,
        link: int | None = None,
        job: str | None = None,
        peer: str | None = None,
        fault: str | None = None,
        frames: list[int] | None = None,
        digest: str | None = None,
        *,
        stored: bool = False,
    ) -> None:
        size = sum(frames or [])
        end = self._end + size * stored
        chain, line = seal(
            {
                "format": FORMAT,
                "number": self._entries + 1,
                "time": datetime.now(UTC),
                "link": link,
                "job": job,
                "round": head.round,
                "peer": peer,
                "direction": direction,
                "type": head.kind,
                "fields": head.fields,
                "shapes": head.shapes,
                "fault": fault,
                "frames": frames or [],
                "size": size,
                "digest": digest,
                "stored": stored,
                "segment": self._segment,
                "end": end,
                "previous": self._head,
            }
        )
        _write(self._file, line)
        self._entries, self._head, self._end, self._size = self._entries + 1, chain, end, self._size + len(line)

    def _leave_segment(self) -> None:
        descriptor, self._payloads = self._payloads, None
        if descriptor is not None:
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def _begin_segment(self) -> None:
        self._leave_segment()
        self._segment, self._end = self._entries + 1, 0

    def _stored_bytes(self) -> int:
        if self._payloads is not None:
            return os.fstat(self._payloads).st_size
        path = segment_path(self.folder, self._segment)
        return path.stat().st_size if path.exists() else 0

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._lock:
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX)
                try:
                    status = os.fstat(self._file)
                    if not status.st_nlink:
                        raise AuditError(f"The audit log in {self.folder} was deleted while in use. Restart.")
                    if status.st_size != self._size or self._stored_bytes() != self._end:
                        self._catch_up(status.st_size)
                    yield
                except BaseException:
                    self._size = -1
                    raise
                finally:
                    fcntl.flock(self._file, fcntl.LOCK_UN)
            except OSError as error:
                raise AuditError(
                    f"Cannot write the audit log in {self.folder}: {error.strerror}. Nothing is sent until it can be."
                ) from None

    def _catch_up(self, size: int) -> None:
        """Read the last line, which another process may have written, and record whatever lies beyond it."""
        self._leave_segment()
        self._entries, self._head, self._segment, self._end = 0, GENESIS, 1, 0
        line = torn = b""
        if size:
            with mmap.mmap(self._file, size, access=mmap.ACCESS_READ) as content:
                stop = content.rfind(b"\n") + 1
                line, torn = content[content.rfind(b"\n", 0, max(stop - 1, 0)) + 1 : stop], content[stop:]
        if line:
            try:
                last = orjson.loads(line)
                if last["format"] != FORMAT:
                    raise ValueError
                self._entries, self._head, self._segment, self._end = (
                    last[key] for key in ("number", "hash", "segment", "end")
                )
            except (ValueError, KeyError, TypeError):
                raise AuditError(
                    f"The last entry in {self.folder} is damaged, or from a newer ranc. Run `ranc audit verify`, "
                    "then restore the log or move it aside."
                ) from None
        self._size = size - len(torn)
        stray = self._stored_bytes() - self._end
        if not torn and not stray:
            return
        os.ftruncate(self._file, self._size)
        head = Head("recovered", 0, {"torn_line": torn.hex(), "missing_bytes": max(-stray, 0)}, {})
        if stray > 0:
            with segment_path(self.folder, self._segment).open("rb") as file:
                file.seek(self._end)
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            self._append("local", head, frames=[stray], digest=digest, stored=True)
        else:
            self._begin_segment()
            self._append("local", head)
