"""The data sets of the accuracy benchmark, how they are split, and the paper's figures for them."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import roc_auc_score

from ranc.party.columns import view_from_data

DATA = Path(__file__).parents[3] / "shared" / "data"

# APG, ADMM and rank-one: Table 2, then Table 4's first and second views.
PAPER = {
    "cornell": [(0.730, 0.729, 0.652), (0.724, 0.722, 0.649), (0.377, 0.378, 0.387)],
    "texas-185": [(0.738, 0.737, 0.730), (0.731, 0.733, 0.712), (0.605, 0.603, 0.605)],
    "washington-217": [(0.776, 0.745, 0.736), (0.768, 0.741, 0.741), (0.623, 0.639, 0.638)],
    "wisconsin-262": [(0.641, 0.819, 0.688), (0.770, 0.813, 0.729), (0.421, 0.492, 0.487)],
    "advertise-983": [(0.898, 0.887, 0.880)],
    "news-m5": [(0.918, 0.921, 0.903)],
    "reuters": [(0.696, 0.706, 0.715)],
    "cora": [(0.784, 0.785, 0.653), (0.702, 0.703, 0.609), (0.698, 0.683, 0.645)],
    "citeseer-3264": [(0.694, 0.704, 0.671), (0.687, 0.695, 0.663), (0.497, 0.494, 0.447)],
}
VIEWS = [*PAPER, "3sources", "bbcsport", "course", "handwritten", "landuse-21"]
TABLES = {"fate_breast": "y", "fate_ionosphere_scale": "label", "secretflow_bank": "y", "fate_default_credit": "y"}
NOISY = [f"{name}+noise" for name in ("cornell", "bbcsport", "fate_breast")]
CASES = ["handwritten-10%", "credit-200", *NOISY, "imbalance-99:1", "classes-100"]


@dataclass(frozen=True)
class Split:
    labelled: np.ndarray
    roster: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Task:
    views: list
    labels: np.ndarray
    auc: bool = False
    roster_share: float = 0.7
    """At 1, the test rows are the roster's unlabelled ones."""
    labelled_share: float = 0.3

    @property
    def classes(self):
        return int(self.labels.max()) + 1

    def split(self, seed):
        """Stratified, with a label in every class. The roster keeps the file's order, which is often by class."""
        generator, labelled, roster = np.random.default_rng(seed), [], []
        for label in range(self.classes):
            rows = generator.permutation(np.flatnonzero(self.labels == label))
            roster.append(rows[: max(1, round(self.roster_share * len(rows)))])
            labelled.append(rows[: max(1, round(self.labelled_share * len(roster[-1])))])
        labelled, roster = np.sort(np.concatenate(labelled)), np.sort(np.concatenate(roster))
        test = np.setdiff1d(np.arange(len(self.labels)), roster if self.roster_share < 1 else labelled)
        return Split(labelled, roster, test)

    def measure(self, scores, rows):
        truth = self.labels[rows]
        if self.auc:
            return float(roc_auc_score(truth, scores[:, 1] - scores[:, 0]))
        return float(np.mean(scores.argmax(axis=1) == truth))


def gaussian(labels, width, separation):
    """Two views of Gaussian classes."""
    generator = np.random.default_rng(0)
    centres = separation * generator.normal(size=(2, labels.max() + 1, width))
    return [view_from_data(view[labels] + generator.normal(size=(len(labels), width))) for view in centres]


@lru_cache(32)
def load(name, data=DATA):
    if name.endswith("+noise"):
        task = load(name.removesuffix("+noise"), data)
        noise = np.random.default_rng(0).normal(size=(len(task.labels), 50))
        return replace(task, views=[*task.views, view_from_data(noise)])
    if name == "handwritten-10%":
        return replace(load("handwritten", data), roster_share=1, labelled_share=0.1)
    if name == "credit-200":
        task = load("fate_default_credit", data)
        return replace(task, labelled_share=200 / (task.roster_share * len(task.labels)))
    if name == "imbalance-99:1":
        labels = (np.arange(4000) < 40).astype(np.intp)
        return Task(gaussian(labels, 15, 0.5), labels, auc=True)
    if name == "classes-100":
        labels = np.arange(4000) // 40
        return Task(gaussian(labels, 200, 0.35), labels)
    if name in TABLES:
        first, second = (pd.read_csv(path, index_col=0) for path in sorted((data / "tables" / name).glob("*.csv")))
        labels, views = first.pop(TABLES[name]), [first, second.loc[first.index]]
    else:
        folder = data / "views" / name
        labels = pd.read_csv(folder / "labels.csv").label
        # The words come first, as in the paper's Table 4.
        paths = sorted(folder.glob("*.np[yz]"), key=lambda path: (path.stem != "content", path.stem))
        views = [sparse.load_npz(path) if path.suffix == ".npz" else np.load(path) for path in paths]
    return Task([view_from_data(view) for view in views], np.unique(labels, return_inverse=True)[1], name in TABLES)
