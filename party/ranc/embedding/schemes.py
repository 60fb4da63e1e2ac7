"""Three ways to combine the confidence levels into one graph.

Each adds the levels up first and normalises the sum. On its own a high level is nearly empty, and its Laplacian would
describe little but the records that it leaves out.
"""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np
from scipy.sparse.csgraph import connected_components

from ranc.embedding.eigenmaps import eigenmap
from ranc.embedding.neighbours import Graph
from ranc.embedding.views import Points
from ranc.embedding.votes import add_up, ends, reweighted
from ranc.shared.arrays import Floats

Scheme: TypeAlias = Literal["fixed", "threshold", "learned"]

SMOOTHING = 5
"""The exponent r of multiview spectral embedding. Near 1, the best level would take all the weight."""
LENGTH_FLOOR = 0.01
"""Added to each level's mean squared length, as a share of the longest, so that no weight grows without bound."""
MAX_ALTERNATIONS = 10
WEIGHT_TOLERANCE = 0.05
"""Alternation ends when no weight changes by more than this share of itself."""


def fixed_weights(views: int, power: float) -> Floats:
    """(a / m) ** power for level a of m. With power 1 the sum of the levels is the mean of the views' graphs."""
    return np.asarray((np.arange(1, views + 1) / views) ** power, np.float64)


def threshold_weights(views: int, min_votes: int) -> Floats:
    """1 for the levels with at least `min_votes` votes, and 0 for the others."""
    return (np.arange(1, views + 1) >= min_votes).astype(np.float64)


def reattach_fragments(graph: Graph, union: Graph, neighbours: int) -> Graph:
    """Give all their pairs back to the records that a threshold left in a piece of at most `neighbours` records.

    Each such fragment would otherwise use up a coordinate.
    """
    _, piece = connected_components(graph, directed=False)
    stranded = np.bincount(piece)[piece] <= neighbours
    rows, columns = ends(union)
    return graph.maximum(reweighted(union, union.data * (stranded[rows] | stranded[columns])))


def learned_weights(levels: Sequence[Graph], dimensions: int, rng: np.random.Generator) -> Floats:
    """Alternate between embedding the weighted sum, and weighting each level by how close its pairs came to lie.

    With t_a the mean squared length of level a's pairs, the sum of alpha_a ** r * t_a is least on the simplex at
    alpha_a ~ t_a ** (-1 / (r - 1)), and the level's weight is alpha_a ** r. An empty level takes the weight of the
    level below it, for the sake of new rows whose pairs reach it.
    """
    weights = fixed_weights(len(levels), 1)
    filled = np.flatnonzero([level.nnz for level in levels])
    stand_in = np.maximum(np.searchsorted(filled, np.arange(len(levels)), side="right") - 1, 0)
    for _ in range(MAX_ALTERNATIONS):
        coordinates = eigenmap(add_up(levels, weights), dimensions, rng).coordinates
        lengths = np.array([_mean_squared_length(levels[a], coordinates) for a in filled.tolist()])
        if lengths.max(initial=0) < 1e-12:  # No pair is stretched, so nothing tells the levels apart.
            break
        update = (lengths / lengths.max() + LENGTH_FLOOR) ** (-SMOOTHING / (SMOOTHING - 1))
        previous, weights = weights, update[stand_in] / update.max()
        if np.allclose(weights, previous, rtol=WEIGHT_TOLERANCE, atol=0):
            break
    return weights


def _mean_squared_length(level: Graph, coordinates: Floats) -> float:
    points = Points(coordinates, np.ones(len(coordinates), np.bool_), np.inf)
    rows, columns = ends(level)
    return float(np.average(points.squared_distances(rows, points, columns), weights=level.data))
