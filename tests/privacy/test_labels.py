"""Consent to share labels, and randomised response."""

import math

import numpy as np
import pytest

from ranc.coordinator.job.secrecy import randomise
from ranc.shared.errors import InputError
from ranc.shared.wire import frames
from ranc.shared.wire import messages as m
from tests.federation import write_csv
from tests.privacy.probing import transcript

RANDOMISED = {"share": None, "epsilon": 1.0}


def test_nothing_is_sent_without_consent(single):
    with pytest.raises(InputError, match=r"share = true.*epsilon"):
        single.serve().run(labels={"share": None})
    with pytest.raises(InputError, match="not both"):
        single.run(labels={"share": True, "epsilon": 1.0})
    assert transcript(single.root / "a") == []


@pytest.mark.parametrize(("classes", "epsilon"), [(2, 1.0), (5, 2.0)])
def test_the_true_class_is_e_to_the_epsilon_times_as_likely(classes, epsilon):
    shares = np.bincount(randomise(np.ones(40_000, np.intp), classes, epsilon)) / 40_000
    odds = np.where(np.arange(classes) == 1, math.exp(epsilon), 1)
    np.testing.assert_allclose(shares, odds / odds.sum(), atol=0.02)  # 8 standard deviations or more


def relabel(federation, truth, labelled):
    labels = np.where(labelled, np.array(federation.classes)[truth], "")
    write_csv(federation.coordinator / "labels.csv", ["id", "label"], zip(federation.ids, labels, strict=True))


def requests_of(federation, out, **changes):
    """What a run sends, apart from greetings, receipts and blinded ids."""
    before = len(transcript(federation.root / "a"))
    federation.run(out, **changes)
    kinds = m.Cohort | m.Teach | m.Multiply | m.Update | m.Finish
    return [message for message in transcript(federation.root / "a")[before:] if isinstance(message, kinds)]


@pytest.mark.parametrize("solver", ["consensus", "apg"])
def test_given_the_draws_nothing_sent_depends_on_the_true_labels(single, solver):
    one = requests_of(single.serve(), "one", labels=RANDOMISED, solver=solver, max_rounds=5, holdout=0.2)
    taught = one[1].weights[:, 0] == 1
    assert (one[1].targets.argmax(axis=1) != single.truth)[taught].any()
    relabel(single, np.random.default_rng(0).permutation(single.truth), single.labelled)
    two = requests_of(single, "two")
    assert list(map(frames.encode, one)) == list(map(frames.encode, two))


def test_a_draw_is_kept_whatever_else_changes(single):
    one = requests_of(single.serve(), "one", labels=RANDOMISED)[1]
    relabel(single, single.truth, np.arange(150) < 80)
    two = requests_of(single, "two", seed=5)[1]
    assert two.weights.sum() == 80
    np.testing.assert_array_equal(one.targets[:50], two.targets[:50])
    with pytest.raises(InputError, match="second draw would reveal more"):
        single.run("three", labels={"epsilon": 2.0})
