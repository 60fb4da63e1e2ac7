"""A job's logged exchanges, standing in for its parties."""

import hashlib
from collections.abc import Mapping
from itertools import chain

import numpy as np

from ranc.shared.arrays import Floats
from ranc.shared.audit.entries import Entry
from ranc.shared.audit.reader import Log
from ranc.shared.audit.replayed import deviation
from ranc.shared.wire import messages as m
from ranc.shared.wire.frames import kind_of

TOLERANCE = 1e-6
REQUESTS = ("cohort", "teach", "multiply", "update", "finish")
_SECRET = ("salt", "commitment")
"""These follow from the coordinator's key, and decide no reply."""


class NeverAsked(Exception):
    """Training made a request that the log lacks."""


class Recording:
    """One party's exchanges. Rejoined and resumed jobs repeat requests, so a reply is found by what was asked.

    Of equal requests the last counts, since a resumed job went on from that one. Another machine may round
    differently, and then the next logged request within `TOLERANCE` stands in.
    """

    def __init__(self, log: Log, party: str, exchanges: list[tuple[Entry, Entry]]) -> None:
        self._log, self._party, self._exchanges = log, party, exchanges
        self._places = {_digest(log.message(request)): at for at, (request, _) in enumerate(exchanges)}
        self._next: int = 0

    def answer(self, request: m.Message) -> m.Message:
        at = self._places.get(_digest(request))
        if at is None:
            at = self._nearby(request)
        self._next = at + 1
        return self._log.message(self._exchanges[at][1])

    def _nearby(self, request: m.Message) -> int:
        exact, numbers = _split(request)
        for at in chain(range(self._next, len(self._exchanges)), range(self._next)):
            if (entry := self._exchanges[at][0])["type"] == kind_of(request):
                logged_exact, logged_numbers = _split(self._log.message(entry))
                if logged_exact == exact and deviation(logged_numbers, numbers) <= TOLERANCE:
                    return at
        raise NeverAsked(f"training calls for a {kind_of(request)} request that party {self._party} was never sent")


def exchange_from(recordings: list[Recording], requests: Mapping[int, m.Message]) -> dict[int, m.Message]:
    return {k: recordings[k].answer(request) for k, request in requests.items()}


def _split(request: m.Message) -> tuple[bytes, Floats]:
    """What must be equal, and what may differ by rounding."""
    exact, numbers = [kind_of(request).encode()], [np.zeros(0)]
    for name, value in vars(request).items():
        if name in _SECRET:
            continue
        if isinstance(value, bytes):
            exact.append(value)
        elif value is None:
            exact.append(name.encode())
        else:
            numbers.append(np.ravel(value).astype(float))
    return b"\0".join(exact), np.concatenate(numbers)


def _digest(request: m.Message) -> bytes:
    exact, numbers = _split(request)
    return hashlib.sha256(exact + numbers.tobytes()).digest()
