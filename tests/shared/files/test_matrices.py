import gzip
import sys
import tomllib

import h5py
import numpy as np
import pytest
import tomli_w
from scipy import io, sparse

from ranc.shared.errors import InputError
from ranc.shared.files import Source, expand, read_ids, read_roster
from ranc.shared.files.matrix import read_matrix

X = np.arange(1.0, 16).reshape(5, 3) ** 2


def values(source, **options):
    found = read_matrix(source if isinstance(source, Source) else Source.parse(str(source), **options)).values
    return (found if isinstance(found, np.ndarray) else found.toarray()).tolist()


def cell(*items):
    result = np.empty((1, len(items)), object)
    for at, item in enumerate(items):
        result[0, at] = item
    return result


@pytest.mark.parametrize(
    ("spec", "name", "fields"),
    [
        ("in/bank.csv.gz", "bank", {}),
        ("in/a:b.csv", "a:b", {}),
        ("all.mat:X:2", "all-X-2", {"variable": "X", "cell": 2}),
        ("all.npz:left", "all-left", {"variable": "left"}),
        ("book.xlsx:2024", "book-2024", {"sheet": "2024"}),
    ],
)
def test_a_source_from_the_command_line_survives_toml(spec, name, fields):
    source = Source.parse(spec, exclude=[3, "age"], types={"zip": "category"}, records=None)
    saved = tomllib.loads(tomli_w.dumps(source.model_dump(mode="json", exclude_defaults=True)))
    assert saved == {"path": str(source.path), "exclude": ["3", "age"], "types": {"zip": "category"}, **fields}
    assert (Source(**saved), source.name, source.origin) == (source, name, spec)


def test_other_files_are_not_opened_to_expand_them():
    source = Source.parse("absent.csv")
    assert expand(source) == [source]


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("v.npy", np.save),
        ("v.npz", np.savez_compressed),
        ("v.npz", lambda path, x: sparse.save_npz(path, sparse.csc_array(x))),
        ("v.mtx", io.mmwrite),
        ("v.mtx", lambda path, x: io.mmwrite(path, sparse.coo_array(x))),
        ("v.mat", lambda path, x: io.savemat(path, {"fea": x, "k": 3})),
        ("v.mat", lambda path, x: io.savemat(path, {"set": {"fea": sparse.csc_array(x)}})),
    ],
)
def test_each_format_either_way_round(tmp_path, name, save):
    path = tmp_path / name
    save(path, X)
    assert values(path) == values(path, records=5) == values(path, records=4) == X.tolist()
    assert values(path, records=3, transposed=False) == X.tolist()
    assert read_ids(Source(path=path)) == list("01234")
    save(path, X.T)
    assert values(path, records=5) == values(path, transposed=True) == X.tolist()
    assert "each column is read as a record" in read_matrix(Source(path=path, records=5)).notes[0]


def test_svmlight_is_known_without_a_suffix(file):
    source = file(gzip.compress(b"# remark\n+1 1:0.5 3:2\n-1 2:1\n"), "scale.gz")
    assert values(source) == [[0, 0.5, 0, 2], [0, 0, 1, 0]]
    roster = read_roster(source)
    assert (roster.classes, roster.labels.tolist()) == (("-1", "1"), [1, 0])


def test_an_archive_of_several_arrays(tmp_path):
    np.savez(path := tmp_path / "all.npz", left=X, y=["b", "a", "", "a", "b"])
    assert values(f"{path}:left") == X.tolist()
    assert read_roster(Source.parse(f"{path}:y")).labels.tolist() == [1, 0, -1, 0, 1]
    with pytest.raises(InputError, match="arrays 'left', 'y'"):
        values(path)


@pytest.mark.parametrize(
    ("array", "message"),
    [(X.astype(object), "pickled"), (X * 1j, "complex"), (np.ones((2, 2, 2)), "shape"), (np.ones((0, 2)), "shape")],
)
def test_arrays_that_are_not_views(tmp_path, array, message):
    np.save(tmp_path / "v.npy", array)
    with pytest.raises(InputError, match=message):
        values(tmp_path / "v.npy")


def test_declared_sizes_and_indices_are_not_trusted(file, tmp_path):
    with pytest.raises(InputError, match="more than 100,000,000 rows"):
        values(file("%%MatrixMarket matrix coordinate real general\n9000000000 2 1\n1 1 1\n", "v.mtx"))
    np.savez(tmp_path / "v.npz", format="csr", shape=[1, 2], data=[1.0], indices=[10**6], indptr=[0, 1])
    with pytest.raises(InputError, match="damaged"):
        values(tmp_path / "v.npz")


def test_a_cell_of_views_with_its_own_labels(tmp_path):
    y = np.array([[2, 1, 2, np.nan, 1]])
    io.savemat(path := tmp_path / "all.mat", {"data": cell(X.T, 2 * X.T), "gnd": y, "names": cell(*"xyxyz")})
    sources = expand(Source(path=path))
    assert [source.name for source in sources] == ["all-data-1", "all-data-2"]
    assert [values(source) for source in sources] == [X.tolist(), (2 * X).tolist()]
    assert read_roster(Source(path=path)).labels.tolist() == [1, 0, 1, -1, 0]
    assert read_roster(Source.parse(f"{path}:names")).classes == ("x", "y", "z")
    for part in "", ":data:3", ":absent":
        with pytest.raises(InputError, match=r"data \(2 cells\), gnd \(1 x 5\)"):
            values(f"{path}{part}")


def test_presence(tmp_path):
    marks = np.array([[1, 1], [0, 1], [1, 0], [1, 1], [1, 1]])
    first = X * marks[:, :1]
    first[4] = 0
    io.savemat(path := tmp_path / "all.mat", {"X": cell(first, X), "seen": marks})
    assert read_ids(Source.parse(f"{path}:X:1")) == list("0234")
    assert read_ids(Source.parse(f"{path}:X:1", presence="")) == list("01234")
    assert read_ids(Source.parse(f"{path}:X:2")) == list("01234")
    assert read_ids(Source.parse(f"{path}:X:2", presence="seen:2")) == list("0134")
    for presence in "seen", "seen:3", "seen:x", "absent":
        with pytest.raises(InputError, match="presence"):
            read_ids(Source.parse(f"{path}:X:2", presence=presence))


def test_matlab_7_3(tmp_path, monkeypatch):
    with h5py.File(path := tmp_path / "new.mat", "w", userblock_size=512) as file:
        columns = sparse.csc_array(2 * X)
        group = file.create_group("#refs#/b")
        group.update(data=columns.data, ir=columns.indices.astype("u8"), jc=columns.indptr.astype("u8"))
        group.attrs["MATLAB_sparse"] = 5
        file["#refs#/a"] = X.T
        file["X"] = np.array([[file["#refs#/a"].ref], [group.ref]], h5py.ref_dtype)
        file["Y"] = [[1.0, 2, 1, 2, 2]]
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    assert [values(source) for source in expand(Source(path=path))] == [X.tolist(), (2 * X).tolist()]
    assert read_roster(Source(path=path)).labels.tolist() == [0, 1, 0, 1, 1]
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(InputError, match=r"ranc\[matlab\]"):
        expand(Source(path=path))
