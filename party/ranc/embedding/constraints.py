"""Labels and explicit pairs as changes to the confidence levels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ranc.embedding.eigenmaps import normalised
from ranc.embedding.neighbours import Graph, graph_of, undirected
from ranc.embedding.votes import add_up, ends, reweighted
from ranc.shared.arrays import UNLABELLED, Indices, Mask
from ranc.shared.errors import InputError

TIE_SHARE = 0.5
"""A labelled record's ties to its class weigh this share of the mean degree.

Much heavier ties shrink each class's labelled records to a point, which then says little about the unlabelled ones.
"""


@dataclass(frozen=True)
class Constraints:
    """What is known of the records besides their features."""

    labels: Indices
    must: Graph
    cannot: Graph

    @classmethod
    def parse(cls, size: int, y: ArrayLike | None, must_link: ArrayLike | None, cannot_link: ArrayLike | None) -> Self:
        known = cls(_labels(y, size), _pairs(must_link, "must_link", size), _pairs(cannot_link, "cannot_link", size))
        for pairs, cause in [
            (known.must * known.cannot, "are in both must_link and cannot_link"),
            (known._where(known.must, same=False), "are in must_link but have different labels"),
            (known._where(known.cannot, same=True), "are in cannot_link but have the same label"),
        ]:
            if pairs.nnz:
                rows, columns = pairs.nonzero()
                raise InputError(f"Rows {rows[0]} and {columns[0]} {cause}. Remove one of the two constraints.")
        return known

    def apply(self, levels: Sequence[Graph]) -> list[Graph]:
        """Remove the cannot-link pairs, and move the must-link pairs to the top level.

        Two labelled neighbours keep their proximity. An explicit pair gets at least 1, shared out among the pairs
        of a record that has several, or those records would outweigh all others.
        """
        kept, promoted = [], []
        for level in levels:
            must = level * self.must + self._where(level - level * self.must, same=True)
            cannot = level * self.cannot + self._where(level - level * self.cannot, same=False)
            kept.append(level - must - cannot)
            promoted.append(must)
        return [*kept[:-1], kept[-1] + add_up(promoted).maximum(normalised(self.must))]

    def class_ties(self, affinity: Graph, partners: int, rng: np.random.Generator) -> Graph:
        """The must-link pairs that labels imply between records that need not be neighbours.

        All pairs of a class would make a dense block, so each labelled record draws `partners` of its classmates.
        """
        labelled = np.flatnonzero(self.labels != UNLABELLED)
        labelled = labelled[np.argsort(self.labels[labelled], kind="stable")]
        classes = self.labels[labelled]
        first, sizes = np.searchsorted(classes, classes)[:, None], np.bincount(classes)[classes][:, None]
        steps = rng.integers(1, np.maximum(sizes, 2), (len(labelled), partners))
        rows = np.repeat(labelled, partners)
        drawn = np.asarray(first + (np.arange(len(labelled))[:, None] - first + steps) % sizes, np.intp)
        columns = labelled[drawn.ravel()]
        weight = TIE_SHARE * (affinity.sum() / len(self.labels) or 1) / partners
        return undirected(graph_of(weight * (rows != columns), rows, columns, affinity.shape))

    def _where(self, graph: Graph, *, same: bool) -> Graph:
        """The pairs whose records are both labelled, with the same label or with different ones."""
        left, right = (self.labels[end] for end in ends(graph))
        chosen: Mask = (left != UNLABELLED) & (right != UNLABELLED) & ((left == right) == same)
        return reweighted(graph, graph.data * chosen)


def _labels(y: ArrayLike | None, size: int) -> Indices:
    labels = np.full(size, UNLABELLED)
    if y is None:
        return labels
    given = np.asarray(y, dtype=object)
    if given.shape != (size,):
        raise InputError(f"y has shape {given.shape}. Give one label for each of the {size} rows, or -1 for none.")
    codes: dict[object, int] = {UNLABELLED: UNLABELLED, str(UNLABELLED): UNLABELLED}  # Arrays of text hold "-1".
    for row, label in enumerate(given):
        if not (isinstance(label, str | int | np.integer) or (isinstance(label, float) and label.is_integer())):
            raise InputError(f"y[{row}] is {label!r}, which is no class. Use whole numbers or text, and -1 for none.")
        labels[row] = codes.setdefault(label, len(codes))
    return labels


def _pairs(pairs: ArrayLike | None, name: str, size: int) -> Graph:
    advice = f"{name} must be a list of pairs of two different row numbers from 0 to {size - 1}."
    try:
        given = np.asarray([] if pairs is None else pairs)
    except ValueError:
        raise InputError(advice) from None
    if not given.size:
        given = np.empty((0, 2), np.intp)
    if given.dtype.kind not in "iu" or given.shape[1:] != (2,):
        raise InputError(advice)
    rows, columns = given.T
    if (wrong := (given.min(axis=1) < 0) | (given.max(axis=1) >= size) | (rows == columns)).any():
        raise InputError(f"{advice} Correct {given[wrong][0].tolist()}.")
    return undirected(graph_of(np.ones(len(given)), rows, columns, (size, size))).sign()
