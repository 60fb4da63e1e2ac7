"""The scikit-learn estimator."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.preprocessing import normalize
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from ranc.embedding import schemes
from ranc.embedding.constraints import Constraints
from ranc.embedding.eigenmaps import eigenmap
from ranc.embedding.neighbours import Graph, neighbour_graph, undirected
from ranc.embedding.schemes import Scheme
from ranc.embedding.views import Metric, Points, Scaling, check_views
from ranc.embedding.votes import add_up, confidence_levels, cross_check, ends, reweighted
from ranc.shared.arrays import Floats
from ranc.shared.errors import InputError

MAX_POWER = 20
MAX_STRETCH = 10
"""The most by which `transform` scales up a mean of neighbours, where an eigenvalue is near 1 or above."""


class LocalVotingEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Embed records that have several views, trusting most the neighbours on which most views agree.

    Each view votes for the pairs in its nearest-neighbour graph. The pairs with exactly a votes make up level a, and
    the result is the Laplacian eigenmap of a weighted sum of the levels.

    Parameters
    ----------
    n_components : The number of coordinates. For clustering, take about as many as there are clusters.
    n_neighbors : The neighbours that each view lists for each record, or all there are if those are fewer.
    scheme : How the levels are weighted: "fixed" by `power`, "threshold" by `min_votes`, or "learned".
    power : Under "fixed", level a of m has weight (a / m) ** power.
    min_votes : Under "threshold", the votes that a pair needs. By default 2, or 1 for a single view.
    cross_check : Whether to weight each pair also by its rank in the distance over all views.
    metric : "auto", "standard", "euclidean", "tfidf" or "cosine", or a list with one of them for each view.
    random_state : Decides ties, the partners of labelled records and the eigensolver's start.

    Attributes
    ----------
    embedding_ : The coordinates of the training rows, of shape (records, n_components).
    eigenvalues_ : The eigenvalue of the normalised Laplacian for each coordinate, ascending.
    graphs_ : Each view's undirected neighbour graph.
    levels_ : The graph of each level from 1 vote to m, after the constraints and before the cross-check.
    level_weights_ : The weight of each level.
    affinity_matrix_ : The graph that was embedded.
    n_connected_components_ : The pieces of that graph, leaving out records with no neighbour.
    metrics_ : The metric used for each view.
    """

    def __init__(
        self,
        n_components: int = 10,
        *,
        n_neighbors: int = 20,
        scheme: Scheme = "fixed",
        power: float = 2.0,
        min_votes: int | None = None,
        cross_check: bool = True,
        metric: Metric | Sequence[Metric] = "auto",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.scheme = scheme
        self.power = power
        self.min_votes = min_votes
        self.cross_check = cross_check
        self.metric = metric
        self.random_state = random_state

    def fit(
        self,
        X: Sequence[Any],
        y: ArrayLike | None = None,
        *,
        must_link: ArrayLike | None = None,
        cannot_link: ArrayLike | None = None,
    ) -> Self:
        """Embed the views `X`, a list of dense or sparse matrices that have the same records as rows.

        `y` holds a class for each row, or -1 for none. `must_link` and `cannot_link` are lists of pairs of row numbers.
        """
        matrices = check_views(X)
        size = matrices[0].shape[0]
        self._check_parameters(size, len(matrices))
        constraints = Constraints.parse(size, y, must_link, cannot_link)
        metrics: Sequence[Any] = self.metric if isinstance(self.metric, list | tuple) else [self.metric] * len(matrices)
        scalings = [Scaling.fit(matrix, metric) for matrix, metric in zip(matrices, metrics, strict=True)]
        points = [scaling.points(matrix) for scaling, matrix in zip(scalings, matrices, strict=True)]
        seed = int(check_random_state(self.random_state).randint(2**31))
        rng = np.random.default_rng(seed)

        neighbours = min(self.n_neighbors, size - 1)
        graphs = [undirected(neighbour_graph(view, neighbours, rng)) for view in points]
        factors = None
        if self.cross_check and len(points) > 1:
            factors = undirected(cross_check(add_up(graphs), points, points)).maximum(constraints.must)
        levels = constraints.apply(confidence_levels(graphs))
        affinity, weights = self._combine(levels, factors, neighbours, rng)
        affinity = affinity + constraints.class_ties(affinity, neighbours, rng)
        result = eigenmap(affinity, self.n_components, rng)

        self.graphs_, self.levels_, self.level_weights_, self.affinity_matrix_ = graphs, levels, weights, affinity
        self.embedding_, self.eigenvalues_ = result.coordinates, result.eigenvalues
        self.n_connected_components_ = result.pieces
        self.metrics_ = [scaling.metric for scaling in scalings]
        self._scalings, self._points, self._seed, self._n_features_out = scalings, points, seed, self.n_components
        return self

    def fit_transform(
        self,
        X: Sequence[Any],
        y: ArrayLike | None = None,
        *,
        must_link: ArrayLike | None = None,
        cannot_link: ArrayLike | None = None,
    ) -> Floats:
        """As `fit`, and return the coordinates."""
        return self.fit(X, y, must_link=must_link, cannot_link=cannot_link).embedding_.copy()

    def transform(self, X: Sequence[Any]) -> Floats:
        """Place new rows among the training rows, which stay where they are.

        The views vote on a new row's neighbours as in `fit`. It then gets their weighted mean, divided by
        1 - eigenvalue, which is the equation that the training rows satisfy (Nystrom's extension). A row that repeats
        training rows in every view gets their coordinates.
        """
        check_is_fitted(self)
        matrices = check_views(X)
        widths, expected = [matrix.shape[1] for matrix in matrices], [len(s.factors) for s in self._scalings]
        if widths != expected:
            raise InputError(f"The views have {widths} columns. Pass views with {expected}, in the order given to fit.")
        queries = [scaling.points(matrix) for scaling, matrix in zip(self._scalings, matrices, strict=True)]
        rng = np.random.default_rng(self._seed)
        neighbours = min(self.n_neighbors, len(self.embedding_))
        graphs = [neighbour_graph(view, neighbours, rng, new) for view, new in zip(self._points, queries, strict=True)]

        union = add_up(graphs)
        affinity = _first_filled(add_up(confidence_levels(graphs), self.level_weights_), union)
        if self.cross_check and len(queries) > 1:
            affinity = affinity * cross_check(union, queries, self._points)
        placed = normalize(affinity, "l1") @ self.embedding_ / np.maximum(1 - self.eigenvalues_, 1 / MAX_STRETCH)
        twins = _twins(union, queries, self._points)
        repeats = np.diff(twins.indptr) > 0
        placed[repeats] = (normalize(twins, "l1") @ self.embedding_)[repeats]
        return np.asarray(placed)

    def _combine(
        self, levels: list[Graph], factors: "Graph | None", neighbours: int, rng: np.random.Generator
    ) -> tuple[Graph, Floats]:
        """The weighted sum of the levels, and the weights."""
        if factors is not None:
            levels = [level * factors for level in levels]
        if self.scheme == "threshold":
            weights = schemes.threshold_weights(len(levels), self.min_votes or min(2, len(levels)))
            return schemes.reattach_fragments(add_up(levels, weights), add_up(levels), neighbours), weights
        if self.scheme == "learned":
            weights = schemes.learned_weights(levels, self.n_components, rng)
        else:
            weights = schemes.fixed_weights(len(levels), self.power)
        return add_up(levels, weights), weights

    def _check_parameters(self, size: int, views: int) -> None:
        if size < 2:
            raise InputError("There is only one record, so it has no neighbours. Give at least two.")
        if not _within(self.n_components, Integral, size - 1):
            raise InputError(f"{size} records give 1 to {size - 1} components. Change {self.n_components!r} to suit.")
        if not _within(self.n_neighbors, Integral, np.inf):
            raise InputError(f"The number of neighbours is {self.n_neighbors!r}. Make it a whole number from 1 up.")
        if self.scheme not in get_args(Scheme):
            raise InputError(f"There is no scheme {self.scheme!r}. Choose from {', '.join(get_args(Scheme))}.")
        if not _within(self.power, Real, MAX_POWER):
            raise InputError(f"The power is {self.power!r}. Make it a number from 1 to {MAX_POWER}.")
        if self.min_votes is not None and not _within(self.min_votes, Integral, views):
            raise InputError(f"A pair cannot need {self.min_votes!r} votes of {views} views. Ask for 1 to {views}.")
        if isinstance(self.metric, list | tuple) and len(self.metric) != views:
            raise InputError(f"There are {len(self.metric)} metrics for {views} views. Give one, or one for each view.")


def _within(value: Any, kind: type, largest: float) -> bool:
    number: Any = value if isinstance(value, kind) else 0
    return bool(1 <= number <= largest)


def _first_filled(graph: Graph, fallback: Graph) -> Graph:
    """The rows of `graph`, or of `fallback` where a threshold has left them empty."""
    return sparse.csr_array(graph + sparse.diags_array(1.0 * (np.diff(graph.indptr) == 0)) @ fallback)


def _twins(pairs: Graph, queries: Sequence[Points], points: Sequence[Points]) -> Graph:
    """The pairs whose two records are the same in every view."""
    for asking, known in zip(queries, points, strict=True):
        rows, columns = ends(pairs)
        same = (asking.squared_distances(rows, known, columns) == 0) & (asking.present[rows] == known.present[columns])
        pairs = reweighted(pairs, same.astype(np.float64))
    return pairs
