"""The joint model: how the parties' scores for a record become class probabilities."""

from dataclasses import dataclass, field, fields
from typing import Self

import numpy as np

from ranc.coordinator import logistic
from ranc.coordinator.labels import Labels, sample
from ranc.shared.arrays import Floats, Indices, Mask
from ranc.shared.storage import State

FITTED_SCORES = 100_000
"""A vote is fitted on about this many scores of each party at most, though never on fewer rows than `KEPT_ROWS`."""
KEPT_ROWS = 2000
REFITTED_PARTIES = 8
"""Above this many parties there are too many subsets to refit them all."""


@dataclass(frozen=True)
class Scores:
    """What the parties say of n records."""

    centred: Floats
    """K x n x C: scores less `centres`, and zero where a party lacks the record."""
    centres: Floats
    """K x C: what each party would say with no information."""
    present: Mask

    @classmethod
    def of(cls, raw: Floats, centres: Floats, present: Mask) -> Self:
        centred = raw - centres[:, None]
        centred[~present] = 0
        return cls(centred, centres, present)

    def at(self, rows: Indices) -> "Scores":
        return Scores(self.centred.take(rows, axis=1), self.centres, self.present.take(rows, axis=1))

    def spread(self) -> Floats:
        """Each party's root mean square score on the records that it holds."""
        squares = np.array([np.vdot(block, block) for block in self.centred])
        result: Floats = np.sqrt(squares / np.maximum(self.present.sum(axis=1), 1))
        return result


def plain_vote(scores: Scores, shares: Floats) -> Floats:
    """The paper's probability vote: the sum of the scores, each clipped to [0, 1], scaled to add up to 1."""
    clipped = (scores.centred + scores.centres[:, None]).clip(0, 1) * scores.present[:, :, None]
    return logistic.normalise(clipped.sum(axis=0) + logistic.LEAST_PROBABILITY * shares)


def fit_weights(scores: Scores, labels: Labels, seed: int) -> tuple[Floats, Floats]:
    """The weighted vote's weights and bias, from scores that are leave-one-out on the labelled rows."""
    rows = labels.rows[sample(len(labels.rows), max(FITTED_SCORES // labels.classes, KEPT_ROWS), seed)]
    return logistic.fit(scores.at(rows).centred, labels.values[rows], labels.shares)


@dataclass(frozen=True)
class JointModel:
    """softmax(sum_k weights_k (part_k - centres_k) + bias + nudge), or the plain vote.

    Where parties are absent, the vote is fitted again for those present, on scores kept from labelled rows. So a
    record's probabilities depend on who answered for it, and never on the other records asked about.
    """

    plain: bool
    centres: Floats
    weights: Floats
    bias: Floats
    nudge: Floats
    shares: Floats
    kept_scores: Floats
    kept_classes: Indices
    _refitted: dict[bytes, tuple[Floats, Floats]] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def of(cls, scores: Scores, labels: Labels, seed: int, fitted: tuple[Floats, Floats] | None) -> Self:
        """The vote with the `fitted` weights and bias. Without them it is the plain vote."""
        zero = np.zeros(labels.classes)
        weights, bias = fitted or (np.ones(len(scores.centres)), zero)
        rows = labels.rows[sample(len(labels.rows), KEPT_ROWS if fitted else 0, seed)]
        kept = scores.at(rows).centred
        return cls(fitted is None, scores.centres, weights, bias, zero, labels.shares, kept, labels.values[rows])

    def probabilities(self, parts: Floats, present: Mask) -> Floats:
        """n x C, from K x n x C parts. A part is not read where the K x n `present` is false."""
        return self.vote(Scores.of(parts, self.centres, present))

    def vote(self, scores: Scores) -> Floats:
        """The same, from parts that are centred already."""
        return plain_vote(scores, self.shares) if self.plain else logistic.softmax(self.logits(scores))

    def logits(self, scores: Scores) -> Floats:
        if self.plain:
            return logistic.log(self.vote(scores))
        logits = logistic.weigh(self.weights, scores.centred) + (self.bias + self.nudge)
        for rows in _incomplete(scores.present):
            weights, bias = self._among(scores.present[:, rows[0]])
            logits[rows] = logistic.weigh(weights, scores.at(rows).centred) + bias
        return logits

    def influence(self, scores: Scores) -> list[float]:
        """Each party's share of the vote: its weight times the spread of its scores, or equal in the plain vote."""
        pull = self.weights if self.plain else self.weights * scores.spread()
        return [float(part) for part in pull / (pull.sum() or 1)]

    def _among(self, parties: Mask) -> tuple[Floats, Floats]:
        if not parties.any():
            return self.weights, logistic.log(self.shares)
        if len(parties) > REFITTED_PARTIES and parties.sum() > 2 and self.weights[parties].any():
            return self.weights, self.bias + self.nudge
        key = parties.tobytes()
        if key not in self._refitted:
            weights = np.zeros(len(parties))
            weights[parties], bias = logistic.fit(self.kept_scores[parties], self.kept_classes, self.shares)
            self._refitted[key] = weights, bias + self.nudge
        return self._refitted[key]

    def state(self) -> State:
        return {item.name: getattr(self, item.name) for item in fields(self) if item.init}

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(**state)


def _incomplete(present: Mask) -> list[Indices]:
    """The rows that some party lacks, grouped by who holds them."""
    rows = np.flatnonzero(~present.all(axis=0))
    if not len(rows):
        return []
    rows = rows[np.lexsort(present[:, rows])]
    changes = (present[:, rows[1:]] != present[:, rows[:-1]]).any(axis=0)
    return np.split(rows, np.flatnonzero(changes) + 1)


def fit_vote(scores: Scores, labels: Labels, vote: str, seed: int) -> JointModel:
    """The "plain" or "weighted" vote over these scores."""
    return JointModel.of(scores, labels, seed, None if vote == "plain" else fit_weights(scores, labels, seed))
