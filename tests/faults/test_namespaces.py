"""A job between three network namespaces that reach only each other."""

import os
import secrets
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from ranc.shared.audit.reconcile import reconcile
from tests.faults.events import PAPER, dial, predictions
from tests.faults.waiting import PATIENCE, until
from tests.federation import RANC, edit

HOSTS = {"coordinator": "192.0.2.1", "a": "192.0.2.2", "b": "192.0.2.3"}

# Off the bridge, b's packets vanish without a reset, so only keepalives can find the loss.
COORDINATOR = """
import subprocess, sys
from ranc.coordinator import run_job
from tests.faults.events import At

def set_b(*state):
    subprocess.run(["ip", "link", "set", "to-b", *state], check=True)

progress = At(2, lambda: set_b("nomaster"), on_loss=lambda: set_b("master", "hub"))
run_job(sys.argv[1], progress=progress)
run_job(sys.argv[1], out=sys.argv[2])
print(progress.notes)
"""


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


@pytest.fixture
def spaces():
    if os.geteuid() or not shutil.which("ip"):
        pytest.skip("network namespaces need root and the `ip` command")
    names = {host: f"ranc-{secrets.token_hex(4)}" for host in HOSTS}
    with ExitStack() as stack:
        for name in names.values():
            made = subprocess.run(["ip", "netns", "add", name], capture_output=True, text=True, check=False)
            if made.returncode:
                pytest.skip(f"cannot make a network namespace: {made.stderr.strip()}")
            stack.callback(ip, f"netns delete {name}")
        hub = f"-n {names['coordinator']}"
        ip(f"{hub} link add hub up type bridge")
        ip(f"{hub} address add {HOSTS['coordinator']}/24 dev hub")
        for host in "ab":
            ip(f"{hub} link add to-{host} type veth peer name eth0 netns {names[host]}")
            ip(f"{hub} link set to-{host} master hub up")
            ip(f"-n {names[host]} address add {HOSTS[host]}/24 dev eth0")
            ip(f"-n {names[host]} link set eth0 up")
        yield {host: ["ip", "netns", "exec", name] for host, name in names.items()}


def test_a_partition_that_heals(spaces, federation):
    for name in "ab":
        federation.authority.equip(federation.root / name / "tls", name, [HOSTS[name]])
        edit(federation.file(name), listen="0.0.0.0:7001")
        dial(federation, name, 7001, HOSTS[name])
        with (federation.root / name / "output.log").open("w") as output:
            serve = [*spaces[name], *RANC, "party", "serve", federation.file(name)]
            federation.processes[name] = subprocess.Popen(serve, stderr=output)
        federation.callback(federation.stop, name)
    until(lambda: all('"serving"' in (federation.root / name / "output.log").read_text() for name in "ab"))
    edit(federation.job, deadline=12, **PAPER)
    job = [*spaces["coordinator"], sys.executable, "-c", COORDINATOR, federation.job, federation.coordinator / "calm"]
    assert "Lost party b" in subprocess.check_output(job, cwd=Path(__file__).parents[2], text=True, timeout=PATIENCE)
    np.testing.assert_array_equal(predictions(federation), predictions(federation, "calm"))
    federation.close()
    reconcile([federation.root / name for name in HOSTS])
