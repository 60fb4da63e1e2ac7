import copy

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import sparse

from ranc.party.columns import Encoder, read_view, view_from_data
from ranc.shared.errors import InputError
from ranc.shared.files import Source
from ranc.shared.storage import Format

COLUMNS = {
    "age": [20, 40, "", 30] * 20,
    "sex": ["M", "F"] * 40,
    "grade": ["1", "2", "other", "none"] * 20,
    "day": ["31/01/2024", "01/02/2024"] * 40,
    "shop": [f"s{row % 40:02}" for row in range(80)],
    "remark": [f"Good, good {['tea', 'milk'][row % 2]} no{row}" for row in range(80)],
}
NEW = {"remark": ["tea? GOOD cake"], "shop": ["S03"], "day": ["02/03/2024"], "grade": [2], "sex": ["X"], "age": [None]}


def every(view):
    return np.arange(len(view.ids))


def fit(view):
    """An encoder that has been saved, restored and copied."""
    bundle = Format("encoder", 1)
    state = bundle.loads(bundle.dumps(Encoder.fit(view, every(view)).state()), "state")
    return copy.deepcopy(Encoder.restore(state))


def whole(encoder, view):
    encoded = encoder.transform(view, every(view))
    return np.hstack([encoded.dense, encoded.sparse.toarray()]).tolist()


def test_a_mixed_table(table):
    view = read_view(table(COLUMNS))
    encoder = fit(view)
    encoded = encoder.transform(view, np.array([2, 1]))
    assert encoded.dense.tolist() == [[30, 0, 1, 0, 0, 0, 1, 45322], [40, 1, 0, 0, 1, 0, 0, 45323]]
    assert encoded.indicator.tolist() == [False] + [True] * 6 + [False]
    assert encoder.dense_names == ["age", "sex", "sex", *["grade"] * 4, "day"]
    assert encoder.sparse_names == ["shop"] * 40 + ["remark"] * 3
    assert encoded.sparse.toarray().tolist() == [[*np.eye(40)[2], 2, 0, 1], [*np.eye(40)[1], 2, 1, 0]]
    assert encoder.transform(view, np.zeros(0, np.intp)).sparse.shape == (0, 43)


def test_one_new_row_in_another_order_with_a_new_category(table):
    encoder = fit(read_view(table(COLUMNS)))
    expected = [[30, 0, 0, 0, 1, 0, 0, 45353, *np.eye(40)[3], 1, 0, 1]]
    renamed = {name.upper(): values for name, values in NEW.items()}
    assert whole(encoder, encoder.read(table({"extra": ["inf"]} | renamed, exclude=["gone"]))) == expected
    assert whole(encoder, view_from_data(pd.DataFrame(NEW))) == expected


def test_an_edited_file_whose_inference_differs(table):
    encoder = fit(read_view(table({"x": [1, 3], "kind": ["1", "a"]}, types={"kind": "category"})))
    edited = read_view(table({"kind": [1.0, 1.0, 1.0], "x": ["7", "lost", "gone"]}))
    assert whole(encoder, edited) == [[7, 1, 0], [2, 1, 0], [2, 1, 0]]


def test_the_fitted_decimal_mark_settles_a_new_row(table):
    encoder = fit(read_view(table({"x": ["1,5", "2"]}, separator=";")))
    assert whole(encoder, encoder.read(table({"x": ["1.234", "1,234"]}, separator=";"))) == [[1234], [1.234]]


def test_only_the_fitted_rows_are_learnt_from(table):
    view = read_view(table({"x": [1, 3, 100, ""], "kind": list("abca")}))
    assert whole(Encoder.fit(view, np.arange(2)), view)[2:] == [[100, 0, 0], [2, 1, 0]]


def test_a_fitted_column_that_is_missing_or_excluded(table):
    encoder = fit(read_view(table({"x": [1, 2], "y": [3, 5]})))
    for source, message in [
        (table({"x": [1, 2]}, "a.csv"), "no column 'y'"),
        (table({"x": [1, 2], "y": [3, 5]}, "b.csv", exclude=["y"]), "'y' is now excluded"),
        (table({"x": [1, 2], "y": [3, 5]}, "c.csv", label_column="y"), "'y' is now the label"),
    ]:
        with pytest.raises(InputError, match=message):
            encoder.read(source)
        with pytest.raises(InputError, match=message):
            whole(encoder, read_view(source))
    with pytest.raises(InputError, match="fitted on a table"):
        whole(encoder, view_from_data(np.eye(2)))


