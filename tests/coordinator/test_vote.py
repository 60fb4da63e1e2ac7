from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import log_softmax
from scipy.stats import binomtest

from ranc.coordinator import logistic
from ranc.coordinator.estimate import wilson
from ranc.coordinator.labels import Labels
from ranc.coordinator.method import Method
from ranc.coordinator.opening import first_round
from ranc.coordinator.train import train
from ranc.coordinator.views import Taught
from ranc.coordinator.vote import JointModel, Scores, fit_vote
from ranc.shared.storage import Format
from tests.coordinator.explicit import ExplicitViews, blobs


def noisy_scores(signals, records, seed=0):
    """Scores whose noise is partly shared, so that the vote's weights depend on who is present."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=records)
    noise = rng.normal(size=(len(signals), records, 3)) + rng.normal(size=(records, 3))
    return 0.2 * (np.multiply.outer(signals, np.eye(3)[truth] - 1 / 3) + noise), truth


def fitted(signals, records=2000, vote="weighted"):
    centred, truth = noisy_scores(signals, records)
    scores = Scores(centred, np.zeros((len(signals), 3)), np.ones(centred.shape[:2], bool))
    return fit_vote(scores, Labels(truth, 3), vote, 0)


def test_newton_agrees_with_a_general_optimiser():
    scores, truth = noisy_scores([2, 1, -1], 200)
    shares = np.bincount(truth) / 200

    def objective(x):
        a, b = x[:3], x[3:]
        loss = -log_softmax(np.tensordot(a, scores, 1) + np.log(shares) + b, axis=1)[np.arange(200), truth].sum()
        return loss + 0.02 * a @ a + 0.1 * np.square(a - a.mean()).sum() + b @ b

    best = minimize(objective, np.zeros(6), bounds=[(0, None)] * 3 + [(None, None)] * 3, tol=1e-12)
    weights, bias = logistic.fit(scores, truth, shares)
    assert_allclose(np.r_[weights, bias - np.log(shares)], best.x, atol=0.02)
    assert weights[2] == 0


def test_offsets_match_the_shares_unless_bounded():
    logits, shares = np.random.default_rng(0).normal(size=(500, 3)), np.array([0.6, 0.3, 0.1])
    assert_allclose(logistic.softmax(logits + logistic.offsets(logits, shares, 9)).mean(axis=0), shares, atol=1e-6)
    assert np.abs(logistic.offsets(logits, shares, 0.25)).max() == 0.25


@pytest.mark.parametrize("answering", list(product([True, False], repeat=3)))
def test_probabilities_are_calibrated_whoever_answers(answering):
    parts, truth = noisy_scores([2, 2, 1], 5000, seed=1)
    present = np.repeat(np.array(answering)[:, None], 5000, axis=1)
    parts[~present] = np.nan
    probabilities = fitted([2, 2, 1]).probabilities(parts, present)
    assert probabilities.max(axis=1).mean() == pytest.approx((probabilities.argmax(axis=1) == truth).mean(), abs=0.03)


@pytest.mark.parametrize(("parties", "vote"), [(3, "weighted"), (3, "plain"), (12, "weighted")])
def test_a_restored_model_answers_single_rows_as_the_original_does_batches(parties, vote):
    model, bundle = fitted([1] * parties, 300, vote), Format("test", 1)
    restored = JointModel.restore(bundle.loads(bundle.dumps(model.state()), "test"))
    parts, _ = noisy_scores([1] * parties, 40, seed=1)
    present = np.random.default_rng(0).random((parties, 40)) < 0.5
    single = [restored.probabilities(parts[:, [row]], present[:, [row]]) for row in range(40)]
    assert_allclose(np.vstack(single), model.probabilities(parts, present), atol=1e-12)
    assert model.probabilities(parts[:, :0], present[:, :0]).shape == (0, 3)


def test_the_plain_vote_adds_clipped_scores():
    parts = np.array([[[1.4, -0.2, 0.0]], [[0.2, 0.6, 0.2]]])
    assert_allclose(fitted([1, 1], 30, "plain").probabilities(parts, np.ones((2, 1), bool)), [[0.6, 0.3, 0.1]])


def test_the_estimate_is_near_the_truth_and_names_the_party_of_noise():
    features, truth, labels = blobs(records=900, labelled=300, signals=(0.6, 0.6, 0))
    solution = train(ExplicitViews(features), labels, 3, Method())
    estimate = solution.estimate
    assert estimate.low < (solution.first_vote.argmax(axis=1) == truth)[300:].mean() < estimate.high
    assert estimate.idle == [2]
    assert estimate.alone[2] < 0.45 < min(estimate.alone[:2])
    assert abs(estimate.gain[2]) < 0.02 < max(estimate.gain)
    assert solution.weights[2] < 0.1


def test_views_of_noise_are_estimated_at_chance():
    accuracies = []
    for seed in range(10):
        features, _, labels = blobs(seed, labelled=60, signals=(0, 0))
        accuracies.append(train(ExplicitViews(features), labels, 3, Method()).estimate.accuracy)
    assert np.mean(accuracies) < 0.4


def test_a_party_with_nothing_to_say_gets_no_labels_copied_into_its_scores():
    class Silent(ExplicitViews):
        def teach(self, targets, weights, gamma, *, release=True):
            return super().teach(targets, weights, gamma) | {1: Taught(np.full((90, 3), 1 / 3), False)}

    _, _, labels = blobs()
    scores, more = first_round(Silent([np.zeros((90, 1))] * 2), Labels(labels, 3), None)
    assert_array_equal(scores.centred[:, :30], 0)
    assert more == [0]


@pytest.mark.parametrize(("right", "count"), [(0, 5), (7, 9), (400, 400)])
def test_wilson_s_interval(right, count):
    assert_allclose(wilson(right / count, count), binomtest(right, count).proportion_ci(method="wilson"), atol=1e-4)
