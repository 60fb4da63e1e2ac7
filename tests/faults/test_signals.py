"""Stopping `ranc local` and `ranc run`."""

import os
import signal
import subprocess
import threading
from contextlib import contextmanager, suppress

import psutil
import pytest

from ranc.party.session import Session
from ranc.shared.wire.messages import Refusal
from tests.faults.waiting import PATIENCE, until
from tests.federation import RANC, Federation, ranc, read_csv


@contextmanager
def started(*arguments):
    """The command in a group of its own, as a shell would start it."""
    with subprocess.Popen([*RANC, *arguments], stderr=subprocess.PIPE, text=True, process_group=0) as process:
        try:
            yield process
        finally:
            process.kill()


def running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def local(federation, rounds):
    views = [federation.root / name / "data.csv" for name in federation.views]
    files = "--labels", federation.coordinator / "labels.csv", "--out", federation.root / "out"
    return "local", *views, *files, "--solver", "apg", "--tol", "0", "--max-rounds", str(rounds)


@contextmanager
def training(federation, rounds=100_000):
    """`ranc local` and its parties, once it is in its rounds. Leaving waits until the parties are gone."""
    log = federation.root / "out" / "coordinator" / "audit" / "log.jsonl"
    with started(*local(federation, rounds)) as process:
        until(lambda: process.poll() is not None or (log.exists() and b'"multiply"' in log.read_bytes()))
        assert process.poll() is None, process.stderr.read()
        parties = psutil.Process(process.pid).children()
        try:
            assert len(parties) == len(federation.views)
            yield process, parties
            until(lambda: not any(map(running, parties)))
        finally:
            for party in filter(running, parties):
                party.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "sigterm"])
def test_a_signal_stops_local_cleanly(federation, number):
    with training(federation) as (process, parties):
        os.killpg(process.pid, number)
        assert process.wait(PATIENCE) == 128 + number
        assert not any(map(running, parties))
        errors = process.stderr.read()
    assert "--resume" in errors
    assert "Traceback" not in errors


def test_killing_local_leaves_no_process_and_the_job_resumes(federation):
    with training(federation, 300) as (process, parties):
        process.send_signal(signal.SIGSTOP)
        parties[0].suspend()
        until(lambda: parties[0].status() == psutil.STATUS_STOPPED)
        process.kill()
    assert "had already finished" not in ranc(*local(federation, 300), "--resume").stderr
    assert len(read_csv(federation.root / "out" / "predictions.csv")) == 150


def test_local_names_a_party_that_died(federation):
    with training(federation) as (process, parties):
        parties[0].kill()
        assert process.wait(PATIENCE) == 3
        assert process.stderr.read().splitlines()[-1].startswith("Error: Party data")


def test_ctrl_c_ends_a_wait_for_a_silent_party(tmp_path, monkeypatch):
    asked, over = threading.Event(), threading.Event()

    def silent(*_):
        asked.set()
        over.wait(2 * PATIENCE)
        return Refusal("too late")

    monkeypatch.setattr(Session, "handle", silent)
    with Federation(tmp_path, widths=(20,)) as federation, started("run", federation.serve().job) as process:
        federation.callback(over.set)
        assert asked.wait(PATIENCE)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 130
