"""Private id matching: Diffie-Hellman on secp256k1, with libsecp256k1 doing all the curve arithmetic.

An id is hashed with SHA-512 and mapped to the curve by ElligatorSwift, giving H(id). The coordinator sends a H(id).
The party returns b a H(id), and the tag of b H(id) for each id of its own. The coordinator takes a off again and
looks for the tags. Without b, a tag says nothing about an id.
"""

import hashlib
import os
import secrets
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat

import orjson
from coincurve._libsecp256k1 import ffi, lib
from coincurve.context import GLOBAL_CONTEXT
from coincurve.utils import GROUP_ORDER_INT

from ranc.shared.wire.grammar import POINT_BYTES, TAG_BYTES
from ranc.shared.wire.messages import ProtocolError

_BATCH = 2000


def _hashed(id_: str) -> bytes:
    return hashlib.sha512(b"ranc id 1\0" + id_.encode()).digest()


def _multiply(inputs: Sequence[bytes], scalar: int) -> list[bytes]:
    """Multiply compressed points, or else the points that strings of 64 uniform bytes map to.

    Each step runs over the whole batch inside `map`, so that threads seldom wait for the interpreter's lock.
    """
    context, size = repeat(GLOBAL_CONTEXT.ctx), repeat(POINT_BYTES)
    store, output = ffi.new("secp256k1_pubkey[]", len(inputs)), ffi.new("unsigned char[]", POINT_BYTES * len(inputs))
    points = [store + i for i in range(len(inputs))]
    if inputs and len(inputs[0]) == POINT_BYTES:
        read = map(lib.secp256k1_ec_pubkey_parse, context, points, inputs, size)
    else:
        read = map(lib.secp256k1_ellswift_decode, context, points, inputs)
    if not all(read) or not all(map(lib.secp256k1_ec_pubkey_tweak_mul, context, points, repeat(scalar.to_bytes(32)))):
        raise ProtocolError("a blinded id is not a point on the curve")
    length = ffi.new("size_t *", POINT_BYTES)
    for i, point in enumerate(points):
        place = output + POINT_BYTES * i
        lib.secp256k1_ec_pubkey_serialize(GLOBAL_CONTEXT.ctx, place, length, point, lib.SECP256K1_EC_COMPRESSED)
    return pieces(ffi.buffer(output)[:], POINT_BYTES)


def pieces(content: bytes, size: int) -> list[bytes]:
    return [content[start : start + size] for start in range(0, len(content), size)]


def _tags(points: list[bytes]) -> list[bytes]:
    return [hashlib.sha256(point).digest()[:TAG_BYTES] for point in points]


def whole_set(ids: Sequence[str]) -> str:
    """One id that stands for a whole set."""
    return "\0set " + hashlib.sha256(orjson.dumps(sorted(ids))).hexdigest()


class Blinder:
    """One end's secret scalar. `advance` is told how many points each step has done."""

    def __init__(self, advance: Callable[[int], None] = lambda _: None) -> None:
        self._scalar = 1 + secrets.randbelow(GROUP_ORDER_INT - 1)
        self._advance = advance

    def blind(self, ids: Sequence[str]) -> bytes:
        """The coordinator's first step."""
        return b"".join(self._times([_hashed(id_) for id_ in ids], self._scalar))

    def evaluate(self, points: bytes) -> bytes:
        """The party's step on the coordinator's points."""
        return b"".join(self._times(pieces(points, POINT_BYTES), self._scalar))

    def tag(self, ids: Sequence[str]) -> bytes:
        """The party's tags for its own ids, in an order that says nothing about its file."""
        return b"".join(sorted(_tags(self._times([_hashed(id_) for id_ in ids], self._scalar))))

    def unblind(self, points: bytes) -> list[bytes]:
        """The coordinator's last step: the tag that the party would give each of its ids."""
        return _tags(self._times(pieces(points, POINT_BYTES), pow(self._scalar, -1, GROUP_ORDER_INT)))

    def _times(self, inputs: list[bytes], scalar: int) -> list[bytes]:
        if len(inputs) <= _BATCH:
            self._advance(len(inputs))
            return _multiply(inputs, scalar)
        products: list[bytes] = []
        batches = (inputs[start : start + _BATCH] for start in range(0, len(inputs), _BATCH))
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
            for batch in pool.map(lambda batch: _multiply(batch, scalar), batches):
                products += batch
                self._advance(len(batch))
        return products
