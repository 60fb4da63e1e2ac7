import pytest

from ranc.shared.files import Source


@pytest.fixture
def file(tmp_path):
    """Write text or bytes, and return its source."""

    def write(content, name="view.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Source(path=path, **options)

    return write
