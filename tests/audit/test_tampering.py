"""`verify` and `reconcile` on logs that were changed afterwards."""

import hashlib
import json
import shutil
from itertools import combinations
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ranc.proto.v1.party_pb2 import Frame
from ranc.shared.audit.payloads import check_payload
from ranc.shared.audit.reconcile import reconcile
from ranc.shared.audit.verify import verify
from ranc.shared.errors import AuditError, InputError
from ranc.shared.wire import frames
from ranc.shared.wire import messages as m
from ranc.shared.wire.messages import ProtocolError
from tests.audit.logs import NAMES, copy_of, cut, first, lines, log_file, nudged, payload_file, rewrite
from tests.federation import entries, ranc

names = st.sampled_from(NAMES)
choices = st.integers(0, 2**32).map(Random)


def fails_at(folder, number, cause=""):
    with pytest.raises(AuditError, match=f"fails at entry {number}: .*{cause}"):
        verify(folder)


def flip(path, at, mask):
    content = bytearray(path.read_bytes())
    content[at] ^= mask
    path.write_bytes(content)


def test_a_moved_or_renamed_copy_needs_no_key_and_no_features(finished, tmp_path):
    found = verify(shutil.copytree(finished / "a" / "audit", tmp_path / "evidence"))
    logged = entries(finished / "a")
    assert (found.name, found.entries, found.head) == ("a", len(logged), logged[-1]["hash"])
    assert found.payload_bytes == sum(entry["size"] for entry in logged)
    assert not found.notes


def test_the_documented_format_is_enough_to_check_the_chain(finished):
    previous = "0" * 64
    for line in lines(finished / "a"):
        entry = json.loads(line)
        assert (entry["previous"], entry["hash"]) == (previous, hashlib.sha256(line[:-76]).hexdigest())
        previous = entry["hash"]
        if entry["stored"]:
            content = (finished / f"a/audit/payloads/{entry['segment']:012d}.bin").read_bytes()
            assert hashlib.sha256(content[entry["end"] - entry["size"] : entry["end"]]).hexdigest() == entry["digest"]


@settings(max_examples=25)
@given(name=names, mask=st.integers(1, 255), choose=choices)
def test_any_changed_byte_of_an_entry(finished, name, mask, choose):
    with copy_of(finished / name) as folder:
        content = log_file(folder).read_bytes()
        at = choose.randrange(len(content))
        flip(log_file(folder), at, mask)
        fails_at(folder, content[:at].count(b"\n") + 1)


def test_every_byte_of_the_last_lines_end(root):
    count = len(lines(root / "a"))
    for at in range(-80, 0):
        flip(log_file(root / "a"), at, 0x2A)
        fails_at(root / "a", count)
        flip(log_file(root / "a"), at, 0x2A)


@settings(max_examples=25)
@given(name=names, mask=st.integers(1, 255), choose=choices)
def test_any_changed_byte_of_a_payload(finished, name, mask, choose):
    with copy_of(finished / name) as folder:
        entry = choose.choice([entry for entry in entries(folder) if entry["stored"]])
        flip(payload_file(folder, entry), entry["end"] - 1 - choose.randrange(entry["size"]), mask)
        fails_at(folder, entry["number"], "was changed")


@settings(max_examples=25)
@given(name=names, how=st.sampled_from(["drop", "repeat", "swap"]), choose=choices)
def test_dropped_repeated_or_reordered_entries(finished, name, how, choose):
    with copy_of(finished / name) as folder:
        content = lines(folder)
        low, high = sorted(choose.sample(range(len(content)), 2))
        if how == "drop":
            del content[low]
        elif how == "repeat":
            content.insert(high + 1, content[low])
        else:
            content[low], content[high] = content[high], content[low]
        log_file(folder).write_bytes(b"".join(content))
        fails_at(folder, high + 2 if how == "repeat" else low + 1)


@pytest.mark.parametrize("name", NAMES)
def test_extra_and_missing_payload_bytes(finished, name):
    for path in (finished / name / "audit" / "payloads").iterdir():
        inside = [entry for entry in entries(finished / name) if entry["segment"] == int(path.stem)]
        stored = [entry["number"] for entry in inside if entry["stored"]]
        with copy_of(finished / name) as folder:
            copy = payload_file(folder, inside[0])
            copy.write_bytes(path.read_bytes() + b"x")
            fails_at(folder, inside[-1]["number"], "no entry accounts for")
            copy.write_bytes(path.read_bytes()[:-1])
            fails_at(folder, stored[-1], "missing")
            copy.unlink()
            fails_at(folder, stored[0], "missing")


