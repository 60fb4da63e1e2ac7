import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from ranc.party.ridge import Design, Learner, iterative, weighted
from ranc.shared.errors import InputError

KINDS = [
    "tall",
    "wide",
    "sparse tall",
    "sparse wide",
    "graph",
    "deficient",
    "deficient wide",
    "offset",
    "mixed",
    "no columns",
]


def make(kind, n=40):
    """A design and the same matrix written out."""
    rng = np.random.default_rng(1)
    width = 2 * n if "wide" in kind else 3 * n // 4
    matrix = rng.normal(size=(n, 0 if kind == "no columns" else width))
    if kind == "graph":
        matrix = (rng.random((n, n)) < 3 / n) * 1.0
        return Design.of(sparse.csr_array(matrix)), matrix
    if "sparse" in kind:
        matrix *= rng.random(matrix.shape) < np.linspace(0, 0.2, width)
        return Design.of(sparse.csr_array(matrix)), matrix
    if "deficient" in kind:
        matrix = np.c_[matrix[:, :3] @ rng.normal(size=(3, width)), np.full(n, 0.1)]
    if kind == "offset":
        matrix += 1e4
    if kind == "mixed":
        inputs, thin = matrix[:, :4], matrix[:, 4:] * (matrix[:, 4:] > 1)
        mixing = np.triu(rng.normal(size=(4, 4)))
        design = Design(inputs, sparse.csr_array(thin), lambda rows: np.c_[rows, np.cos(rows)], mixing)
        return design, np.c_[inputs, np.cos(inputs) @ mixing, thin]
    return Design.of(matrix), matrix


def request(n, share=0.6):
    rng = np.random.default_rng(2)
    return rng.normal(size=(n, 3)), (rng.random(n) < share) * 1.0


def explicit_fit(matrix, targets, weights, gamma):
    mean, centre = weights @ matrix / weights.sum(), weights @ targets / weights.sum()
    centred = matrix - mean
    gram = centred.T * weights @ centred + gamma * np.eye(matrix.shape[1])
    coef = np.linalg.solve(gram, centred.T * weights @ (targets - centre))
    return coef, centred @ coef + centre


def explicit_scores(matrix, targets, weights, gamma):
    """Refit without each row in turn."""
    others = weights * (1 - np.eye(len(matrix)))
    return np.array([explicit_fit(matrix, targets, rest, gamma)[1][row] for row, rest in enumerate(others)])


def explicit_operator(matrix, gamma):
    centred = matrix - matrix[0]
    centred -= centred.mean(0)
    inverse = np.linalg.inv(centred.T @ centred + gamma * np.eye(matrix.shape[1]))
    return np.eye(len(matrix)) - 1 / len(matrix) - centred @ inverse @ centred.T


@pytest.mark.parametrize("n", [40, 360])
@pytest.mark.parametrize("kind", KINDS)
def test_operators_equal_the_explicit_formula(kind, n):
    design, matrix = make(kind, n)
    values, weights = request(n)
    model, operator = Learner(design, values, weights), explicit_operator(matrix, 0.7)
    assert_allclose(model.residual(values + 3, 0.7), operator @ values, atol=1e-9, rtol=0)
    for c in (0.01, 1.0, 50.0):
        expected = c * np.linalg.solve(operator + c * np.eye(n), values)
        assert_allclose(model.block_update(values, c, 0.7), expected, atol=1e-9, rtol=0)


