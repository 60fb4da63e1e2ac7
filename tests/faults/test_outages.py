"""Parties that go away, and come back or do not."""

import signal
import socket
import threading
import time

import numpy as np
import pytest

from ranc.coordinator import Predictor, run_job
from ranc.coordinator.network import connection
from ranc.party.session import Session
from ranc.shared.audit.reconcile import reconcile
from ranc.shared.errors import PeerError
from ranc.shared.wire import messages as m
from tests.faults.events import PAPER, At, dial, port_of, predictions
from tests.faults.relay import Relay
from tests.faults.waiting import PATIENCE
from tests.federation import Federation, edit, entries, ranc, read_csv


def test_prediction_goes_on_without_one_of_three_parties(tmp_path):
    with Federation(tmp_path, widths=(20, 30, 25)) as federation:
        federation.serve().run()
        federation.stop("b")
        result = ranc("predict", federation.coordinator / "run", "--ids", federation.coordinator / "labels.csv")
    (tmp_path / "out.csv").write_text(result.stdout)
    rows = read_csv(tmp_path / "out.csv")
    assert "Party b" in result.stderr
    assert {row["parties"] for row in rows} == {"a;c"}
    assert np.mean([row["label"] == f"c{truth}" for row, truth in zip(rows, federation.truth, strict=True)]) > 0.8


def test_a_predictor_takes_a_party_back(federation):
    federation.serve().run()
    with Predictor(federation.coordinator / "run") as predictor:
        before = predictor.predict(federation.ids)
        federation.stop("b")
        assert predictor.predict(federation.ids).answered.all(axis=1).tolist() == [True, False]
        federation.serve("b")
        np.testing.assert_array_equal(predictor.predict(federation.ids).probabilities, before.probabilities)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_party_lost_in_round_two_is_named(federation, number):
    federation.serve("a").spawn("b")
    edit(federation.job, deadline=2, **PAPER)
    struck = []

    def strike():
        federation.processes["b"].send_signal(number)
        struck.append(time.monotonic())

    with pytest.raises(PeerError, match=r"Party b at .* cannot be reached.*--resume"):
        run_job(federation.job, progress=At(1, strike))
    assert time.monotonic() - struck[0] < 30


def test_a_restarted_party_rejoins_and_spends_nothing_twice(federation):
    federation.serve()
    edit(federation.job, **PAPER)
    progress = At(2, lambda: federation.stop("b"), on_loss=lambda: federation.serve("b"))
    run_job(federation.job, progress=progress)
    federation.run("calm")
    assert any("Lost party b" in note for note in progress.notes)
    np.testing.assert_array_equal(predictions(federation), predictions(federation, "calm"))
    assert [entry["type"] for entry in entries(federation.root / "b")].count("released") == 1
    federation.close()
    reconcile([federation.coordinator, federation.root / "a", federation.root / "b"])


def test_a_party_that_comes_back_with_other_data_is_refused(tmp_path):
    with Federation(tmp_path, release="all") as federation:
        edit(federation.serve().job, **PAPER)

        def come_back():
            federation.write_view("b", federation.views["b"][::-1])
            federation.serve("b")

        with pytest.raises(PeerError, match="Party b came back with another release or other data"):
            run_job(federation.job, progress=At(2, lambda: federation.stop("b"), come_back))


def test_no_state_crosses_jobs(tmp_path):
    """A job with a and c gives what it gives where no job with a and b came first."""
    found = []
    for earlier in True, False:
        with Federation(tmp_path / str(earlier), widths=(20, 30, 25), release="all") as federation:
            federation.serve()
            if earlier:
                federation.run("first", parties={"c": None}, solver="admm", gamma=3.0, max_rounds=5)
            parties = {"b": None, "c": {"address": federation.addresses["c"]}}
            assert list(federation.run(parties=parties, gamma=None, **PAPER)["parties"]) == ["a", "c"]
            found.append(predictions(federation))
    np.testing.assert_array_equal(*found)


def slow_first_lesson(monkeypatch, wait):
    handle, first = Session.handle, threading.Lock()

    def slowly(session, request):
        if isinstance(request, m.Teach) and first.acquire(blocking=False):
            wait()
        return handle(session, request)

    monkeypatch.setattr(Session, "handle", slowly)


def test_keepalives_hold_a_slow_party_behind_a_relay_that_drops_idle_links(tmp_path, monkeypatch):
    with Federation(tmp_path, widths=(20,)) as federation, Relay(port_of(federation, "a"), idle=5) as relay:
        federation.serve()
        dial(federation, "a", relay.port)
        slow_first_lesson(monkeypatch, lambda: time.sleep(7))
        federation.run(deadline=6)
        assert relay.dropped == 0
    assert [entry["type"] for entry in entries(federation.coordinator)].count("opened") == 1


def test_the_relay_drops_an_idle_link():
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        Relay(server.getsockname()[1], idle=0.1) as relay,
        socket.create_connection(("127.0.0.1", relay.port), PATIENCE) as client,
    ):
        assert client.recv(1) == b""
        assert relay.dropped == 1


def test_a_party_that_lives_but_never_answers_is_named(tmp_path, monkeypatch):
    with Federation(tmp_path, widths=(20,)) as federation:
        over = threading.Event()
        federation.serve().callback(over.set)
        monkeypatch.setattr(Session, "handle", lambda *_: over.wait(PATIENCE) and m.Refusal("too late"))
        with pytest.raises(PeerError, match=r"Party a did not answer in 0\.3 s"):
            federation.run(reply_seconds=0.3)


def test_a_party_that_freezes_between_the_two_handshakes_is_named(federation, monkeypatch):
    with Relay(port_of(federation.serve(), "b")) as relay:
        dial(federation, "b", relay.port)
        certificate_at = connection.certificate_at

        def then_freeze(identity, name, *rest):
            certificate = certificate_at(identity, name, *rest)
            if name == "b":
                relay.freeze()
            return certificate

        monkeypatch.setattr(connection, "certificate_at", then_freeze)
        with pytest.raises(PeerError, match=r"Party b at .* cannot be reached"):
            federation.run(deadline=1)


def test_a_party_that_is_lost_whenever_it_is_asked_ends_the_job(tmp_path, monkeypatch):
    with Federation(tmp_path, widths=(20,)) as federation, Relay(port_of(federation, "a")) as relay:
        dial(federation.serve(), "a", relay.port)
        handle = Session.handle

        def cutting(session, request):
            if isinstance(request, m.Teach):
                relay.cut()
                relay.heal()
            return handle(session, request)

        monkeypatch.setattr(Session, "handle", cutting)
        with pytest.raises(PeerError, match="Party a was lost 8 times"):
            federation.run()
