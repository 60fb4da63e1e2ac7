import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from ranc.embedding import LocalVotingEmbedding, eigenmaps
from ranc.shared.errors import InputError
from tests.benchmarks import embedding as benchmark

pytestmark = pytest.mark.filterwarnings("error")
SCHEMES = ["fixed", "threshold", "learned"]


def blobs(records=240, classes=3, noise=1.0):
    rng = np.random.default_rng(0)
    y = np.arange(records) % classes
    return [rng.normal(size=(classes, width))[y] + noise * rng.normal(size=(records, width)) for width in (8, 12)], y


@pytest.mark.parametrize("records", [60, 400])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_one_view_gives_laplacian_eigenmaps(records, scheme):
    view = np.random.default_rng(0).random((records, 2)) * [1.7, 1]
    ranks = cdist(view, view).argsort(axis=1).argsort(axis=1)
    listed = np.where((ranks >= 1) & (ranks <= 10), 3 / (2 + ranks), 0)
    weights = (listed + listed.T) / 2
    degrees = np.diag(weights.sum(axis=1))
    values, vectors = linalg.eigh(degrees - weights, degrees, subset_by_index=(1, 3))

    model = LocalVotingEmbedding(3, n_neighbors=10, scheme=scheme, metric="euclidean").fit([view])
    assert_allclose(model.eigenvalues_, values, atol=1e-6)
    signs = np.sign(np.sum(model.embedding_ * vectors, axis=0))
    assert_allclose(model.embedding_, signs * vectors * np.sqrt(degrees.sum()), atol=0.02)


def awkward(name):
    rng = np.random.default_rng(0)
    views, _ = blobs(330)
    counts = rng.poisson(0.1, (330, 30)) * (np.arange(330) % 3 > 0)[:, None]
    return {
        "duplicates": [np.repeat(view[:11], 30, axis=0) for view in views],
        "all alike": [np.ones((330, 2)), np.zeros((330, 20))],
        "empty rows": [sparse.csr_matrix(counts), counts[:, ::-1]],
        "gaps": [np.where(counts[:, :8] > 0, np.nan, views[0]), np.full((330, 2), np.nan)],
        "few pieces": blobs(330, 3, noise=0.01)[0],
        "many pieces": blobs(330, 11, noise=0.01)[0],
        "five records": [view[:5] for view in views],
    }[name]


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(
    "name", ["duplicates", "all alike", "empty rows", "gaps", "few pieces", "many pieces", "five records"]
)
def test_awkward_views_give_finite_repeatable_results(name, scheme):
    views = awkward(name)
    model = LocalVotingEmbedding(4, scheme=scheme)
    first = model.fit_transform(views)
    assert first.shape == (views[0].shape[0], 4)
    assert np.isfinite(first).all() and np.isfinite(model.transform(views)).all()
    assert_array_equal(first, clone(model).fit_transform(views))


