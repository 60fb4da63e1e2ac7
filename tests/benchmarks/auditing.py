"""What logging adds to training on fate_default_credit, and how fast `verify` reads payloads.

Run `python tests/benchmarks/auditing.py [REPEATS]`. Each job is a `ranc local` with its own party processes. Jobs with
and without logging alternate, and the quickest of each counts. The product has no switch that turns logging off, so
a `sitecustomize` module empties the log's methods in every process.
"""

import csv
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np

from ranc.shared.audit.verify import verify

DATA = Path(__file__).parents[3] / "shared" / "data" / "tables" / "fate_default_credit"
GUEST, HOST = (DATA / f"default_credit_hetero_{side}.csv" for side in ("guest", "host"))
LABELLED = 0.7
LONG_ROUNDS = 100
IMPORTED = "from ranc.shared.audit.log import AuditLog\n"
EMPTIED = f"""{IMPORTED}
AuditLog.record = AuditLog.flush = AuditLog.note = AuditLog.open_link = lambda *_, **__: 1
AuditLog.head = lambda _: (1, "0" * 64)
"""


def measure(repeats: int = 3) -> dict[str, float]:
    """`logging_share` is the time added, over the time without logging. Keys that begin with `apg_` are for APG.

    Those jobs leave a few megabytes, on which `verify` spends much of its time on signatures and setting up. Keys that
    begin with `long_` are for the log of APG held to `LONG_ROUNDS` rounds.
    """
    figures = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _write_labels(folder / "labels.csv")
        for prefix, solver in ("", "consensus"), ("apg_", "apg"):
            pairs = [[_train(folder, solver, logging) for logging in (False, True)] for _ in range(repeats)]
            bare, logged = np.min(pairs, axis=0).tolist()
            found = {"logging_share": logged / bare - 1, "train_seconds": logged, "unlogged_seconds": bare}
            figures |= {prefix + key: value for key, value in (found | _rates(folder / "out" / "coordinator")).items()}
        _train(folder, "apg", True, "--tol", "0", "--max-rounds", str(LONG_ROUNDS))
        return figures | {f"long_{key}": value for key, value in _rates(folder / "out" / "coordinator").items()}


def _write_labels(path: Path) -> None:
    with GUEST.open(newline="") as file:
        rows = list(csv.DictReader(file))
    shown = np.random.default_rng(0).permutation(len(rows)) < LABELLED * len(rows)
    lines = (f"{row['id']},{row['y'] if keep else ''}\n" for row, keep in zip(rows, shown, strict=True))
    path.write_text("id,y\n" + "".join(lines))


def _train(folder: Path, solver: str, logging: bool, *more: str) -> float:
    out = folder / "out"
    shutil.rmtree(out, ignore_errors=True)
    (folder / "sitecustomize.py").write_text(IMPORTED if logging else EMPTIED)
    options = "--labels", folder / "labels.csv", "--label-column", "y", "--solver", solver, "--out", out
    command = [sys.executable, "-m", "ranc.cli", "local", GUEST, HOST, *options, *more]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": str(folder)}, check=True, capture_output=True)
    if [path.stat().st_size > 0 for path in out.rglob("log.jsonl")] != [logging] * 3:
        raise RuntimeError("logging was not on, or not off, in all three processes")
    return float(json.loads((out / "report.json").read_text())["seconds"]["train"])


def _rates(participant: Path) -> dict[str, float]:
    """SHA-256 runs on bytes that are already in memory, while `verify` also has to read them."""
    payloads = [path.read_bytes() for path in (participant / "audit" / "payloads").iterdir()]
    bare = min(timeit.repeat(lambda: [hashlib.sha256(content) for content in payloads], number=1, repeat=5))
    verified = min(timeit.repeat(lambda: verify(participant), number=1, repeat=5))
    megabytes = verify(participant).payload_bytes / 1e6
    return {
        "verify_over_sha256": bare / verified,
        "verify_mb_per_second": megabytes / verified,
        "payload_mb": megabytes,
    }


if __name__ == "__main__":
    print(json.dumps(measure(*map(int, sys.argv[1:])), indent=2))
