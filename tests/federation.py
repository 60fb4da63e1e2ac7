"""Federations for tests: the folders that `ranc init` would write, served by real processes or in this one."""

import csv
import json
import secrets
import socket
import subprocess
import sys
import time
import tomllib
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import tomli_w

from ranc.coordinator import run_job
from ranc.coordinator.job.config import JobConfig
from ranc.coordinator.network.parties import Parties
from ranc.party.config import PartyConfig
from ranc.party.service import PartyServer
from ranc.shared.certificates import Authority
from ranc.shared.progress import SILENT
from ranc.shared.settings import load_settings
from ranc.shared.wire.grammar import DISCLOSURES
from ranc.shared.wire.messages import Hello

RANC = [sys.executable, "-m", "ranc.cli"]


def ranc(*arguments, status=0, **options):
    """Run the command, and check its exit status."""
    result = subprocess.run([*RANC, *map(str, arguments)], capture_output=True, text=True, check=False, **options)
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result


def free_port():
    """A port left in TIME_WAIT, so that the system gives it to nobody else before a party binds it."""
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        return listener.getsockname()[1]


def write_csv(path, header, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def probabilities(path):
    return np.array([[float(v) for key, v in row.items() if key.startswith("p_")] for row in read_csv(path)])


def entries(folder):
    """A participant's audit log."""
    return [json.loads(line) for line in (Path(folder) / "audit" / "log.jsonl").read_bytes().splitlines()]


def edit(path, **changes):
    """Set keys of a TOML file. A dict updates a table, and None removes a key."""

    def merged(old, new):
        both = old | {key: merged(old.get(key, {}), v) if isinstance(v, dict) else v for key, v in new.items()}
        return {key: value for key, value in both.items() if value is not None}

    path.write_text(tomli_w.dumps(merged(tomllib.loads(path.read_text()) if path.exists() else {}, changes)))


class Federation(ExitStack):
    """Parties a, b, ... with Gaussian classes. A third of the records have labels. Leaving stops every party."""

    def __init__(self, root, widths=(20, 30), records=150, classes=3, seed=0, **party):
        super().__init__()
        generator = np.random.default_rng(seed)
        self.root, self.coordinator = root, root / "coordinator"
        self.job = self.coordinator / "job.toml"
        self.ids = [f"record-{i:07d}" for i in range(records)]
        self.classes = tuple(f"c{c}" for c in range(classes))
        self.truth = np.arange(records) % classes
        self.labelled = np.arange(records) < records // 3
        self.views, self.addresses, self.servers, self.processes = {}, {}, {}, {}
        self.authority = Authority.create(root / "authority")
        self.authority.equip(self.coordinator / "tls", "coordinator", [])
        for name, width in zip("abcdefghijklmnopqrstuvwxyz", widths, strict=False):
            centres = generator.normal(size=(classes, width)) * 2 / np.sqrt(width)
            self.authority.equip(root / name / "tls", name, ["127.0.0.1"])
            self.write_view(name, centres[self.truth] + generator.normal(size=(records, width)))
            self.addresses[name] = f"127.0.0.1:{free_port()}"
            policy = {"coordinators": ["coordinator"], "replies": list(DISCLOSURES)}
            edit(
                self.file(name), listen=self.addresses[name], classes=classes, data={"path": "data.csv"}, policy=policy
            )
            edit(self.file(name), **party)
        labels = np.where(self.labelled, np.array(self.classes)[self.truth], "")
        write_csv(self.coordinator / "labels.csv", ["id", "label"], zip(self.ids, labels, strict=True))
        parties = {name: {"address": address} for name, address in self.addresses.items()}
        edit(self.job, labels={"path": "labels.csv", "share": True}, parties=parties)

    def file(self, name):
        return self.root / name / "party.toml"

    def write_view(self, name, view, ids=None):
        self.views[name] = view
        rows = ([id_, *row] for id_, row in zip(ids or self.ids, view.tolist(), strict=True))
        write_csv(self.root / name / "data.csv", ["id", *(f"x{j}" for j in range(view.shape[1]))], rows)

    def serve(self, *names):
        """Serve parties in this process, over real gRPC and TLS."""
        for name in names or self.views:
            self.servers[name] = PartyServer(load_settings(PartyConfig, self.file(name)))
            self.callback(self.stop, name)
        return self

    def spawn(self, *names):
        """Run `ranc party serve` for parties, with standard error in NAME/output.log, and wait until they serve."""
        names = names or list(self.views)
        for name in names:
            with (self.root / name / "output.log").open("w") as output:
                self.processes[name] = subprocess.Popen([*RANC, "party", "serve", self.file(name)], stderr=output)
            self.callback(self.stop, name)
        for name in names:
            while '"serving"' not in (output := (self.root / name / "output.log").read_text()):
                assert self.processes[name].poll() is None, output
                time.sleep(0.02)
        return self

    def stop(self, name):
        """Stop a party that runs in this process, or kill one that has its own."""
        if server := self.servers.pop(name, None):
            server.stop()
        if process := self.processes.pop(name, None):
            process.kill()
            process.wait()

    def run(self, out="run", **changes):
        """Change keys of the job's file, run it, and return the report."""
        edit(self.job, out=out, **changes)
        return run_job(self.job)

    @contextmanager
    def connect(self, **terms):
        """Open streams on which a test sends its own requests with `exchange`."""
        usual = {"job": secrets.token_hex(8), "purpose": "train", "task": "default", "classes": self.classes}
        usual |= {"solver": "apg", "replies": DISCLOSURES[:3], "max_rounds": 1000}
        with Parties(load_settings(JobConfig, self.job), Hello(**usual | terms), SILENT, patient=False) as parties:
            parties.open(all_needed=True)
            yield parties
