"""The release table's budget, noise and persistence, and what its owner sees of it."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from ranc.party import owner
from ranc.party.answers import Answerer
from ranc.party.config import PartyConfig
from ranc.party.disclosure import default_budget
from ranc.party.private import keeper
from ranc.shared.errors import InputError, PeerError
from ranc.shared.settings import load_settings
from ranc.shared.wire import messages as m
from tests.federation import Federation, edit, entries, ranc
from tests.privacy.probing import Client, lesson, rank, shown, table_of, teach_once


def config(federation):
    return load_settings(PartyConfig, federation.file("a"))


@pytest.mark.parametrize(
    ("columns", "classes", "budget"), [(1, 2, 0), (10, 2, 1), (20, 2, 2), (9, 10, 4), (50, 3, 5), (1433, 7, 18)]
)
def test_default_budget(columns, classes, budget):
    assert default_budget(columns, classes) == budget


def test_a_budget_of_zero_is_refused_with_the_choices(tmp_path):
    with Federation(tmp_path, widths=(1,)) as federation, pytest.raises(InputError, match=r"budget = 1.*release"):
        federation.serve()


@pytest.mark.parametrize(("budget", "widths"), [(1, [1, 1, 1]), (5, [2, 4, 4]), (6, [2, 4, 6])])
def test_only_a_first_lesson_may_be_partial(single, budget, widths):
    edit(single.file("a"), budget=budget)
    single.serve()
    replies = [teach_once(single, seed) for seed in range(3)]
    assert [reply.released for reply in replies] == widths
    assert rank([shown(lesson(150, 0), replies[0])]) == widths[0]


def test_a_repeated_request_is_free_and_gets_the_same_reply(single):
    edit(single.file("a"), budget=6)
    first = teach_once(single.serve())
    single.stop("a")
    np.testing.assert_array_equal(teach_once(single.serve()).values, first.values)
    assert table_of(single).width == 2


def test_noise_is_a_tenth_and_does_not_follow_the_seed(tmp_path, monkeypatch):
    def released(name):
        with Federation(tmp_path / name, widths=(20,), records=1500, learner="linear") as federation:
            teach_once(federation.serve(), seed=7)
        return table_of(federation).rows(federation.ids, 2)

    noisy = released("one"), released("two")
    monkeypatch.setattr(keeper, "NOISE", 0)
    exact = released("exact")
    one, two = ((z - exact) / exact.std(axis=0) for z in noisy)
    np.testing.assert_allclose([one.std(axis=0), two.std(axis=0)], 0.1, rtol=0.15)
    assert np.abs(np.corrcoef(np.hstack([one, two]).T) - np.eye(4)).max() < 0.2


def test_a_later_record_keeps_its_row_when_the_file_changes(single):
    teach_once(single.serve(), ids=single.ids[:100])
    teach_once(single, 1, single.ids[:120])
    before = table_of(single).rows(single.ids, 2)
    assert np.isfinite(before[:120]).all() and np.isnan(before[120:]).all()
    single.write_view("a", -single.views["a"])
    teach_once(single, 2)
    after = table_of(single).rows(single.ids, 2)
    np.testing.assert_array_equal(after[:120], before[:120])
    assert np.isfinite(after).all()


def test_the_lock_holds_against_other_connections(single):
    single.serve()
    with (
        table_of(single).locked(),
        closing(sqlite3.connect(single.root / "a/release/1.sqlite", timeout=0)) as database,
        pytest.raises(sqlite3.OperationalError, match="locked"),
    ):
        database.execute("BEGIN IMMEDIATE")


def flip_a_released_number(path, _):
    content = bytearray(path.read_bytes())
    content[content.rindex(b"(150, 2)") + 200] ^= 1
    path.write_bytes(content)


HARM = {
    "missing": lambda path, _: path.unlink(),
    "folder missing": lambda path, _: shutil.rmtree(path.parent),
    "ledger missing": lambda path, _: (path.parents[1] / "enrolled.npz").unlink(),
    "emptied": lambda path, _: path.write_bytes(b""),
    "truncated": lambda path, _: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "one bit flipped": flip_a_released_number,
    "older copy": lambda path, old: path.write_bytes(old),
}


@pytest.mark.parametrize("harm", HARM)
def test_a_harmed_table_means_refusal_until_a_grant(single, harm):
    path = single.root / "a/release/1.sqlite"
    single.serve()
    old = path.read_bytes()
    teach_once(single)
    single.stop("a")
    HARM[harm](path, old)
    assert "missing, damaged" in teach_once(single.serve(), 1).reason
    with pytest.raises(InputError, match="Every job is refused"):
        owner.check(config(single))
    assert "Release 2 is open" in owner.grant(config(single))[-2]
    assert teach_once(single, 1).own_columns


def test_a_running_party_notices_a_rollback_of_table_and_ledger(single):
    edit(single.file("a"), budget=6)
    single.serve()
    old = {path: path.read_bytes() for path in (single.root / "a/release/1.sqlite", single.root / "a/enrolled.npz")}
    with Client(single) as client:
        assert client.begin(single.ids, lesson(150, 0)).more
        for path, content in old.items():
            path.write_bytes(content)
        assert "out of date" in client.ask(lesson(150, 1)).reason
    assert "out of date" in teach_once(single, 2).reason


def test_check_and_grant(single):
    assert "m = 2 " in owner.check(config(single))[-1]
    assert not (single.root / "a/release").exists()
    with pytest.raises(InputError, match="has not served"):
        owner.grant(config(single))
    single.serve().run()
    assert "Released: 2. May still be released: 0." in ranc("party", "check", single.file("a")).stdout
    for terms in {"task": "other"}, {"classes": ("x", "y", "z")}:
        assert "another task or list of classes" in teach_once(single, **terms).reason
    assert not teach_once(single).own_columns
    assert "Running total: 2 " in ranc("party", "grant", single.file("a")).stdout
    assert [e["fields"] for e in entries(single.root / "a") if e["type"] == "granted"] == [{"release": 2, "budget": 2}]
    assert teach_once(single, task="other").own_columns
    assert "Running total: 4 numbers for each record." in owner.check(config(single))


@pytest.mark.parametrize(
    ("change", "reason"), [({"data": {"exclude": ["x3"]}}, "now withheld"), ({"budget": 4}, "another budget")]
)
def test_a_change_of_mind_stops_a_release(single, change, reason):
    single.serve().run()
    single.stop("a")
    edit(single.file("a"), **change)
    with pytest.raises(PeerError, match=reason):
        single.serve().run("again")
    assert sum(entry["type"] == "teach" for entry in entries(single.coordinator)) == 1
    with pytest.raises(InputError, match=reason):
        owner.check(config(single))
    owner.grant(config(single))
    single.run("granted")
    assert ("x3" in table_of(single).features.encoder.dense_names) == ("budget" in change)


def test_state_is_for_its_owner_only(single):
    single.serve().run(labels={"share": None, "epsilon": 5.0})
    folders = ["authority", "a/tls", "a/release", "a/models", "a/audit"]
    folders += [f"coordinator/{name}" for name in ("tls", "labels", "jobs", "audit")]
    paths = [single.root / "a/enrolled.npz"]
    for folder in folders:
        paths += [single.root / folder, *(single.root / folder).rglob("*")]
    assert [path for path in paths if path.stat().st_mode & 0o077] == []


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e101])
def test_a_reply_that_is_not_finite_is_withheld(single, monkeypatch, value):
    monkeypatch.setattr(Answerer, "multiply", lambda _, request: m.Residual(request.values + value))
    with Client(single.serve()) as client:
        client.begin(single.ids, lesson(150, 0))
        assert "not finite" in client.ask(m.Multiply(np.ones((150, 3)))).reason
    assert "residual" not in {entry["type"] for entry in entries(single.root / "a")}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("release", ["default", "all"])
def test_a_huge_value_in_the_file_is_refused_and_leaves_no_trace(single, release):
    edit(single.file("a"), learner="linear", release=release)
    view, terms = single.views["a"], {"job": "0" * 16}
    first = lesson(100, 0)
    with Client(single.serve()) as client:
        client.begin(single.ids[:100], first, **terms)
        assert client.ask(m.Finish(first.targets, (1.0,))) == m.Acknowledgement()

    def score():
        with Client(single) as client:
            client.greet(purpose="score", **terms)
            return client.ask(m.Score(1, f'["{single.ids[-1]}"]'.encode()))

    single.write_view("a", np.vstack([view[:-1], np.full(20, 1e140)]))
    assert isinstance(score(), m.Refusal)
    single.write_view("a", view)
    assert np.abs(score().values).max() < 100
