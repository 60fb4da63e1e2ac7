"""Replay at a party and at the coordinator, and dropping payloads."""

from dataclasses import replace
from datetime import datetime

import pytest

from ranc.coordinator.audit import recording
from ranc.coordinator.job.predictor import Predictor
from ranc.local.audit import replay
from ranc.party.session import Session
from ranc.shared.audit.drop import drop
from ranc.shared.audit.reconcile import reconcile
from ranc.shared.audit.verify import verify
from ranc.shared.errors import AuditError
from ranc.shared.wire.grammar import DISCLOSURES
from tests.audit.logs import NAMES, first, nudged, payload_file, rewrite
from tests.federation import Federation, entries, ranc, read_csv, write_csv


def replies(folder):
    return sum(entry["type"] in DISCLOSURES for entry in entries(folder))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_party_is_replayed_from_its_table_alone_and_left_unchanged(root):
    for name in "data.csv", "party.toml", *(f"models/{path.name}" for path in (root / "a/models").iterdir()):
        (root / "a" / name).unlink()
    before = contents(root)
    result = replay(verify(root / "a"))
    assert (result.checked, result.notes) == (replies(root / "a"), [])
    assert contents(root) == before


def test_a_party_that_changed_one_reply_and_logged_it_consistently(federation, monkeypatch):
    handle, count = Session.handle, [0]

    def cheat(session, request):
        reply = handle(session, request)
        if session._party is federation.servers["a"].party and type(reply).__name__ == "Residual":
            count[0] += 1
            return nudged(reply) if count[0] == 3 else reply
        return reply

    monkeypatch.setattr(Session, "handle", cheat)
    federation.serve().run(solver="apg", max_rounds=5, tol=0)
    folders = [federation.root / name for name in NAMES]
    assert reconcile(folders).streams == 2
    number = [entry["number"] for entry in entries(folders[0]) if entry["type"] == "residual"][2]
    assert f"residual in entry {number} " in ranc("audit", "replay", folders[0], status=4).stderr
    assert replay(verify(folders[1])).checked == replies(folders[1])


@pytest.mark.parametrize(
    ("kind", "change"),
    [*((kind, nudged) for kind in DISCLOSURES), ("held_out_residual", lambda reply: replace(reply, released=1))],
)
def test_each_kind_of_reply_is_compared(root, kind, change):
    number = first(root / "a", kind)["number"]
    rewrite(root / "a", lambda entry, message: entry["number"] == number and change(message))
    with pytest.raises(AuditError, match=f"{kind} in entry {number} "):
        replay(verify(root / "a"))


def test_a_missing_table_fails(root):
    (root / "a/release/1.sqlite").unlink()
    with pytest.raises(AuditError, match="missing or damaged"):
        replay(verify(root / "a"))


def test_release_all_needs_the_features(tmp_path):
    with Federation(tmp_path, records=60, release="all") as federation:
        federation.serve().run()
        federation.run("rank1", solver="rank1", max_rounds=4)
        with Predictor(federation.coordinator / "run") as predictor:
            predictor.predict(federation.ids)
    found = verify(tmp_path / "a")
    assert replay(found).checked == replies(tmp_path / "a")
    assert replay(verify(federation.coordinator)).checked == 2
    federation.write_view("a", federation.views["a"][::-1])
    with pytest.raises(AuditError, match="the data file as it is now"):
        replay(found)
    (tmp_path / "a/data.csv").unlink()
    result = replay(found)
    assert result.summary.startswith("Nothing was checked")
    assert "needs the features" in result.notes[0]


@pytest.mark.parametrize(("column", "value"), [("label", "other"), ("p_c1", "0.123456"), ("p_c0", "nan")])
def test_a_changed_prediction(root, column, value):
    assert replay(verify(root / "coordinator")).checked == 3
    rows = read_csv(root / "coordinator/apg/predictions.csv")
    rows[40][column] = value
    write_csv(root / "coordinator/apg/predictions.csv", rows[0].keys(), (row.values() for row in rows))
    with pytest.raises(AuditError, match="row 42 of"):
        replay(verify(root / "coordinator"))


def test_a_reply_that_the_coordinator_did_not_use(root):
    number = first(root / "coordinator", "residual")["number"]
    rewrite(root / "coordinator", lambda entry, message: entry["number"] == number and nudged(message, 1))
    with pytest.raises(AuditError, match="was never sent"):
        replay(verify(root / "coordinator"))


def test_requests_that_another_machine_rounds_differently(root):
    rewrite(
        root / "coordinator",
        lambda entry, message: entry["type"] in ("multiply", "update") and nudged(message, recording.TOLERANCE / 10),
    )
    assert replay(verify(root / "coordinator")).checked == 3


def test_dropped_payloads_leave_a_chain_and_are_never_passed_as_checked(root):
    folder, total = root / "a", replies(root / "a")
    restart = [entry for entry in entries(folder) if entry["type"] == "started"][1]
    early = [entry for entry in entries(folder)[: restart["number"]] if entry["stored"]]
    assert drop(folder, datetime.fromisoformat(first(folder, "multiply")["time"])) == sum(e["size"] for e in early)
    found = verify(folder)
    assert found.dropped == len(early)
    result = replay(found)
    assert result.unchecked.total() == sum(entry["type"] in DISCLOSURES for entry in early) == total - result.checked
    ranc("audit", "drop", folder, "--all")
    drop(root / "coordinator", None)
    for name in "a", "coordinator":
        assert not any((root / name / "audit/payloads").iterdir())
        assert replay(verify(root / name)).summary.startswith("Nothing was checked")
    assert reconcile([root / name for name in NAMES]).streams == 8


def test_dropping_cannot_hide_damage(root):
    payload_file(root / "a", first(root / "a", "hello")).unlink()
    with pytest.raises(AuditError, match="missing"):
        drop(root / "a", None)


def test_digests_only(tmp_path):
    with Federation(tmp_path, records=60, audit={"payloads": False}) as federation:
        federation.serve().run()
    found = reconcile([tmp_path / name for name in NAMES]).logs[0]
    assert (found.digest_only, found.payload_bytes) == (found.messages, 0)
    assert found.notes[0].startswith("Not checked")
    assert replay(found).unchecked.total() == replies(tmp_path / "a")
