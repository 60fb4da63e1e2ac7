import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from ranc.embedding import LocalVotingEmbedding, neighbours
from ranc.embedding.neighbours import neighbour_graph
from ranc.embedding.views import Scaling

# Four records on a line, three times. Each lists its one nearest neighbour:
#   view 0: 0-1 both ways, 2 -> 1, 3 -> 2;   view 1: 0-1 and 2-3 both ways;   view 2: 0-1 both ways, 2 -> 0, 3 -> 1.
# A pair listed both ways has proximity 1, and one listed one way has 1/2.
LINES = [np.array(line, float)[:, None] for line in ([0, 1, 3, 7], [0, 1, 5, 6], [2, 3, 0, 6])]


def pairs(graph):
    return {(int(i), int(j)): weight for (i, j), weight in sparse.triu(graph).todok().items()}


def worked(**options):
    return LocalVotingEmbedding(1, n_neighbors=1, metric="euclidean", **({"cross_check": False} | options))


def random_views(seed, records, count):
    rng = np.random.default_rng(seed)
    common = rng.normal(size=(records, 3))
    return [common + rng.normal(size=common.shape) for _ in range(count)]


def test_the_votes_of_a_worked_case():
    one, two, three = worked().fit(LINES).levels_
    assert pairs(one) == {(1, 2): 0.5, (0, 2): 0.5, (1, 3): 0.5}
    assert pairs(two) == {(2, 3): 0.75}
    assert pairs(three) == {(0, 1): 1}


def test_fixed_weights_grow_with_the_square_of_the_votes():
    expected = {(1, 2): 0.5 / 9, (0, 2): 0.5 / 9, (1, 3): 0.5 / 9, (2, 3): 0.75 * 4 / 9, (0, 1): 1}
    assert pairs(worked().fit(LINES).affinity_matrix_) == pytest.approx(expected)


def test_the_cross_check_of_a_worked_case():
    # The views' variances are 7.1875, 6.5 and 4.6875, so the joint distances go 0-1 < 1-2 < 0-2 < 2-3 < 1-3.
    # A pair's factor is the mean over its two records of 1, 3/4 or 3/5, for first, second or third place.
    factors = {(0, 1): 1, (1, 2): (3 / 4 + 1) / 2, (0, 2): 3 / 4, (2, 3): (3 / 5 + 1) / 2, (1, 3): (3 / 5 + 3 / 4) / 2}
    plain, checked = (pairs(worked(cross_check=on).fit(LINES).affinity_matrix_) for on in (False, True))
    assert {pair: checked[pair] / plain[pair] for pair in plain} == pytest.approx(factors)


def test_a_threshold_drops_pairs_unless_that_strands_a_record():
    assert pairs(worked(scheme="threshold").fit(LINES).affinity_matrix_) == {(0, 1): 1, (2, 3): 0.75}
    strict = pairs(worked(scheme="threshold", min_votes=3).fit(LINES).affinity_matrix_)
    assert strict == {(0, 1): 1, (2, 3): 0.75, (1, 2): 0.5, (0, 2): 0.5, (1, 3): 0.5}


def test_learned_weights_favour_the_levels_that_more_views_voted_for():
    weights = LocalVotingEmbedding(3, scheme="learned").fit(random_views(0, 200, 3)).level_weights_
    assert 0 < weights[0] < weights[1] < weights[2] == 1
    assert weights[0] < 1 / 4  # It starts from 1/3.


@given(st.integers(0, 999), st.integers(3, 40), st.integers(1, 5), st.integers(1, 8))
def test_the_levels_partition_the_union_and_linear_weights_average_the_graphs(seed, records, count, k):
    model = LocalVotingEmbedding(2, n_neighbors=k, power=1, cross_check=False).fit(random_views(seed, records, count))
    graphs = np.array([graph.toarray() for graph in model.graphs_])
    votes = (graphs > 0).sum(axis=0)
    for a, level in enumerate(model.levels_, 1):
        assert_allclose(level.toarray(), (votes == a) * graphs.sum(axis=0) / a)
    assert sum(level.nnz for level in model.levels_) == np.count_nonzero(votes)
    assert_allclose(model.affinity_matrix_.toarray(), graphs.mean(axis=0))


@given(st.integers(0, 999), st.integers(2, 400), st.integers(1, 12), st.sampled_from([1, 10**9]), st.booleans())
def test_the_search_finds_what_a_full_distance_matrix_does(seed, records, k, single_precision_from, counts):
    rng = np.random.default_rng(seed)
    view = rng.uniform(1, 2, (records, 40)) * (rng.random((records, 40)) < (0.15 if counts else 1))
    points = Scaling.fit(view, "cosine" if counts else "standard").points(view)
    dense = sparse.csr_array(points.matrix).toarray()
    distances = cdist(dense, dense, "sqeuclidean")
    distances[np.eye(records, dtype=bool) | (counts & (view @ view.T == 0))] = np.inf
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(neighbours, "SINGLE_PRECISION_FROM", single_precision_from)
        graph = neighbour_graph(points, k, rng).toarray()
    order = np.argsort(-graph, axis=1)[:, :k]
    found = np.take_along_axis(np.where(graph > 0, distances, np.inf), order, axis=1)
    assert_allclose(found, np.sort(distances, axis=1)[:, :k], atol=1e-12)


def test_tied_views_do_not_agree_because_of_the_order_of_rows():
    flag = np.repeat([[0.0], [1.0]], 200, axis=0)
    one, two = LocalVotingEmbedding(2, n_neighbors=3).fit([flag, flag]).levels_
    assert two.nnz < one.nnz / 10


def test_constraints_move_and_remove_pairs():
    one, two, three = worked().fit(LINES, must_link=[(3, 0), (1, 2)], cannot_link=[(1, 0)]).levels_
    assert pairs(one) == {(0, 2): 0.5, (1, 3): 0.5}
    assert pairs(two) == {(2, 3): 0.75}
    assert pairs(three) == {(0, 3): 1, (1, 2): 1}


@pytest.mark.parametrize("y", [[4, 7, 7, -1], ["a", "b", "b", -1], np.array(["a", "b", "b", -1]), [0.0, 1, 1, -1]])
def test_labels_promote_classmates_and_part_the_others(y):
    one, two, three = worked().fit(LINES, y).levels_
    assert (pairs(one), pairs(two), pairs(three)) == ({(1, 3): 0.5}, {(2, 3): 0.75}, {(1, 2): 0.5})


@given(st.integers(0, 999), st.sampled_from(["fixed", "threshold", "learned"]))
def test_no_pair_joins_two_classes_and_each_labelled_record_is_tied_to_its_own(seed, scheme):
    y = np.random.default_rng(seed).permutation(np.arange(30) % 4 - 1)
    model = LocalVotingEmbedding(2, n_neighbors=3, scheme=scheme).fit(random_views(seed, 30, 2), y)
    affinity = model.affinity_matrix_.toarray()
    assert_array_equal(affinity, affinity.T)
    assert not affinity.diagonal().any()
    among, same = affinity[y >= 0][:, y >= 0], np.equal.outer(y[y >= 0], y[y >= 0])
    assert not among[~same].any()
    assert among.any(axis=1).all()
