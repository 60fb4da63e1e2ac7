"""One view's nearest-neighbour graph (the paper's Eq. 2 and 3), found block by block.

Proximity depends only on a neighbour's rank, which puts every view on one scale whatever its units or dimension.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot
from threadpoolctl import ThreadpoolController

from ranc.embedding.views import Matrix, Points
from ranc.shared.arrays import Floats, Indices

Graph: TypeAlias = "sparse.csr_array[np.float64]"

HALF_RANK = 3
"""The rank, counted from 0, at which proximity has fallen to a half."""
SINGLE_PRECISION_FROM = 10_000
"""With this many records, the shortlist is drawn up in single precision, which takes half the time."""
SPARE = 5
"""How many more candidates than neighbours are shortlisted, for exact distances to decide between."""
BLOCK_ROWS = 48
MAX_THREADS = 8


def proximity(ranks: Indices) -> Floats:
    """1 for the nearest neighbour, and falling."""
    return HALF_RANK / (HALF_RANK + ranks.astype(np.float64))


def graph_of(weights: Floats, rows: Indices, columns: Indices, shape: tuple[int, int]) -> Graph:
    return sparse.csr_array((weights, (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)


def undirected(graph: Graph) -> Graph:
    """Join two records if either lists the other, with the mean of the two directions as their proximity."""
    return (graph + sparse.csr_array(graph.T)) * 0.5


def neighbour_graph(points: Points, k: int, rng: np.random.Generator, queries: Points | None = None) -> Graph:
    """Row i holds the proximities of the `k` points nearest to query i.

    Without `queries`, the points are queried themselves, and none is its own neighbour. Ties fall in an order drawn
    from `rng`: files are often sorted by class, and views that all broke ties by row number would seem to agree.
    """
    asking = points if queries is None else queries
    shape = len(asking.present), len(points.present)
    rows, known = np.flatnonzero(asking.present), rng.permutation(np.flatnonzero(points.present))
    if not (len(rows) and len(known)):
        return sparse.csr_array(shape)

    shortlist = known[_shortlist(asking.matrix[rows], points.matrix[known], min(k + 1 + SPARE, len(known)))]
    sources = np.broadcast_to(rows[:, None], shortlist.shape)
    distances = asking.squared_distances(sources.ravel(), points, shortlist.ravel()).reshape(shortlist.shape)
    if queries is None:
        distances[shortlist == sources] = np.inf
    ranks = distances.argsort(axis=1, kind="stable").argsort(axis=1)
    chosen = (ranks < k) & (distances < points.reach)
    return graph_of(proximity(ranks[chosen]), sources[chosen], shortlist[chosen], shape)


def _shortlist(queries: Matrix, points: Matrix, count: int) -> Indices:
    """For each query, the positions of the `count` nearest points, in ascending order of position."""
    size = points.shape[0]
    depth = max(1, int(np.sqrt(size / count)))
    padding = -size % depth
    left: Any = queries
    right: Any
    if isinstance(points, np.ndarray):
        # |q - p|^2 = |q|^2 + [q, 1] . [-2p, |p|^2], and the first term does not change the order.
        precision = np.float32 if size >= SINGLE_PRECISION_FROM else np.float64
        unit = np.abs(points).max() or 1.0
        left = np.column_stack([left / unit, np.ones(left.shape[0])]).astype(precision)
        right = np.zeros((left.shape[1], size + padding), precision)
        right[:, :size] = np.vstack([-2 / unit * points.T, row_norms(points / unit, squared=True)])
    else:
        right = sparse.csr_array(-points.T)  # Sparse points have unit length.
        right.resize(points.shape[1], size + padding)

    def search(start: int) -> Indices:
        scores = safe_sparse_dot(left[start : start + BLOCK_ROWS], right, dense_output=True)
        scores[:, size:] = np.inf
        return _smallest(scores.reshape(len(scores), depth, -1), count)

    blas = ThreadpoolController().select(user_api="blas")
    threads = min(MAX_THREADS, max((library["num_threads"] for library in blas.info()), default=1))
    with blas.limit(limits=1), ThreadPoolExecutor(threads) as pool:
        return np.vstack(list(pool.map(search, range(0, left.shape[0], BLOCK_ROWS))))


def _smallest(scores: NDArray[np.floating[Any]], count: int) -> Indices:
    """Where the `count` smallest entries of each matrix `scores[i]` are, as flat positions.

    They lie in the `count` columns with the smallest minima. Taking minima is many times faster than partitioning, so
    only those columns are partitioned.
    """
    columns = scores.min(axis=1).argpartition(count - 1, axis=1)[:, :count]
    candidates = np.take_along_axis(scores, columns[:, None, :], axis=2).reshape(len(scores), -1)
    layer, column = np.divmod(candidates.argpartition(count - 1, axis=1)[:, :count], count)
    return np.sort(layer * scores.shape[2] + np.take_along_axis(columns, column, axis=1), axis=1)
