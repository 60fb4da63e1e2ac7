import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from ranc.proto.v1 import party_pb2
from ranc.shared.wire import frames, messages
from ranc.shared.wire.link import Link
from ranc.shared.wire.messages import Hello, Matched, Multiply, ProtocolError, Teach
from tests.federation import entries, probabilities

matrices = arrays(np.float64, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.floats(-1e100, 1e100))


def test_python_messages_have_the_fields_of_the_proto_file():
    for field in party_pb2.Message.DESCRIPTOR.oneofs_by_name["body"].fields:
        own = dataclasses.fields(getattr(messages, field.message_type.name))
        assert {f.name for f in own} == {f.name for f in field.message_type.fields}


@given(matrices, matrices, st.none() | st.floats(1e-3, 1e3), st.integers(1, 300))
def test_matrices_survive_any_chunk_size(targets, weights, gamma, chunk):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(frames, "CHUNK_BYTES", chunk)
        head, encoded = frames.encode(Teach(np.asfortranarray(targets), weights, gamma), 7)
    again = frames.decode(encoded)
    assert len(encoded) == -(-(targets.nbytes + weights.nbytes) // chunk)
    assert frames.read_head(encoded[0])[0] == head
    assert (again.targets.tobytes(), again.weights.tobytes(), again.gamma) == (
        targets.tobytes(),
        weights.tobytes(),
        gamma,
    )


def test_data_is_raw_little_endian_float64_by_rows():
    (frame,) = frames.encode(Multiply(np.array([[1.0, 2.0], [3.0, 4.0]]).T))[1]
    assert party_pb2.Frame.FromString(frame).data == np.array([1, 3, 2, 4], "<f8").tobytes()


@pytest.mark.parametrize("message", [Hello("0" * 16, "train", "é", ("a", "b"), "apg", (), 3), Matched(b"ab", b"")])
def test_other_messages_survive(message):
    assert frames.decode(frames.encode(message)[1]) == message


@given(st.binary(max_size=60))
def test_any_bytes_give_a_message_or_a_protocol_error(content):
    try:
        message = frames.decode([content])
    except ProtocolError as error:
        assert str(error)
    else:
        assert isinstance(message, messages.Message)


def test_another_version_is_refused_at_the_handshake(federation, monkeypatch):
    federation.serve()
    monkeypatch.setattr("ranc.shared.wire.link.Link.send", _sending_unchecked())
    with pytest.raises(messages.PeerError, match="version 2 is not version 1"), federation.connect(version=2):
        pass
    assert any("version 2" in (entry["fault"] or "") for entry in entries(federation.root / "a"))


def _sending_unchecked():
    checked = Link.send
    return lambda link, message: frames.encode(message)[1] if isinstance(message, Hello) else checked(link, message)


def test_each_message_is_in_both_logs(federation):
    federation.serve().run(solver="admm")
    assert probabilities(federation.coordinator / "run" / "predictions.csv").shape == (150, 3)
    for name in "ab":
        for there, here in ("sent", "received"), ("received", "sent"):
            party = [e["digest"] for e in entries(federation.root / name) if e["direction"] == there]
            own = [e["digest"] for e in entries(federation.coordinator) if (e["direction"], e["peer"]) == (here, name)]
            assert party == own
            assert len(party) > 8
