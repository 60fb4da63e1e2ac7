"""Deleting old payloads. Their entries and digests stay, so the chain can still be verified and reconciled."""

from contextlib import closing
from datetime import datetime
from pathlib import Path

from ranc.shared.audit.entries import segment_path
from ranc.shared.audit.log import AuditLog
from ranc.shared.audit.verify import verify
from ranc.shared.storage import sync_folder


def drop(folder: Path, before: datetime | None) -> int:
    """Delete each file of payloads whose last entry is older than `before`, or all. Returns the bytes freed.

    The log must pass `verify` first, so that dropping cannot hide damage. A file that a job is writing to is kept.
    """
    found = verify(folder)
    log = found.log
    ended = {entry["segment"]: entry["time"] for entry in log.entries()}
    if found.under_way:
        del ended[max(ended)]
    paths = {
        segment: path
        for segment, time in ended.items()
        if (path := segment_path(log.folder, segment)) in log.files
        and (before is None or datetime.fromisoformat(time) < before)
    }
    if not paths:
        return 0
    size = sum(log.files[path] for path in paths.values())
    with closing(AuditLog(log.folder)) as writer:
        writer.note("dropped", {"segments": list(paths), "bytes": size}, new_segment=True)
    for path in paths.values():
        path.unlink(missing_ok=True)
    sync_folder(log.folder / "payloads")
    return size
