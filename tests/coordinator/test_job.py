"""Whole jobs over gRPC, with the parties in this process."""

import numpy as np
import pytest

from ranc.coordinator import Predictor
from ranc.shared import blinding
from ranc.shared.errors import InputError
from tests.federation import Federation, edit, entries, probabilities, read_csv, write_csv

SOLVERS = ["consensus", "apg", "admm", "rank1"]


def predicted(federation, out="run"):
    return {row["id"]: row["label"] for row in read_csv(federation.coordinator / out / "predictions.csv")}


def accuracy(federation, labels):
    truth = dict(zip(federation.ids, np.array(federation.classes)[federation.truth], strict=True))
    return np.mean([truth[id_] == label for id_, label in labels.items()])


def set_labels(federation, pairs):
    write_csv(federation.coordinator / "labels.csv", ["id", "label"], pairs)


@pytest.mark.parametrize("solver", SOLVERS)
def test_scoring_a_roster_record_repeats_its_prediction(federation, solver):
    report = federation.serve().run(solver=solver)
    with Predictor(federation.coordinator / "run") as predictor:
        again = predictor.predict([*federation.ids[::-1], "nobody"])
    trained = probabilities(federation.coordinator / "run" / "predictions.csv")
    assert report["converged"]
    assert accuracy(federation, predicted(federation)) > 0.8
    # The paper's solvers end on leave-one-out scores, which only approach the stored model's.
    tolerance = 1e-5 if solver == "consensus" else 0.05
    np.testing.assert_allclose(again.probabilities[-2::-1][50:], trained[50:], atol=tolerance)
    assert np.isnan(again.probabilities[-1]).all()
    assert again.answered.tolist() == [[True] * 150 + [False]] * 2


@pytest.mark.parametrize("solver", SOLVERS)
def test_overlap_any_keeps_records_that_a_party_lacks(federation, solver):
    federation.write_view("a", federation.views["a"][20:], federation.ids[20:])
    federation.write_view("b", federation.views["b"][:-30], federation.ids[:-30])
    report = federation.serve().run(solver=solver, overlap="any")
    assert [party["records"] for party in report["parties"].values()] == [130, 120]
    assert list(predicted(federation)) == federation.ids
    assert accuracy(federation, predicted(federation)) > 0.75
    report = federation.run("common", overlap="all")
    assert list(predicted(federation, "common")) == federation.ids[20:-30]
    assert "50 of the roster's 150 records did not match" in " ".join(report["notes"])
    assert "party a lacks 20, party b lacks 30" in " ".join(report["notes"])


def test_shuffled_ids_match_over_several_chunks_and_batches(federation, monkeypatch):
    monkeypatch.setattr("ranc.shared.wire.frames.CHUNK_BYTES", 500)
    monkeypatch.setattr(blinding, "_BATCH", 16)
    for name in "ab":
        edit(federation.file(name), release="all")
    federation.serve().run("plain")
    order = np.random.default_rng(1).permutation(150)
    view = np.vstack([federation.views["a"][order], np.zeros((1, 20))])
    federation.write_view("a", view, [*(federation.ids[i] for i in order), "extra"])
    federation.run("shuffled")
    assert max(len(e["frames"]) for e in entries(federation.coordinator) if e["type"] == "matched") > 5
    results = [probabilities(federation.coordinator / out / "predictions.csv") for out in ("plain", "shuffled")]
    np.testing.assert_allclose(*results, atol=1e-5)


def test_identical_sets_take_one_comparison(federation):
    federation.serve().run()
    assert not [entry for entry in entries(federation.coordinator) if entry["type"] == "match"]


def test_no_common_ids_gives_counts_and_a_hint(federation):
    federation.write_view("a", federation.views["a"][:100], [f"{i:03d}" for i in range(100)])
    set_labels(federation, [(f"{i}.0", f"c{i % 3}") for i in range(40)])
    with pytest.raises(InputError, match=r"roster has 40 ids; party a has 100, of which 0 match.*007 is not 7"):
        federation.serve().run()
    assert not list((federation.coordinator / "run").iterdir())


def test_holdout_labels_never_leave(federation):
    report = federation.serve().run(holdout=0.3)
    assert (report["labelled"], report["holdout"]["records"]) == (35, 15)
    assert np.trace(report["holdout"]["confusion"]) == round(15 * report["holdout"]["final"])


def test_a_class_with_one_member_stays(tmp_path):
    with Federation(tmp_path, classes=4) as federation:
        labels = [
            f"c{y}" if known and (y < 3 or i == 3) else ""
            for i, (y, known) in enumerate(zip(federation.truth, federation.labelled, strict=True))
        ]
        set_labels(federation, zip(federation.ids, labels, strict=True))
        report = federation.serve().run(holdout=0.5)
        rare = probabilities(federation.coordinator / "run" / "predictions.csv")[:, 3]
    assert report["classes"] == ["c0", "c1", "c2", "c3"]
    assert rare.min() > 0
    assert rare[federation.truth == 3].mean() > rare[federation.truth != 3].mean()


def test_the_round_limit_is_reported(federation):
    report = federation.serve().run(solver="apg", max_rounds=120, tol=0)
    assert (report["rounds"], report["converged"]) == (120, False)
    assert "limit of 120 rounds" in report["notes"][0]
    assert sum(entry["type"] == "receipt" for entry in entries(federation.root / "a")) == 4


def test_tuning_needs_unbounded_parties(federation):
    with pytest.raises(InputError, match='needs release = "all"'):
        federation.serve().run(solver="rank1", tune=True)
    for name in "ab":
        federation.stop(name)
        edit(federation.file(name), release="all", learner="linear")
    assert federation.serve().run()["lambda"] > 0


def test_a_party_of_noise_is_named(tmp_path):
    with Federation(tmp_path, widths=(20, 20, 20), records=600) as federation:
        federation.write_view("c", np.random.default_rng(5).normal(size=(600, 20)))
        report = federation.serve().run()
    assert report["parties"]["c"]["adds_nothing"]
    assert "Party c adds nothing" in (federation.coordinator / "run" / "report.html").read_text()


@pytest.mark.parametrize(("budget", "answered"), [(6, True), (1, False)])
def test_a_model_outlives_a_raised_budget_but_not_a_lowered_one(federation, budget, answered):
    federation.serve().run()
    federation.stop("a")
    edit(federation.file("a"), budget=budget)
    federation.serve("a")
    with Predictor(federation.coordinator / "run") as predictor:
        assert predictor.predict(federation.ids[:1]).answered[:, 0].tolist() == [answered, True]


def test_unknown_keys_are_errors(federation):
    with pytest.raises(InputError, match="solvr: unknown key; did you mean solver"):
        federation.run(solvr="apg")
