"""The soak's first jobs, which meet each kind of fault once."""

import pytest

from tests.faults.soak import FAULTS, soak_one


@pytest.mark.parametrize("seed", range(len(FAULTS)), ids=FAULTS)
def test_a_struck_job_ends_as_a_calm_one(seed, tmp_path):
    soak_one(seed, tmp_path)
    assert (tmp_path / "struck" / "coordinator" / "run" / "report.json").exists()
