"""How well a view's columns can be rebuilt from released numbers, by someone who knows some of its rows."""

from dataclasses import dataclass

import numpy as np

from ranc.party.columns import Encoder, View
from ranc.party.columns.view import MatrixView
from ranc.shared.arrays import Floats, Indices

SHARES = (0.01, 0.1)
MOST_KNOWN = 2000
MOST_TESTED = 3000
MOST_TARGETS = 200
LEAST_KNOWN = 3
MODELS = ("guess", "linear", "nonlinear")


@dataclass(frozen=True)
class Exposure:
    """R^2 on held-out rows for each model, at each of `SHARES`. 1 is exact, and 0 is the column's true mean."""

    column: str
    guess: list[float]
    linear: list[float]
    nonlinear: list[float]

    @property
    def worst(self) -> float:
        return max(*self.linear, *self.nonlinear)


@dataclass(frozen=True)
class Attempt:
    known: list[int]
    """The number of rows known at each of `SHARES`."""
    tested: int
    columns: list[Exposure]
    """The most exposed first."""
    notes: list[str]


def rebuild(view: View, rows: Indices, released: Floats, seed: int = 0) -> Attempt:
    """`released` has one row for each of `rows`, and there are more than twice `LEAST_KNOWN` of those."""
    generator = np.random.default_rng(seed)
    wanted = [round(share * len(rows)) for share in SHARES]
    known = [min(max(count, LEAST_KNOWN), MOST_KNOWN) for count in wanted]
    sample = generator.permutation(len(rows))[: known[-1] + MOST_TESTED]
    names, targets, notes = _targets(view, rows[sample], generator)
    if known != wanted:
        notes.append(f"The rows known are kept between {LEAST_KNOWN} and {MOST_KNOWN:,}, so the shares are not exact.")
    inputs, truth = _standard(released[sample]), targets[known[-1] :]
    predictions = [_predict(inputs[:count], targets[:count], inputs[known[-1] :], seed) for count in known]
    errors = np.array([[((p - truth) ** 2).sum(axis=0) for p in each] for each in predictions])
    spread = ((truth - truth.mean(axis=0)) ** 2).sum(axis=0)
    columns, constant = [], 0
    for name in dict.fromkeys(names):
        own = np.array([other == name for other in names])
        if np.ptp(truth[:, own], axis=0).any():
            scores = 1 - errors[:, :, own].sum(axis=2) / spread[own].sum()
            columns.append(Exposure(name, *scores.T.tolist()))
        else:
            constant += 1
    if constant:
        notes.append(f"Columns that do not vary on the held-out rows were not scored: {constant:,}.")
    return Attempt(known, len(truth), sorted(columns, key=lambda column: -column.worst), notes)


def _targets(view: View, rows: Indices, generator: np.random.Generator) -> tuple[list[str], Floats, list[str]]:
    """Encoded columns, each with the name of the column that it comes from. A category or a text gives several."""
    encoder = Encoder.fit(view, rows)
    encoded = encoder.transform(view, rows)
    width, terms = encoded.dense.shape[1], np.bincount(encoded.sparse.indices, minlength=encoded.sparse.shape[1])
    room = MOST_TARGETS - min(int(np.count_nonzero(terms)), MOST_TARGETS // 2)
    dense = np.sort(generator.permutation(width)[:room])
    frequent = np.argsort(-terms, kind="stable")[: MOST_TARGETS - len(dense)]
    targets = np.hstack([encoded.dense[:, dense], encoded.sparse[:, frequent].toarray()]).astype(float)
    chosen = np.concatenate([dense, width + frequent]).tolist()
    if isinstance(view, MatrixView):
        names = [f"column {view.kept[at]}" for at in chosen]
    else:
        every = [*(encoder.dense_names or []), *(encoder.sparse_names or [])]
        names = [every[at] for at in chosen]
    notes = []
    if len(chosen) < width + len(terms):
        notes.append(
            f"Only {len(chosen)} of {width + len(terms):,} encoded columns were tried: a random choice of the dense "
            "ones, and the most frequent of the sparse ones, such as words."
        )
    return names, targets, notes


def _standard(matrix: Floats) -> Floats:
    scale = matrix.std(axis=0)
    standard: Floats = (matrix - matrix.mean(axis=0)) / np.where(scale > 0, scale, 1)
    return standard


def _predict(inputs: Floats, targets: Floats, tested: Floats, seed: int) -> list[Floats]:
    """One prediction for each of `MODELS`."""
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.linear_model import RidgeCV

    mean, scale, standard = targets.mean(axis=0), targets.std(axis=0), _standard(targets)
    fitted = standard[:, 0] if standard.shape[1] == 1 else standard
    models = (
        RidgeCV(np.logspace(-4, 4, 9), alpha_per_target=True),
        ExtraTreesRegressor(40, min_samples_leaf=3, max_features=min(inputs.shape[1], 16), random_state=seed),
    )
    return [mean, *(mean + scale * m.fit(inputs, fitted).predict(tested).reshape(len(tested), -1) for m in models)]