@pytest.mark.parametrize("path", ["notes.txt", "payloads/.hidden", "payloads/000000009999.bin"])
def test_unknown_files(root, path):
    (root / "a" / "audit" / path).write_bytes(b"x")
    with pytest.raises(AuditError, match=f"no entry accounts for {path}"):
        verify(root / "a")


def test_exit_statuses(root):
    assert "intact" in ranc("audit", "verify", root / "a").stdout
    entry = first(root / "a", "residual")
    flip(payload_file(root / "a", entry), entry["end"] - 1, 1)
    assert f"at entry {entry['number']}:" in ranc("audit", "verify", root / "a", status=4).stderr
    assert "holds no audit log" in ranc("audit", "verify", root, status=2).stderr
    log_file(root / "a").unlink()
    with pytest.raises(AuditError, match="is gone"):
        verify(root / "a")


@pytest.mark.parametrize(
    ("kind", "change", "cause"),
    [
        ("residual", lambda _, message: m.Residual(np.zeros((60, 20))), "has shape"),
        ("residual", lambda _, message: m.Scores(message.values), "answered with scores"),
        ("residual", lambda entry, _: entry.update(shapes={"values": [3, 60]}), "not those of its payload"),
        ("residual", lambda entry, _: entry.update(peer="b"), "its peer is not"),
        ("residual", lambda entry, _: entry.update(link=1), "no stream"),
        ("residual", lambda entry, _: entry.update(fault="hidden"), "cannot have a fault"),
        ("residual", lambda entry, _: entry.update(format=2), "not in format 1"),
        ("residual", lambda entry, _: entry.update(extra=1), "keys and types"),
        ("receipt", lambda _, message: m.Receipt(True, 1, message.head, message.signature), "not signed by"),
        ("opened", lambda entry, _: entry["fields"].update(certificate="?"), "lacks what"),
    ],
)
def test_a_sound_chain_of_entries_that_are_not_permitted(root, kind, change, cause):
    number = first(root / "a", kind)["number"]
    rewrite(root / "a", lambda entry, message: entry["number"] == number and change(entry, message))
    fails_at(root / "a", number, cause)


def test_any_subset_reconciles(finished):
    for size in 1, 2, 3:
        for subset in combinations(NAMES, size):
            result = reconcile([finished / name for name in subset])
            parties = set(subset) - {"coordinator"} if "coordinator" in subset else ()
            assert result.messages == sum(e["direction"] != "local" for p in parties for e in entries(finished / p))
            assert ("Nothing was compared" in result.summary) == (not parties)
    with pytest.raises(InputError, match="same participant"):
        reconcile([finished / "a", finished / "a" / "audit"])


@pytest.mark.parametrize("name", ["a", "coordinator"])
def test_truncation_passes_verify_and_fails_reconcile(finished, name):
    total = len(lines(finished / name))
    for count in {total - 1, total - 2, total - 3, *range(0, total, 17)}:
        with copy_of(finished / name) as folder:
            cut(folder, count)
            assert verify(folder).entries == count
            with pytest.raises(AuditError, match="The logs disagree"):
                reconcile([folder, *(finished / other for other in NAMES if other != name)])


@pytest.mark.parametrize("name", ["a", "coordinator"])
@pytest.mark.parametrize("what", ["time", "reply"])
def test_a_chain_rewritten_and_signed_again(root, name, what):
    number = first(root / name, "residual")["number"]

    def change(entry, message):
        if entry["number"] == number:
            return entry.update(time="2001-01-01T00:00:00+00:00") if what == "time" else nudged(message)

    rewrite(root / name, change)
    assert verify(root / name).entries > number
    error = ranc("audit", "reconcile", root / "a", root / "coordinator", status=4).stderr
    assert f"the log of {name} was rewritten" in error or (what == "reply" and "holds other bytes" in error)


def test_a_rewrite_without_the_key_fails_verify(root):
    rewrite(root / "a", lambda entry, _: entry.update(time="2001-01-01T00:00:00+00:00"), sign=False)
    fails_at(root / "a", first(root / "a", "welcome")["number"], "another chain")


@pytest.mark.parametrize("chunk", [100, 1440, 1 << 19])
@pytest.mark.parametrize("extra", [b"", b"hidden"])
def test_data_beyond_a_messages_shapes(finished, monkeypatch, chunk, extra):
    monkeypatch.setattr(frames, "CHUNK_BYTES", chunk)
    entry = first(finished / "a", "residual")
    parts = frames.encode(m.Residual(np.ones((60, 3))), entry["round"])[1]
    check_payload(entry, parts)
    last = Frame.FromString(parts.pop())
    last.data = last.data + extra if extra else last.data[:-1]
    with pytest.raises(ProtocolError, match="more or less data"):
        check_payload(entry, [*parts, last.SerializeToString()])
