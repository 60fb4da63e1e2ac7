"""The first vote's accuracy, at no cost in labels: the vote is cross-validated over leave-one-out scores.

Only the first round's scores will do. In later rounds a row's own label has shaped the targets of the others.
"""

from dataclasses import dataclass
from functools import cache
from math import sqrt

import numpy as np

from ranc.coordinator import logistic
from ranc.coordinator.labels import Labels, folds, sample
from ranc.coordinator.vote import JointModel, Scores, plain_vote
from ranc.shared.arrays import Floats

FOLDS = 5
MOST_ROWS = 4000
Z_95 = 1.96
Z_SIGNAL = 3.0


@dataclass(frozen=True)
class Estimate:
    accuracy: float
    low: float
    high: float
    """`low` and `high` bound Wilson's 95% interval."""
    confusion: list[list[int]]
    """C x C counts, with a row for each true class."""
    alone: list[float]
    """Each party's leave-one-out accuracy, on the labelled records that it holds."""
    gain: list[float]
    """The accuracy that is lost when each party is left out."""
    idle: list[int]
    """The parties that add nothing: they do not clearly lower the log-loss, and have no weight or no clear signal."""


def estimate(first: Scores, labels: Labels, vote: JointModel, seed: int) -> Estimate:
    """Cross-validate `vote`, which was fitted to the `first` round's scores."""
    rows = labels.rows[sample(len(labels.rows), MOST_ROWS, seed)]
    scores, truth, everyone = first.at(rows), labels.values[rows], range(len(first.centres))
    own, held_out = (np.arange(len(rows)), truth), folds(truth, FOLDS, seed)

    @cache
    def without(party: int | None) -> Floats:
        parties = np.array([k != party for k in everyone])
        centred = scores.centred[parties]
        if vote.plain:
            return plain_vote(Scores(centred, scores.centres[parties], scores.present[parties]), labels.shares)
        logits = np.empty((len(rows), labels.classes))
        for fold in held_out:
            rest = np.delete(own[0], fold)
            weights, bias = logistic.fit(centred[:, rest], truth[rest], labels.shares, vote.weights[parties])
            logits[fold] = logistic.weigh(weights, centred[:, fold]) + bias
        return logistic.softmax(logits)

    def accuracy(guesses: Floats) -> float:
        return float((guesses.argmax(axis=1) == truth).mean())

    def alone(k: int) -> float:
        right = (scores.centred[k] + scores.centres[k]).argmax(axis=1) == truth
        return float(right[scores.present[k]].sum() / max(scores.present[k].sum(), 1))

    def idle(k: int) -> bool:
        helps = _positive(logistic.log(without(None)[own]) - logistic.log(without(k)[own]))
        signal = _positive(scores.centred[k][own] - scores.centred[k] @ scores.centres[k])
        return not (signal and vote.weights[k] > 0) and (vote.plain or not helps)

    confusion = np.zeros((labels.classes, labels.classes), dtype=np.intp)
    np.add.at(confusion, (truth, without(None).argmax(axis=1)), 1)
    joint = accuracy(without(None))
    return Estimate(
        joint,
        *wilson(joint, len(rows)),
        confusion=confusion.tolist(),
        alone=[alone(k) for k in everyone],
        gain=[joint - accuracy(without(k)) for k in everyone],
        idle=[k for k in everyone if idle(k)],
    )


def wilson(share: float, count: int) -> tuple[float, float]:
    """The 95% interval of a share that was seen in `count` trials."""
    pull = Z_95**2 / count
    middle, half = share + pull / 2, sqrt(pull * share * (1 - share) + pull**2 / 4)
    return min(max((middle - half) / (1 + pull), 0.0), share), max(min((middle + half) / (1 + pull), 1.0), share)


def _positive(values: Floats) -> bool:
    """Whether the mean is more than `Z_SIGNAL` standard errors above zero."""
    return bool(values.mean() * sqrt(len(values)) > Z_SIGNAL * values.std())
