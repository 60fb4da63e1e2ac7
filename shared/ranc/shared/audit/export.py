"""The matrices that were exchanged in training, as a file for NumPy."""

import zipfile
from pathlib import Path

import numpy as np

from ranc.shared.audit.entries import Entry
from ranc.shared.audit.reader import Log
from ranc.shared.audit.verify import verify
from ranc.shared.errors import InputError
from ranc.shared.pages.formats import counted
from ranc.shared.storage import replacing
from ranc.shared.text import one_line
from ranc.shared.wire.grammar import ROUNDS


def export(folder: Path, peer: str, out: Path, job: str | None = None) -> list[str]:
    """Write `request_<i>`, `reply_<i>` and `kind_<i>` for each training exchange with a peer, and say what was done."""
    found = verify(folder)
    log, peers = found.log, sorted({stream.peer for stream in found.streams.values()})
    if peer not in peers:
        raise InputError(one_line(f"The log has no peer named {peer}. Its peers are: {', '.join(peers) or 'none'}."))
    written = missing = 0
    with replacing(out) as file, zipfile.ZipFile(file, "w") as archive:
        for request, reply in log.exchanges():
            if reply["peer"] != peer or request["type"] not in ROUNDS or not (reply["job"] or "").startswith(job or ""):
                continue
            if not (log.holds(request) and log.holds(reply)):
                missing += 1
                continue
            arrays = {"request": _matrix(log, request), "reply": _matrix(log, reply), "kind": np.array(reply["type"])}
            for name, array in arrays.items():
                with archive.open(f"{name}_{written}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
            written += 1
        if not written:
            cause = "their payloads were dropped or never kept" if missing else "there are none"
            raise InputError(
                one_line(f"No training exchange with {peer} can be exported: {cause}. See `ranc audit show`.")
            )
    left_out = [f"Left out: {counted(missing, 'exchange')} whose payloads were dropped or never kept."]
    return [f"Wrote {counted(written, 'exchange')} with {peer} to {out}.", *(left_out if missing else [])]


def _matrix(log: Log, entry: Entry) -> np.ndarray:
    """A message's n x C matrix, which is its first."""
    return np.asarray(getattr(log.message(entry), "targets" if entry["type"] == "teach" else "values"))
