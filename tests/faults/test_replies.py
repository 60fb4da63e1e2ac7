"""A mock party, with a good certificate, sends replies that the coordinator must refuse."""

from dataclasses import replace

import numpy as np
import pytest

from ranc.party import service
from ranc.party.session import Session
from ranc.shared.errors import PeerError
from ranc.shared.wire import frames
from ranc.shared.wire import messages as m
from tests.faults.events import PAPER
from tests.federation import Federation, entries, probabilities


def encoded(message):
    return frames.encode(message)[1]


def changed(**fields):
    return lambda reply: encoded(replace(reply, **fields))


def filled(value):
    return lambda reply: encoded(replace(reply, values=np.full(reply.values.shape, value)))


BAD = {
    "version": (m.Welcome, changed(version=2), "protocol version 2"),
    "signature": (m.Welcome, changed(signature="00"), "not signed"),
    "over budget at first": (m.Welcome, changed(released=99), "more than its budget"),
    "short point": (m.Compared, changed(point=b"1"), "wrong size"),
    "points missing": (m.Matched, changed(points=b""), "wrong size"),
    "wrong kind": (m.HeldOutResidual, lambda reply: encoded(m.Scores(reply.values)), "answered with scores"),
    "a request": (m.HeldOutResidual, lambda reply: encoded(m.Multiply(reply.values)), "answered with multiply"),
    "wrong shape": (m.HeldOutResidual, changed(values=np.zeros((149, 3))), "has shape"),
    "nan": (m.HeldOutResidual, filled(np.nan), "NaN"),
    "over budget": (m.HeldOutResidual, changed(released=99), "more than its budget"),
    "infinite": (m.Residual, filled(np.inf), "infinity"),
    "longer than the request": (m.Residual, filled(1e90), "larger than"),
    "not protobuf": (m.Residual, lambda _: [b"\xff\xff\xff"], "not valid protobuf"),
    "empty": (m.Residual, lambda _: [b""], "no message"),
    "cut short": (m.Residual, lambda reply: [encoded(reply)[0][:-8]], "not valid protobuf"),
}


@pytest.fixture
def misled(tmp_path, monkeypatch):
    """Runs a job in which the party's replies of one kind are swapped for other frames, after it has logged them."""

    def run(kind, forge, **job):
        class Forging(service.Link):
            def send(self, message):
                sent = super().send(message)
                return forge(frames.decode(sent)) if isinstance(message, kind) else sent

        monkeypatch.setattr(service, "Link", Forging)
        federation.write_view("a", federation.views["a"][1:], federation.ids[1:])
        return federation.serve().run(**PAPER | job)

    with Federation(tmp_path, widths=(20,), records=200) as federation:
        yield run


@pytest.mark.parametrize(("kind", "forge", "cause"), BAD.values(), ids=BAD)
def test_a_bad_reply_is_refused_and_logged(misled, tmp_path, kind, forge, cause):
    with pytest.raises(PeerError, match=f"Party a broke the protocol: .*{cause}"):
        misled(kind, forge)
    assert [entry["direction"] for entry in entries(tmp_path / "coordinator")[-2:]] == ["received", "local"]
    assert not (tmp_path / "coordinator" / "run" / "predictions.csv").exists()


def test_an_oversized_block_update_is_refused(misled):
    with pytest.raises(PeerError, match=r"Party a broke the protocol: .*larger than"):
        misled(m.BlockUpdate, filled(1e90), solver="admm")


def test_a_failure_at_a_party_does_not_reach_the_coordinator(federation, monkeypatch):
    def fail(*_):
        raise ValueError("a private value")

    monkeypatch.setattr(Session, "handle", fail)
    with pytest.raises(PeerError, match="its owner has the details") as caught:
        federation.serve().run()
    assert "private value" not in str(caught.value)


@pytest.mark.parametrize(("kind", "field"), [(m.Compared, "point"), (m.Matched, "points")])
def test_points_off_the_curve_are_refused(misled, kind, field):
    with pytest.raises(PeerError, match="not a point on the curve"):
        misled(kind, lambda reply: changed(**{field: b"\xff" * len(getattr(reply, field))})(reply))


@pytest.mark.parametrize("solver", ["consensus", "apg"])
def test_huge_scores_give_no_nan(misled, tmp_path, solver):
    noise = np.random.default_rng(0).uniform(-1e99, 1e99, (199, 3))
    misled(m.HeldOutResidual, changed(values=noise), solver=solver)
    assert np.isfinite(probabilities(tmp_path / "coordinator" / "run" / "predictions.csv")).all()
