"""The choke point. Both ends make and read frames only through a `Link`, which logs each message first."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Literal

from cryptography import x509

from ranc.shared.audit.entries import Direction
from ranc.shared.audit.log import AuditLog
from ranc.shared.audit.receipts import receipt_text
from ranc.shared.identity import Identity, certified_name, is_signed_by, to_pem
from ranc.shared.wire import frames
from ranc.shared.wire.frames import Head
from ranc.shared.wire.grammar import Conversation
from ranc.shared.wire.messages import Hello, Message, ProtocolError, Receipt, Welcome

MOST_FRAMES = 1_000_000
_NOT_FLUSHED = ("multiply", "residual", "update", "block_update")
"""These reach the operating system before they are sent, and the disk with the next message of another kind."""
_UNREADABLE = Head("unreadable", 0, {}, {})


class Link:
    """One end of one stream."""

    def __init__(
        self, log: AuditLog, identity: Identity, role: Literal["party", "coordinator"], peer: x509.Certificate
    ) -> None:
        self.peer = certified_name(peer)
        self.conversation = conversation = Conversation()
        self.round = 0
        self.bytes = {"sent": 0, "received": 0}
        self._log, self._identity, self._certificate = log, identity, peer
        self._follow_own, self._follow_peer = (
            (conversation.reply, conversation.request)
            if role == "party"
            else (conversation.request, conversation.reply)
        )
        self._nonce = ""
        certificates = {"certificate": to_pem(identity.certificate), "peer_certificate": to_pem(peer)}
        self._number = log.open_link(self.peer, {"role": role, **certificates})

    def send(self, message: Message) -> list[bytes]:
        """Check and log a message. Only then return its frames."""
        if isinstance(message, Hello):
            self._nonce = message.nonce
        elif isinstance(message, Welcome | Receipt):
            entries, chain = self._log.head()
            text = receipt_text(self._identity.name, self.peer, self._nonce, entries, chain)
            message = replace(message, entries=entries, head=chain, signature=self._identity.sign(text))
        head, encoded = frames.encode(message, self.round)
        self._follow_own(head)
        self._record("sent", head, encoded, None)
        if head.kind not in _NOT_FLUSHED:
            self._log.flush()
        return encoded

    def receive(self, stream: Iterator[bytes], admit: Callable[[Head], None] | None = None) -> Message:
        """Read one message. Whatever came is logged, also when it is refused or breaks off.

        `admit` sees the head before any more is read. Raises `EOFError` where the stream ends.
        """
        head, fault = _UNREADABLE, None
        received = [_next_frame(stream)]
        try:
            head, data = frames.read_head(received[0])
            self._follow_peer(head)
            if admit:
                admit(head)
            parts, missing = [data], head.data_bytes - len(data)
            while missing > 0:
                if len(received) == MOST_FRAMES:
                    raise ProtocolError(f"a message has at most {MOST_FRAMES} frames")
                received.append(_next_frame(stream))
                parts.append(frames.read_data(received[-1]))
                missing -= len(parts[-1])
            message = frames.assemble(head, b"".join(parts))
            if isinstance(message, Hello):
                self._nonce = message.nonce
            elif isinstance(message, Welcome | Receipt):
                text = receipt_text(self.peer, self._identity.name, self._nonce, message.entries, message.head)
                if not is_signed_by(self._certificate, text, message.signature):
                    raise ProtocolError(f"the {head.kind} is not signed with the key in {self.peer}'s certificate")
        except BaseException as error:
            fault = str(error) if isinstance(error, ProtocolError) else "the message broke off"
            raise
        finally:
            self._record("received", head, received, fault)
        self.round = head.round
        return message

    def note(self, event: str, **fields: Any) -> None:
        """Log something that happened at this end of the stream."""
        self._log.note(event, fields, link=self._number, job=self.conversation.job, peer=self.peer)

    def _record(self, direction: Direction, head: Head, encoded: list[bytes], fault: str | None) -> None:
        self._log.record(direction, head, encoded, self._number, self.conversation.job, self.peer, fault)
        self.bytes[direction] += sum(map(len, encoded))


def _next_frame(stream: Iterator[bytes]) -> bytes:
    frame = next(stream, None)
    if frame is None:
        raise EOFError("the stream ended")
    return frame
