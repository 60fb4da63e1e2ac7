"""Accuracy with the default budget and noise, on a few of the benchmark's splits. The noise differs in every run."""

import numpy as np
import pytest

from ranc.local import RANCClassifier
from tests.benchmarks import accuracy
from tests.benchmarks.accuracy_methods import federated, logistic
from tests.benchmarks.accuracy_sets import PAPER, load
from tests.benchmarks.accuracy_tables import against


def run(task, seeds, method=federated, **options):
    runs = [method(task, task.split(seed), seed, **options) for seed in range(seeds)]
    return {figure: np.mean([figures[figure] for figures in runs]) for figure in runs[0]}


@pytest.mark.parametrize("name", ["texas-185", "washington-217"])
def test_the_default_beats_the_paper_and_pooled_columns(data, name):
    task = load(name, data)
    assert run(task, 8)["joint"] > max(*PAPER[name][0], run(task, 8, logistic)["joint"])


def test_own_models_gain(data):
    figures = run(load("news-m5", data), 3, detail=True)
    assert figures["own"] > figures["alone"] + 0.015


def test_a_party_of_noise_costs_little(data):
    assert run(load("bbcsport+noise", data), 5)["joint"] > run(load("bbcsport", data), 5)["joint"] - 0.01


def test_one_record_in_a_hundred_is_found():
    assert run(load("imbalance-99:1"), 2)["joint"] > 0.9


def test_a_hundred_classes_are_accurate_and_calibrated():
    figures = run(load("classes-100"), 1)
    assert figures["joint"] > 0.9
    assert figures["confidence"] == pytest.approx(figures["joint"], abs=0.03)


def test_a_class_with_one_member_keeps_a_probability():
    labels = np.array([0] * 40 + [1] * 40 + [2])
    views = [6 * np.eye(3)[labels] + np.random.default_rng(k).normal(size=(81, 3)) for k in range(2)]
    model = RANCClassifier().fit(views, labels)
    rare = model.predict_proba(views)[:, 2]
    assert model.classes_.tolist() == [0, 1, 2]
    assert rare.min() > 0
    assert rare.argmax() == 80


def test_splits_keep_test_rows_apart():
    task = load("imbalance-99:1")
    split = task.split(0)
    assert (len(split.labelled), len(split.roster), len(split.test)) == (840, 2800, 1200)
    assert set(split.labelled) < set(split.roster)
    assert not set(split.roster) & set(split.test)


def test_methods_are_compared_on_common_splits():
    assert against({0: 0.5}, {0: 0.6, 1: 0.9}) == ".500 (+10.0; 1)"


def test_the_benchmark_resumes_from_its_cache(data, tmp_path, capsys):
    cache = tmp_path / "results.jsonl"
    for seeds in "1", "2":
        accuracy.main(
            [
                "--sets",
                "cornell",
                "--methods",
                "default",
                "apg",
                "--seeds",
                seeds,
                "--cache",
                str(cache),
                "--data",
                str(data),
            ]
        )
    assert len(cache.read_text().splitlines()) == 4
    assert "| cornell | apg | 2 |" in capsys.readouterr().out
