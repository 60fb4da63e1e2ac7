"""Planted ids, values and names must turn up in no message and in no file of the other side."""

import hashlib
import struct

import numpy as np
import pytest

from ranc.coordinator import Predictor
from ranc.party.features import FeatureMap
from ranc.shared.blinding import _hashed, _multiply, _tags
from ranc.shared.errors import PeerError
from tests.federation import edit, read_csv, write_csv
from tests.privacy.probing import stored_bytes

NAME, WORD, NUMBER = "zebrafish_dose", "quokkaberry", 7654321.625
MARKERS = [NAME.encode(), WORD.encode(), b"7654321.6", struct.pack("<d", NUMBER)]


def plant(federation, name=NAME):
    view = federation.views["a"].copy()
    view[::7, 0] = NUMBER
    rows = ([id_, [WORD, "plain"][i % 2], *row] for i, (id_, row) in enumerate(zip(federation.ids, view, strict=True)))
    write_csv(federation.root / "a/data.csv", ["id", "kind", name, *(f"x{j}" for j in range(1, 20))], rows)


def leaked(federation, error=""):
    content = stored_bytes(federation.coordinator, federation.root / "a/audit") + str(error).encode()
    assert federation.ids[0].encode() in content
    return [marker for marker in MARKERS if marker in content]


@pytest.mark.parametrize(("release", "solver"), [("default", "consensus"), ("default", "admm"), ("all", "apg")])
def test_features_and_names_stay_at_the_party(single, release, solver):
    plant(single)
    edit(single.file("a"), release=release)
    single.serve().run(solver=solver, max_rounds=5)
    with Predictor(single.coordinator / "run") as predictor:
        assert predictor.predict(single.ids).answered.all()
    assert NAME.encode() in stored_bytes(single.root / "a/models")
    assert leaked(single) == []


@pytest.mark.parametrize("fault", ["renamed column", "repeated id", "crash"])
def test_an_error_that_quotes_them_stays_there_too(single, monkeypatch, caplog, fault):
    def crash(*_):
        raise ValueError(f"{NAME} holds {WORD} and {NUMBER}")

    plant(single)
    single.serve()
    if fault == "crash":
        monkeypatch.setattr(FeatureMap, "fit", crash)
    else:
        single.run("first")
        if fault == "renamed column":
            plant(single, "renamed")
        else:
            write_csv(single.root / "a/data.csv", ["id", NAME], [[WORD, NUMBER], [WORD, 1]])
    with pytest.raises(PeerError, match="refused") as refusal:
        single.run()
    assert NAME in caplog.text or WORD in caplog.text
    assert leaked(single, refusal.value) == []


def disguises(id_):
    """The id, its unkeyed hashes, and what matching would make of it with a key of 1."""
    point = _multiply([_hashed(id_)], 1)
    digests = [hashlib.new(name, id_.encode()).digest() for name in ("md5", "sha1", "sha256", "sha512", "blake2b")]
    digests += [_hashed(id_), *point, *_tags(point)]
    return [id_.encode(), *(digest[:8] for digest in digests), *(digest[:8].hex().encode() for digest in digests)]


def test_an_id_of_one_side_is_in_no_message(federation):
    own = [f"only-at-a-{i}" for i in range(10)]
    federation.write_view("a", federation.views["a"], federation.ids[:140] + own)
    federation.serve().run()
    with Predictor(federation.coordinator / "run") as predictor:
        answered = predictor.predict([*federation.ids[:5], "only-asked-for"]).answered
    np.testing.assert_array_equal(answered, [[True] * 5 + [False]] * 2)
    assert len(read_csv(federation.coordinator / "run/predictions.csv")) == 140
    messages = stored_bytes(*(federation.root / name / "audit" for name in ("a", "b", "coordinator")))
    assert federation.ids[0].encode() in messages
    for id_ in [*own, *federation.ids[140:], "only-asked-for"]:
        assert not any(form in messages for form in disguises(id_))