@pytest.mark.parametrize("graded", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_scores_equal_refitting_without_each_row(kind, graded):
    design, matrix = make(kind)
    targets, weights = request(40, 0.9)
    weights *= np.linspace(1e-6, 1, 40) if graded else 1
    model = Learner(design, targets, weights)
    for given_gamma, gamma in ((0.3, 0.3), (None, model.gamma)):
        fit, scores = model.teach(targets, weights, given_gamma)
        coef, plain = explicit_fit(matrix, targets, weights, gamma)
        assert_allclose(fit.coef, coef, atol=1e-8)
        assert_allclose(fit.predict(design), plain, atol=1e-8)
        assert_allclose(scores, explicit_scores(matrix, targets, weights, gamma), atol=1e-7)
        assert_array_equal(model.fit(targets, weights, given_gamma).coef, fit.coef)


@pytest.mark.parametrize("later", [1.0, 0.5])
@pytest.mark.parametrize("kind", KINDS)
def test_later_rounds_use_the_later_gamma(kind, later):
    design, matrix = make(kind)
    targets, weights = request(40, 0.9)
    model = Learner(design, targets, weights)
    for asked in (np.maximum(weights, later), np.full(40, later)):
        expected = explicit_scores(matrix, targets, asked, model.later_gamma)
        assert_allclose(model.teach(targets, asked, None)[1], expected, atol=1e-7)


@pytest.mark.parametrize("kind", ["tall", "wide", "mixed"])
def test_gamma_has_the_least_leave_one_out_error(kind):
    design, matrix = make(kind)
    noise, weights = request(40, 0.9)
    targets = matrix[:, :12] @ np.ones((12, 3)) + noise
    gamma = Learner(design, targets, weights).gamma
    losses = [
        weights @ np.square(explicit_scores(matrix, targets, weights, gamma * step) - targets).sum(1)
        for step in (1, 10**-0.5, 10**0.5, 100)
    ]
    assert losses[0] <= min(losses) * 1.001


@pytest.mark.parametrize("scale", [1e-8, 1e9])
def test_scores_do_not_depend_on_the_unit(scale):
    matrix = make("tall")[1][:, :5]
    noise, weights = request(40)
    targets = matrix[:, :3] + noise
    models = [Learner(Design.of(matrix * unit), targets, weights) for unit in (1, scale)]
    for asked in (weights, np.ones(40)):
        assert_allclose(*(model.teach(targets, asked, None)[1] for model in models), atol=1e-8)


def test_a_small_column_is_learned_beside_a_huge_one():
    matrix = np.random.default_rng(0).normal(size=(200, 2)) * [1e5, 1]
    targets, weights = matrix[:, 1:], request(200)[1]
    model = Learner(Design.of(matrix), targets, weights)
    for asked in (weights, np.ones(200)):
        assert np.abs(model.teach(targets, asked, None)[1] - targets).max() < 0.1


def test_the_order_of_calls_does_not_matter():
    design, (targets, weights) = make("mixed")[0], request(40)
    calls = [
        lambda model: model.teach(targets, weights, None)[1],
        lambda model: model.teach(targets, np.ones(40), None)[1],
        lambda model: model.fit(targets, weights / 2, 2.0).bias,
        lambda model: model.residual(targets, None),
        lambda model: model.block_update(targets, 0.5, None),
    ]
    one, other = Learner(design, targets, weights), Learner(design, targets, weights)
    forwards, backwards = [call(one) for call in calls], [call(other) for call in calls[::-1]]
    for first, second in zip(forwards, backwards[::-1], strict=True):
        assert_array_equal(first, second)


def test_rebuilding_blocks_on_every_pass_changes_nothing(monkeypatch):
    design, (targets, weights) = Design.of(np.random.default_rng(0).normal(size=(3000, 5))), request(3000)
    kept = Learner(design, targets, weights).teach(targets, weights, None)[1]
    monkeypatch.setattr(weighted, "_KEPT_BYTES", 0)
    assert_array_equal(Learner(design, targets, weights).teach(targets, weights, None)[1], kept)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [*KINDS, "constant", "single precision"])
