"""Kills, full disks and refusals, and the log against a count at the gRPC layer."""

import errno
import os
from collections import Counter
from contextlib import closing
from random import Random

import grpc
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ranc.coordinator import run_job
from ranc.coordinator.job import checkpoint
from ranc.coordinator.job.predictor import Predictor
from ranc.local.audit import replay
from ranc.proto.v1 import party_pb2
from ranc.shared.audit import log as writer
from ranc.shared.audit.reconcile import reconcile
from ranc.shared.audit.verify import verify
from ranc.shared.errors import AuditError, PeerError
from ranc.shared.progress import Progress
from ranc.shared.wire import frames
from ranc.shared.wire import messages as m
from tests.audit.logs import NAMES, copy_of, cut, lines, log_file, payload_file
from tests.federation import edit, entries


def restart(folder):
    with closing(writer.AuditLog(folder / "audit")) as log:
        log.note("started", {"name": "again"})


def everyone(federation):
    for name in federation.views:
        federation.stop(name)
    return [federation.root / name for name in NAMES]


class AtRound(Progress):
    def __init__(self, actions):
        self.actions, self.round, self.training = actions, 0, False

    def stage(self, name, total=None):
        self.training = name.startswith("Training")

    def advance(self, steps=1):
        self.round += self.training
        self.actions.pop(self.round, lambda: None)()


@pytest.fixture
def wire(monkeypatch):
    """Counts in gRPC's own serialisers at the parties, which the log plays no part in."""
    seen, make = [], grpc.stream_stream_rpc_method_handler

    def tap(direction):
        return lambda frame: seen.append((direction, frame)) or frame

    monkeypatch.setattr(grpc, "stream_stream_rpc_method_handler", lambda f: make(f, tap("received"), tap("sent")))
    return seen


@given(name=st.sampled_from(NAMES), choose=st.integers(0, 2**32).map(Random), in_line=st.booleans())
def test_a_write_cut_at_any_byte_is_torn_and_then_recorded(finished, name, choose, in_line):
    with copy_of(finished / name) as folder:
        entry = choose.choice(entries(folder))
        count = entry["number"] - 1
        line = lines(folder)[count]
        written = choose.choice([choose.randrange(1, len(line)), len(line) - 1]) if in_line or not entry["size"] else 0
        payload = entry["size"] if written else choose.randint(1, entry["size"])
        cut(folder, count, payload, written)
        found = verify(folder)
        assert (found.entries, found.log.torn, found.stray_bytes) == (count, line[:written], payload)
        assert "torn write" in found.notes[-1]
        restart(folder)
        recovered, found = entries(folder)[count], verify(folder)
        assert (recovered["fields"]["torn_line"], recovered["size"]) == (line[:written].hex(), payload)
        assert (found.torn, found.recoveries) == (False, 1)


@pytest.mark.parametrize("where", ["newline", "payload"])
def test_a_restart_does_not_turn_tampering_into_a_torn_write(root, where):
    folder = root / "a"
    if where == "newline":
        log_file(folder).write_bytes(log_file(folder).read_bytes()[:-1] + b" ")
    else:
        with payload_file(folder, entries(folder)[-1]).open("ab") as file:
            file.write(b"more")
    restart(folder)
    with pytest.raises(AuditError, match="it records"):
        verify(folder)


def test_a_killed_party_rejoins_and_the_job_is_resumed(federation, monkeypatch):
    def kill():
        assert verify(federation.root / "a").under_way
        federation.stop("a")
        federation.serve("a")

    def interrupt():
        raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint, "_SECONDS", 0)
    federation.spawn("a").serve("b")
    edit(federation.job, out="run", solver="apg", max_rounds=30, tol=0)
    with pytest.raises(KeyboardInterrupt):
        run_job(federation.job, progress=AtRound({5: kill, 15: interrupt}))
    run_job(federation.job, resume=True)
    result = reconcile(everyone(federation))
    assert result.streams == 5
    replays = [replay(found) for found in result.logs]
    assert [(done.checked > 30, done.notes) for done in replays[:2]] == [(True, [])] * 2
    assert (replays[2].checked, replays[2].notes) == (1, [])


@pytest.mark.parametrize("room", [0, 100, 5000])
def test_with_a_full_disk_the_party_sends_nothing(wire, federation, monkeypatch, room):
    federation.serve("a")
    edit(federation.job, parties={"b": None})
    log, write, left = federation.servers["a"]._log, writer._write, [room]

    def filling(descriptor, content):
        if descriptor not in (log._file, log._payloads):
            return write(descriptor, content)
        fits = content[: left[0]]
        left[0] -= os.write(descriptor, fits)
        if fits != content:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with federation.connect() as parties:
        wire.clear()
        with monkeypatch.context() as patch:
            patch.setattr(writer, "_write", filling)
            ids = repr(federation.ids).replace("'", '"').encode() + b" " * 2300
            with pytest.raises(PeerError, match="cannot write its audit log"):
                parties.exchange({0: m.Cohort(len(federation.ids), ids, "")})
            federation.stop("a")
    assert [direction for direction, _ in wire] == ["received"]
    assert verify(federation.root / "a").torn == bool(room)
    federation.serve("a")
    assert reconcile([federation.root / "a", federation.coordinator]).undelivered == 1


def test_a_message_refused_at_its_head_is_logged_in_part(federation, monkeypatch):
    monkeypatch.setattr(frames, "CHUNK_BYTES", 64)
    edit(federation.job, parties={"b": None})
    with federation.serve("a").connect() as parties, pytest.raises(PeerError, match="refused"):
        parties.exchange({0: m.Cohort(10**6, b" " * 1000, "")})
    federation.stop("a")
    assert [entry["size"] < 1000 for entry in entries(federation.root / "a") if entry["fault"]] == [True]
    assert reconcile([federation.root / "a", federation.coordinator]).messages == 4


def test_the_log_equals_a_count_at_the_grpc_layer(wire, federation, monkeypatch):
    monkeypatch.setattr(frames, "CHUNK_BYTES", 1000)
    federation.write_view("b", federation.views["b"][5:], federation.ids[5:])
    federation.serve().run()
    federation.run("apg", solver="apg", max_rounds=3)
    federation.run("admm", solver="admm")
    with Predictor(federation.coordinator / "run") as predictor:
        assert np.isfinite(predictor.predict(federation.ids).probabilities).all()
    *parties, coordinator = everyone(federation)
    counted = Counter()
    for direction, frame in wire:
        counted.update({(direction, "frames"): 1, (direction, "bytes"): len(frame)})
        if kind := party_pb2.Frame.FromString(frame).message.WhichOneof("body"):
            counted[direction, kind] += 1
    assert all(counted["sent", kind] for kind in ("matched", "held_out_residual", "residual", "block_update", "scores"))
    for folders, sent in (parties, "sent"), ([coordinator], "received"):
        logged = Counter()
        for entry in (entry for folder in folders for entry in entries(folder) if entry["direction"] != "local"):
            way = "sent" if entry["direction"] == sent else "received"
            logged.update(
                {(way, "frames"): len(entry["frames"]), (way, "bytes"): entry["size"], (way, entry["type"]): 1}
            )
        assert logged == counted
