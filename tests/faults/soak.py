"""A seeded soak: `python -m tests.faults.soak --jobs 100`.

Each job runs twice from the same state. In the second run one participant is struck, at a random moment between two
random neighbouring entries of its audit log.
"""

import argparse
import json
import multiprocessing
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from ranc.party.private.releases import Releases
from ranc.shared.audit.reconcile import reconcile
from ranc.shared.audit.verify import verify
from tests.faults.participant import PROCESSES, participate
from tests.faults.relay import Relay
from tests.faults.waiting import PATIENCE, until
from tests.federation import Federation, edit, entries, probabilities

FAULTS = ("kill", "terminate", "freeze", "cut", "partition")
COORDINATOR = "coordinator"


class Run(ExitStack):
    """A federation's folders, served by processes behind relays."""

    def __init__(self, root, names):
        super().__init__()
        self.root, self.names, self.job = root, names, root / COORDINATOR / "job.toml"
        self.processes, self.relays, self.starts = {}, {}, 0
        self.pipe, self._far = PROCESSES.Pipe()

    def start(self, name, *arguments, entry=0):
        self.starts += 1
        output = self.root / name / f"output-{self.starts}.log"
        output.touch()
        process = PROCESSES.Process(target=participate, args=[arguments, output, entry, self._far])
        process.start()
        self.processes[name], process.output = process, output
        self.callback(process.join)
        self.callback(process.kill)
        return process

    def serve(self, name, entry=0):
        process = self.start(name, "party", "serve", self.root / name / "party.toml", entry=entry)
        until(lambda: process.output.read_text().endswith("\n"))
        port = int(json.loads(process.output.read_text().splitlines()[0])["address"].rpartition(":")[2])
        if name not in self.relays:
            self.relays[name] = self.enter_context(Relay(port))
            edit(self.job, parties={name: {"address": f"127.0.0.1:{self.relays[name].port}"}})
        self.relays[name].target_port = port
        self.relays[name].heal()

    def begin(self, victim=None, entry=0):
        for name in self.names:
            self.serve(name, entry * (name == victim))
        self.start(COORDINATOR, "run", self.job, entry=entry * (victim == COORDINATOR))

    def wait(self, name):
        """The exit status and the output."""
        process = self.processes[name]
        process.join(PATIENCE)
        output = process.output.read_text()
        assert process.exitcode is not None, f"{name} hangs: {output}"
        assert "Traceback" not in output, output
        return process.exitcode, output

    def end(self):
        for name in self.names:
            self.processes[name].terminate()
        for name in self.names:
            status, output = self.wait(name)
            assert status == 0, output

    def strike(self, victim, fault):
        """Returns what ends the fault."""
        process = self.processes[victim]
        if fault == "freeze":
            os.kill(process.pid, signal.SIGSTOP)
            return lambda: os.kill(process.pid, signal.SIGCONT)
        if fault in ("cut", "partition"):
            relays = [relay for name, relay in self.relays.items() if victim in (name, COORDINATOR)]
            for relay in relays:
                (relay.cut if fault == "cut" else relay.freeze)()
            return lambda: [relay.heal() for relay in relays]
        getattr(process, fault)()
        return lambda: None if victim == COORDINATOR else self.serve(victim)


def disturb(run, victim, fault, entry, lasting, chance):
    """Run the job through one fault, and say how it came to finish."""
    edit(run.job, deadline=1 if lasting else PATIENCE)
    run.begin(victim, entry)
    coordinator = run.processes[COORDINATOR]
    until(lambda: run.pipe.poll(0.05) or not coordinator.is_alive())
    assert run.pipe.poll(PATIENCE), f"the job ended before its fault: {coordinator.output.read_text()}"
    time.sleep(chance.uniform(0, 0.003))
    mend, fatal = run.strike(victim, fault), fault in ("kill", "terminate")
    run.pipe.send(None)
    if fatal and victim != COORDINATOR:
        run.wait(victim)
        run.relays[victim].cut()
    if lasting and (victim, fault) != (COORDINATOR, "freeze"):
        run.wait(COORDINATOR)
    else:
        time.sleep(3 if lasting else chance.uniform(0, 0.5))
    mend()
    status, output = run.wait(COORDINATOR)
    if status == 0:
        return "rejoined" if "Lost party" in output else "finished"
    if victim != COORDINATOR or not fatal:
        assert lasting and status == 3, output
        assert victim == COORDINATOR or f"Party {victim} " in output.splitlines()[-1], output
    edit(run.job, deadline=PATIENCE)
    run.start(COORDINATOR, "run", run.job, "--resume")
    status, output = run.wait(COORDINATOR)
    assert status == 0, output
    return "resumed"


def check(calm, struck, names):
    expected, found = (probabilities(root / COORDINATOR / "run" / "predictions.csv") for root in (calm, struck))
    np.testing.assert_array_equal(found, expected)
    folders = [struck / name for name in (COORDINATOR, *names)]
    for folder in folders:
        verify(folder)
    reconcile(folders)
    for name in names:
        before, after = (Releases(root / name).table() for root in (calm, struck))
        assert 0 < after.width == before.width <= after.budget
        np.testing.assert_array_equal(after.rows(before.ids, after.width), before.rows(before.ids, before.width))


def soak_one(seed, folder):
    """Returns the fault, and how the job came to finish."""
    chance, calm, struck = random.Random(seed), folder / "calm", folder / "struck"
    fault, lasting = FAULTS[seed % len(FAULTS)], chance.random() < 0.4
    federation = Federation(calm, widths=(20, 30, 25)[: chance.choice((2, 3))], seed=seed, listen="127.0.0.1:0")
    names = list(federation.views)
    victim = chance.choice([COORDINATOR, *names[:2]])
    if chance.random() < 0.5:
        federation.write_view("a", federation.views["a"][5:], federation.ids[5:])
    solver = chance.choice(["consensus", "apg", "admm", "rank1"])
    edit(federation.job, solver=solver, max_rounds=3 if solver == "consensus" else 12, tol=0, deadline=PATIENCE)
    for name in names:
        Releases(calm / name).enrol()
    shutil.copytree(calm, struck)
    with Run(calm, names) as run:
        run.begin()
        status, output = run.wait(COORDINATOR)
        assert status == 0, output
        run.end()
    entry = chance.randrange(2, len(entries(calm / victim)))
    with Run(struck, names) as run:
        outcome = disturb(run, victim, fault, entry, lasting, chance)
        run.end()
    check(calm, struck, names)
    return f"{fault} {'coordinator' if victim == COORDINATOR else 'party'}", outcome


def attempt(seed):
    folder = Path(tempfile.mkdtemp(prefix=f"soak-{seed}-"))
    try:
        fault, outcome = soak_one(seed, folder)
    except Exception as error:
        print(f"{seed}: FAILED, kept in {folder}: {error!r}", flush=True)
        return "failed"
    shutil.rmtree(folder)
    print(f"{seed}: {fault}: {outcome}", flush=True)
    return outcome


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0, help="The first job's seed. The others count up from it.")
    parser.add_argument("--at-once", type=int, default=2)
    options = parser.parse_args()
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")

    with ProcessPoolExecutor(options.at_once, multiprocessing.get_context("spawn")) as pool:
        outcomes = Counter(pool.map(attempt, range(options.seed, options.seed + options.jobs)))
    print(", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items())))
    sys.exit("failed" in outcomes)


if __name__ == "__main__":
    main()