def test_a_data_frame_with_pandas_own_types():
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None, 3], "Int64"),
            "flag": pd.array([True, None, False], "boolean"),
            "grade": pd.Categorical([2, 1, None]),
            "day": pd.to_datetime(["2024-01-31", None, "2024-02-02"]),
            "wait": pd.to_timedelta([1, 2, None], "D"),
        }
    )
    view = view_from_data(frame)
    assert view.ids == ["0", "1", "2"]
    assert whole(fit(view), view) == [[1, 1, 0, 1, 45322, 1], [2, 0.5, 1, 0, 45323, 2], [3, 0, 0, 0, 45324, 1.5]]
    with pytest.raises(InputError, match="ambiguous"):
        fit(view_from_data(pd.DataFrame({"day": ["01/02/2024", "03/04/2024"]})))


@given(arrays(float, array_shapes(min_dims=2, max_dims=2), elements=st.sampled_from([0, 1, -2.5, np.nan])))
def test_an_array_keeps_its_varying_columns_and_loses_its_gaps(x):
    frame = pd.DataFrame(x)
    frame = frame.loc[:, frame.nunique() > 1]
    for view in view_from_data(x), view_from_data(pd.DataFrame(x)):
        assert view.width == frame.shape[1]
        np.testing.assert_allclose(whole(fit(view), view), frame.fillna(frame.mean()).to_numpy(float))


def test_single_precision_stays_single(tmp_path):
    duckdb.sql("SELECT i AS id, (i / 3)::FLOAT AS x FROM range(4) t(i)").write_parquet(str(tmp_path / "v.parquet"))
    x = (np.arange(4) / 3).astype(np.float32)[:, None]
    for view in read_view(Source(path=tmp_path / "v.parquet")), view_from_data(x):
        np.testing.assert_array_equal(fit(view).transform(view, every(view)).dense, x, strict=True)


def test_a_sparse_matrix_is_unchanged_and_the_callers_own_is_untouched():
    x = sparse.csr_array([[0, 1, 2, np.nan], [0, 1, 0, 3]])
    view = view_from_data(x)
    encoder = fit(view)
    assert (view.width, encoder.sparse_names) == (2, None)
    assert encoder.transform(view, every(view)).sparse.toarray().tolist() == [[0, 1, 2, 0], [0, 1, 0, 3]]
    assert np.isnan(x[0, 3])
    assert whole(encoder, view_from_data([[4, 3, 2, 1]])) == [[4, 3, 2, 1]]


def test_new_matrix_files_follow_the_fitted_layout(tmp_path):
    path = tmp_path / "v.npy"
    np.save(path, np.array([[1.0, 2, 4, 8], [5, 5, 5, 5], [0, 1, 0, 1]]))
    encoder = fit(read_view(Source(path=path, records=4)))
    for new, expected in ([7, 8, 9], [[7, 9]]), ([[7, 8, 9]], [[7, 9]]), (np.eye(3, k=1), [[0, 0], [1, 0], [0, 0]]):
        np.save(path, new)
        assert whole(encoder, encoder.read(Source(path=path))) == expected
    with pytest.raises(InputError, match="'2' is now excluded"):
        encoder.read(Source(path=path, exclude=[2]))
    with pytest.raises(InputError, match="has 2 columns, but the model was fitted with 3"):
        whole(encoder, view_from_data(np.eye(2)))


def test_svmlight_files_of_other_widths(tmp_path):
    (path := tmp_path / "v.svm").write_text("1 1:1 3:2\n0 2:5\n")
    encoder = fit(read_view(Source(path=path, exclude=[2])))
    for line, expected in ("0 1:4\n", [[4, 0]]), ("0 3:4 9:1\n", [[0, 4]]):
        path.write_text(line)
        assert whole(encoder, encoder.read(Source(path=path, exclude=[2]))) == expected
