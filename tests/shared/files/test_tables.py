import gzip
import io
import zipfile
from dataclasses import replace
from datetime import date

import duckdb
import numpy as np
import openpyxl
import pytest

from ranc.shared.errors import InputError
from ranc.shared.files import Source, limits, read_ids
from ranc.shared.files.engine import Words, connect
from ranc.shared.files.table import open_table, read_table

CLEAN = 'id,x,town\n007,1.5,Köln\n"a,b",-2,"New York"\n7,2803676068,Oslo\n'
IDS = ["007", "a,b", "7"]
COLUMNS = [[1.5, -2, 2803676068], ["Köln", "New York", "Oslo"]]


def read(source, names=None):
    scan = open_table(source)
    table = read_table(source, scan, names or scan.names[scan.id_at + 1 :][:2])
    return table.ids, [
        [cells.levels[code] for code in cells.codes] if isinstance(cells, Words) else cells.tolist()
        for cells in table.columns.values()
    ]


SPELLINGS = {
    "clean": CLEAN,
    "quoted header": CLEAN.replace("id,x,town", '"id","x","town"'),
    "letter case": CLEAN.replace("id,x,town", "ID ,X,Town"),
    "blank last lines": CLEAN + "\n\n",
    "no last line end": CLEAN.rstrip(),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "title": "Customers,,\n,,\n# exported today\n\n" + CLEAN,
    "title of two lines": '"Customers\nof the north"\n' + CLEAN,
    "line break in a name": CLEAN.replace("\n", "\r\n").replace("town", '"home\ntown"'),
    "title that is the id's name": "ID\n" + CLEAN,
    "empty rows": CLEAN.replace("\n7", "\n\n,,\n   \n7") + ",,\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "spaces": 'id,  x,  town\n007,  1.5,  Köln\n"a,b",  -2,  "New York"\n7,  2803676068,  Oslo\n',
    "totals": CLEAN + "Total,2803676067.5,\n",
    "decimal commas": "sep=;\nid;x;town\n007;1,5;Köln\na,b;-2;New York\n7;2803676068;Oslo\n",
    "tabs": "id\tx\ttown\n007\t1.5\tKöln\na,b\t-2\tNew York\n7\t2803676068\tOslo\n",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_an_ordinary_export_reads_as_the_clean_file(file, spelling):
    assert read(file(SPELLINGS[spelling])) == (IDS, COLUMNS)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_gzip(file, encoding):
    assert read(file(gzip.compress(CLEAN.encode(encoding)), "view.csv.gz")) == (IDS, COLUMNS)


def test_an_encoding_that_must_be_named(file):
    assert read_ids(file("id\n北京\n".encode("gbk"), encoding="gbk")) == ["北京"]


def test_a_windows_letter_far_down_is_read_and_told(file):
    source = file(("id,x\n" + "".join(f"{row},{'0' * 500}\n" for row in range(2200)) + "é,1\n").encode("cp1252"))
    table = read_table(source, open_table(source))
    assert table.ids[-1] == "é"
    assert "windows-1252" in table.notes[0]


def test_ids_are_text(file):
    ids = ["9007199254740992", "9007199254740993", "007", "7", "7.0", "NA", "1e3", "\u22121"]
    assert read_ids(file("id,x\n" + "".join(f"{value},NA\n" for value in ids))) == ids


def test_a_long_file_keeps_its_order_and_its_late_surprises(file):
    rows = [[f"k{row * 7919 % 9001}", str(row), str(row), f"it's {row % 3}"] for row in range(9001)]
    rows[-1][1:3] = "NA", "lost"
    ids, (x, y, kind) = read(file("id,x,y,kind\n" + "\n".join(map(",".join, rows))), ["x", "y", "kind"])
    assert [ids, y, kind] == [[row[at] for row in rows] for at in (0, 2, 3)]
    np.testing.assert_array_equal(x, [*range(9000), np.nan])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,x\na,1\na,2\nb,3\n", r"line 3, column 'id': the id 'a' is repeated \(a duplicate of line 2\)"),
        ('Title\n\nid,x\na,"1\n2"\n\nb,3\na,2\n', "line 8.*line 4"),
        ("id,x\n9.00720E+15,1\n9.00720E+15,2\n", "spreadsheet has rounded"),
        ("key,age,town\n1,2,Oslo\n", "no id column 'id'. Its columns are 'key', 'age', 'town'"),
        ("key;age;town\n1;2;Oslo\n", "Its columns are 'key', 'age', 'town'"),
        ("key,state\n1,WA\n2,ID\n3,OR\n", "no id column 'id'"),
        ("1,2,3\n4,5,6\n", "no header"),
        ("id,x,y\na,1,2\nb,1\n", "line 3 does not match the header"),
        ("id,x\na,1\nb,1,5\n", "line 3 does not match the header"),
        ("id,x\n" + "".join(f"{row},1\n" for row in range(11_000)) + "b,1,5\n", "line 11002 does not match"),
        ("id,x\n" + "".join(f"{row},1\n" for row in range(11_000)) + ",5\n", "line 11002 has no id"),
        ('id,x\na,"1\nb,2\n', "line 2: a quote"),
        ("id,x\n,kg\na,1\n", "line 2 has no id"),
        ("id,x,x\na,1,2\n", "more than one column named 'x'"),
        ("id,x\n", "header but no rows"),
        ("", "is empty"),
        ("\n\n", "is empty"),
        ("7,a:0.5;b:1\n", "tag:value"),
        ("id,x\na,1\n".encode("utf-16-le"), "name its encoding"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_a_fault_is_named(file, content, message):
    with pytest.raises(InputError, match=f"view.csv.*{message}"):
        read(file(content))


@pytest.mark.parametrize("name", ["v.csv.gz", "v.parquet", "v.xlsx", "v.npy", "v.npz", "v.mtx", "v.svm", "v.mat"])
def test_a_damaged_file_of_any_format_is_refused(file, name):
    with pytest.raises(InputError, match=f"{name} is damaged"):
        read_ids(file(b"not what it claims to be " * 20, name))


def test_paths_that_are_not_readable_files(file, tmp_path):
    for source, message in [
        (Source(path=tmp_path / "absent.csv"), "Cannot read"),
        (Source(path=tmp_path), "folder"),
        (file("x", "old.xls"), "does not read .xls"),
        (file(CLEAN, sheet="One"), "has no sheet"),
    ]:
        with pytest.raises(InputError, match=message):
            read_ids(source)


@pytest.mark.parametrize("name", ["v*.csv", "v[1].csv", "v?.csv", "it's.csv", "x=1.csv", "v\\1.csv"])
def test_a_path_is_never_a_pattern(file, name):
    file("id,x\nother,2\n", "v1.csv")
    assert read(file("id,x\nmine,1\n", name)) == (["mine"], [[1]])


def test_a_path_is_never_a_url(file, tmp_path, monkeypatch):
    (tmp_path / "s3:" / "bucket").mkdir(parents=True)
    file(CLEAN, "s3:/bucket/view.csv")
    monkeypatch.chdir(tmp_path)
    assert read_ids(Source.parse("s3://bucket/view.csv")) == IDS


def test_the_engine_fetches_no_extension():
    query = "SELECT current_setting('autoinstall_known_extensions'), current_setting('autoload_known_extensions')"
    assert connect().execute(query).fetchall() == [(False, False)]


def parquet(tmp_path, query, **options):
    duckdb.sql(query).write_parquet(str(tmp_path / "view.parquet"))
    return Source(path=tmp_path / "view.parquet", **options)


def test_parquet(tmp_path):
    rows = "(9007199254740993, 1.5, true, date '2024-01-31', [1]), (9007199254740992, 2, NULL, NULL, [2])"
    source = parquet(tmp_path, f"FROM (VALUES {rows}) AS t(id, x, flag, day, list)")
    assert read(source, ["x", "flag", "day"]) == (
        ["9007199254740993", "9007199254740992"],
        [[1.5, 2], ["true", ""], ["2024-01-31", ""]],
    )
    with pytest.raises(InputError, match="'list' holds lists"):
        read(source, ["list"])
    assert read_ids(parquet(tmp_path, "SELECT 7::DOUBLE AS id")) == ["7"]
    with pytest.raises(InputError, match="row 2 has no id"):
        read_ids(parquet(tmp_path, "FROM (VALUES ('a'), (NULL)) AS t(id)"))


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    for row in ["Report"], [], [None, "ID", "x", "day"], [None, 7, 1.234, date(2024, 1, 31)], [], [None, 8.0, 2]:
        sheet.append(row)
    sheet["B4"].number_format = "000"
    book.save(path := tmp_path / "book.xlsx")
    assert read(Source(path=path)) == (["007", "8"], [[1.234, 2], ["2024-01-31 00:00:00", ""]])

    other = book.create_sheet("Other")
    for row in ["id"], ["a"], ["a"]:
        other.append(row)
    book.save(path)
    assert read_ids(Source.parse(f"{path}:data")) == ["007", "8"]
    for part, message in ("", "sheets 'Data', 'Other'"), (":Other", "row 3.*row 2"), (":None", "no such sheet"):
        with pytest.raises(InputError, match=message):
            read_ids(Source.parse(f"{path}{part}"))


def test_limits_on_tables(file, monkeypatch):
    with pytest.raises(InputError, match="more than 20,000 columns"):
        read_ids(file("id," + ",".join(map(str, range(20_000))) + "\n"))
    with pytest.raises(InputError, match="bytes in one row"):
        read_ids(file("id,x\na," + "x" * limits.LINE.most))
    monkeypatch.setattr(limits, "ROWS", replace(limits.ROWS, most=100))
    with pytest.raises(InputError, match="more than 100 rows"):
        open_table(file("id\n" + "\n".join(map(str, range(200)))))


def test_a_bomb_is_refused_before_it_is_parsed(file, monkeypatch):
    monkeypatch.setattr(limits, "FREELY_UNPACKED", 2**20)
    text = b"id,x\n" + b"a,1\n" * 2**20
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as members:
        members.writestr("xl/sharedStrings.xml", text)
    for source in file(gzip.compress(text), "view.csv.gz"), file(archive.getvalue(), "view.xlsx"):
        with pytest.raises(InputError, match="bytes once unpacked"):
            read_ids(source)
