"""Checkpoints, output folders and dry runs."""

import numpy as np
import pytest

from ranc.coordinator import run_job
from ranc.coordinator.job import checkpoint
from ranc.coordinator.job.driver import dry_run
from ranc.party.private.releases import Releases
from ranc.shared.errors import InputError, PeerError
from ranc.shared.storage import exclusive
from tests.faults.events import PAPER, At, predictions
from tests.federation import edit, entries, ranc


def interrupt(federation, rounds=4, **job):
    def stop():
        raise KeyboardInterrupt

    edit(federation.serve().job, **PAPER | job)
    with pytest.raises(KeyboardInterrupt):
        run_job(federation.job, progress=At(rounds, stop))


@pytest.mark.parametrize("solver", ["apg", "admm", "rank1"])
def test_a_resumed_job_skips_its_rounds_and_gives_the_same_predictions(federation, monkeypatch, solver):
    monkeypatch.setattr(checkpoint, "_SECONDS", 0)
    monkeypatch.setattr(checkpoint, "_SHARE_OF_TIME", np.inf)
    interrupt(federation, solver=solver)
    counts = [len(entries(federation.coordinator))]
    run_job(federation.job, resume=True)
    counts.append(len(entries(federation.coordinator)))
    federation.run("calm")
    counts.append(len(entries(federation.coordinator)))
    np.testing.assert_array_equal(predictions(federation), predictions(federation, "calm"))
    resumed, calm = np.diff(counts)
    assert resumed <= calm - 3 * 4, "three rounds of four messages were saved"
    assert not (federation.coordinator / "run" / checkpoint.CHECKPOINT_NAME).exists()


def relabel(federation):
    path = federation.coordinator / "labels.csv"
    path.write_text(path.read_text().replace(",c0", ",c1", 1))


def damage(federation):
    (federation.coordinator / "run" / checkpoint.CHECKPOINT_NAME).write_bytes(b"PK")


CHANGES = {
    "solver changed": lambda federation: edit(federation.job, solver="admm"),
    "lambda changed": lambda federation: edit(federation.job, **{"lambda": 2.0}),
    "parties changed": lambda federation: edit(federation.job, parties={"b": None}),
    "the roster or its labels changed": relabel,
    "b has another release now": lambda federation: Releases(federation.root / "b").grant(),
    "is damaged": damage,
}


@pytest.mark.parametrize("cause", CHANGES)
def test_resuming_is_refused_after_a_change(federation, cause):
    interrupt(federation)
    CHANGES[cause](federation)
    with pytest.raises(InputError, match=cause):
        run_job(federation.job, resume=True)
    assert (federation.coordinator / "run" / checkpoint.CHECKPOINT_NAME).exists()


def test_an_output_folder_is_never_overwritten(federation):
    interrupt(federation)
    out = federation.coordinator / "run"
    with pytest.raises(InputError, match="holds an unfinished job"):
        run_job(federation.job)
    with exclusive(out), pytest.raises(InputError, match="Another job is using"):
        run_job(federation.job, resume=True)
    job, written = run_job(federation.job, resume=True)["job"], (out / "predictions.csv").stat()
    with pytest.raises(InputError, match="never overwritten"):
        run_job(federation.job)
    assert run_job(federation.job, resume=True)["job"] == job
    assert (out / "predictions.csv").stat().st_mtime_ns == written.st_mtime_ns
    with pytest.raises(InputError, match="never overwritten"):
        run_job(federation.job, resume=True, out=federation.root / "a")
    with pytest.raises(InputError, match="is a file"):
        run_job(federation.job, out=federation.job)


def test_a_job_that_never_began_leaves_its_folder_free(federation):
    with pytest.raises(PeerError, match="Party b"):
        federation.serve("a").run(deadline=0.2)
    assert federation.serve("b").run(deadline=30)["records"] == 150


def test_a_dry_run_sends_no_ids_or_labels_and_spends_nothing(federation):
    lines = ranc("run", federation.serve().job, "--dry-run").stdout.splitlines()
    assert [line.partition(":")[0] for line in lines] == ["Party a is ready", "Party b is ready"]
    sent = {entry["type"] for entry in entries(federation.coordinator) if entry["direction"] == "sent"}
    assert sent == {"hello", "receipt"}
    assert Releases(federation.root / "a").table().width == 0


def test_a_dry_run_reports_every_party_at_fault(federation):
    edit(federation.file("a"), policy={"solvers": ["apg"]})
    with pytest.raises(PeerError, match=r"Party a refused: this solver .*\nParty b at .* cannot be reached"):
        dry_run(federation.serve("a").job)
