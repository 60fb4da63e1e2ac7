"""`ranc demo`: scikit-learn's handwritten digits, with each image cut into bands that different parties hold."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from sklearn.datasets import load_digits

from ranc.local.job import LocalJob, run_local
from ranc.local.launcher import Launcher
from ranc.local.layout import as_published
from ranc.party.columns import view_from_data
from ranc.party.features import FeatureMap
from ranc.party.ridge import Learner
from ranc.shared.arrays import Floats, Indices
from ranc.shared.progress import Progress
from ranc.shared.storage import private_folder, require_unused

PARTIES = ("top", "middle", "bottom")
_ROSTER_SHARE = 0.7
_LABELLED_SHARE = 0.1


@dataclass(frozen=True)
class _Digits:
    views: list[Floats]
    labels: Indices
    roster: Indices
    known: int
    """The roster's first rows are the labelled ones."""
    unseen: Indices

    def alone(self, view: Floats, learner: Literal["auto", "linear"]) -> float:
        """The accuracy of the party's learner, given the labels and no other party."""
        data = view_from_data(view)
        features = FeatureMap.fit(data, self.roster, learner, 0)
        weights = (np.arange(len(self.roster)) < self.known).astype(float)
        targets = np.eye(self.labels.max() + 1)[self.labels[self.roster]] * weights[:, None]
        fit = Learner(features.design(data, self.roster), targets, weights).fit(targets, weights, None)
        return float(
            np.mean(fit.predict(features.design(data, self.unseen)).argmax(axis=1) == self.labels[self.unseen])
        )

    def accuracy(self, scores: Path) -> float:
        with scores.open(encoding="utf-8-sig", newline="") as file:
            return float(np.mean([int(row["label"]) == self.labels[int(row["id"])] for row in csv.DictReader(file)]))


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return str(path)


def run_demo(out: Path, progress: Progress) -> list[str]:
    """Run the default method and the paper's, and return a table of their accuracies."""
    require_unused(out)
    pixels, labels = load_digits(return_X_y=True)
    roster, unseen = np.split(np.random.default_rng(0).permutation(len(labels)), [int(_ROSTER_SHARE * len(labels))])
    known = int(_LABELLED_SHARE * len(roster))
    digits = _Digits(np.array_split(pixels, len(PARTIES), axis=1), labels, roster, known, unseen)
    data = private_folder(out / "data")
    views = [
        _write(
            data / f"{name}.csv",
            ["id", *(f"pixel{j}" for j in range(view.shape[1]))],
            ([i, *row] for i, row in enumerate(view)),
        )
        for name, view in zip(PARTIES, digits.views, strict=True)
    ]
    rows = ([row, labels[row] if place < known else ""] for place, row in enumerate(roster))
    labels_file, score = (
        _write(data / "labels.csv", ["id", "label"], rows),
        _write(data / "new.csv", ["id"], unseen[:, None]),
    )

    lines = [
        f"Three parties each hold a band of {len(labels)} images of digits. {len(roster)} take part, {known} of them",
        f"with labels, which the parties see. Accuracy is measured on the other {len(unseen)}.",
    ]
    for folder, title, (party, job) in (
        ("default", "The default: consensus, with a bounded release", ({}, {})),
        ("paper", "The paper's method (--paper): APG, with no bound on what leaves", as_published({}, {})),
    ):
        with Launcher(len(views), progress) as launcher:
            report = run_local(
                LocalJob(views, labels_file, out / folder, score, party=party, job=job), launcher, progress
            )
        limit = "" if report["converged"] else ", its limit"
        lines += ["", f"{title} (rounds: {report['rounds']}{limit})", f"  {'party':<8}{'alone':>8}{'after':>8}"]
        for name, view in zip(PARTIES, digits.views, strict=True):
            after = digits.accuracy(out / folder / "parties" / name / "scores.csv")
            lines.append(f"  {name:<8}{digits.alone(view, 'linear' if party else 'auto'):>8.3f}{after:>8.3f}")
        lines.append(f"  {'joint':<8}{digits.accuracy(out / folder / 'scores.csv'):>16.3f}")
    return lines
