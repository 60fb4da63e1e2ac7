import os
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from tests.federation import Federation

# Tests run side by side, and so do their parties.
os.environ.setdefault("OMP_NUM_THREADS", "1")
threadpool_limits(1)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The public data sets, which are kept beside the checkout and not in it."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not at ../shared/data")
    return folder


@pytest.fixture
def federation(tmp_path):
    """Two parties, not yet served."""
    with Federation(tmp_path) as made:
        yield made
