"""Messages to frames and back. A message's head comes first, so it can be refused before its data is read."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from ranc.proto.v1 import party_pb2
from ranc.shared.arrays import Floats
from ranc.shared.wire import messages
from ranc.shared.wire.messages import Message, ProtocolError

METHOD = "Converse"
SERVICE: str = party_pb2.DESCRIPTOR.services_by_name["Party"].full_name
CHUNK_BYTES = 512 * 1024
LARGEST_VALUE = 1e100
"""Larger values are refused, since their squares could overflow."""

_BODIES: list[tuple[str, Any]] = [
    (field.name, field.message_type) for field in party_pb2.Message.DESCRIPTOR.oneofs_by_name["body"].fields
]
_TYPES: dict[str, type[Message]] = {kind: getattr(messages, body.name) for kind, body in _BODIES}
_KINDS = {cls: kind for kind, cls in _TYPES.items()}
KINDS = tuple(_TYPES)
_FIELDS = {
    kind: [(field.name, field.message_type and field.message_type.name, field.has_presence) for field in body.fields]
    for kind, body in _BODIES
}


@dataclass(frozen=True)
class Head:
    """A message without its data, as the log records it."""

    kind: str
    round: int
    fields: dict[str, Any]
    shapes: dict[str, list[int]]
    """[rows, columns] for a matrix and [bytes] for a blob, in the order of their data."""

    @property
    def data_bytes(self) -> int:
        return sum(map(_bytes_in, self.shapes.values()))


def _bytes_in(shape: list[int]) -> int:
    return math.prod(shape) * (8 if len(shape) == 2 else 1)


def is_sendable(values: Floats) -> bool:
    """Whether a peer would accept these numbers. NaN and infinity fail."""
    return bool(np.abs(values).max(initial=0) <= LARGEST_VALUE)


def kind_of(message: Message) -> str:
    """The message's name on the wire and in the log."""
    return _KINDS[type(message)]


def encode(message: Message, round_: int = 0) -> tuple[Head, list[bytes]]:
    """The message's head and its serialised frames."""
    kind = kind_of(message)
    fields, shapes, parts = {}, {}, []
    body: dict[str, Any] = {}
    for name, holder, _ in _FIELDS[kind]:
        value = getattr(message, name)
        if holder == "Matrix":
            shapes[name] = list(value.shape)
            body[name] = {"rows": value.shape[0], "columns": value.shape[1]}
            parts.append(np.asarray(value, "<f8").tobytes())
        elif holder == "Blob":
            shapes[name] = [len(value)]
            body[name] = {"size": len(value)}
            parts.append(value)
        else:
            fields[name] = body[name] = list(value) if isinstance(value, tuple) else value
    data = b"".join(parts)
    envelope: Any = {"round": round_, kind: body}
    frames = [party_pb2.Frame(message=envelope, data=data[:CHUNK_BYTES]).SerializeToString()]
    for start in range(CHUNK_BYTES, len(data), CHUNK_BYTES):
        frames.append(party_pb2.Frame(data=data[start : start + CHUNK_BYTES]).SerializeToString())
    return Head(kind, round_, fields, shapes), frames


def _parse(frame: bytes) -> party_pb2.Frame:
    try:
        return party_pb2.Frame.FromString(frame)
    except DecodeError:
        raise ProtocolError("a frame is not valid protobuf") from None


def read_head(frame: bytes) -> tuple[Head, bytes]:
    """The head and the data in a message's first frame."""
    parsed = _parse(frame)
    kind = parsed.message.WhichOneof("body")
    if kind is None:
        raise ProtocolError(f"a frame holds no message of protocol version {messages.VERSION}")
    body = getattr(parsed.message, kind)
    fields: dict[str, Any] = {}
    shapes = {}
    for name, holder, optional in _FIELDS[kind]:
        value = getattr(body, name)
        if holder:
            shapes[name] = [value.rows, value.columns] if holder == "Matrix" else [value.size]
        elif optional and not body.HasField(name):
            fields[name] = None
        else:
            fields[name] = value if isinstance(value, str | int | float) else list(value)
    return Head(kind, parsed.message.round, fields, shapes), parsed.data


def read_data(frame: bytes) -> bytes:
    """The data in one of a message's further frames."""
    parsed = _parse(frame)
    if parsed.HasField("message") or not parsed.data:
        raise ProtocolError("a message ended before all its data had come")
    return parsed.data


def assemble(head: Head, data: bytes) -> Message:
    """The message that a head and all its data make. Its matrices are read-only views of `data`."""
    if len(data) != head.data_bytes:
        raise ProtocolError(f"{head.kind} has {len(data)} bytes of data, where its shapes need {head.data_bytes}")
    values: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in head.fields.items()}
    start = 0
    for name, shape in head.shapes.items():
        size = _bytes_in(shape)
        if len(shape) == 2:
            values[name] = matrix = np.frombuffer(data, "<f8", size // 8, start).reshape(shape)
            if not is_sendable(matrix):
                raise ProtocolError(f"{head.kind} holds NaN, infinity or a value beyond {LARGEST_VALUE}")
        else:
            values[name] = data[start : start + size]
        start += size
    return _TYPES[head.kind](**values)


def decode(frames: list[bytes]) -> Message:
    """The message in a whole list of frames, such as a stored payload."""
    head, data = read_head(frames[0])
    return assemble(head, b"".join([data, *map(read_data, frames[1:])]))
