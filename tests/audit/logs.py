"""Changing logs as an accident would, or as their owner could."""

import hashlib
import json
import shutil
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ranc.shared.audit.entries import GENESIS, seal, segment_path
from ranc.shared.audit.receipts import receipt_text
from ranc.shared.identity import Identity, Tls
from ranc.shared.wire import frames
from tests.federation import entries

NAMES = ("a", "b", "coordinator")


@contextmanager
def copy_of(folder):
    with tempfile.TemporaryDirectory() as scratch:
        yield Path(shutil.copytree(folder, Path(scratch, "copy")))


def log_file(folder):
    return folder / "audit" / "log.jsonl"


def lines(folder):
    return log_file(folder).read_bytes().splitlines(keepends=True)


def payload_file(folder, entry):
    return segment_path(folder / "audit", entry["segment"])


def first(folder, kind):
    return next(entry for entry in entries(folder) if entry["type"] == kind)


def cut(folder, count, payload_bytes=0, line_bytes=0):
    """Leave `count` entries, and so many bytes of the next one's payload and line."""
    kept, following = lines(folder), entries(folder)[count]
    log_file(folder).write_bytes(b"".join(kept[:count]) + kept[count][:line_bytes])
    for path in (folder / "audit" / "payloads").iterdir():
        if int(path.stem) > min(following["segment"], count):
            path.unlink()
        elif int(path.stem) == following["segment"]:
            path.write_bytes(path.read_bytes()[: following["end"] - following["size"] + payload_bytes])


def rewrite(folder, change, *, sign=True):
    """Build the whole log again with the owner's key. `change(entry, message)` may edit one and return the other."""
    old, payloads = entries(folder), {path: path.read_bytes() for path in (folder / "audit" / "payloads").iterdir()}
    files = Tls.model_construct(**{key: folder / "tls" / f"{key}.pem" for key in ("ca", "certificate", "key")})
    identity = Identity.load(files)
    written, hashes, nonces, new = dict.fromkeys(payloads, b""), [GENESIS], {}, []
    for entry in old:
        path, message = payload_file(folder, entry), None
        if entry["stored"]:
            start, parts = entry["end"] - entry["size"], []
            for size in entry["frames"]:
                parts.append(payloads[path][start : start + size])
                start += size
            message = frames.decode(parts)
        if entry["type"] == "hello":
            nonces[entry["link"]] = message.nonce
        if sign and entry["direction"] == "sent" and entry["type"] in ("welcome", "receipt"):
            head = hashes[message.entries]
            if head != message.head:
                text = receipt_text(identity.name, entry["peer"], nonces[entry["link"]], message.entries, head)
                message = replace(message, head=head, signature=identity.sign(text))
                entry["fields"] = frames.encode(message)[0].fields
        if changed := change(entry, message):
            message, head = changed, frames.encode(changed)[0]
            entry |= {"type": head.kind, "fields": head.fields, "shapes": head.shapes}
        if message:
            parts = frames.encode(message, entry["round"])[1]
            content = b"".join(parts)
            written[path] += content
            entry |= {"frames": [*map(len, parts)], "size": len(content), "digest": hashlib.sha256(content).hexdigest()}
        entry |= {"end": len(written.get(path, b"")), "previous": hashes[-1]}
        new.append(seal({key: value for key, value in entry.items() if key != "hash"})[1])
        hashes.append(json.loads(new[-1])["hash"])
    log_file(folder).write_bytes(b"".join(new))
    for path, content in written.items():
        path.write_bytes(content)


def nudged(message, by=1e-5):
    values = message.values.copy()
    values[-1, 1] += by
    return replace(message, values=values)
