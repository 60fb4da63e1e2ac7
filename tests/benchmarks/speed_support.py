"""Inputs for the speed benchmark, and a stopwatch for whole commands."""

import json
import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from scipy import sparse

from tests.federation import RANC, probabilities, read_csv, write_csv

DATA = Path(__file__).parents[3] / "shared" / "data"


def timed(*arguments):
    """The wall seconds of a `ranc` command, and the peak MiB of its largest process. Linux only."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([*RANC, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    while True:
        with suppress(psutil.Error, OSError, TypeError):
            for member in process, *process.children():
                peak = max(peak, int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{member.pid}/status").read_text())[1]))
        with suppress(subprocess.TimeoutExpired):
            errors = process.communicate(timeout=0.1)[1]
            break
    if process.returncode:
        raise RuntimeError(errors)
    return {"wall s": time.perf_counter() - start, "peak MiB": peak / 1024}


def local(folder, views, labels, *options):
    """Run `ranc local` into a new folder. Returns the figures, the report and that folder."""
    out = folder / f"out-{time.monotonic_ns()}"
    figures = timed("local", *views, "--labels", labels, "--out", out, *options)
    report = json.loads((out / "report.json").read_text())
    return figures | {f"{name} s": value for name, value in report["seconds"].items()}, report, out


def hide_labels(folder, source, column, share, generator):
    """A roster with only a share of the labels, and a function from an output folder to the other rows' results."""
    rows = read_csv(source)
    known = generator.random(len(rows)) < share
    pairs = [(row["id"], row[column] * int(shown)) for row, shown in zip(rows, known, strict=True)]
    truth = np.array([row[column] for row in rows])
    roster = write_csv(folder / "labels.csv", ["id", column], pairs)
    return roster, lambda out: (truth[~known], probabilities(out / "predictions.csv")[~known])


def _roster(folder, truth):
    return write_csv(
        folder / "labels.csv", ["id", "label"], ((i, y if i % 10 == 0 else "") for i, y in enumerate(truth.tolist()))
    )


def dense_views(folder, generator, records, parties=2, width=50, classes=3):
    """Gaussian classes as `.npy` files, and a roster with a tenth of the labels."""
    truth, views = generator.integers(classes, size=records), []
    for k in range(parties):
        view = generator.normal(size=(records, width))
        view += (generator.normal(size=(classes, width)) / np.sqrt(width))[truth]
        views.append(folder / f"view{k}.npy")
        np.save(views[-1], view)
    return views, _roster(folder, truth)


def sparse_views(folder, generator, records, width=100_000, entries=50, classes=10):
    """Word counts with a long tail, where a tenth of a row's words come from its class's own order of words."""
    truth, views = generator.integers(classes, size=records), []
    for k in range(2):
        words = (width * generator.random((records, entries)) ** 3).astype(np.int32)
        shifts = generator.integers(width, size=classes)[truth, None]
        words = np.where(generator.random(words.shape) < 0.1, (words + shifts) % width, words)
        matrix = sparse.csr_array(
            (np.ones(words.size), words.ravel(), np.arange(records + 1) * entries), (records, width)
        )
        matrix.sum_duplicates()
        views.append(folder / f"view{k}.npz")
        sparse.save_npz(views[-1], matrix, compressed=False)
    return views, _roster(folder, truth)
