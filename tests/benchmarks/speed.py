"""Times each feature through each interface: `python -m tests.benchmarks.speed [CASE...] [--seed N]`."""

import argparse
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy import sparse
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from ranc.coordinator import Predictor
from ranc.coordinator.federation import Federation as Rounds
from ranc.coordinator.method import Method
from ranc.coordinator.network.parties import Parties
from ranc.local import RANCClassifier
from ranc.shared.files import Source, read_roster
from tests.benchmarks import auditing, embedding, reading
from tests.benchmarks.speed_floors import bare_products, dense_solver, echo_round
from tests.benchmarks.speed_support import DATA, dense_views, hide_labels, local, sparse_views, timed
from tests.faults.relay import Relay
from tests.federation import Federation, edit

CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


def median(runs):
    return {key: float(np.median([run[key] for run in runs])) for key in runs[0]}


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def table(folder, generator, name, share):
    guest, host = sorted((DATA / "tables" / name).iterdir())
    labels, results = hide_labels(folder, guest, "y", share, generator)
    runs = []
    for _ in range(3):
        figures, report, out = local(folder, [guest, host], labels, "--label-column", "y")
        truth, scores = results(out)
        sent = sum(party["training_bytes"] for party in report["parties"].values())
        runs.append(figures | {"AUC": roc_auc_score(truth == "1", scores[:, 1]), "training MB": sent / 1e6})
    return median(runs)


@case
def start_up(folder, generator):
    return {"help s": median([timed("--help") for _ in range(5)])["wall s"]}


@case
def breast(folder, generator):
    return table(folder, generator, "fate_breast", 0.3)


@case
def credit(folder, generator):
    return table(folder, generator, "fate_default_credit", 0.7)


@case
def cora(folder, generator):
    labels, _ = hide_labels(folder, DATA / "views/cora/labels.csv", "label", 0.3, generator)
    return median([local(folder, sorted((DATA / "views/cora").glob("*.npz")), labels)[0] for _ in range(3)])


@case
def tiny_round(folder, generator):
    with Federation(folder, records=60, classes=2) as federation, federation.spawn().connect() as parties:
        rounds = Rounds(parties.exchange, federation.ids, np.ones((2, 60), bool))
        blocks = generator.random((2, 60, 2))
        rounds.teach(dict(enumerate(blocks)), np.ones(60), None)
        ours = np.median([seconds(rounds.residual, blocks, None) for _ in range(900)])
        echo = echo_round(federation, blocks[0].nbytes, 900)
    return {"round ms": ours * 1e3, "echo ms": echo * 1e3, "over echo": ours / echo}


def paper_solvers(folder, files, views, roster):
    figures, labels = {}, read_roster(Source.parse(str(roster))).labels
    full_svd = seconds(np.linalg.svd, np.random.default_rng(0).random((len(labels), 2 * (labels.max() + 1))))
    for solver in "apg", "admm", "rank1":
        ours, report, _ = local(folder, files, roster, "--paper", "--solver", solver, "--gamma", 10)
        dense, rounds = dense_solver(views, labels, Method(solver=solver, vote="plain", gamma=10))
        figures |= {f"{solver} s": ours["train s"], f"{solver} speed-up, thin SVD": dense / ours["train s"]}
        if solver != "rank1":
            figures[f"{solver} speed-up, full SVD"] = (dense + rounds * full_svd) / ours["train s"]
        figures |= {f"{solver} rounds": report["rounds"], f"{solver} dense rounds": rounds}
    return figures


@case
def paper_cora(folder, generator):
    files = sorted((DATA / "views/cora").glob("*.npz"))
    roster, _ = hide_labels(folder, DATA / "views/cora/labels.csv", "label", 0.3, generator)
    return paper_solvers(folder, files, [sparse.load_npz(file) for file in files], roster)


@case
def paper_tall(folder, generator):
    files, roster = dense_views(folder, generator, 10_000)
    return paper_solvers(folder, files, [np.load(file) for file in files], roster)


