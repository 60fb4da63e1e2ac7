"""A view's feature map: fitted once on a cohort, and from then on a fixed function of each row."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import sparse

from ranc.party.columns import Encoder, View
from ranc.party.features.counts import Counts
from ranc.party.features.landmarks import LINEAR_SHARE, Landmarks
from ranc.party.features.numbers import Numbers
from ranc.party.features.routing import dense_columns, route, runs, sparse_columns, stacked
from ranc.party.ridge.design import Design, Reals, Sparse
from ranc.shared.arrays import Floats, Indices
from ranc.shared.errors import InputError
from ranc.shared.storage import State

_LARGEST_DOUBLE = 1500
"""A larger cohort has its features in single precision, where that is accurate enough."""
_SAMPLE_ROWS, _SAMPLE_CELLS, _LEAST_SAMPLE_ROWS = 20_000, 2**23, 1000
_TOPIC_SHARE = 1 / 3
_STAGES = {"numbers": Numbers, "counts": Counts, "landmarks": Landmarks}


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """`auto` gives [topics | numbers | their kernel | terms], and `rbf` gives [topics | numbers | kernel of both].

    A view lacks the parts that it has no columns for. Numbers and counts share the total variance of 1 equally.
    """

    encoder: Encoder
    learner: str
    encoded_width: int
    """How many dense columns the encoder gives."""
    number_columns: Indices
    count_columns: Indices
    precision: str = "float64"
    numbers: Numbers | None = None
    counts: Counts | None = None
    landmarks: Landmarks | None = None

    @staticmethod
    def fit(view: View, rows: Indices, learner: Literal["auto", "linear", "rbf"], seed: int) -> "FeatureMap":
        if not len(rows):
            raise InputError(f"{view.origin} has no records to fit on. Check that its ids match the others'.")
        encoder = Encoder.fit(view, rows)
        width = encoder.transform(view, rows[:1]).dense.shape[1]
        if learner == "linear":
            return FeatureMap(encoder, learner, width, rows[:0].copy(), rows[:0].copy())
        rng = np.random.default_rng(seed)
        number_columns, count_columns = route(encoder, view, rows)
        if learner == "rbf":
            count_columns = np.setdiff1d(count_columns, number_columns)
        precision = "float32" if len(rows) > _LARGEST_DOUBLE else "float64"
        fitted = FeatureMap(encoder, learner, width, number_columns, count_columns, precision)
        if len(count_columns):
            parts = [sparse_columns(encoder.transform(view, run), count_columns) for run in fitted._runs(rows)]
            fitted = replace(fitted, counts=Counts.fit(stacked(parts, axis=0), precision, rng))
        size = max(_LEAST_SAMPLE_ROWS, min(_SAMPLE_ROWS, _SAMPLE_CELLS // max(1, len(number_columns))))
        sample = rows if len(rows) <= size else np.sort(rng.choice(rows, size, replace=False))
        if len(number_columns):
            dense = [dense_columns(encoder.transform(view, run), number_columns) for run in fitted._runs(sample)]
            fitted = replace(fitted, numbers=Numbers.fit(np.vstack(dense)))
        if fitted._kernel_start == fitted._input_width:
            return fitted
        inputs = fitted._inputs(view, sample)[0][:, fitted._kernel_start :]
        return replace(fitted, landmarks=Landmarks.fit(inputs, rng))

    def design(self, view: View, rows: Indices) -> Design:
        """The features of any rows, of the fitted view or of one that `encoder.read` gave."""
        if self.learner == "linear":
            encoded = self.encoder.transform(view, rows)
            return Design(np.asarray(encoded.dense, np.float64), _cast(encoded.sparse, "float64"))
        inputs, terms = self._inputs(view, rows)
        if self.landmarks is None:
            return Design(inputs, terms, balanced=True)
        return Design(inputs, _cast(terms, self._working_precision), self._expand, self._mixing, True)

    def state(self) -> State:
        state = _fields(self) | {"encoder": self.encoder.state()}
        return state | {name: _fields(state[name]) for name in _STAGES if state[name]}

    @staticmethod
    def restore(state: State) -> "FeatureMap":
        parts: State = {name: stage(**state[name]) for name, stage in _STAGES.items() if state[name]}
        parts["encoder"] = Encoder.restore(state["encoder"])
        return FeatureMap(**state | parts)

    def _inputs(self, view: View, rows: Indices) -> tuple[Reals, Sparse]:
        """[topics | numbers], with the kernel's columns at total variance 1, and the terms."""
        inputs, parts, start = np.empty((len(rows), self._input_width), self.precision), [], 0
        is_rbf, split = self.learner == "rbf", self._topic_width
        for run in self._runs(rows):
            encoded, block = self.encoder.transform(view, run), inputs[start : start + len(run)]
            start += len(run)
            if self.numbers:
                block[:, split:] = self.numbers(dense_columns(encoded, self.number_columns))
            if self.counts:
                terms, block[:, :split] = self.counts(sparse_columns(encoded, self.count_columns))
                if not is_rbf:
                    block[:, :split] *= self._share * _TOPIC_SHARE**0.5
                    terms.data *= self._share * (1 - _TOPIC_SHARE) ** 0.5
                    parts.append(terms)
            if is_rbf:
                block *= self._share
        return inputs, stacked(parts or [sparse.csr_array((len(rows), 0), dtype=inputs.dtype)], axis=0)

    def _expand(self, inputs: Reals) -> Reals:
        assert self.landmarks
        start, width = self._kernel_start, inputs.shape[1]
        block = np.empty((len(inputs), width + len(self.landmarks.points)), inputs.dtype)
        block[:, :start], block[:, start:width] = inputs[:, :start], inputs[:, start:] * (LINEAR_SHARE * self._gain)
        self.landmarks.kernel(inputs[:, start:], block[:, width:])
        return block

    def _runs(self, rows: Indices) -> list[Indices]:
        return runs(rows, max(len(self.number_columns), self.encoded_width))

    @cached_property
    def _mixing(self) -> Floats:
        assert self.landmarks
        return self._gain * self.landmarks.whitening

    @cached_property
    def _working_precision(self) -> str:
        assert self.landmarks
        return self.precision if self.landmarks.suits_single_precision else "float64"

    @property
    def _gain(self) -> float:
        assert self.landmarks
        return self.landmarks.gain * (1.0 if self.learner == "rbf" else self._share)

    @property
    def _share(self) -> float:
        return float(0.5**0.5) if self.numbers and self.counts else 1.0

    @property
    def _topic_width(self) -> int:
        return self.counts.topic_width if self.counts else 0

    @property
    def _input_width(self) -> int:
        return self._topic_width + len(self.number_columns)

    @property
    def _kernel_start(self) -> int:
        return 0 if self.learner == "rbf" else self._topic_width


def _cast(matrix: Any, precision: str) -> Sparse:
    cast: Sparse = matrix.astype(precision, copy=False)
    return cast


def _fields(stage: Any) -> State:
    return {field.name: getattr(stage, field.name) for field in fields(stage)}
