import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from ranc.coordinator import Predictor
from ranc.local import RANCClassifier
from tests.federation import Federation, probabilities

GROUPS = [slice(0, 4), range(4, 10)]
TRUTH = np.arange(150) % 3
Y = np.where(np.arange(150) < 45, TRUTH, -1)
X = np.tile(2 * np.eye(3), 4)[TRUTH, :10] + np.random.default_rng(0).normal(size=(150, 10))
VIEWS = [X[:, :4], X[:, 4:]]


@pytest.fixture(scope="module")
def fitted():
    return RANCClassifier().fit(VIEWS, Y)


@pytest.mark.parametrize("solver", ["consensus", "apg", "admm", "rank1"])
def test_one_process_agrees_with_grpc(tmp_path, solver):
    with Federation(tmp_path, release="all").serve() as federation:
        report = federation.run(solver=solver)
        with Predictor(federation.coordinator / "run") as predictor:
            scored = predictor.predict(federation.ids).probabilities
    views = list(federation.views.values())
    model = RANCClassifier(solver=solver).fit(views, np.where(federation.labelled, federation.truth, -1))
    assert model.n_iter_ == report["rounds"]
    written = probabilities(federation.coordinator / "run" / "predictions.csv")
    np.testing.assert_allclose(model.label_distributions_, written, atol=1e-5)
    np.testing.assert_allclose(model.predict_proba(views), scored, atol=1e-7)


def test_it_learns_and_keeps_the_given_labels(fitted):
    assert fitted.classes_.tolist() == [0, 1, 2]
    assert (fitted.transduction_[:45] == TRUTH[:45]).all()
    assert np.mean(fitted.transduction_[45:] == TRUTH[45:]) > 0.9
    np.testing.assert_allclose(fitted.predict_proba(VIEWS).sum(axis=1), 1)
    assert all(np.mean(own == TRUTH) > 0.75 for own in fitted.predict_views(VIEWS))


def test_every_form_of_input_gives_the_same_model(fitted):
    frame = pd.DataFrame(X, columns=list("abcdefghij"))
    for groups, data in [
        (GROUPS, X),
        (GROUPS, X.tolist()),
        (GROUPS, sparse.coo_matrix(X)),
        ([list("abcd"), list("efghij")], frame),
        (None, (frame.iloc[:, :4], sparse.csr_array(VIEWS[1]))),
    ]:
        model = RANCClassifier(groups=groups).fit(data, Y)
        np.testing.assert_allclose(model.predict_proba(data), fitted.predict_proba(VIEWS), atol=1e-6)


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_labels_may_be_text(fitted, container):
    names = ["ant", "bee", "cat", -1]
    labels = container([names[label] for label in Y])
    model = RANCClassifier().fit(VIEWS, labels)
    assert model.predict(VIEWS).tolist() == [names[label] for label in fitted.predict(VIEWS)]
    assert model.score(VIEWS, labels) == fitted.score(VIEWS, Y)


def test_a_row_of_a_mixed_frame_is_predicted_alike_alone_and_among_others():
    frame = pd.DataFrame({"size": X[:, 0], "town": np.array(["Ayr", "Ely", "Rye"])[TRUTH], "ward": TRUTH % 2})
    frame = frame.astype({"ward": "category"})
    frame.loc[3, "size"] = np.nan
    model = RANCClassifier(learner=["auto", "linear"]).fit([frame, VIEWS[1]], Y)
    together = model.predict_proba([frame, VIEWS[1]])
    for row in (3, 4):
        np.testing.assert_allclose(model.predict_proba([frame.iloc[[row], ::-1], VIEWS[1][[row]]])[0], together[row])


def test_the_others_answer_for_an_absent_view(fitted):
    assert 0.75 < fitted.score([None, VIEWS[1]], TRUTH) < fitted.score(VIEWS, TRUTH)
    absent, own = fitted.predict_proba_views([None, VIEWS[1]])
    assert absent is None
    np.testing.assert_array_equal(own, fitted.predict_proba_views(VIEWS)[1])


def test_score_skips_unlabelled_rows(fitted):
    assert fitted.score(VIEWS, Y) == np.mean(fitted.predict(VIEWS)[:45] == TRUTH[:45])
    wrong = np.where(np.arange(150) == 0, Y, np.where(Y < 0, -1, (Y + 1) % 3))
    assert fitted.score(VIEWS, wrong, sample_weight=np.arange(150) == 0) == 1


def test_clone_and_pickle(fitted):
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict_proba(VIEWS), fitted.predict_proba(VIEWS))
    with pytest.raises(NotFittedError):
        clone(fitted).predict(VIEWS)
    np.testing.assert_array_equal(clone(fitted).fit(VIEWS, Y).label_distributions_, fitted.label_distributions_)


def test_grid_search_over_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), RANCClassifier(groups=GROUPS, solver="rank1"))
    grid = {"rancclassifier__lambda_": np.array([0.01, 0.1]), "rancclassifier__max_rounds": np.array([300])}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(X, Y)
    assert search.best_score_ > 0.85
    assert search.best_estimator_[-1].chosen_["lambda_"] == search.best_params_["rancclassifier__lambda_"]


def test_the_round_limit_warns():
    with pytest.warns(ConvergenceWarning, match="limit of 2 rounds"):
        assert not RANCClassifier(solver="admm", max_rounds=2).fit(VIEWS, Y).converged_


@pytest.mark.parametrize(
    ("parameters", "data", "labels", "message"),
    [
        ({"solver": "sgd"}, VIEWS, Y, "solver"),
        ({"gamma": -1}, VIEWS, Y, "gamma"),
        ({"tune": True}, VIEWS, Y, "nothing to tune"),
        ({"learner": ["auto"]}, VIEWS, Y, "2 views and 1 learners"),
        ({"groups": GROUPS}, VIEWS, Y, "Drop groups"),
        ({"groups": [0, 1]}, X, Y, "slice or a list"),
        ({"groups": [[0], [99]]}, X, Y, "does not have"),
        ({}, [], Y, "no view"),
        ({}, [X, None], Y, "only in prediction"),
        ({}, [X, X[:9]], Y, "150, 9 rows"),
        ({}, [X, np.ones((150, 2))], Y, "View 1 has no column"),
        ({}, [X, X + np.inf], Y, "View 1.*infinite"),
        ({}, VIEWS, Y[:9], "y has 9"),
        ({}, VIEWS, np.where(TRUTH, 1, -1), "one class"),
        ({}, VIEWS, np.full(150, -1), "one class"),
        ({}, VIEWS, np.where(Y < 0, np.nan, Y), "gaps"),
        ({}, VIEWS, X[:, 0], "continuous"),
    ],
)
def test_bad_input_is_named(parameters, data, labels, message):
    with pytest.raises(ValueError, match=message):
        RANCClassifier(**parameters).fit(data, labels)


@pytest.mark.parametrize(
    ("data", "message"),
    [([None, None], "no view"), (VIEWS[:1], "fitted with 2"), (VIEWS[::-1], "View 0 has 6 columns")],
)
def test_bad_views_in_prediction_are_named(fitted, data, message):
    with pytest.raises(ValueError, match=message):
        fitted.predict(data)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks_pass_but_for_a_class_named_minus_one():
    results = check_estimator(RANCClassifier(), on_fail=None)
    assert {result["check_name"] for result in results if result["status"] == "failed"} == {"check_classifiers_classes"}
