"""Whole jobs, through `train`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from ranc.coordinator.method import Method
from ranc.coordinator.train import train
from ranc.shared.errors import InputError
from ranc.shared.settings import check_settings
from ranc.shared.storage import Format
from tests.coordinator.explicit import ExplicitViews, blobs

PAPER = ["apg", "admm", "rank1"]
SOLVERS = ["consensus", *PAPER]
VOTES = ["weighted", "plain"]


@pytest.mark.parametrize("vote", VOTES)
@pytest.mark.parametrize("solver", SOLVERS)
def test_models_classify_the_roster_and_new_records(solver, vote):
    features, truth, labels = blobs(records=300, labelled=45)
    views, method = ExplicitViews(features, np.ones((2, 150), bool)), Method(solver=solver, vote=vote)
    solution = train(views, labels[:150], 3, method)
    assert solution.converged
    assert solution.rounds == len(solution.history)
    assert len(views.calls) <= method.most_requests
    assert set(views.calls) == set(method.replies)
    assert (solution.probabilities.argmax(axis=1) == truth[:150]).mean() > 0.9

    everyone = np.ones((2, 300), bool)
    joint = solution.model.probabilities(views.parts(solution.mix), everyone)
    assert (joint.argmax(axis=1) == truth)[150:].mean() > 0.9
    assert np.abs(joint[45:150] - solution.probabilities[45:]).mean() < 0.01
    first = solution.first_model.probabilities(views.parts(solution.first_mix), everyone)
    assert_allclose(first[45:150], solution.first_vote[45:], atol=1e-10)


@pytest.mark.parametrize("solver", SOLVERS)
def test_resuming_from_any_round_gives_the_same_bits(solver):
    features, _, labels = blobs()
    method, bundle, saved = Method(solver=solver, max_rounds=12, tol=1e-2), Format("test", 1), []
    whole = train(ExplicitViews(features), labels, 3, method, on_round=lambda _, get: saved.append(bundle.dumps(get())))
    assert len(saved) == whole.rounds
    for content in saved:
        resumed = train(ExplicitViews(features), labels, 3, method, resume=bundle.loads(content, "test"))
        assert resumed.history == whole.history
        assert_array_equal(resumed.probabilities, whole.probabilities)
        assert_array_equal(resumed.targets, whole.targets)


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_round_limit_is_reported(solver):
    features, _, labels = blobs()
    solution = train(ExplicitViews(features), labels, 3, Method(solver=solver, max_rounds=7, tol=0))
    assert (solution.rounds, solution.converged) == (7, False)


@pytest.mark.parametrize("vote", VOTES)
def test_one_round_of_consensus_is_the_first_vote(vote):
    features, _, labels = blobs()
    solution = train(ExplicitViews(features), labels, 3, Method(max_rounds=1, vote=vote))
    assert_allclose(solution.probabilities, solution.first_vote, atol=1e-12)
    assert not solution.converged


@pytest.mark.parametrize("solver", PAPER)
def test_lambda_pulls_the_apm_toward_rank_c_minus_one(solver):
    features, _, labels = blobs()
    weak, strong = (train(ExplicitViews(features), labels, 3, Method(solver=solver, lambda_=x)) for x in (0.01, 3))
    f = np.hstack(strong.targets)
    assert_allclose(strong.singular_values, np.linalg.svd(f - f.mean(axis=0), compute_uv=False), atol=1e-5)
    assert strong.singular_values[2] < weak.singular_values[2] / 2


def test_consensus_asks_only_parties_with_more_to_tell():
    features, _, labels = blobs(signals=(1, 1, 1))
    views = ExplicitViews(features, lessons=[1, 2, 3])
    solution = train(views, labels, 3, Method(max_rounds=9))
    assert [len(fits) for fits in views.fits] == [len(mix) for mix in solution.mix] == [1, 2, 3]
    assert (solution.rounds, solution.converged) == (3, True)


@given(st.integers(0, 1000), st.sampled_from(SOLVERS), st.sampled_from(VOTES), st.integers(1, 3), st.integers(1, 20))
def test_scarce_labels_and_missing_records_still_give_probabilities(seed, solver, vote, parties, labelled):
    features, truth, labels = blobs(seed, 20, 4, [1] * parties, labelled)
    present = np.random.default_rng(seed).random((parties, 20)) < 0.7
    present[0, truth == 0] = False
    solution = train(ExplicitViews(features, present), labels, 5, Method(solver=solver, vote=vote, max_rounds=5))
    for probabilities in solution.probabilities, solution.first_vote:
        assert probabilities.min() >= 0
        assert_allclose(probabilities.sum(axis=1), 1)
        assert probabilities[:, 4].max() < 1e-6
    assert np.isfinite(solution.targets).all()
    assert solution.estimate.low <= solution.estimate.accuracy <= solution.estimate.high
    assert np.sum(solution.estimate.confusion) == labelled


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_hundred_classes(solver):
    features, truth, labels = blobs(records=600, classes=100, labelled=400, width=40)
    solution = train(ExplicitViews(features), labels, 100, Method(solver=solver, max_rounds=3))
    assert (solution.probabilities.argmax(axis=1) == truth)[400:].mean() > 0.9


def test_tuning_keeps_what_is_given_and_stays_within_its_requests():
    features, truth, labels = blobs(records=60)
    views, method = ExplicitViews(features), Method(solver="apg", tune=True, tol=0, max_rounds=20)
    solution = train(views, labels, 3, method)
    assert len(views.calls) <= method.most_requests
    assert (solution.probabilities.argmax(axis=1) == truth).mean() > 0.9
    assert train(views, labels, 3, Method(solver="apg", tune=True, gamma=7)).gamma == 7
    assert train(views, labels, 3, Method(solver="apg", tune=True, lambda_=7)).lambda_ == 7


def test_tuning_shrinks_harder_when_most_columns_are_noise():
    features, _, labels = blobs(records=60, labelled=45, signals=(0.3, 0.3), width=28)
    assert train(ExplicitViews(features), labels, 3, Method(solver="apg", tune=True)).gamma >= 10


def test_no_labels_is_an_input_error():
    features, _, labels = blobs(labelled=0)
    with pytest.raises(InputError, match="No record has a label"):
        train(ExplicitViews(features), labels, 3, Method())


@pytest.mark.parametrize(
    "values",
    [{"lambda": 0}, {"gamma": -1}, {"gamma": np.nan}, {"max_rounds": 0}, {"tol": -1}, {"seed": -1}, {"tune": True}],
)
def test_settings_out_of_range_are_refused(values):
    with pytest.raises(InputError, match=next(iter(values))):
        check_settings(Method, values, "job.toml")
