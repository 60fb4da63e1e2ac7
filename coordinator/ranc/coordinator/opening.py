"""The first round of every job: each party fits the labelled rows alone."""

import numpy as np

from ranc.coordinator import apm
from ranc.coordinator.labels import Labels
from ranc.coordinator.views import Views
from ranc.coordinator.vote import Scores
from ranc.shared.arrays import Floats

ROUNDING = 1e-12


def first_round(views: Views, labels: Labels, gamma: float | None) -> tuple[Scores, list[int]]:
    """Each party's scores, leave-one-out on the labelled rows, and the parties that have more to tell."""
    present, parties = views.present, range(len(views.present))
    weights = np.zeros(len(labels.values))
    weights[labels.rows] = 1
    answers = views.teach(dict.fromkeys(parties, labels.over(labels.shares)), weights, gamma)
    centred = np.zeros((len(parties), len(weights), labels.classes))
    centres = np.tile(labels.shares, (len(parties), 1))
    for k in parties:
        held = present[k, labels.rows]
        if held.sum() > 1:
            rows, truth = labels.rows[held], labels.one_hot[held]
            centres[k] = truth.mean(axis=0)
            centred[k] = (answers[k].scores - centres[k]) * present[k, :, None]
            centred[k, rows] = _untilted(centred[k, rows], truth - centres[k])
    return Scores(centred, centres, present), [k for k in parties if answers[k].more]


def _untilted(scores: Floats, truth: Floats) -> Floats:
    """Undo the tilt of -(Y - shares) / (l - 1) that leaving a row out gives the intercept.

    A party short of budget answers in fewer than C - 1 directions. The others carry no tilt, and a correction there
    would copy the labels into the scores.
    """
    values, vectors = apm.spectrum(apm.centre(scores))
    span = vectors[:, values > ROUNDING * len(scores)]
    level = scores + truth @ (span @ span.T) / (len(scores) - 1)
    return np.where(np.abs(level) > ROUNDING, level, 0)
