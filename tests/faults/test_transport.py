"""Ports, proxies, certificates, large messages and forks."""

import os
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest

from ranc.party.config import PartyConfig
from ranc.shared.certificates import Authority
from ranc.shared.errors import PeerError
from ranc.shared.wire import frames
from tests.faults.events import PAPER, dial, port_of, predictions
from tests.faults.relay import Relay
from tests.faults.waiting import PATIENCE
from tests.federation import Federation, edit, entries, ranc


def test_a_matrix_above_four_mebibytes(tmp_path):
    with Federation(tmp_path, widths=(4,), records=14_000, classes=40, release="all", learner="linear") as federation:
        federation.serve().run(max_rounds=1, vote="plain")
    replies = [entry for entry in entries(federation.coordinator) if entry["type"] == "held_out_residual"]
    assert replies[0]["size"] > 4 << 20 > max(replies[0]["frames"])
    assert predictions(federation).shape == (14_000, 40)


def test_tiny_chunks_change_nothing(federation, monkeypatch):
    federation.serve().run("whole", **PAPER)
    monkeypatch.setattr(frames, "CHUNK_BYTES", 101)
    federation.run()
    assert max(len(entry["frames"]) for entry in entries(federation.coordinator)) > 30
    np.testing.assert_array_equal(predictions(federation), predictions(federation, "whole"))


def test_a_second_party_on_one_port_exits(federation):
    federation.serve("a")
    edit(federation.file("b"), listen=federation.addresses["a"])
    result = ranc("party", "serve", federation.file("b"), status=2, timeout=PATIENCE)
    assert f"Cannot listen on {federation.addresses['a']}" in result.stderr


def test_a_proxy_is_never_used(federation):
    federation.serve()
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        usual = {key: value for key, value in os.environ.items() if not key.lower().endswith("_proxy")}
        proxies = dict.fromkeys(["http_proxy", "https_proxy", "grpc_proxy", "HTTP_PROXY", "HTTPS_PROXY"], url)
        ranc("run", federation.job, env=usual | proxies, timeout=PATIENCE)
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()


def test_a_host_outside_the_certificate_is_named_with_those_in_it(federation):
    federation.authority.equip(federation.root / "b" / "tls", "b", ["b.example"])
    with pytest.raises(PeerError, match=r"certificate for b\.example, not for 127\.0\.0\.1"):
        federation.serve().run()


def test_a_party_with_the_certificate_of_another_is_refused(federation):
    shutil.copytree(federation.root / "a" / "tls", federation.root / "b" / "tls", dirs_exist_ok=True)
    with pytest.raises(PeerError, match=r"Party b at .* presented the certificate of a"):
        federation.serve().run()
    assert [entry["type"] for entry in entries(federation.root / "b")] == ["started"]


def test_a_party_under_another_authority_is_refused(federation):
    Authority.create(federation.root / "other").equip(federation.root / "b" / "tls", "b", ["127.0.0.1"])
    with pytest.raises(PeerError, match=r"Party b at .* cannot be trusted"):
        federation.serve().run()


def test_the_listening_address_may_differ_from_the_certified_name(federation):
    federation.authority.equip(federation.root / "b" / "tls", "b", ["localhost"])
    with Relay(port_of(federation.serve(), "b")) as relay:
        dial(federation, "b", relay.port, "localhost")
        assert federation.run()["parties"]["b"]["released"] > 0
        assert relay.accepted


def test_a_party_binds_to_loopback_by_default():
    assert PartyConfig.model_validate({"classes": 2, "data": {"path": "data.csv"}}).listen.startswith("127.0.0.1:")


FORKING = """
import multiprocessing, sys
from ranc.coordinator import run_job
run_job(sys.argv[1], out="parent")
for method in "fork", "spawn":
    child = multiprocessing.get_context(method).Process(target=run_job, args=[sys.argv[1]], kwargs={"out": method})
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0, (method, child.exitcode)
"""


def test_a_job_in_a_child_after_one_in_the_parent(federation):
    federation.serve()
    subprocess.run([sys.executable, "-c", FORKING, federation.job], cwd=federation.coordinator, check=True)
    for out in "fork", "spawn":
        np.testing.assert_array_equal(predictions(federation, out), predictions(federation, "parent"))
