"""However a party is asked, its replies span at most m directions. Each case also runs with its safeguard removed."""

import secrets
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import grpc
import numpy as np
import pytest

from ranc.party.config import PartyConfig
from ranc.party.disclosure import Disclosure
from ranc.party.private import keeper
from ranc.party.private.releases import Releases
from ranc.party.private.table import Table
from ranc.party.service import PartyServer
from ranc.shared.settings import load_settings
from ranc.shared.wire import messages as m
from tests.federation import edit
from tests.privacy.probing import Client, cohort, lesson, rank, shown, table_of

BUDGET = 2
WATCHED = slice(-60, None)
"""Records that are in every cohort and never have weight, so that no reply about them is a leave-one-out score."""

pytestmark = pytest.mark.parametrize("guarded", [True, False], ids=["guarded", "safeguard removed"])


def check(blocks, guarded, budget=BUDGET):
    found = rank([block[WATCHED] for block in blocks])
    assert found == budget if guarded else found > budget


def job(federation, seed, ids=None, gamma=None, caller="coordinator"):
    """What two teaching requests and a product with E show."""
    ids = ids or federation.ids
    first = lesson(len(ids), seed, gamma)
    others = lesson(len(ids), seed + 1000, gamma), m.Multiply(lesson(len(ids), seed + 2000).targets, gamma)
    with Client(federation, caller) as client:
        return [shown(first, client.begin(ids, first)), *(shown(request, client.ask(request)) for request in others)]


def test_thirty_jobs(single, monkeypatch, guarded):
    callers = ["coordinator", "second", "third"]
    for name in callers[1:]:
        single.authority.equip(single.root / name / "tls", name, [])
    edit(single.file("a"), budget=6, policy={"coordinators": callers})
    if not guarded:
        current = Releases.table
        monkeypatch.setattr(Releases, "table", lambda self, _: current(self, self.grant()))
    single.serve()
    generator, blocks = np.random.default_rng(0), []
    for seed in range(30 if guarded else 3):
        ids = generator.permutation(single.ids[:90])[: generator.integers(40, 90)].tolist() + single.ids[WATCHED]
        blocks += job(single, seed, ids, [None, 1e-3, 1.0, 30.0][seed % 4], callers[seed % 3])
    check(blocks, guarded, 6)


def test_queries_that_barely_differ(single, monkeypatch, guarded):
    if not guarded:
        disclose = keeper.Keeper.disclose

        def free_if_close(self, request):
            if request is not self._first and np.allclose(request.targets, self._first.targets, atol=1e-6):
                return Disclosure(self._design)
            return disclose(self, request)

        monkeypatch.setattr(keeper.Keeper, "disclose", free_if_close)
    single.serve()
    first, generator = lesson(150, 0), np.random.default_rng(1)
    near = [replace(first, targets=first.targets + 1e-8 * generator.normal(size=(150, 3))) for _ in range(10)]
    with Client(single) as client:
        client.begin(single.ids, first)
        blocks = [shown(request, client.ask(request)) for request in near]
    check(blocks, guarded)
    differences = np.hstack([(block - blocks[0])[WATCHED] for block in blocks[1:]]) / 1e-8
    assert (np.linalg.matrix_rank(differences - differences.mean(axis=0), 1e-4) <= BUDGET) == guarded


def test_restarts(single, monkeypatch, guarded):
    if not guarded:
        enrol = Releases.enrol
        monkeypatch.setattr(Releases, "enrol", lambda self: self.grant() if self.enrolled else enrol(self))
    blocks = []
    for seed in range(3):
        blocks += job(single.serve(), seed)
        single.stop("a")
    check(blocks, guarded)


def test_concurrent_jobs_at_two_servers_of_one_state(single, monkeypatch, guarded):
    if not guarded:

        def as_it_stood(self, _):
            return Table(Path(shutil.copy(self._path(1), single.root / secrets.token_hex(8))), 1).refresh()

        monkeypatch.setattr(Releases, "table", as_it_stood)
    single.serve()
    twin = PartyServer(load_settings(PartyConfig, single.file("a")).model_copy(update={"listen": "127.0.0.1:0"}))
    single.callback(twin.stop)
    ready = threading.Barrier(6, timeout=120)

    def race(seed):
        first = lesson(150, seed)
        with Client(single, address=twin.address if seed % 2 else None) as client:
            assert client.greet().released == 0
            client.ask(cohort(single.ids, first))
            ready.wait()
            return shown(first, client.ask(first))

    with ThreadPoolExecutor(6) as pool:
        check(list(pool.map(race, range(6))), guarded)
    if guarded:
        assert len(table_of(single).lessons) == 1


@contextmanager
def faulty_party(federation, *faults):
    """Party a in a process of its own, which is killed on leaving."""
    command = [sys.executable, "-m", "tests.privacy.faulty_party", federation.file("a"), *faults]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=Path(__file__).parents[2]) as process:
        try:
            assert any('"serving"' in line for line in process.stderr)
            yield
        finally:
            process.kill()


def test_kills_before_and_after_a_reply(single, guarded):
    faults = [] if guarded else ["write_later"]
    with faulty_party(single, "die_before_replying", *faults), pytest.raises(grpc.RpcError):
        job(single, 0)
    assert table_of(single).width == (BUDGET if guarded else 0)
    with faulty_party(single, *faults):
        blocks = job(single, 1)
    check(blocks + job(single.serve(), 0), guarded)


def test_edits_of_the_data_file(single, monkeypatch, guarded):
    if not guarded:
        released_rows = keeper.released_rows

        def from_the_file(table, *arguments):
            table._values[:] = np.nan
            return released_rows(table, *arguments)

        monkeypatch.setattr(keeper, "released_rows", from_the_file)
    single.serve()
    generator, blocks = np.random.default_rng(0), []
    for seed in range(3):
        blocks += job(single, seed)
        single.write_view("a", single.views["a"] + generator.normal(size=(150, 20)))
    check(blocks, guarded)
