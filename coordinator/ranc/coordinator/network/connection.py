"""A party for the length of a job, over as many streams as that takes."""

import re
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ranc.coordinator.network.stream import Stream
from ranc.shared.audit.log import AuditLog
from ranc.shared.dialling import certificate_at
from ranc.shared.errors import PeerError
from ranc.shared.identity import Identity
from ranc.shared.progress import Progress
from ranc.shared.wire import messages as m

_REJOINS = 8
"""For one request. A party that goes down each time that it is asked must not hold a job for ever."""
_HANDSHAKE_SECONDS = 5
_SILENCE = re.compile("timeout|timed out")
"""How gRPC words a loss that keepalives found, by which time the party has been away for a while."""


@dataclass(frozen=True)
class Caller:
    """What all of a job's connections share."""

    log: AuditLog
    identity: Identity
    terms: m.Hello
    deadline: float
    """How long a party may be away."""
    reply_seconds: float
    ping_seconds: float
    progress: Progress
    gone: Callable[[str], bool]
    """Whether a party is known never to come back."""
    stopping: threading.Event


class Connection:
    """On a new stream it repeats the requests that built the party's state. Those are free the second time."""

    welcome: m.Welcome

    def __init__(self, name: str, address: str, caller: Caller) -> None:
        self.name, self._address, self._caller = name, address, caller
        self.stream: Stream | None = None
        self.streams = 0
        self._bytes: Counter[str] = Counter()
        self._history: list[tuple[m.Message, int, m.Message]] = []
        self._release: int | None = None
        self._pending: tuple[m.Message, int]

    @property
    def bytes(self) -> Counter[str]:
        """Sent to the party and received from it, over all streams."""
        return self._bytes + Counter(self.stream.link.bytes if self.stream else {})

    def open(self, away: float = 0) -> None:
        """Dial until the party, which has been away for so many seconds, has caught up or the deadline has passed."""
        caller = self._caller
        until, pause, failures = time.monotonic() + caller.deadline - away, 0.05, 0
        while True:
            try:
                left = until - time.monotonic()
                self._join(min(max(left, 0.5), _HANDSHAKE_SECONDS) if caller.deadline else _HANDSHAKE_SECONDS)
                return
            except OSError as error:
                failures += self.stream is not None
                self.close()
                cause = error.strerror or str(error)
            left = until - time.monotonic()
            if left <= 0 or failures > _REJOINS or caller.gone(self.name) or caller.stopping.wait(min(pause, left)):
                raise PeerError(
                    f"Party {self.name} at {self._address} cannot be reached ({cause}). Check that it runs."
                )
            if pause < 0.5 <= 2 * pause:
                caller.progress.note(f"Waiting up to {left:.0f} s for party {self.name} ({cause}).")
            pause = min(2 * pause, 1)

    def post(self, request: m.Message, round_: int) -> None:
        assert self.stream
        self._pending = request, round_
        self.stream.post(request, round_)

    def collect(self) -> m.Message:
        request, round_ = self._pending
        for _ in range(_REJOINS):
            assert self.stream
            try:
                reply = self.stream.collect(self._caller.reply_seconds)
            except ConnectionError as error:
                self._caller.progress.note(f"Lost party {self.name} in round {round_}.")
                self.close()
                self.open(away=2 * self._caller.ping_seconds if _SILENCE.search(str(error)) else 0)
                self.post(request, round_)
                continue
            if isinstance(request, m.Compare | m.Cohort | m.Teach):
                self._history.append((request, round_, reply))
            return reply
        raise PeerError(f"Party {self.name} was lost {_REJOINS} times in round {round_}. Ask its owner to look at it.")

    def close(self) -> None:
        if stream := self.stream:
            try:
                stream.close()
            finally:
                self._bytes.update(stream.link.bytes)
                self.stream = None

    def _join(self, seconds: float) -> None:
        caller = self._caller
        certificate = certificate_at(caller.identity, self.name, self._address, seconds)
        self.stream = stream = Stream(caller.log, caller.identity, certificate, self._address, caller.ping_seconds)
        self.streams += 1
        stream.post(replace(caller.terms, nonce=secrets.token_hex(16)), 0)
        welcome = stream.collect(caller.reply_seconds)
        assert isinstance(welcome, m.Welcome)
        changed = PeerError(f"Party {self.name} came back with another release or other data. Start a new job.")
        if self._release not in (None, welcome.release):
            raise changed
        self.welcome, self._release = welcome, welcome.release
        for request, round_, before in self._history:
            stream.post(request, round_)
            again = stream.collect(caller.reply_seconds)
            if isinstance(before, m.HeldOutResidual) and isinstance(again, m.HeldOutResidual):  # noqa: SIM102
                if not np.allclose(before.values, again.values, atol=1e-3):
                    raise changed