@case
def million(folder, generator):
    small = local(folder, *dense_views(folder, generator, 100_000))[0]
    large = local(folder, *dense_views(folder, generator, 1_000_000))[0]
    with threadpool_limits(1):
        floor = bare_products(1_000_000)
    growth = {"growth": large["train s"] / small["train s"], "over bare products": large["train s"] / floor}
    return large | {f"100,000 {key}": value for key, value in small.items()} | growth


@case
def wide(folder, generator):
    return local(folder, *sparse_views(folder, generator, 200_000))[0]


@case
def parties(folder, generator):
    runs = {count: local(folder, *dense_views(folder, generator, 10_000, count))[0] for count in (2, 20)}
    return {f"{count} parties {key}": value for count, run in runs.items() for key, value in run.items()}


@case
def delay(folder, generator):
    """What 50 ms each way adds after the TLS handshakes, with three rounds and full matching."""
    times, opened = {}, Parties.open

    def open_and_mark(self, **options):
        failures = opened(self, **options)
        times["start"] = time.perf_counter()
        return failures

    for lag in 0, 0.05:
        with Federation(folder / str(lag), widths=(60, 60), records=300) as federation:
            for name, view in federation.views.items():
                federation.write_view(name, view[:-1], federation.ids[:-1])
            for name, address in federation.spawn().addresses.items():
                relay = federation.enter_context(Relay(int(address.rpartition(":")[2]), lag))
                edit(federation.job, parties={name: {"address": f"127.0.0.1:{relay.port}"}})
            with patch.object(Parties, "open", open_and_mark), patch("ranc.coordinator.job.driver.write_results"):
                rounds = federation.run()["rounds"]
            times[lag] = time.perf_counter() - times["start"]
    # The greeting is inside `open`, and is one more.
    return {"round trips": 1 + (times[0.05] - times[0]) / 0.1, "rounds": rounds}


def matching_of(folder, generator, count):
    views, labels = dense_views(folder, generator, 100_001, count, width=4)
    labels.write_text("".join(labels.read_text().splitlines(keepends=True)[:-1]))
    return local(folder, views, labels, "--learner", "linear")[0]["align s"]


@case
def matching(folder, generator):
    return {"one party s": matching_of(folder, generator, 1), "two parties s": matching_of(folder, generator, 2)}


@case
def scoring(folder, generator):
    """Records that are new to the release, so that each party must store their rows. Matching is left out."""
    with Federation(folder, widths=(50, 50), records=105_200) as federation:
        labels = federation.coordinator / "labels.csv"
        labels.write_text("".join(labels.read_text().splitlines(keepends=True)[:5001]))
        federation.spawn().run()
        with Predictor(federation.coordinator / "run") as predictor:
            one = np.median([seconds(predictor.predict, [id_]) for id_ in federation.ids[5000:5100]])
            with patch.object(predictor, "_match", lambda ids, _: np.ones((2, len(ids)), bool)):
                bare = np.median([seconds(predictor.predict, [id_]) for id_ in federation.ids[5100:5200]])
                many = seconds(predictor.predict, federation.ids[5200:])
    return {"100,000 ids s": many, "one id ms": bare * 1e3, "one id with matching ms": one * 1e3}


@case
def estimator(folder, generator):
    figures = {}
    for records in 1000, 100_000:
        files, roster = dense_views(folder, generator, records)
        views, model = [np.load(file) for file in files], RANCClassifier()
        figures[f"{records} fit s"] = seconds(model.fit, views, read_roster(Source.parse(str(roster))).labels)
        figures[f"{records} predict s"] = seconds(model.predict, views)
    return figures


CASES |= {
    "audit": lambda *_: auditing.measure(),
    "reading": lambda *_: reading.measure(),
    "embedding": lambda *_: embedding.measure_scale(),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in arguments.cases or CASES:
        with tempfile.TemporaryDirectory() as folder:
            figures = CASES[name](Path(folder), np.random.default_rng(arguments.seed))
        print(f"{name}: " + "; ".join(f"{key} = {value:.4g}" for key, value in figures.items()), flush=True)


if __name__ == "__main__":
    main()
