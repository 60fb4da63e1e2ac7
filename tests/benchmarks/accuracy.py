"""Accuracy under the paper's protocol: `python -m tests.benchmarks.accuracy`. It prints the tables of the docs."""

import argparse
import json
import logging
import sys
import time
from itertools import product
from pathlib import Path

from threadpoolctl import threadpool_limits

from tests.benchmarks.accuracy_methods import METHODS, SOLVERS
from tests.benchmarks.accuracy_sets import CASES, DATA, PAPER, TABLES, VIEWS, load
from tests.benchmarks.accuracy_tables import RANDOMISED, Results, tables

SETS = [*VIEWS, *TABLES, *CASES]


def is_reported(name, method):
    if method.startswith("epsilon"):
        return name in RANDOMISED
    if method in SOLVERS:
        return name in PAPER
    if method == "ceiling":
        return name in VIEWS
    return method == "default" or name not in CASES


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS, metavar="SET", help=", ".join(SETS))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--seeds", type=int, default=30, help="run split seeds 0 to SEEDS - 1; 0 prints the cache")
    parser.add_argument("--cache", type=Path, help="a file of results to add to; delete it when the code changes")
    parser.add_argument("--data", type=Path, default=DATA, help="the folder that holds views/ and tables/")
    options = parser.parse_args(arguments)
    if not (options.data / "views").is_dir():
        parser.error(f"{options.data} has no folder views. Name the data's folder with --data.")
    results = Results()
    if options.cache and options.cache.exists():
        for line in options.cache.read_text().splitlines():
            results.add(**json.loads(line))
    for seed, name, method in product(range(options.seeds), options.sets, options.methods):
        if not is_reported(name, method) or seed in results.runs(name, method):
            continue
        task, started = load(name, options.data), time.process_time()
        figures = METHODS[method](task, task.split(seed), seed)
        record = {"name": name, "method": method, "seed": seed, "figures": figures}
        results.add(**record)
        print(f"{name} {method} seed {seed}: {time.process_time() - started:.1f} s", file=sys.stderr)
        if options.cache:
            with options.cache.open("a") as file:
                file.write(json.dumps(record) + "\n")
    print(tables(results))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with threadpool_limits(1):
        main()
