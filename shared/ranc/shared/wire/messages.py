"""The messages of `party.proto` as Python values. Names and fields are the same, and that file explains them."""

import hashlib
from dataclasses import dataclass

import numpy as np
import orjson

from ranc.shared.arrays import Floats
from ranc.shared.errors import PeerError

VERSION = 1


class ProtocolError(PeerError):
    """A message is not acceptable. The text says why, and is fit to be sent to the peer."""


@dataclass(frozen=True)
class Message:
    """The base of every message."""


@dataclass(frozen=True)
class Hello(Message):
    job: str
    purpose: str
    task: str
    classes: tuple[str, ...]
    solver: str
    replies: tuple[str, ...]
    max_rounds: int
    gamma: float | None = None
    seed: int = 0
    version: int = VERSION
    nonce: str = ""


@dataclass(frozen=True)
class Welcome(Message):
    release: int
    released: int
    budget: int | None
    version: int = VERSION
    entries: int = 0
    head: str = ""
    signature: str = ""


@dataclass(frozen=True)
class Refusal(Message):
    reason: str


@dataclass(frozen=True)
class Receipt(Message):
    last: bool
    entries: int = 0
    head: str = ""
    signature: str = ""


@dataclass(frozen=True)
class Compare(Message):
    point: bytes


@dataclass(frozen=True)
class Compared(Message):
    point: bytes
    tag: bytes


@dataclass(frozen=True)
class Match(Message):
    points: bytes
    send_tags: bool


@dataclass(frozen=True)
class Matched(Message):
    points: bytes
    tags: bytes


@dataclass(frozen=True)
class Cohort(Message):
    records: int
    ids: bytes
    commitment: str


@dataclass(frozen=True)
class Acknowledgement(Message):
    pass


@dataclass(frozen=True)
class Teach(Message):
    targets: Floats
    weights: Floats
    gamma: float | None = None
    release: bool = True
    salt: str = ""

    def digest(self, context: str) -> str:
        """A hash of `context` and of all that decides the fit."""
        state = hashlib.sha256(orjson.dumps([context, self.gamma, self.targets.shape]))
        for matrix in self.targets, self.weights:
            state.update(np.ascontiguousarray(matrix, "<f8").data)
        return state.hexdigest()


@dataclass(frozen=True)
class HeldOutResidual(Message):
    values: Floats
    own_columns: bool
    more: bool
    released: int


@dataclass(frozen=True)
class Multiply(Message):
    values: Floats
    gamma: float | None = None


@dataclass(frozen=True)
class Residual(Message):
    values: Floats


@dataclass(frozen=True)
class Update(Message):
    values: Floats
    c: float
    gamma: float | None = None


@dataclass(frozen=True)
class BlockUpdate(Message):
    values: Floats


@dataclass(frozen=True)
class Finish(Message):
    targets: Floats
    mix: tuple[float, ...]
    gamma: float | None = None


@dataclass(frozen=True)
class Score(Message):
    records: int
    ids: bytes


@dataclass(frozen=True)
class Scores(Message):
    values: Floats


def named_ids(message: Cohort | Score) -> list[str]:
    """The distinct ids that a request names."""
    try:
        ids = orjson.loads(message.ids)
    except orjson.JSONDecodeError:
        ids = None
    if not isinstance(ids, list) or set(map(type, ids)) != {str} or not len(ids) == len(set(ids)) == message.records:
        raise ProtocolError(f"the ids are not a JSON array of {message.records} distinct strings")
    return ids
