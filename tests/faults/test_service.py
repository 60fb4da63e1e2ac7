"""One party under many jobs, and one job over many parties."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from ranc.coordinator import run_job
from ranc.party.config import PartyConfig
from ranc.party.owner import probe
from ranc.shared.audit.reconcile import reconcile
from ranc.shared.errors import PeerError
from ranc.shared.settings import load_settings
from ranc.shared.wire import messages as m
from tests.faults.events import PAPER, predictions
from tests.faults.waiting import PATIENCE, until
from tests.federation import Federation, edit, entries


def lost(federation):
    return '"type":"lost"' in (federation.root / "a" / "audit" / "log.jsonl").read_text()


def test_concurrent_jobs_agree_and_spend_once(federation):
    edit(federation.serve().job, **PAPER)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda out: run_job(federation.job, out=federation.coordinator / out), "wxyz"))
    for out in "xyz":
        np.testing.assert_array_equal(predictions(federation, out), predictions(federation, "w"))
    federation.close()
    assert [entry["type"] for entry in entries(federation.root / "a")].count("released") == 1
    reconcile([federation.coordinator, federation.root / "a", federation.root / "b"])


def test_a_full_party_refuses_a_job_and_stays_healthy(tmp_path):
    with Federation(tmp_path, widths=(20,), max_jobs=1) as federation:
        with federation.serve().connect():
            with pytest.raises(PeerError, match="as many jobs as it allows"):
                federation.run()
            probe(load_settings(PartyConfig, federation.file("a")), PATIENCE)
        assert federation.run()["records"] == 150


def test_a_job_that_rejoins_a_full_party_takes_its_own_place(tmp_path):
    with (
        Federation(tmp_path, widths=(20,), max_jobs=1) as federation,
        federation.serve().connect(job="0" * 16),
        federation.connect(job="0" * 16) as again,
    ):
        assert isinstance(again.exchange({0: m.Receipt(last=False)})[0], m.Receipt)
        assert until(lambda: lost(federation))


def test_an_abandoned_job_is_forgotten(tmp_path):
    with Federation(tmp_path, widths=(20,), max_jobs=1, idle_seconds=1) as federation, federation.serve().connect():
        until(lambda: lost(federation))
        assert federation.run()["records"] == 150


def test_twenty_parties(tmp_path):
    with Federation(tmp_path, widths=[8] * 20, listen="127.0.0.1:0") as federation:
        servers = federation.serve().servers
        report = federation.run(parties={name: {"address": server.address} for name, server in servers.items()})
    assert len(report["parties"]) == 20
    assert np.mean(predictions(federation).argmax(axis=1) == federation.truth) > 0.95
    reconcile([federation.coordinator, *(tmp_path / name for name in federation.views)])


def test_memory_is_flat_over_200_jobs_and_the_party_stops_cleanly(tmp_path):
    with Federation(tmp_path, widths=(100,), records=300, learner="linear") as federation:
        process = federation.spawn().processes["a"]
        party, usage = psutil.Process(process.pid), []
        ids, targets = json.dumps(federation.ids).encode(), np.eye(3)[federation.truth]
        lesson = m.Teach(targets, federation.labelled[:, None] * 1.0)
        requests = m.Cohort(300, ids, lesson.digest("")), lesson, m.Multiply(targets), m.Finish(targets, (1.0,))
        for _ in range(200):
            with federation.connect() as parties:
                for request in requests:
                    parties.exchange({0: request})
            usage.append((party.memory_info().rss / 2**20, party.num_fds()))
        early, late = np.median(usage[40:60], axis=0), np.median(usage[180:], axis=0)
        print(f"MiB and descriptors: {early} near job 50, {late} near job 190")
        assert late[0] - early[0] < 10, "keeping each job's features would add over 30 MiB"
        assert late[1] - early[1] < 5
        process.terminate()
        assert process.wait(PATIENCE) == 0
    events = [json.loads(line)["event"] for line in (tmp_path / "a" / "output.log").read_text().splitlines()]
    assert (events[0], events.count("job opened"), events[-1]) == ("serving", 200, "stopped")
