import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ranc.shared.errors import InputError
from ranc.shared.files import Source, output, write_predictions, write_table
from ranc.shared.files.table import open_table, read_table


def test_predictions_keep_spellings_and_run_no_formula(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "_BLOCK_CELLS", 10)
    ids = ["007", "=1+1", "-1", 'a,"b"', "@x"]
    probabilities = np.array([[0.75, 0.25], [0, 1], [1, 0], [np.nan, np.nan], [0.5, 0.5]])
    write_predictions(tmp_path / "p.csv", ids, ["-1", "+cmd"], probabilities, {"from": ["a", "a;b", "-b", "", "é"]})
    with (tmp_path / "p.csv").open(encoding="utf-8") as file:
        assert list(csv.reader(file)) == [
            ["id", "label", "p_-1", "p_+cmd", "from"],
            ["007", "-1", "0.75", "0.25", "a"],
            ["'=1+1", "'+cmd", "0.0", "1.0", "a;b"],
            ["-1", "-1", "1.0", "0.0", "'-b"],
            ['a,"b"', "", "", "", ""],
            ["'@x", "-1", "0.5", "0.5", "é"],
        ]


def test_standard_output_and_no_rows(capsys):
    write_predictions(None, ["a"], ["x", "y"], np.array([[0.25, 0.75]]))
    write_predictions(None, [], ["x", "y"], np.zeros((0, 2)))
    assert capsys.readouterr().out == "id,label,p_x,p_y\na,y,0.25,0.75\nid,label,p_x,p_y\n"


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "p.csv").write_text("old")
    with pytest.raises(ValueError, match="differ in size"):
        write_table(path, ["a"], ["x"], np.zeros((2, 1)))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    for path in tmp_path, tmp_path / "absent" / "p.csv":
        with pytest.raises(InputError, match="Cannot write"):
            write_table(path, ["a"], ["x"], np.zeros((1, 1)))


IDS = st.text("'=+-@\",;|\t\n #10.aé北", min_size=1, max_size=5).map(str.strip).filter(bool)


@settings(max_examples=20)
@given(st.dictionaries(IDS, st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=12))
def test_a_written_table_reads_back_exactly(tmp_path_factory, rows):
    source = Source(path=tmp_path_factory.getbasetemp() / "written.csv")
    write_table(source.path, list(rows), ["x"], np.array([list(rows.values())]).T)
    table = read_table(source, open_table(source), ["x"])
    assert list(zip(table.ids, table.columns["x"].tolist(), strict=True)) == list(rows.items())
