import shutil

import pytest

from ranc.coordinator.job.predictor import Predictor
from tests.federation import Federation


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """The folders of a federation after three jobs, a restart and a scoring call. Tests must not change them."""
    with Federation(tmp_path_factory.mktemp("finished"), records=60) as federation:
        federation.serve().run()
        federation.stop("a")
        federation.serve("a").run("apg", solver="apg", max_rounds=4)
        federation.run("admm", solver="admm")
        with Predictor(federation.coordinator / "run") as predictor:
            predictor.predict(federation.ids[:25])
    return federation.root


@pytest.fixture
def root(finished, tmp_path):
    """A moved copy of those folders."""
    return shutil.copytree(finished, tmp_path / "moved")
