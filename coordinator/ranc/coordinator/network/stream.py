"""One gRPC stream to one party, from its opening to its end."""

import math
import time
from contextlib import suppress
from queue import SimpleQueue

import grpc
from cryptography import x509

from ranc.coordinator.network.replies import check_reply
from ranc.shared.audit.log import AuditLog
from ranc.shared.dialling import open_channel
from ranc.shared.errors import AuditError, PeerError
from ranc.shared.identity import Identity
from ranc.shared.wire.frames import METHOD, SERVICE
from ranc.shared.wire.link import Link
from ranc.shared.wire.messages import Message, ProtocolError, Receipt, Refusal, Welcome

_PASSING = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED, grpc.StatusCode.RESOURCE_EXHAUSTED)
_GOODBYE_SECONDS = 5


class Stream:
    """Raises `ConnectionError` where a new stream may succeed, and `PeerError` where it would not."""

    def __init__(
        self, log: AuditLog, identity: Identity, peer: x509.Certificate, address: str, ping_seconds: float
    ) -> None:
        self.link = Link(log, identity, "coordinator", peer)
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        self._channel = open_channel(identity, address, ping_seconds)
        converse: grpc.StreamStreamMultiCallable[bytes, bytes] = self._channel.stream_stream(f"/{SERVICE}/{METHOD}")
        self._call = converse(iter(self._outbox.get, None))
        self._until = math.inf
        self._request = Message()
        self._budget: int | None = None
        self._overdue = self._awaited = self._refused = self._leaving = False

    def post(self, request: Message, round_: int) -> None:
        self.link.round, self._request, self._awaited = round_, request, True
        for frame in self.link.send(request):
            self._outbox.put(frame)

    def collect(self, seconds: float) -> Message:
        """The reply to the last request."""
        who = f"Party {self.link.peer}"
        self._until = time.monotonic() + seconds
        try:
            reply = self.link.receive(self._call)
            if isinstance(reply, Welcome):
                self._budget = reply.budget
            check_reply(self._request, reply, self._budget)
        except ProtocolError as error:
            raise PeerError(f"{who} broke the protocol: {error}. Tell its owner.") from None
        except EOFError:
            raise ConnectionError("it ended the stream") from None
        except grpc.RpcError:
            if self._overdue:
                raise PeerError(f"{who} did not answer in {seconds:g} s. `reply_seconds` sets that limit.") from None
            if self._call.code() in _PASSING:
                raise ConnectionError(self._call.details()) from None
            raise PeerError(f"{who} failed: {self._call.details()}.") from None
        finally:
            self._until = math.inf
        self._awaited = False
        if isinstance(reply, Refusal):
            self._refused = True
            raise PeerError(f"{who} refused: {reply.reason[:1000]}.")
        return reply

    def cancel_if_overdue(self) -> None:
        """Called from another thread, since a read from a gRPC stream has no time limit of its own."""
        if self._until < time.monotonic():
            self._overdue = True
            self.cancel()

    def cancel(self) -> None:
        """End a read that another thread is waiting on."""
        self._call.cancel()

    def say_goodbye(self) -> None:
        """Send the last receipt, if the stream is between requests."""
        if not self._awaited and self.link.conversation.state not in ("new", "closed"):
            with suppress(AuditError):
                self.post(Receipt(last=True), self.link.round)
                self._outbox.put(None)
                self._leaving = True

    def close(self) -> None:
        """Take the party's last receipt if one is due, and otherwise log that the stream was lost."""
        ended = self._refused
        try:
            if self._leaving:
                with suppress(ConnectionError, PeerError, AuditError):
                    self.collect(_GOODBYE_SECONDS)
                    self._until = time.monotonic() + _GOODBYE_SECONDS
                    ended = self._call.code() == grpc.StatusCode.OK
        finally:
            self._call.cancel()
            self._outbox.put(None)
            self._channel.close()
            if not ended:
                with suppress(AuditError):
                    self.link.note("lost")
