"""Sort the pairs of the views' graphs into confidence levels, and let every view check every pair."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ranc.embedding.neighbours import Graph, proximity
from ranc.embedding.views import Points
from ranc.shared.arrays import Floats, Indices


def add_up(graphs: Sequence[Graph], weights: Floats | None = None) -> Graph:
    """The weighted sum of the graphs."""
    total: Graph = sparse.csr_array(graphs[0].shape)
    for graph, weight in zip(graphs, np.ones(len(graphs)) if weights is None else weights, strict=True):
        total = total + weight * graph
    total.sort_indices()
    return total


def ends(graph: Graph) -> tuple[Indices, Indices]:
    """The row and the column of each entry of `graph.data`."""
    return np.repeat(np.arange(graph.shape[0]), np.diff(graph.indptr)), graph.indices.astype(np.intp)


def reweighted(graph: Graph, weights: Floats) -> Graph:
    """The pairs of `graph` with other weights, less those whose new weight is zero."""
    result = sparse.csr_array((weights, graph.indices, graph.indptr), shape=graph.shape, copy=True)
    result.eliminate_zeros()
    return result.copy()  # Frees the room of the pairs that were dropped.


def confidence_levels(graphs: Sequence[Graph]) -> list[Graph]:
    """Entry a - 1 holds the pairs that exactly a of the graphs have, each with its mean proximity in those graphs."""
    total = add_up(graphs)
    votes = add_up([graph.sign() for graph in graphs]).data
    return [reweighted(total, np.where(votes == a, total.data / a, 0)) for a in range(1, len(graphs) + 1)]


def joint_distances(pairs: Graph, queries: Sequence[Points], points: Sequence[Points]) -> Floats:
    """For each pair, the sum over views of its squared distance as a share of that view's mean.

    A view that lacks either record adds 1, as it would on average for two records drawn at random.
    """
    rows, columns = ends(pairs)
    total = np.zeros(pairs.nnz)
    for asking, known in zip(queries, points, strict=True):
        shares = asking.squared_distances(rows, known, columns) / known.spread()
        total += np.where(asking.present[rows] & known.present[columns], shares, 1)
    return total


def cross_check(pairs: Graph, queries: Sequence[Points], points: Sequence[Points]) -> Graph:
    """Rank each record's candidates by their distance over all views, and return the proximities of those ranks.

    A vote is all or nothing: it does not tell a view that narrowly left a pair out from one in which the two records
    are far apart. This does, at the cost of one distance for each view and pair.
    """
    rows, _ = ends(pairs)
    ranks = np.empty(pairs.nnz, np.intp)
    ranks[np.lexsort((joint_distances(pairs, queries, points), rows))] = np.arange(pairs.nnz) - pairs.indptr[rows]
    return reweighted(pairs, proximity(ranks))
