import numpy as np
import pytest

from ranc.shared.errors import InputError
from ranc.shared.storage import Format, exclusive, replacing

THING = Format("thing", 1)


def test_state_survives_with_its_arrays(tmp_path):
    THING.save(tmp_path / "a", {"name": "é", "parts": [{"values": np.eye(2, dtype=np.float32)}], "count": np.int64(3)})
    state = THING.load(tmp_path / "a")
    assert (state["name"], state["count"]) == ("é", 3)
    np.testing.assert_array_equal(state["parts"][0]["values"], np.eye(2, dtype=np.float32), strict=True)
    assert (tmp_path / "a").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (Format("thing", 2).dumps({}), "format version 2"),
        (Format("other", 1).dumps({}), "format 'other'"),
        (THING.dumps({"values": np.ones(9)})[:-30], "damaged"),
        (b"", "damaged"),
    ],
    ids=["newer", "other", "cut", "empty"],
)
def test_other_files_are_refused(content, cause):
    with pytest.raises(InputError, match=cause):
        THING.loads(content, "file")


def test_objects_are_never_pickled():
    with pytest.raises(TypeError):
        THING.dumps({"values": np.array([{}])})


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a").write_bytes(b"old")
    with pytest.raises(ZeroDivisionError), replacing(tmp_path / "a") as file:
        file.write(b"new" * (1 // 0))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_folder_has_one_holder(tmp_path):
    with exclusive(tmp_path), pytest.raises(InputError, match="Another job"), exclusive(tmp_path, wait=False):
        pass