@given(st.integers(0, 999), st.integers(2, 25), st.integers(1, 3), st.sampled_from(SCHEMES))
def test_the_coordinates_solve_the_eigenproblem_whatever_the_ties_and_gaps(seed, records, k, scheme):
    rng = np.random.default_rng(seed)
    views = [rng.choice([0, 0, 0, 1, 2, np.nan], (records, 2)) for _ in range(2)]
    model = LocalVotingEmbedding(records // 2, n_neighbors=k, scheme=scheme, metric=["standard", "tfidf"]).fit(views)
    weights, z = model.affinity_matrix_.toarray(), model.embedding_
    assert_allclose(weights @ z, weights.sum(axis=1)[:, None] * z * (1 - model.eigenvalues_), atol=1e-9)
    assert_allclose(weights.sum(axis=1) @ z, 0, atol=1e-9)


def test_pieces_get_a_point_each_even_when_they_outnumber_the_coordinates():
    model = LocalVotingEmbedding(2).fit(awkward("many pieces"))
    assert model.n_connected_components_ == 11
    assert_allclose(model.embedding_, np.tile(model.embedding_[:11], (30, 1)))
    assert pdist(model.embedding_[:11]).min() > 0.01


def test_a_view_does_not_vote_on_a_record_it_lacks_or_if_it_is_constant():
    (first, second), _ = blobs()
    first[:2], second[1:3] = np.nan, np.nan
    model = LocalVotingEmbedding(2).fit([first, second, np.full((240, 3), 0.1)])
    assert [graph[[0]].nnz > 0 for graph in model.graphs_] == [False, True, False]
    assert model.embedding_[:3].any(axis=1).tolist() == [True, False, True]


def test_units_storage_and_row_order_make_no_difference():
    (numbers, _), _ = blobs()
    rng = np.random.default_rng(1)
    counts, order = rng.random((240, 60)) * (rng.random((240, 60)) < 0.15), rng.permutation(240)
    model = LocalVotingEmbedding(3).fit([numbers, counts])
    other = [sparse.coo_array(numbers[order] * np.logspace(-6, 6, 8)), sparse.csc_matrix(counts[order])]
    assert model.metrics_ == ["standard", "tfidf"]
    assert_allclose(clone(model).fit_transform(other), model.embedding_[order], atol=1e-8)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_new_rows_land_among_their_class(scheme):
    views, y = blobs(360)
    old, new = [view[:240] for view in views], [view[240:] for view in views]
    model = LocalVotingEmbedding(2, scheme=scheme)
    assert make_pipeline(model, KNeighborsClassifier()).fit(old, y[:240]).score(new, y[240:]) > 0.95
    placed = model.transform(new)
    assert_allclose(model.transform([view[:1] for view in new]), placed[:1])
    assert_allclose(model.transform(old), model.embedding_)


def test_a_new_row_is_the_stretched_mean_of_its_neighbours():
    model = LocalVotingEmbedding(1, n_neighbors=2).fit([np.arange(12.0)[:, None] ** 2])
    z = model.embedding_  # 18 is nearest to 16, with proximity 1, and then to 25, with proximity 3/4.
    assert_allclose(model.transform([[[18.0]]])[0], (z[4] + 0.75 * z[5]) / 1.75 / (1 - model.eigenvalues_))


def test_the_inputs_are_left_as_they_were():
    views = awkward("empty rows")
    views = [views[0].astype(float), awkward("gaps")[0]]
    before = [view.copy() for view in views]
    LocalVotingEmbedding(2).fit(views).transform(views)
    assert_array_equal(views[0].toarray(), before[0].toarray())
    assert_array_equal(views[1], before[1])


def test_a_solver_that_stops_early_says_so(monkeypatch):
    monkeypatch.setattr(eigenmaps, "MAX_STEPS", 1)
    with pytest.warns(ConvergenceWarning, match="approximate"):
        LocalVotingEmbedding(2).fit(blobs(400)[0])


def test_memory_stays_below_one_byte_for_each_pair_of_records():
    views, y = blobs(6000)
    tracemalloc.start()
    try:
        LocalVotingEmbedding(2, n_neighbors=5).fit(views, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 6000**2


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, {"X": np.ones((30, 2))}, r"pass \[X\]"),
        ({}, {"X": [np.ones((30, 2)), np.ones((29, 2))]}, "same records"),
        ({}, {"X": [np.ones(30)]}, "View 0 must be a matrix"),
        ({}, {"X": [np.full((30, 2), "a")]}, "View 0 must be a matrix"),
        ({}, {"X": [np.full((30, 2), np.inf)]}, "infinity"),
        ({}, {"X": [np.full((30, 2), 1e200)]}, "Rescale"),
        ({}, {"X": [np.ones((1, 2))]}, "at least two"),
        ({"n_components": 30}, {}, "1 to 29"),
        ({"n_neighbors": 2.5}, {}, "whole number"),
        ({"scheme": "best"}, {}, "fixed, threshold, learned"),
        ({"power": float("nan")}, {}, "1 to 20"),
        ({"min_votes": 3}, {}, "1 to 2"),
        ({"metric": "city"}, {}, "no metric"),
        ({"metric": ["auto"]}, {}, "one for each view"),
        ({}, {"y": [0, 1]}, "each of the 30 rows"),
        ({}, {"y": np.full(30, np.nan)}, "-1 for none"),
        ({}, {"must_link": [(0, 30)]}, r"Correct \[0, 30\]"),
        ({}, {"must_link": [(0, 1), (2,)]}, "list of pairs"),
        ({}, {"cannot_link": [0, 1]}, "list of pairs"),
        ({}, {"must_link": [(0, 1)], "cannot_link": [(1, 0)]}, "both"),
        ({}, {"must_link": [(0, 1)], "y": np.arange(30) % 2}, "different labels"),
        ({}, {"cannot_link": [(0, 2)], "y": np.arange(30) % 2}, "same label"),
    ],
)
def test_bad_input_is_refused(options, arguments, message):
    with pytest.raises(InputError, match=message):
        LocalVotingEmbedding(**options).fit(**({"X": blobs(30)[0]} | arguments))


def test_transform_needs_a_fit_on_the_same_columns():
    views, _ = blobs(30)
    with pytest.raises(NotFittedError):
        LocalVotingEmbedding().transform(views)
    with pytest.raises(InputError, match=r"views with \[8, 12\]"):
        LocalVotingEmbedding().fit(views).transform(views[::-1])


def test_on_digits_votes_beat_averaging_and_labels_help():
    views, y = benchmark.load("digits")
    scores = benchmark.compare([view[:500] for view in views], y[:500], seeds=[0])
    assert (scores["Local voting, default"] > scores["Averaged graphs"]).all()
    assert (scores["Local voting, default"] > scores["Best single view"]).all()
    assert scores["Local voting, default, with labels"][1] > scores["Local voting, default"][1]
