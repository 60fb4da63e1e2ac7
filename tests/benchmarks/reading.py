"""Reading a large CSV, against the bare reader and against a tenth of the rows.

Run `python tests/benchmarks/reading.py [SCALE]`. At scale 1 the file is 1 GB. Each reading has its own process,
so that its peak memory is its own, and imports are neither timed nor counted.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import numpy as np

from ranc.party.columns import Encoder, read_view
from ranc.shared.files import Source, write_table

ROWS = 1_020_000
COLUMNS = 50
BLOCK = 20_000


def measure(scale: float = 1.0) -> dict[str, float]:
    """Ratios from one run, with the sizes and times behind them."""
    rows = max(100, round(ROWS * scale))
    with tempfile.TemporaryDirectory() as folder:
        large, small = Path(folder, "large.csv"), Path(folder, "small.csv")
        _in_a_process("write", large, rows)
        _in_a_process("write", small, rows // 10)
        bare, full, tenth = _in_a_process("bare", large), _in_a_process("view", large), _in_a_process("view", small)
        return {
            "time_over_bare_reader": full["seconds"] / bare["seconds"],
            "time_for_ten_times_the_rows": full["seconds"] / tenth["seconds"],
            "memory_for_ten_times_the_rows": full["added_megabytes"] / tenth["added_megabytes"],
            "file_megabytes": large.stat().st_size / 1e6,
            "seconds": full["seconds"],
            "bare_seconds": bare["seconds"],
            "peak_megabytes": full["peak_megabytes"],
        }


def _in_a_process(*arguments: object) -> dict[str, float]:
    command = [sys.executable, __file__, "--step", *map(str, arguments)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def peak_megabytes() -> float:
    # On Linux, getrusage starts from the parent's peak.
    if sys.platform == "linux":
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def _step(name: str, path: str, rows: str = "0") -> dict[str, float]:
    before, start = peak_megabytes(), time.perf_counter()
    if name == "write":
        values = np.random.default_rng(0).normal(size=(int(rows), COLUMNS))
        write_table(Path(path), [f"r{row}" for row in range(len(values))], [f"x{at}" for at in range(COLUMNS)], values)
    elif name == "bare":
        duckdb.connect().read_csv(path).fetchnumpy()
    else:
        view = read_view(Source(path=Path(path)))
    seconds = time.perf_counter() - start
    if name == "view":
        every = np.arange(len(view.ids))
        encoder = Encoder.fit(view, every)
        for first in range(0, len(every), BLOCK):
            encoder.transform(view, every[first : first + BLOCK])
    return {"seconds": seconds, "peak_megabytes": peak_megabytes(), "added_megabytes": peak_megabytes() - before}


if __name__ == "__main__":
    result = _step(*sys.argv[2:]) if sys.argv[1:2] == ["--step"] else measure(*map(float, sys.argv[1:]))
    print(json.dumps(result, indent=2))
