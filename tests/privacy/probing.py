"""A coordinator that says whatever a test tells it to, and readers of what a participant has stored."""

import secrets
from contextlib import ExitStack
from itertools import accumulate, pairwise
from queue import SimpleQueue

import numpy as np
import orjson

from ranc.party.private.releases import Releases
from ranc.shared.audit.entries import segment_path
from ranc.shared.dialling import open_channel
from ranc.shared.identity import Identity, Tls
from ranc.shared.wire import frames
from ranc.shared.wire import messages as m
from ranc.shared.wire.grammar import DISCLOSURES
from tests.federation import entries

PATH = f"/{frames.SERVICE}/{frames.METHOD}"


def identity(folder):
    tls = folder / "tls"
    return Identity.load(Tls(ca=tls / "ca.pem", certificate=tls / "certificate.pem", key=tls / "key.pem"))


def hello(federation, **terms):
    usual = {"job": secrets.token_hex(8), "purpose": "train", "task": "default", "classes": federation.classes}
    return m.Hello(**usual | {"solver": "apg", "replies": DISCLOSURES, "max_rounds": 1000} | terms)


def cohort(ids, first):
    return m.Cohort(len(ids), orjson.dumps(ids), first.digest(first.salt))


def lesson(records, seed, gamma=None, taught=40):
    """A teaching request with random labels and weights on its first rows."""
    generator, weights = np.random.default_rng(seed), np.zeros((records, 1))
    weights[:taught, 0] = generator.uniform(0.5, 1, taught)
    return m.Teach(np.eye(3)[generator.integers(3, size=records)], weights, gamma)


class Client(ExitStack):
    """One stream to party a, without the checks that the product's coordinator makes on its own messages."""

    def __init__(self, federation, caller="coordinator", address=None):
        super().__init__()
        self._federation, self._outbox = federation, SimpleQueue()
        own = identity(federation.root / caller)
        channel = self.enter_context(open_channel(own, address or federation.addresses["a"], 60))
        self._call = channel.stream_stream(PATH)(iter(self._outbox.get, None))
        self.callback(self._outbox.put, None)

    def send(self, encoded):
        for frame in encoded:
            self._outbox.put(frame)
        return frames.decode([next(self._call)])

    def ask(self, request):
        return self.send(frames.encode(request)[1])

    def greet(self, **terms):
        return self.ask(hello(self._federation, **terms))

    def begin(self, ids, first, **terms):
        """The reply to the first teaching request, or an earlier refusal."""
        for request in hello(self._federation, **terms), cohort(ids, first), first:
            if isinstance(reply := self.ask(request), m.Refusal):
                break
        return reply


def teach_once(federation, seed=0, ids=None, **terms):
    ids = ids or federation.ids
    with Client(federation) as client:
        return client.begin(ids, lesson(len(ids), seed), **terms)


def table_of(federation, name="a"):
    return Releases(federation.root / name).table()


def transcript(folder, peer=None):
    """The messages in a participant's log, from their stored payloads."""
    messages = []
    for entry in entries(folder):
        if entry["direction"] != "local" and not entry["fault"] and peer in (None, entry["peer"]):
            with segment_path(folder / "audit", entry["segment"]).open("rb") as file:
                file.seek(entry["end"] - entry["size"])
                payload = file.read(entry["size"])
            messages.append(frames.decode([payload[a:b] for a, b in pairwise([0, *accumulate(entry["frames"])])]))
    return messages


def exchanges(messages):
    """Each training request with its reply."""
    return [pair for pair in pairwise(messages) if isinstance(pair[1], m.HeldOutResidual | m.Residual | m.BlockUpdate)]


def stored_bytes(*folders):
    return b"".join(path.read_bytes() for folder in folders for path in sorted(folder.rglob("*")) if path.is_file())


def shown(request, reply):
    """Request minus reply: the part of a reply that comes from the party."""
    return (request.targets if isinstance(request, m.Teach) else request.values) - reply.values


def rank(blocks):
    """Of centred columns. The threshold lies between rounding error and a difference of 1e-8."""
    columns = np.hstack(blocks)
    values = np.linalg.svd(columns - columns.mean(axis=0), compute_uv=False)
    return int((values > 1e-12 * values[0]).sum())
