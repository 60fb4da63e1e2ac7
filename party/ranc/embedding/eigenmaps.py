"""Laplacian eigenmaps of a sparse graph (the paper's Eq. 1).

With L = I - D^-1/2 W D^-1/2, the coordinates are D^-1/2 u for the eigenvectors u of L with the smallest eigenvalues,
less the one that is constant. They are scaled to have variance 1 when records are weighted by degree.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import lobpcg
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.extmath import svd_flip

from ranc.embedding.neighbours import Graph
from ranc.shared.arrays import Floats

DIRECT_UP_TO = 300
"""A graph with no more records than this, or than five for each coordinate, is too small for the iterative solver."""
TOLERANCE = 1e-4
"""The largest |L u - eigenvalue u| that is accepted of a unit vector u."""
MAX_STEPS = 300


@dataclass(frozen=True)
class Eigenmap:
    coordinates: Floats
    eigenvalues: Floats
    pieces: int
    """The number of connected components, leaving out the records that have no neighbour."""


def normalised(graph: Graph) -> Graph:
    """D^-1/2 W D^-1/2, which is I - L."""
    degrees: Floats = graph.sum(axis=1)
    scale = sparse.diags_array(1 / np.sqrt(np.where(degrees > 0, degrees, 1)))
    return sparse.csr_array(scale @ graph @ scale)


def eigenmap(graph: Graph, dimensions: int, rng: np.random.Generator) -> Eigenmap:
    """Embed the graph. Records without a neighbour lie at the origin, and coordinates that it cannot fill are zero.

    Each connected component gives L an eigenvalue 0 with a known eigenvector. Those come first, and are not left to
    the solver.
    """
    coordinates, eigenvalues = np.zeros((graph.shape[0], dimensions)), np.ones(dimensions)
    linked = np.flatnonzero(np.diff(graph.indptr))
    if not len(linked):
        return Eigenmap(coordinates, eigenvalues, 0)
    graph = graph[linked][:, linked]
    degrees: Floats = graph.sum(axis=1)
    pieces, piece = connected_components(graph, directed=False)
    volumes = np.bincount(piece, degrees)
    null = sparse.csr_array((np.sqrt(degrees / volumes[piece]), (np.arange(len(piece)), piece)))

    # Random contrasts tell all the pieces apart, even when there are more pieces than coordinates.
    contrasts = min(pieces - 1, dimensions)
    basis, _ = np.linalg.qr(np.column_stack([np.sqrt(volumes), rng.normal(size=(pieces, contrasts))]))
    values, vectors = np.zeros(contrasts), null @ basis[:, 1:]
    if count := min(dimensions - contrasts, len(linked) - pieces):
        more_values, more_vectors = _smoothest(normalised(graph), null.toarray(), count, rng)
        values, vectors = np.append(values, more_values), np.hstack([vectors, more_vectors])

    vectors, _ = svd_flip(vectors, None)
    coordinates[linked, : len(values)] = vectors * np.sqrt(degrees.sum() / degrees)[:, None]
    eigenvalues[: len(values)] = values
    return Eigenmap(coordinates, eigenvalues, pieces)


def _smoothest(adjacency: Graph, null: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The `count` smallest eigenvalues of I - `adjacency` outside the span of `null`, and their vectors."""
    size = adjacency.shape[0]

    def laplacian(vectors: NDArray[Any]) -> Floats:
        # The eigenvalues of L are at most 2, so adding 3 moves the known ones out of the way.
        return np.asarray(vectors - adjacency @ vectors + null @ (3 * null.T @ vectors))

    if size <= max(DIRECT_UP_TO, 5 * count):
        return linalg.eigh(laplacian(np.eye(size)), subset_by_index=(0, count - 1))

    # A block solver, as well-separated clusters give nearly equal eigenvalues, which Lanczos can miss.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        start = rng.normal(size=(size, count))
        values, vectors = lobpcg(laplacian, start, tol=TOLERANCE, maxiter=MAX_STEPS, largest=False)
    residual = np.linalg.norm(laplacian(vectors) - vectors * values, axis=0).max()
    if residual > 10 * TOLERANCE:
        message = f"The eigensolver stopped at a residual of {residual:.1g}, so the coordinates are approximate."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return values, np.asarray(vectors, np.float64)
