import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from ranc.party.columns import Encoder, describe, label_copies, read_view, view_from_data
from ranc.shared.errors import InputError
from ranc.shared.files import Source, limits

N = 24
NUMBERS = [row * row / 4 for row in range(N)]


def dense(view):
    rows = np.arange(len(view.ids))
    return Encoder.fit(view, rows).transform(view, rows).dense


def test_each_kind_is_inferred_and_the_useless_are_left_out(table):
    columns = {
        "amount": NUMBERS,
        "sex": ["M", "F"] * 12,
        "member": ["Yes", "no", ""] * 8,
        "joined": [f"2024-01-{day % 20 + 1:02}" for day in range(N)],
        "remark": [f"very {['good', 'bad'][row % 2]} parcel{row}" for row in range(N)],
        "zip": ["02134", "10001"] * 12,
        "blank": ["", "NA"] * 12,
        "same": ["Oslo", "OSLO"] * 12,
        "line": [100 + row * 7 % N for row in range(N)],
        "code": [f"AB-{row * row}" for row in range(N)],
        "Label": [0, 1] * 12,
        "secret": ["inf"] * N,
    }
    view = read_view(table(columns, exclude=["Secret"]))
    kinds = [column.kind for column in view.features]
    assert kinds == ["number", "category", "boolean", "date", "text", "category"]
    assert view.width == 5 + len(["very", "good", "bad"])
    assert set(view.left_out) == {"blank", "same", "line", "code", "Label", "secret"}
    notes = "\n".join(view.notes)
    for told in "empty: column 'blank'", "constant: column 'same'", "integers): column 'line'", "8 in 'member'":
        assert told in notes
    assert "unique code): column 'code'" in notes
    lines = [" ".join(line.split()) for line in describe(view).splitlines()]
    assert {"Rows: 24", "Id column: id", "member boolean 8 50% true", "secret left out excluded by the owner"} < {
        *lines
    }
    assert "joined date 0 2024-01-01 to 2024-01-20" in lines


def test_types_override_inference(table):
    columns = {"grade": [1, 2, 3] * 8, "year": range(2000, 2000 + N), "day": [20240131, 20240201] * 12}
    view = read_view(table(columns, types={"Grade": "category", "year": "number", "day": "date"}))
    assert dense(view)[:2].tolist() == [[1, 0, 0, 2000, 45322], [0, 1, 0, 2001, 45323]]


@pytest.mark.parametrize("options", [{"exclude": ["salery"]}, {"types": {"salery": "number"}}])
def test_a_misspelt_column_is_refused(table, options):
    with pytest.raises(InputError, match=r"no column 'salery'.*'salary'"):
        read_view(table({"salary": NUMBERS}, **options))


def test_gaps_are_filled_and_counted(table):
    view = read_view(table({"x": [1, "", 5, "n/a"], "none": [""] * 4}))
    assert dense(view).tolist() == [[1], [3], [5], [3]]
    assert "2 in 'x'" in view.notes[-1]


@pytest.mark.parametrize("value", ["inf", "-Infinity", "1e999"])
def test_infinity_is_refused_with_its_place(table, value):
    with pytest.raises(InputError, match=r"view.csv, line 3, column 'x'.*infinite"):
        read_view(table({"x": [1, value, 2]}))


@pytest.mark.parametrize("strays", [["lost"], ["lost", "#DIV/0!"], ["unknown"] * N])
def test_stray_words_among_numbers_are_gaps_and_are_told(table, strays):
    view = read_view(table({"x": NUMBERS + strays}))
    assert dense(view)[:, 0].tolist() == pytest.approx(NUMBERS + [np.mean(NUMBERS)] * len(strays))
    assert f"'{strays[0]}'" in view.notes[0]
    assert "'r24'" in view.notes[0]


def test_numbers_never_become_categories_silently(table):
    view = read_view(table({"x": ["1", "2", "3+", "many"] * 6}))
    assert view.features[0].kind == "category"
    assert "mixes numbers (50%) with words" in view.notes[0]


def test_letters_that_only_resemble_booleans(table):
    view = read_view(table({"x": ["F", "N"] * 3, "ticked": ["yes", ""] * 3}))
    assert dense(view)[:2].tolist() == [[1, 0, 1], [0, 1, 0]]


