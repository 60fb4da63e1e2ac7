import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from ranc.coordinator import apm


@st.composite
def matrices(draw):
    """Tall, wide and rank-deficient, at any scale."""
    rows, columns, rank = draw(st.integers(1, 40)), draw(st.integers(1, 12)), draw(st.integers(0, 12))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    return rng.normal(size=(rows, rank)) @ rng.normal(size=(rank, columns)) * 10.0 ** draw(st.integers(-6, 6))


@given(matrices())
def test_singular_values_match_a_plain_svd(f):
    expected = np.linalg.svd(f, compute_uv=False)
    values = apm.spectrum(f)[0]
    assert_allclose(values[: len(expected)], expected, atol=1e-9 * expected[0])
    assert np.count_nonzero(values) == np.linalg.matrix_rank(f)


@given(matrices(), st.floats(0, 1.5))
def test_shrinkage_matches_a_plain_svd(f, share):
    u, s, vt = np.linalg.svd(f, full_matrices=False)
    tau = share * s[0]
    assert_allclose(apm.shrink(f, tau), u * np.maximum(s - tau, 0) @ vt, atol=1e-9 * s[0])


@given(matrices(), st.integers(1, 12))
def test_leading_vectors_match_a_plain_svd_and_stop_at_the_rank(f, rank):
    u, _, vt = np.linalg.svd(f, full_matrices=False)
    kept = min(rank, np.linalg.matrix_rank(f))
    assert_allclose(apm.leading(f, rank), u[:, :kept] @ vt[:kept], atol=1e-7)


def test_rank_one_is_each_class_s_best_approximation():
    blocks = np.random.default_rng(0).normal(size=(4, 30, 3))
    nearest = apm.split(apm.rank_one(apm.join(blocks), 3), 3)
    for c in range(3):
        f = blocks[:, :, c].T
        u, s, vt = np.linalg.svd(f - f.mean(axis=0), full_matrices=False)
        assert_allclose(nearest[:, :, c].T, f.mean(axis=0) + s[0] * np.outer(u[:, 0], vt[0]), atol=1e-10)


def test_blocks_stand_side_by_side():
    blocks = np.arange(24.0).reshape(2, 4, 3)
    assert_array_equal(apm.join(blocks), np.hstack(blocks))
    assert_array_equal(apm.split(np.hstack(blocks), 3), blocks)
