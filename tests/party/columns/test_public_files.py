"""Files as other projects ship them."""

import numpy as np
import pandas as pd
import pytest

from ranc.party.columns import Encoder, read_view
from ranc.shared.errors import InputError
from ranc.shared.files import Source, expand, read_roster


def encode(source):
    view = read_view(source)
    rows = np.arange(len(view.ids))
    return view, Encoder.fit(view, rows).transform(view, rows)


@pytest.mark.parametrize(
    ("folder", "id_column", "label_column"),
    [
        ("fate_breast", "id", "y"),
        ("fate_default_credit", "id", "y"),
        ("fate_ionosphere_scale", "sid", "label"),
        ("fate_motor", "idx", "motor_speed"),
    ],
)
def test_numeric_tables_have_the_values_that_pandas_reads(data, folder, id_column, label_column):
    paths = sorted((data / "tables" / folder).iterdir())
    assert len(paths) >= 2
    for path in paths:
        view, encoded = encode(Source(path=path, id_column=id_column, label_column=label_column))
        frame = pd.read_csv(path, dtype={id_column: str}).set_index(id_column)
        frame = frame.loc[:, (frame.nunique() > 1) & (frame.columns != label_column)]
        assert view.ids == frame.index.tolist()
        np.testing.assert_allclose(encoded.dense, frame.fillna(frame.mean()), rtol=1e-12)


def test_titanic(data):
    source = Source(path=data / "tables/flower_titanic/train.csv", id_column="PassengerId", label_column="Survived")
    view, encoded = encode(source)
    kinds = {column.name: (column.kind, column.gaps) for column in view.features}
    assert (kinds["Name"], kinds["Age"], kinds["Embarked"]) == (("text", 0), ("number", 177), ("category", 2))
    assert encoded.dense[0].tolist() == [3, 0, 1, 22, 1, 0, 7.25, 0, 0, 1]
    assert np.bincount(read_roster(source).labels).tolist() == [549, 342]


@pytest.mark.parametrize(
    ("spec", "rows", "records", "classes"),
    [
        ("tables/secretflow_bank/bank_alice.csv", [11162], 11162, 2),
        ("files/NGs.mat", [500] * 3, 500, 5),
        ("files/BBCSport.mat", [544] * 2, 544, 5),
        ("files/Cora.mat:X:2", [2708], 2708, 7),
        ("files/synthetic_data.mat", [200] * 2, 200, 4),
        ("files/heart_scale", [270], 270, 2),
        ("files/Data_3Sources.mat:V1", [352], 416, 6),
        ("files/Data_3Sources.mat:V2", [302], 416, 6),
        ("files/Data_3Sources.mat:V3", [294], 416, 6),
    ],
)
def test_views_with_their_own_labels(data, spec, rows, records, classes):
    source = Source.parse(str(data / spec), label_column="y")
    assert [len(encode(part)[1].dense) for part in expand(source)] == rows
    roster = read_roster(Source(path=source.path, label_column="y"))
    assert (len(roster.ids), len(roster.classes)) == (records, classes)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("tables/fate_breast_variants/breast_hetero_guest_repeated_id.csv", {}, "line 3.*repeated"),
        ("tables/fate_breast_variants/breast_hetero_guest_sample_id.csv", {}, "line 3.*repeated"),
        ("tables/fate_breast_variants/breast_hetero_host_tag_value.csv", {}, "tag:value"),
        ("tables/fate_motor/motor_hetero_guest.csv", {"id_column": "idx", "label_column": "motor_speed"}, "continuous"),
        ("files/BBC4view.mat", {}, "damaged"),
    ],
)
def test_refusals_give_the_true_cause(data, name, options, cause):
    with pytest.raises(InputError, match=cause):
        read_roster(Source(path=data / name, **{"label_column": "y"} | options))