@given(
    weights=st.dictionaries(st.integers(0, 7), st.floats(0, 1)),
    size=st.sampled_from([0.0, 1e-310, 1.0, 1e307]),
    gamma=st.sampled_from([None, 1e-300, 1.0, 1e300]),
)
def test_any_request_gets_a_finite_answer(kind, weights, size, gamma):
    design = Design.of(np.full((8, 9), 0.1)) if kind == "constant" else make(kind, 8)[0]
    if kind == "single precision":
        design = Design(design.inputs / 3, design.sparse.astype(np.float32), balanced=True)
    targets, weights = request(8)[0] * size, np.array([weights.get(row, 0.0) for row in range(8)])
    model = Learner(design, targets, weights)
    fit, scores = model.teach(targets, weights, gamma)
    answers = fit.coef, fit.bias, scores, model.teach(targets, 1 - weights, gamma)[1]
    for answer in (*answers, model.residual(targets, gamma), model.block_update(targets, 0.5, gamma)):
        assert np.isfinite(answer).all()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_values_too_large_to_square_are_refused():
    targets, weights = request(40)
    with pytest.raises(InputError, match="too large"):
        Learner(Design.of(make("tall")[1] * 1e200), targets, weights).fit(targets, weights, None)


@pytest.mark.parametrize("kind", KINDS[:-1])
def test_conjugate_gradients_match_the_explicit_formulas(kind, monkeypatch):
    monkeypatch.setattr(weighted, "LARGEST_EXACT", 10)
    design, matrix = make(kind)
    targets, weights = request(40)
    model, operator = Learner(design, targets, weights), explicit_operator(matrix, 0.7)
    assert_allclose(model.residual(targets, 0.7), operator @ targets, atol=1e-7)
    assert_allclose(model.block_update(targets, 1.0, 0.7), np.linalg.solve(operator + np.eye(40), targets), atol=1e-7)
    plain = explicit_fit(matrix, targets, weights / 2, 0.7)[1]
    assert_allclose(model.fit(targets, weights / 2, 0.7).predict(design), plain, atol=5e-3)


def test_cross_fitting_is_as_accurate_as_leave_one_out_and_no_more(monkeypatch):
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=1200)
    rates = 0.02 * np.exp(0.6 * rng.normal(size=(4, 800)))
    design = Design.of(sparse.csr_array(rng.random((1200, 800)) < rates[labels]))
    targets, labelled = np.eye(4)[labels], np.arange(1200) < 600

    def accuracies():
        model = Learner(design, targets, labelled * 1.0)
        first, later = (model.teach(targets, w, None)[1].argmax(1) == labels for w in (labelled * 1.0, np.ones(1200)))
        return first[labelled].mean(), first[~labelled].mean(), later.mean()

    exact = accuracies()
    monkeypatch.setattr(weighted, "LARGEST_EXACT", 100)
    assert 0.6 < min(exact) <= max(exact) < 0.97
    assert_allclose(accuracies(), exact, atol=0.03)


def test_a_solve_that_stops_short_says_so(monkeypatch, caplog):
    monkeypatch.setattr(weighted, "LARGEST_EXACT", 10)
    monkeypatch.setattr(iterative, "_MOST_STEPS", 1)
    targets, weights = request(40)
    Learner(make("sparse wide")[0], targets, weights).residual(targets, 0.1)
    assert "did not converge" in caplog.text


def test_estimated_leverages_barely_move_the_scores(monkeypatch):
    rng = np.random.default_rng(0)
    matrix, targets, weights = rng.normal(size=(30_000, 40)), rng.random((30_000, 2)), np.ones(30_000)
    matrix[:, 0] = 100 * (np.arange(30_000) == 7)  # a category of one record, whose leverage is nearly 1

    def residuals():
        return targets - Learner(Design.of(matrix), targets, weights).teach(targets, weights, 1.0)[1]

    exact = residuals()
    monkeypatch.setattr("ranc.party.ridge.exact._SKETCH_ROWS", 1)
    estimated = residuals()
    assert (estimated != exact).any()
    assert_allclose(estimated, exact, rtol=0.01, atol=1e-9)
