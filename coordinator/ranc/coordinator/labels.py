"""The labels as the solvers need them, and seeded ways to sample and divide rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ranc.shared.arrays import UNLABELLED, Floats, Indices


@dataclass(frozen=True)
class Labels:
    """The class of each of n records, or `UNLABELLED`."""

    values: Indices
    classes: int

    @cached_property
    def rows(self) -> Indices:
        """The labelled rows."""
        return np.flatnonzero(self.values != UNLABELLED)

    @cached_property
    def one_hot(self) -> Floats:
        """Y, with one row for each labelled row."""
        return np.asarray(self.values[self.rows, None] == np.arange(self.classes), np.float64)

    @cached_property
    def shares(self) -> Floats:
        """Each class's share of the labelled rows."""
        return np.bincount(self.values[self.rows], minlength=self.classes) / len(self.rows)

    def over(self, guesses: Floats) -> Floats:
        """n x C: Y on the labelled rows and `guesses` on the others."""
        filled = np.empty((len(self.values), self.classes))
        filled[:] = guesses
        filled[self.rows] = self.one_hot
        return filled

    def without(self, rows: Indices) -> "Labels":
        """The same records with the labels of `rows` hidden."""
        values = self.values.copy()
        values[rows] = UNLABELLED
        return Labels(values, self.classes)


def sample(count: int, most: int, seed: int) -> Indices:
    """All of `count` positions, or `most` of them at random, in order."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, most, replace=False))


def folds(classes: Indices, count: int, seed: int) -> list[Indices]:
    """Deal the positions of `classes` into at most `count` folds, class by class."""
    shuffled = np.random.default_rng(seed).permutation(len(classes))
    order = shuffled[np.argsort(classes[shuffled], kind="stable")]
    return [order[fold::count] for fold in range(min(count, len(classes)))]
