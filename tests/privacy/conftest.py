import pytest

from tests.federation import Federation


@pytest.fixture
def single(tmp_path):
    """One party, a, not yet served. Its 20 columns and 3 classes give a budget of 2."""
    with Federation(tmp_path, widths=(20,)) as made:
        yield made
