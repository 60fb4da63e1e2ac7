"""Whether an entry describes the message in its payload. The data is measured where it lies, and not copied."""

import orjson

from ranc.proto.v1.party_pb2 import Frame
from ranc.shared.audit.entries import Entry
from ranc.shared.wire.frames import Head, read_data, read_head
from ranc.shared.wire.messages import ProtocolError

_LENGTH_DELIMITED = 2
_MESSAGE, _DATA = (
    Frame.DESCRIPTOR.fields_by_name[name].number << 3 | _LENGTH_DELIMITED for name in ("message", "data")
)


def check_payload(entry: Entry, frames: list[bytes]) -> None:
    """Raises `ProtocolError` if it does not."""
    if entry["type"] == "unreadable" and entry["fault"] is not None:
        return
    head, size = _first(frames[0])
    # JSON has no NaN or infinity, so the log holds null for them.
    found = head.kind, head.round, orjson.loads(orjson.dumps(head.fields)), head.shapes
    if found != (entry["type"], entry["round"], entry["fields"], entry["shapes"]):
        raise ProtocolError("its type, round, fields or shapes are not those of its payload")
    if entry["fault"] is None and size + sum(map(_further, frames[1:])) != head.data_bytes:
        raise ProtocolError("its payload holds more or less data than its shapes allow")


def _first(frame: bytes) -> tuple[Head, int]:
    """The head of a first frame and the size of its data. Only an unusual layout is parsed in full."""
    envelope = _field(frame, 0, _MESSAGE)
    if envelope and (data := _field(frame, envelope.stop, _DATA)) and data.stop == len(frame):
        return read_head(frame[: envelope.stop])[0], len(data)
    head, content = read_head(frame)
    return head, len(content)


def _further(frame: bytes) -> int:
    data = _field(frame, 0, _DATA)
    return len(data if data and data.stop == len(frame) else read_data(frame))


def _field(frame: bytes, start: int, tag: int) -> range | None:
    """Where a protobuf field's content lies, if a field with this tag begins at `start`."""
    if start >= len(frame) or frame[start] != tag:
        return None
    size = 0
    for place, byte in enumerate(frame[start + 1 : start + 6]):
        size |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return range(start + place + 2, start + place + 2 + size)
    return None
