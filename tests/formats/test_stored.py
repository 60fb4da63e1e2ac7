"""What an earlier version stored must open whole. Each archive here was written by that version and never changes.

After changing a format, add one with `python -m tests.formats.test_stored NAME`. The data in them is synthetic.
"""

import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

from ranc.coordinator import Predictor, run_job
from ranc.local.audit import replay
from ranc.party.private.models import Models
from ranc.shared.audit.reconcile import reconcile
from ranc.shared.audit.verify import verify
from ranc.shared.files import Source
from tests.federation import Federation, edit, probabilities

HERE = Path(__file__).parent
SHAPE = {"widths": (4, 6), "records": 30, "classes": 2}
PRIVATE_LABELS = {"labels": {"share": None, "epsilon": 4.0}}


def own_scores(federation, job, out):
    Models(federation.root / "a").load(job).predict_file(Source.parse(str(federation.root / "a/data.csv")), out)
    return probabilities(out)


def store(name):
    """A finished job, and one that stopped in its last step. Keys and configuration stay out."""
    with tempfile.TemporaryDirectory() as folder:
        with Federation(Path(folder), **SHAPE) as federation:
            job = federation.serve().run(**PRIVATE_LABELS)["job"]
            own_scores(federation, job, federation.root / "own.csv")
            with (
                patch("ranc.coordinator.federation.Federation.finish", side_effect=KeyboardInterrupt),
                patch("ranc.coordinator.job.checkpoint._SECONDS", -1),
                patch("ranc.coordinator.job.checkpoint._SHARE_OF_TIME", -1),
                suppress(KeyboardInterrupt),
            ):
                federation.run("stopped", solver="apg", max_rounds=3, tol=0)
        for path in [*Path(folder).glob("*/tls"), Path(folder, "authority")]:
            shutil.rmtree(path)
        for path in [*Path(folder).glob("*/*.toml"), *Path(folder).glob("*/*/report.html")]:
            path.unlink()
        shutil.make_archive(HERE / name, "zip", folder)


@pytest.mark.parametrize("archive", sorted(HERE.glob("*.zip")), ids=lambda path: path.stem)
def test_stored_state_opens_and_goes_on(archive, tmp_path):
    with Federation(tmp_path, **SHAPE) as federation:
        shutil.unpack_archive(archive, tmp_path)
        folders, run = [federation.coordinator, tmp_path / "a", tmp_path / "b"], federation.coordinator / "run"
        for folder in folders:
            replay(verify(folder))
        np.testing.assert_allclose(
            own_scores(federation, None, tmp_path / "again.csv"), probabilities(tmp_path / "own.csv"), atol=1e-4
        )
        federation.serve()
        with Predictor(run) as predictor:
            joint = predictor.predict(federation.ids).probabilities
        new = ~federation.labelled
        np.testing.assert_allclose(joint[new], probabilities(run / "predictions.csv")[new], atol=1e-4)
        edit(federation.job, out="stopped", solver="apg", max_rounds=3, tol=0, **PRIVATE_LABELS)
        assert run_job(federation.job, resume=True)["rounds"] == 3
    reconcile(folders)


if __name__ == "__main__":
    store(sys.argv[1])
