"""Callers without the right certificate, and malformed requests, against a party in its own process."""

import resource
from dataclasses import replace
from itertools import chain, repeat

import grpc
import numpy as np
import psutil
import pytest

from ranc.proto.v1 import party_pb2
from ranc.shared.certificates import Authority
from ranc.shared.dialling import open_channel
from ranc.shared.wire import frames
from ranc.shared.wire import messages as m
from tests.federation import Federation, entries
from tests.privacy.probing import PATH, Client, cohort, hello, identity, lesson, table_of, teach_once

ALLOWANCE = 1 << 30
FIRST = lesson(150, 0)


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    """Party a, which may map 1 GiB more than it had when it began to serve, where the system can enforce that."""
    with Federation(tmp_path_factory.mktemp("capped")) as federation, pytest.MonkeyPatch.context() as patch:
        patch.setenv("MALLOC_ARENA_MAX", "2")
        process = psutil.Process(federation.spawn("a").processes["a"].pid)
        if hasattr(process, "rlimit"):
            process.rlimit(resource.RLIMIT_AS, (process.memory_info().vms + ALLOWANCE,) * 2)
        teach_once(federation)
        yield federation


def last_exchange(federation):
    return [entry for entry in entries(federation.root / "a") if entry["direction"] != "local"][-2:]


@pytest.mark.parametrize("kind", ["plain text", "no certificate", "another CA", "expired"])
def test_an_uncertified_caller_gets_no_further_than_tls(capped, kind):
    address, folder, own = capped.addresses["a"], capped.root / kind, ()
    if kind in ("another CA", "expired"):
        authority, days = (capped.authority, -1) if kind == "expired" else (Authority.create(folder / "ca"), 1)
        authority.equip(folder, "coordinator", [], days)
        own = (folder / "key.pem").read_bytes(), (folder / "certificate.pem").read_bytes()
    credentials = grpc.ssl_channel_credentials((capped.root / "authority/ca.pem").read_bytes(), *own)
    options, before = [("grpc.enable_http_proxy", 0)], last_exchange(capped)
    plain = kind == "plain text"
    channel = grpc.insecure_channel(address, options) if plain else grpc.secure_channel(address, credentials, options)
    with channel, pytest.raises(grpc.RpcError) as failure:
        next(channel.stream_stream(PATH)(iter(frames.encode(hello(capped))[1])))
    assert failure.value.code() == grpc.StatusCode.UNAVAILABLE
    assert last_exchange(capped) == before


@pytest.mark.parametrize("caller", ["b", "unlisted"])
def test_a_certified_stranger_is_refused_and_logged(capped, caller):
    capped.authority.equip(capped.root / "unlisted/tls", "unlisted", [])
    with Client(capped, caller) as client:
        assert f"{caller} is not a permitted coordinator" in client.greet().reason
    request, reply = last_exchange(capped)
    assert (request["type"], request["peer"], reply["type"]) == ("hello", caller, "refusal")
    assert "not a permitted" in request["fault"]


def filled(value):
    return np.full((150, 3), value, float)


MALFORMED = {
    # How many of hello, cohort and teach come first; the request; the reason.
    "teach before hello": (0, FIRST, "out of order"),
    "teach before cohort": (1, FIRST, "out of order"),
    "multiply before teach": (2, m.Multiply(filled(0)), "out of order"),
    "second cohort": (3, cohort(["x"], FIRST), "out of order"),
    "score in training": (3, m.Score(1, b'["x"]'), "out of order"),
    "a reply": (3, m.Residual(filled(0)), "out of order"),
    "too few rows": (3, m.Multiply(np.zeros((149, 3))), "has shape"),
    "too many columns": (3, m.Multiply(np.zeros((150, 4))), "has shape"),
    "wide weights": (3, replace(FIRST, weights=filled(1)), "has shape"),
    "NaN": (3, m.Multiply(filled(np.nan)), "NaN"),
    "infinity": (3, replace(FIRST, targets=filled(np.inf)), "NaN"),
    "NaN gamma": (3, m.Multiply(filled(0), np.nan), "gamma is not"),
    "zero c": (3, m.Update(filled(0), 0.0), "c is not"),
    "NaN mix": (3, m.Finish(filled(0), (np.nan,)), "not finite"),
    "negative weights": (3, replace(FIRST, weights=-FIRST.weights), "from 0 to 1"),
    "huge targets": (3, replace(FIRST, targets=filled(1e7)), "targets must be"),
    "repeated ids": (1, cohort(["record-0000001"] * 30, FIRST), "distinct"),
    "unknown ids": (1, cohort(list(map(str, range(30))), FIRST), "does not hold"),
    "not a point": (1, m.Compare(b"\x02" + b"\xff" * 32), "not a point"),
}


def opening(federation, steps):
    return [hello(federation), cohort(federation.ids, FIRST), FIRST][:steps]


@pytest.mark.parametrize("case", MALFORMED)
def test_a_malformed_request_is_refused_and_logged(capped, case):
    steps, request, reason = MALFORMED[case]
    with Client(capped) as client:
        for message in opening(capped, steps):
            client.ask(message)
        assert reason in client.ask(request).reason
    assert [entry["type"] for entry in last_exchange(capped)] == [frames.kind_of(request), "refusal"]


def test_bytes_that_are_no_message(capped):
    with Client(capped) as client:
        assert "not valid protobuf" in client.send([b"\xff" * 40]).reason
    assert [entry["type"] for entry in last_exchange(capped)] == ["unreadable", "refusal"]


@pytest.mark.parametrize(
    ("before", "body", "reason"),
    [
        (3, {"multiply": {"values": {"rows": 2**28, "columns": 3}}}, "has shape"),
        (1, {"cohort": {"records": 150, "ids": {"size": 2**31}}}, "too long"),
        (1, {"cohort": {"records": 10**7, "ids": {"size": 2**31}}}, "more records"),
        (1, {"compare": {"point": {"size": 2**31}}}, "one point"),
    ],
)
def test_an_oversized_array_is_refused_by_its_head(capped, before, body, reason):
    start = [frame for message in opening(capped, before) for frame in frames.encode(message)[1]]
    chunk = party_pb2.Frame(data=bytes(frames.CHUNK_BYTES)).SerializeToString()
    data = repeat(chunk, 2 * ALLOWANCE // frames.CHUNK_BYTES)
    with open_channel(identity(capped.coordinator), capped.addresses["a"], 60) as channel:
        replies = list(
            channel.stream_stream(PATH)(chain(start, [party_pb2.Frame(message=body).SerializeToString()], data))
        )
    assert reason in frames.decode(replies[-1:]).reason
    assert last_exchange(capped)[0]["size"] < 100
    assert teach_once(capped).own_columns
    assert table_of(capped).width == 2
