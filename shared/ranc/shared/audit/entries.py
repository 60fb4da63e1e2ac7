"""The log's format. `docs/audit-format.md` specifies it."""

import hashlib
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypedDict

import orjson

FORMAT = 1
LOG_NAME = "log.jsonl"
GENESIS = "0" * 64
HASH_KEY = b',"hash":"'

Direction: TypeAlias = Literal["sent", "received", "local"]


class Entry(TypedDict):
    """One line. A `local` entry is an event at this end, and the others are messages."""

    format: int
    number: int
    """From 1."""
    time: str
    link: int | None
    """The number of the `opened` entry of this entry's stream."""
    job: str | None
    round: int
    peer: str | None
    direction: Direction
    type: str
    fields: dict[str, Any]
    shapes: dict[str, list[int]]
    fault: str | None
    """Why a received message was not acted on. Its payload may then be partial."""
    frames: list[int]
    """The size of each gRPC message that carried it. The payload is these, end to end."""
    size: int
    digest: str | None
    stored: bool
    """Whether the payload was written, as the last `size` bytes before `end` in the file of `segment`."""
    segment: int
    end: int
    previous: str
    hash: str
    """SHA-256 of the line's bytes up to `HASH_KEY`."""


def seal(entry: dict[str, Any]) -> tuple[str, bytes]:
    """The hash and the line of an entry that has every key but `hash`."""
    body = orjson.dumps(entry)[:-1]
    digest = hashlib.sha256(body).hexdigest()
    return digest, b"".join([body, HASH_KEY, digest.encode(), b'"}\n'])


def segment_path(folder: Path, segment: int) -> Path:
    """The file of payloads that the entry numbered `segment` began."""
    return folder / "payloads" / f"{segment:012d}.bin"
