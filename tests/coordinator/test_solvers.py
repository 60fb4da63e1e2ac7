"""The paper's solvers against independent statements of their objectives."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ranc.coordinator import admm, apg, apm, rank1
from ranc.coordinator.labels import Labels
from ranc.coordinator.problem import Problem
from tests.coordinator.explicit import ExplicitViews, blobs

RECORDS, LABELLED, CLASSES = 30, 12, 3


def toy(seed, lambda_, width=6):
    features, _, labels = blobs(seed, RECORDS, CLASSES, labelled=LABELLED, width=width)
    present = np.ones((2, RECORDS), bool)
    present[1, ::7] = seed % 2 == 0
    return Problem(ExplicitViews(features, present), Labels(labels, CLASSES), lambda_, 1.0)


def loss(problem, f):
    return sum(np.vdot(block, problem.views.operator(k, 1.0) @ block) for k, block in enumerate(np.hsplit(f, 2)))


def tail(f, rank):
    return np.linalg.svd(f, compute_uv=False)[rank:]


def assert_feasible(problem, f):
    assert 0 <= f.min() <= f.max() <= 1
    assert np.array_equal(f[:LABELLED], problem.blank[:LABELLED])


@pytest.mark.parametrize("solver", [apg, admm], ids=["apg", "admm"])
@pytest.mark.parametrize(("seed", "lambda_", "width"), [(0, 1.0, 6), (1, 0.1, 6), (2, 4.0, 40)])
def test_inner_problem_reaches_cvxpy_s_optimum(solver, seed, lambda_, width):
    import cvxpy as cp

    problem = toy(seed, lambda_, width)
    h = np.eye(RECORDS) - (solver is admm) / RECORDS
    u, _, vt = np.linalg.svd(h @ problem.blank, full_matrices=False)
    ab = u[:, : CLASSES - 1] @ vt[: CLASSES - 1]
    f = cp.Variable(problem.blank.shape)
    objective = lambda_ * (cp.normNuc(h @ f) - cp.sum(cp.multiply(ab, h @ f)))
    for k in range(2):
        values, vectors = np.linalg.eigh(problem.views.operator(k, 1.0))
        objective += cp.sum_squares((vectors * np.sqrt(values.clip(0))).T @ f[:, k * CLASSES : (k + 1) * CLASSES])
    feasible = [f >= 0, f <= 1, f[:LABELLED] == problem.blank[:LABELLED]]
    optimum = cp.Problem(cp.Minimize(objective), feasible).solve(cp.SCS, eps=1e-8)

    state = solver.start(problem.blank)
    for _ in range(600):
        state, _ = solver.step(problem, state, ab)
    assert_feasible(problem, state["f"])
    f.value = state["f"]
    assert objective.value == pytest.approx(optimum, rel=1e-4)


@pytest.mark.parametrize("solver", [apg, admm], ids=["apg", "admm"])
def test_outer_loop_ends_where_fresh_singular_vectors_change_nothing(solver):
    problem = toy(0, 1.0)
    h = np.eye(RECORDS) - (solver is admm) / RECORDS

    def objective(f):
        return loss(problem, f) + tail(h @ f, CLASSES - 1).sum()

    state = solver.SOLVER.start(problem, problem.blank)
    for _ in range(1000):
        state, residual = solver.SOLVER.step(problem, state)
        if residual < 1e-7:
            break
    assert residual < 1e-7
    assert objective(state["f"]) < objective(problem.blank)
    for step in np.random.default_rng(0).normal(size=(50, *problem.blank.shape)):
        assert objective(problem.project(state["f"] + 1e-3 * step)) > objective(state["f"])


def rank_one_objective(problem, f):
    misfit = sum(np.square(tail(apm.centre(f[:, c::CLASSES]), 1)).sum() for c in range(CLASSES))
    return loss(problem, f) + problem.lambda_ * misfit


@given(st.integers(0, 1000), st.sampled_from([0.01, 0.3, 1.0, 30.0]), st.sampled_from([2, 6, 40]))
def test_rank_one_objective_never_rises(seed, lambda_, width):
    problem = toy(seed, lambda_, width)
    state = rank1.SOLVER.start(problem, problem.blank)
    objectives = [rank_one_objective(problem, state["f"])]
    for _ in range(60):
        state, _ = rank1.SOLVER.step(problem, state)
        objectives.append(rank_one_objective(problem, state["f"]))
    assert all(after <= before * (1 + 1e-12) for before, after in pairwise(objectives))
    assert objectives[-1] < objectives[0]
    assert_feasible(problem, state["f"])


def test_rank_one_ends_at_the_constrained_minimiser():
    problem = toy(0, 0.5)
    state = rank1.SOLVER.start(problem, problem.blank)
    for _ in range(500):
        state, _ = rank1.SOLVER.step(problem, state)
    f = state["f"]
    gradient = problem.residual(f) + problem.lambda_ * (f - apm.rank_one(f, CLASSES))
    np.testing.assert_allclose(problem.project(f - gradient), f, atol=1e-6)
