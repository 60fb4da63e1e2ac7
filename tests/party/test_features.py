import copy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from ranc.party.columns import view_from_data
from ranc.party.features import FeatureMap, feature_map
from ranc.party.ridge import Learner
from ranc.shared.errors import InputError
from ranc.shared.files.source import Source
from ranc.shared.storage import Format

KINDS = ["dense", "counts", "narrow counts", "table"]
LEARNERS = ["auto", "linear", "rbf"]


def make(kind, n=240):
    """Data and two classes. A table's class needs both its text and its numbers."""
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=n)
    if kind == "dense":
        return (rng.normal(size=(n, 6)) + labels[:, None]) * 10.0 ** np.arange(-3, 3), labels
    if kind == "table":
        topics, amounts = rng.integers(2, size=n), rng.normal(size=n)
        words = np.array([f"{first}{second}ing" for first in "bcdfghjk" for second in ("al", "er", "om", "ut", "ix")])
        columns = {
            "note": [" ".join(rng.choice(words[12 * topic :][:28], 12)) for topic in topics],
            "amount": 1e6 * amounts,
            "branch": pd.Categorical([f"b{at}" for at in rng.integers(40, size=n)]),
            "plan": rng.choice(["gold", "basic"], n),
        }
        return pd.DataFrame(columns), (topics & (amounts > -0.8)).astype(int)
    rates = 0.05 * np.exp(rng.normal(size=(2, 400 if kind == "counts" else 120)))
    return sparse.csr_array(rng.poisson(rates[labels]).astype(float)), labels


def written_out(design):
    return design.dot(np.eye(design.shape[1]))


def fitted(data, learner="auto", seed=0):
    view = view_from_data(data)
    rows = np.arange(len(view.ids))
    return FeatureMap.fit(view, rows, learner, seed), view, rows


def scores(data, labels, learner):
    """Scores after labelling the first half of the rows, and after a later round."""
    features, view, rows = fitted(data, learner)
    targets, weights = np.eye(2)[labels], (rows < len(rows) // 2) * 1.0
    model = Learner(features.design(view, rows), targets, weights)
    return [model.teach(targets, asked, None)[1] for asked in (weights, np.ones(len(rows)))]


def accuracy(data, labels, learner):
    return (scores(data, labels, learner)[0].argmax(1) == labels)[len(labels) // 2 :].mean()


@pytest.mark.parametrize("kind", ["dense", "counts"])
def test_linear_leaves_the_columns_as_they_are(kind):
    data = make(kind)[0].astype(np.float32)
    features, view, rows = fitted(data, "linear")
    design = features.design(view, rows)
    assert design.dtype == np.float64
    assert design.dense_width == (6 if kind == "dense" else 0)
    assert_array_equal(written_out(design), data if kind == "dense" else data.toarray())


@pytest.mark.parametrize("learner", ["auto", "rbf"])
@pytest.mark.parametrize("kind", KINDS)
def test_features_have_total_variance_one_and_predict(kind, learner):
    data, labels = make(kind)
    features, view, rows = fitted(data, learner)
    assert written_out(features.design(view, rows)).var(0).sum() == pytest.approx(1, abs=1e-6)
    assert accuracy(data, labels, learner) > 0.8


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_row_has_the_same_features_alone_and_after_saving(kind, learner):
    view = view_from_data(make(kind)[0])
    features = FeatureMap.fit(view, np.arange(150), learner, 0)
    whole = written_out(features.design(view, np.arange(240)))
    bundle = Format("map", 1)
    restored = FeatureMap.restore(bundle.loads(bundle.dumps(features.state()), "memory"))
    for same in (features, restored, copy.deepcopy(features), FeatureMap.fit(view, np.arange(150), learner, 0)):
        for rows in ([200], [239, 3, 3, 17], []):
            assert_allclose(written_out(same.design(view, np.array(rows, np.intp))), whole[rows], atol=1e-9)


def test_rows_outside_the_cohort_do_not_shape_the_map():
    data = make("dense")[0]
    view, cohort = view_from_data(np.vstack([data, 1e9 * data])), np.arange(240)
    among_others = FeatureMap.fit(view, cohort, "auto", 0).design(view, cohort)
    assert_allclose(written_out(among_others), written_out(fitted(data)[0].design(view, cohort)))


def test_new_records_are_read_from_another_file(tmp_path):
    data = make("dense")[0]
    features, view, rows = fitted(data)
    np.save(tmp_path / "new.npy", data[5:8])
    new = features.encoder.read(Source(path=tmp_path / "new.npy"))
    assert_allclose(written_out(features.design(new, rows[:3])), written_out(features.design(view, rows[5:8])))


@pytest.mark.parametrize("kind", ["dense", "counts", "narrow counts"])
def test_storage_does_not_change_the_features(kind):
    stored = sparse.csr_array(make(kind)[0])
    one, other = (
        written_out(features.design(view, rows)) for features, view, rows in map(fitted, (stored, stored.toarray()))
    )
    assert_allclose(one @ one.T, other @ other.T, atol=1e-7)


def test_text_and_numbers_in_one_table_are_both_used():
    table, labels = make("table", 600)
    features = fitted(table)[0]
    assert len(features.number_columns) == 1 + 2 + 40
    assert len(features.count_columns) == 40
    parts = [accuracy(part, labels, "auto") for part in (table[["note"]], table.drop(columns="note"))]
    assert accuracy(table, labels, "auto") > max(parts) + 0.03


@pytest.mark.parametrize("learner", ["auto", "rbf"])
def test_the_kernel_learns_what_a_line_cannot(learner):
    data = np.random.default_rng(0).normal(size=(600, 2))
    labels = (data.prod(1) > 0).astype(int)
    assert accuracy(data, labels, learner) > 0.9 > 0.7 > accuracy(data, labels, "linear")


@pytest.mark.parametrize("kind", ["dense", "counts", "one column", "many columns"])
def test_single_precision_gives_the_same_scores(kind, monkeypatch):
    data, labels = make("counts" if kind == "counts" else "dense", 2000)
    if "column" in kind:
        data = data[:, :1] if kind == "one column" else np.c_[data, np.random.default_rng(1).normal(size=(2000, 14))]
    single = scores(data, labels, "auto")
    monkeypatch.setattr(feature_map, "_LARGEST_DOUBLE", 2000)
    assert_allclose(single, scores(data, labels, "auto"), atol=2e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("learner", ["auto", "rbf"])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@given(
    data=arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=7), elements=st.floats(-1e300, 1e300)),
    cohort=st.integers(1, 7),
)
def test_tiny_constant_and_extreme_cohorts_give_finite_scores(learner, store, data, cohort):
    view, rows = view_from_data(store(data)), np.arange(len(data))
    design = FeatureMap.fit(view, rows[:cohort], learner, 0).design(view, rows)
    targets, weights = np.eye(2)[rows % 2], np.ones(len(rows))
    assert np.abs(written_out(design)).max(initial=0) < 1e4
    assert np.isfinite(Learner(design, targets, weights).teach(targets, weights, None)[1]).all()


def test_an_empty_cohort_is_refused():
    with pytest.raises(InputError, match="no records"):
        FeatureMap.fit(view_from_data(np.eye(3)), np.zeros(0, np.intp), "auto", 0)


@pytest.mark.parametrize(("package", "absent"), [("ridge", "ranc.party.columns"), ("features", "sklearn")])
def test_imports_stay_light(package, absent):
    code = f"import sys, ranc.party.{package}; sys.exit({absent!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
