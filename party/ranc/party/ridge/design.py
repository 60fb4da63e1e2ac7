"""A feature matrix that need not fit in memory, and a linear model on it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ranc.shared.arrays import Floats

Reals: TypeAlias = NDArray[np.floating[Any]]
"""In single or double precision."""
Sparse: TypeAlias = "sparse.csr_array[Any]"

_BLOCK_CELLS = 2**19


def spans(rows: int, width: int) -> Iterator[slice]:
    """Runs of rows that stay in the processor's cache, yet are long enough for a fast matrix product."""
    step = max(256, _BLOCK_CELLS // max(1, width))
    return (slice(start, start + step) for start in range(0, rows, step))


@dataclass(frozen=True, eq=False)
class Design:
    """The n x D matrix [expand(inputs) M | sparse], where M applies `mixing` to the last dense columns.

    Dense columns are built a block of rows at a time. M is applied to coefficients and Gram matrices, which are small.
    """

    inputs: Reals
    sparse: Sparse
    """Its precision is the design's, even if it has no columns."""
    expand: Callable[[Reals], Reals] | None = None
    """From rows of `inputs` to as many columns, followed by those that `mixing` applies to."""
    mixing: Floats | None = None
    """Upper triangular."""
    balanced: bool = False
    """Whether a feature map has evened out the columns and scaled them to total variance 1."""

    @staticmethod
    def of(matrix: Any) -> "Design":
        """A dense or sparse matrix as it is, in double precision."""
        if not isinstance(matrix, np.ndarray):
            return Design(np.zeros((matrix.shape[0], 0)), sparse.csr_array(matrix, dtype=np.float64))
        return Design(np.asarray(matrix, np.float64), sparse.csr_array((len(matrix), 0), dtype=np.float64))

    @property
    def dense_width(self) -> int:
        return int(self.inputs.shape[1] + (0 if self.mixing is None else len(self.mixing)))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.inputs), self.dense_width + self.sparse.shape[1]

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.sparse.dtype)

    def unmixed(self, rows: slice | NDArray[np.intp]) -> Reals:
        """The dense columns of these rows, before M."""
        block = self.inputs[rows].astype(self.dtype, copy=False)
        return self.expand(block) if self.expand else block

    def mix(self, values: Reals, transposed: bool = False) -> Reals:
        """M values, or M' values. `values` has a row for each column of the design, or for each dense one."""
        if self.mixing is None:
            return values
        mixed, last = values.copy(), slice(self.inputs.shape[1], self.dense_width)
        mixed[last] = (self.mixing.T if transposed else self.mixing) @ values[last]
        return mixed

    def dot(self, coef: Floats) -> Floats:
        """The n x C product with D x C coefficients."""
        rows, width = len(self.inputs), self.dense_width
        part = self.sparse
        if part.nnz < part.shape[1]:  # a few rows of a wide design need few of the coefficients
            coef = np.concatenate([coef[:width], coef[width:][part.indices]])
            part = sparse.csr_array((part.data, np.arange(part.nnz), part.indptr), shape=(rows, part.nnz))
        # Coefficients of any size must survive single precision.
        unit = magnitude(coef)
        mixed = self.mix(coef / unit).astype(self.dtype, copy=False)
        product = np.zeros((rows, *coef.shape[1:]))
        if width:
            for span in spans(rows, width):
                product[span] = self.unmixed(span) @ mixed[:width]
        if part.nnz:
            product += part @ mixed[width:]
        product *= unit
        return product


@dataclass(frozen=True, eq=False)
class Fit:
    coef: Floats
    """D x C."""
    bias: Floats

    def predict(self, design: Design) -> Floats:
        return design.dot(self.coef) + self.bias


def magnitude(values: Reals) -> float:
    """A power of two, so exact to divide by, that brings the largest value to between 1 and 2."""
    return float(2.0 ** (int(np.frexp(np.abs(values).max(initial=0.0))[1]) - 1))
