"""A scikit-learn classifier that runs a whole federation in one process."""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import _safe_indexing, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from ranc.coordinator.method import Method
from ranc.local.inprocess import InProcessJob, party_of
from ranc.party.columns import View, view_from_data
from ranc.party.config import Rules
from ranc.shared.arrays import UNLABELLED, Floats, Indices, Mask
from ranc.shared.errors import InputError
from ranc.shared.settings import check_settings


class RANCClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Semi-supervised multi-view classification, with one party for each view and no bound on what they release.

    X is a list of arrays, sparse matrices or data frames with the same rows, or one of them that `groups` divides.
    In y, -1 marks an unlabelled row. `docs/python.md` describes the parameters and attributes.
    """

    def __init__(
        self,
        *,
        groups: Sequence[Any] | None = None,
        solver: str = "consensus",
        learner: str | Sequence[str] = "auto",
        vote: str = "weighted",
        gamma: float | None = None,
        lambda_: float | None = None,
        max_rounds: int | None = None,
        tol: float | None = None,
        tune: bool = False,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.groups = groups
        self.solver = solver
        self.learner = learner
        self.vote = vote
        self.gamma = gamma
        self.lambda_ = lambda_
        self.max_rounds = max_rounds
        self.tol = tol
        self.tune = tune
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Train on all rows, labelled or not."""
        for name in ("_models", "n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        method, given = self._method(), self._views(X, reset=True)
        views = [view for view in given if view is not None]
        if len(views) < len(given):
            raise InputError("A view may be None only in prediction. Give every view to fit.")
        known, labels = _labelled(y)
        if len(known) != len(views[0].ids):
            raise InputError(f"X has {len(views[0].ids)} rows and y has {len(known)}. Mark unlabelled rows with -1.")
        classes, codes = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise InputError("y has labels of one class at most, since -1 marks unlabelled rows. Label two or more.")
        numbered = np.full(len(known), UNLABELLED, np.intp)
        numbered[known] = codes
        parties = [party_of(*pair) for pair in zip(views, self._rules(len(views), len(classes)), strict=True)]
        job = InProcessJob(parties, views[0].ids, numbered, len(classes), method)
        solution = job.solution
        self._models, self._vote = job.finish(), solution.model
        self.classes_: NDArray[Any] = classes
        self.label_distributions_ = solution.probabilities
        self.transduction_ = classes[np.where(known, numbered, solution.probabilities.argmax(axis=1))]
        self.view_weights_ = np.array(solution.weights)
        self.first_vote_estimate_ = float(solution.estimate.accuracy)
        self.singular_values_ = np.array(solution.singular_values)
        self.chosen_ = {"gamma": solution.gamma, "lambda_": solution.lambda_}
        self.n_iter_, self.converged_ = solution.rounds, bool(solution.converged)
        if not self.converged_:
            advice = f"{method.solver} reached its limit of {self.n_iter_} rounds. Raise max_rounds or tol."
            warnings.warn(advice, ConvergenceWarning, stacklevel=2)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The joint model's probabilities. A view that is None is absent, and the others answer."""
        views = self._fitted_views(X)
        present = np.array([view is not None for view in views])
        parts = np.zeros((len(views), max(len(view.ids) for view in views if view), len(self.classes_)))
        for part, model, view in zip(parts, self._models, views, strict=True):
            if view is not None:
                part[:] = model.joint.predict(model.features.design(view, _rows(view)))
        return self._vote.probabilities(parts, np.repeat(present[:, None], parts.shape[1], axis=1))

    def predict(self, X: Any) -> NDArray[Any]:
        """The joint model's likeliest classes."""
        return self._likeliest(self.predict_proba(X))

    def predict_proba_views(self, X: Any) -> list[Floats | None]:
        """Each view's probabilities from its own model, or None for a view that is None."""
        pairs = zip(self._fitted_views(X), self._models, strict=True)
        return [None if view is None else model.probabilities(view, _rows(view)) for view, model in pairs]

    def predict_views(self, X: Any) -> list[NDArray[Any] | None]:
        """Each view's likeliest classes from its own model, or None for a view that is None."""
        return [None if own is None else self._likeliest(own) for own in self.predict_proba_views(X)]

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on the labelled rows."""
        predicted, (known, labels) = self.predict(X), _labelled(y)
        check_consistent_length(predicted, known, sample_weight)
        if not known.any():
            raise InputError("No row to score has a label. Use folds that each hold labelled rows.")
        weights = None if sample_weight is None else np.asarray(sample_weight, float)[known]
        return float(np.average(predicted[known] == labels, weights=weights))

    def __sklearn_is_fitted__(self) -> bool:
        """The usual test would take the parameter `lambda_` for a fitted attribute."""
        return hasattr(self, "_models")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def _likeliest(self, probabilities: Floats) -> NDArray[Any]:
        return np.asarray(self.classes_[probabilities.argmax(axis=1)])

    def _method(self) -> Method:
        state = self.random_state
        seed = state if isinstance(state, Integral) else check_random_state(state).randint(2**31 - 1)
        values = {name: value for name, value in self.get_params().items() if name in Method.model_fields}
        return check_settings(Method, values | {"seed": int(seed)}, type(self).__name__)

    def _rules(self, views: int, classes: int) -> list[Rules]:
        learners = self.learner if isinstance(self.learner, list | tuple) else [self.learner] * views
        if len(learners) != views:
            raise InputError(f"There are {views} views and {len(learners)} learners. Name one, or one for each view.")
        common = {"classes": classes, "release": "all"}
        return [check_settings(Rules, common | {"learner": learner}, type(self).__name__) for learner in learners]

    def _fitted_views(self, X: Any) -> list[View | None]:
        check_is_fitted(self)
        views = self._views(X, reset=False)
        if len(views) != len(self._models):
            raise InputError(
                f"X has {len(views)} views, and the model was fitted with {len(self._models)}. "
                "Give a list with None in the place of an absent view."
            )
        return views

    def _views(self, X: Any, reset: bool) -> list[View | None]:
        if not _is_list_of_views(X):
            X = self._divided(X, reset)
        elif reset and self.groups is not None:
            raise InputError("groups divides one table, and X is a list of views already. Drop groups.")
        views = [None if data is None else _view(data, k) for k, data in enumerate(X)]
        lengths = [len(view.ids) for view in views if view is not None]
        if not lengths:
            raise InputError("X has no view. Give at least one.")
        if len(set(lengths)) > 1:
            raise InputError(f"The views have {', '.join(map(str, lengths))} rows. Give the same records in each.")
        return views

    def _divided(self, X: Any, reset: bool) -> list[Any]:
        if hasattr(X, "iloc") and X.ndim == 2:
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            least = 2 if reset else 1
            X = validate_data(
                self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False, ensure_min_samples=least
            )
        if self.groups is None:
            return [X]
        if isinstance(self.groups, str) or any(np.isscalar(group) for group in self.groups):
            raise InputError("Each of groups is a slice or a list of columns, as in groups=[[0, 1], [2, 3]].")
        groups = [list(group) if isinstance(group, range | tuple) else group for group in self.groups]
        try:
            return [_safe_indexing(X, group, axis=1) for group in groups]
        except (IndexError, KeyError, ValueError) as error:
            raise InputError(f"groups names columns that X does not have: {error}") from None


def _is_list_of_views(X: Any) -> bool:
    """As opposed to one table, which may be a list of rows."""
    return isinstance(X, list | tuple) and (not X or X[0] is None or sparse.issparse(X[0]) or np.ndim(X[0]) >= 2)


def _view(data: Any, number: int) -> View:
    try:
        view = view_from_data(data)
    except InputError as error:
        raise InputError(f"View {number}: {error}") from None
    view.origin = f"View {number}"
    return view


def _rows(view: View) -> Indices:
    return np.arange(len(view.ids))


def _labelled(y: ArrayLike) -> tuple[Mask, NDArray[Any]]:
    """Which rows have a label, and those labels. NumPy turns a -1 among words into "-1", so that counts too."""
    values = column_or_1d(y, warn=True)
    known = np.array([str(value) not in ("-1", "-1.0") for value in values.tolist()], bool)
    if any(value is None or str(value) in ("nan", "<NA>") for value in values.tolist()):
        raise InputError("y has gaps (None or NaN). Mark unlabelled rows with -1.")
    labels = values[known]
    if labels.dtype == object and not any(isinstance(label, str) for label in labels):
        labels = np.array(labels.tolist())
    check_classification_targets(labels)
    return known, labels
