"""The rows of non-zero weight, centred and weighted, as an operator that is never formed."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import get_blas_funcs

from ranc.party.ridge.design import Design, Reals, Sparse, spans
from ranc.shared.arrays import Floats
from ranc.shared.errors import InputError

LARGEST_EXACT = 4096
"""The longest side that is factorised."""
_KEPT_BYTES = 2**27
"""Dense columns up to this size are built once. Larger ones are rebuilt on every pass.

Kernel features get a quarter of it, since rebuilding them in the cache is about as quick as fetching them.
"""


class Weighted:
    """A = W^1/2 (X - 1 mean') on the m rows of non-zero weight, of which there is at least one.

    The centring is implicit: with q the unit vector along the weights' roots, A = (I - qq') W^1/2 X.
    `earlier` is another weighting of the design. If this one only adds rows to it, its Gram matrix is built upon.
    """

    def __init__(self, design: Design, weights: Floats, earlier: "Weighted | None" = None) -> None:
        self.design, self.weights = design, weights
        self.active = np.flatnonzero(weights)
        self.root = np.sqrt(weights[self.active])[:, None]
        self.total = float(weights.sum())
        self.q = self.root / np.sqrt(self.total)
        self.count, self.width, self.dense_width = len(self.active), design.shape[1], design.dense_width
        self.dtype = design.dtype
        self.is_dual = self.count < self.width
        self.size = min(self.count, self.width)
        self.can_factorise = self.size <= LARGEST_EXACT
        self._is_uniform = bool((self.root == 1).all())
        self._moments: tuple[Floats, Floats] | None = None
        extends = (
            earlier and earlier._moments and np.array_equal(weights[earlier.active], earlier.weights[earlier.active])
        )
        self._earlier = earlier if extends else None

    def centre(self, targets: Floats) -> tuple[Floats, Floats]:
        """From n x C targets, the m x C right-hand side and the weighted mean."""
        mean = self.weights @ targets / self.total
        return self.root * (targets[self.active] - mean), mean

    def project(self, values: Reals) -> Reals:
        return np.asarray(values - self.q * (self.q.T @ values))

    def forward(self, coef: Reals) -> Reals:
        """A coef."""
        mixed = self.design.mix(coef).astype(self.dtype, copy=False)
        product = np.zeros((self.count, coef.shape[1]))
        for span, block in self.blocks():
            product[span] = block @ mixed[: self.dense_width]
        if self.width > self.dense_width:
            product += self.sparse @ mixed[self.dense_width :]
        return self.project(product)

    def back(self, values: Reals) -> Reals:
        """A' values."""
        return self.design.mix(self._unmixed_back(self.project(values)), transposed=True)

    def rotated(self, basis: Reals, triangular: bool = False) -> Iterator[tuple[slice, Reals]]:
        """A basis, a block of rows at a time. An upper triangular basis takes half the work."""
        rotate = self.rotation(basis, triangular)
        return ((span, rotate(span, block)) for span, block in self.blocks())

    def rotation(self, basis: Reals, triangular: bool = False) -> Callable[[slice, Reals], Reals]:
        """What `rotated` does to one of `blocks`."""
        dtype = self.design.inputs.dtype  # even where the Gram matrix needs more digits than the inputs have
        mixed = np.ascontiguousarray(self.design.mix(basis), dtype)
        offset = (self._offset @ mixed).astype(dtype)
        trmm = get_blas_funcs("trmm", dtype=dtype)

        def rotate(span: slice, precise: Reals) -> Reals:
            block = precise.astype(dtype, copy=False)
            if self.width > self.dense_width:
                product = self.sparse[span] @ mixed[self.dense_width :]
                product += block @ mixed[: self.dense_width]
            else:
                product = trmm(1.0, mixed.T, block.T, lower=1).T if triangular else block @ mixed
            product -= offset if self._is_uniform else self.root[span] * offset
            return np.asarray(product)

        return rotate

    def blocks(self) -> Iterable[tuple[slice, Reals]]:
        """The dense columns before mixing: weighted, and centred only roughly."""
        fits = self.count * self.dense_width * self.dtype.itemsize <= _KEPT_BYTES // (4 if self.design.expand else 1)
        return self._kept if fits else self._build()

    @cached_property
    def sparse(self) -> Sparse:
        """The sparse columns: weighted, and not centred."""
        part = self.design.sparse if self.count == len(self.weights) else self.design.sparse[self.active]
        return part if self._is_uniform else sparse.csr_array(part.multiply(self.root.astype(self.dtype)))

    @cached_property
    def mean(self) -> Floats:
        """The weighted mean of the design's rows."""
        mean = self._offset.copy()
        mean[: self.dense_width] += self._shift
        return np.asarray(self.design.mix(mean, transposed=True), np.float64)

    @cached_property
    def energy(self) -> Floats:
        """Each column's centred sum of squares, before mixing."""
        squares = np.zeros(self.width)
        for _, block in self.blocks():
            squares[: self.dense_width] += np.einsum("ij,ij->j", block, block)
        squares[self.dense_width :] = np.bincount(self.sparse.indices, self.sparse.data**2, self.sparse.shape[1])
        centred = _finite(squares) - self.total * self._offset**2
        return np.where(centred > 1e-12 * squares, centred, 0.0)

    def smaller_gram(self) -> Reals:
        """AA' if there are fewer rows than columns, and otherwise A'A."""
        return self._kernel() if self.is_dual else self.gram()

    def gram(self) -> Floats:
        """A'A, summed in double precision."""
        gram, sums = self._moments = self._moments or self._sum_moments()
        gram = gram - np.outer(sums, sums / self.total)
        mixed = self.design.mix(self.design.mix(gram, transposed=True).T, transposed=True)
        return np.asarray(_finite(mixed), np.float64)

    def _sum_moments(self) -> tuple[Floats, Floats]:
        """The second and first moments, before mixing and exact centring."""
        if self._earlier and self._earlier._moments:
            added = np.where(self._earlier.weights > 0, 0.0, self.weights)
            if not added.any():
                return self._earlier._moments
            rest = Weighted(self.design, added)
            rest._shift = self._shift
            gram, sums = rest._sum_moments()
            return gram + self._earlier._moments[0], sums + self._earlier._moments[1]
        width = self.dense_width
        gram, sums = np.zeros((self.width, self.width)), np.zeros(self.width)
        for span, block in self.blocks():
            gram[:width, :width] += block.T @ block
            sums[:width] += self.root[span, 0].astype(self.dtype) @ block
            if self.width > width > 0:
                gram[width:, :width] += self.sparse[span].T @ block
        if self.width > width:
            gram[:width, width:] = gram[width:, :width].T
            gram[width:, width:] = _outer(self.sparse.T)
            sums[width:] = self.sparse.T @ self.root[:, 0]
        return gram, sums

    def _kernel(self) -> Reals:
        dense = np.vstack([block for _, block in self.blocks()])
        dense = self.design.mix(dense.T, transposed=True).T
        kernel: Reals = dense @ dense.T
        if self.sparse.nnz:
            kernel += _outer(self.sparse)
        q = self.q.astype(self.dtype)
        pull = _finite(kernel) @ q
        pull -= q * (q.T @ pull) / 2
        kernel -= np.hstack([q, pull]) @ np.hstack([pull, q]).T
        return kernel

    @cached_property
    def _shift(self) -> Reals:
        """A typical value of each dense column. Taking it off first keeps a large mean from swamping the rest."""
        if self._earlier:
            return self._earlier._shift
        sample = self.design.unmixed(self.active[:: max(1, self.count // 64)])
        return np.array(np.sort(sample, axis=0)[len(sample) // 2])

    @cached_property
    def _offset(self) -> Floats:
        """The mean that remains after the shift."""
        if self._moments is None:
            return self._unmixed_back(self.root)[:, 0] / self.total
        return self._moments[1] / self.total

    @cached_property
    def _kept(self) -> list[tuple[slice, Reals]]:
        return list(self._build())

    def _build(self) -> Iterator[tuple[slice, Reals]]:
        # A sparse design's blocks are as wide as its Gram matrix once they are rotated.
        for span in spans(self.count, max(self.dense_width, min(self.width, 512))):
            block = self.design.unmixed(self.active[span])
            block -= self._shift
            if not self._is_uniform:
                block *= self.root[span].astype(self.dtype)
            yield span, block

    def _unmixed_back(self, values: Reals) -> Floats:
        values = values.astype(self.dtype, copy=False)
        product = np.zeros((self.width, values.shape[1]))
        for span, block in self.blocks():
            product[: self.dense_width] += (values[span].T @ block).T
        if self.width > self.dense_width:
            product[self.dense_width :] = self.sparse.T @ values
        return product


def _outer(matrix: Any) -> Reals:
    """S S' as a dense matrix. Well-filled columns go through BLAS, which is faster for them."""
    columns = sparse.csc_array(matrix)
    is_full = np.diff(columns.indptr) > columns.shape[0] / 16
    thin, full = columns[:, ~is_full], columns[:, is_full]
    product: Reals = (thin @ thin.T).toarray().T
    for span in spans(full.shape[1], full.shape[0]):
        block = full[:, span].toarray()
        product += block @ block.T
    return product


def _finite(squares: Reals) -> Reals:
    if not np.isfinite(squares).all():
        raise InputError("A column's values are too large to square. Rescale it, or use the learner auto.")
    return squares