def test_the_decimal_mark_is_shown_stated_or_asked_for(table):
    assert dense(read_view(table({"x": ["1.234", "2.000"], "y": ["0,5", "1"]}, separator=";")))[0, 0] == 1234
    assert dense(read_view(table({"x": ["1,234", "2,000"]})))[0, 0] == 1234
    assert dense(read_view(table({"x": ["1,234", "2,000"]}, separator=";", decimal=",")))[0, 0] == 1.234
    for value in "1,234", "1.234":
        with pytest.raises(InputError, match=f"line 3, column 'x': '{value}' is ambiguous. Set decimal"):
            read_view(table({"x": ["2", value]}, separator=";"))


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("2024-01-31", 45322),
        ("2024/1/31", 45322),
        ("31/01/2024", 45322),
        ("1/31/24 6:00 PM", 45322.75),
        ("31.01.2024", 45322),
        ("31 Jan 2024", 45322),
        ("January 31, 2024", 45322),
        ("2024-01-31T14:00:00+02:00", 45322.5),
        ("06:00", 0.25),
    ],
)
def test_dates_are_spreadsheet_day_numbers(table, text, day):
    assert dense(read_view(table({"day": [text, "2024-02-01"]}))).tolist() == [[day], [45323]]


def test_the_order_of_day_and_month_is_never_guessed(table):
    days = {"day": ["01/01/2024", "01/02/2024"]}
    assert dense(read_view(table(days, dates="day-first")))[1] == 45323
    assert dense(read_view(table(days, dates="month-first")))[1] == 45293
    with pytest.raises(InputError, match=r"line 3.*'01/02/2024' is ambiguous. Set dates"):
        read_view(table(days))
    with pytest.raises(InputError, match="in one order"):
        read_view(table({"day": ["13/01/2024", "01/13/2024"]}))


def test_too_many_categories(table, monkeypatch):
    monkeypatch.setattr(limits, "CATEGORIES", replace(limits.CATEGORIES, most=2))
    with pytest.raises(InputError, match="column 'x' has more than 2 categories"):
        read_view(table({"x": list("abc") * 2}))


def test_a_matrix_file(tmp_path):
    x = np.column_stack([NUMBERS, np.ones(N), np.arange(N), np.full(N, np.inf), np.sqrt(NUMBERS)])
    np.save(path := tmp_path / "v.npy", x)
    view = read_view(Source(path=path, exclude=[3]))
    assert (view.width, dense(view).tolist()) == (2, x[:, [0, 4]].tolist())
    assert "Excluded by the owner: 3" in describe(view)
    assert view_from_data(x[:, :3]).width == read_view(Source(path=path, exclude=[3, 4], types={"2": "number"})).width
    for exclude, message in ([], "row 0, column 3.*infinite"), ([5], "no column '5'.*0 to 4"), (["x"], "no column"):
        with pytest.raises(InputError, match=message):
            read_view(Source(path=path, exclude=exclude))


def test_a_summary_is_short_and_safe_for_a_terminal(table):
    text = describe(read_view(table({"a\x1b[2J\nb": ["\x1b[31m", "x"]} | {f"x{at}": [0, 1] for at in range(300)})))
    assert "\x1b" not in text
    assert "291 more columns" in text
    assert len(text.splitlines()) < 20


def test_copies_of_the_label_in_a_table(table):
    labels = np.arange(600) % 3
    almost = labels.copy()
    almost[301] = 2
    columns = {
        "renamed": [["low", "MID", "high"][label] for label in labels[:-2]] + ["mid", ""],
        "flag": labels == 1,
        "almost": almost,
        "noise": np.random.default_rng(0).random(600),
    }
    view, rows = read_view(table(columns)), np.arange(600)[::-1]
    assert label_copies(view, rows, np.where(rows % 7, labels[rows], -1)) == ["renamed", "flag", "almost"]
    assert label_copies(view, rows, labels[rows]) == ["renamed", "flag"]
    assert label_copies(view, rows[:3], labels[rows[:3]]) == []


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_copies_in_a_wide_matrix_are_not_chance(form):
    x, labels = np.random.default_rng(0).integers(0, 2, (60, 3000), np.uint8), np.arange(60) % 2
    x[:, 17] = 5 * labels
    view = view_from_data(form(x))
    assert label_copies(view, np.arange(60), labels) == ["17"]
    assert label_copies(view, np.arange(8), labels[:8]) == []


def test_reading_a_csv_imports_no_heavy_library(table):
    source = table({"x": NUMBERS, "kind": ["a", "b"] * 12, "label": [0, 1] * 12})
    script = """if True:
        import sys
        from ranc.shared.files import Source, read_roster
        read_roster(source := Source.parse(sys.argv[1]))
        assert "scipy" not in sys.modules
        from ranc.party.columns import read_view
        read_view(source)
        print(*{"pandas", "sklearn", "openpyxl", "h5py", "ftfy"} & set(sys.modules))
    """
    assert subprocess.check_output([sys.executable, "-c", script, source.path]).strip() == b""
