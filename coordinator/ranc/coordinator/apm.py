"""The accumulated prediction matrix (APM), F = [F_1 ... F_K], which is n x KC.

It is thin, so its singular values and right singular vectors come from the KC x KC Gram matrix. That squares the
condition number: values under `RESOLUTION` times the largest are rounding error, and count as zero.
"""

import numpy as np

from ranc.shared.arrays import Floats

RESOLUTION = 2e-7


def join(blocks: Floats) -> Floats:
    """The APM of K x n x C blocks."""
    return blocks.transpose(1, 0, 2).reshape(blocks.shape[1], -1)


def split(apm: Floats, classes: int) -> Floats:
    """The K x n x C blocks of an APM."""
    return np.ascontiguousarray(apm.reshape(len(apm), -1, classes).transpose(1, 0, 2))


def centre(apm: Floats) -> Floats:
    """H F: each column less its mean."""
    means: Floats = np.ones(len(apm)) @ apm / len(apm)
    return apm - means


def norm(array: Floats) -> float:
    """The Frobenius norm."""
    return float(np.linalg.norm(array))


def spectrum(apm: Floats) -> tuple[Floats, Floats]:
    """The singular values, largest first, and the right singular vectors as columns."""
    squares, vectors = np.linalg.eigh(apm.T @ apm)
    values = np.sqrt(np.maximum(squares[::-1], 0))
    return np.where(values > RESOLUTION * values[0], values, 0), vectors[:, ::-1]


def shrink(apm: Floats, tau: float) -> Floats:
    """Theorem 2: U max(S - tau, 0) V', the minimiser of |X - F|^2 / 2 + tau |X|_*."""
    values, vectors = spectrum(apm)
    kept = vectors[:, values > tau]
    return apm @ ((kept * (1 - tau / values[values > tau])) @ kept.T)


def leading(apm: Floats, rank: int) -> Floats:
    """Theorem 1: A'B = U_r V_r', the gradient of the sum of the `rank` largest singular values."""
    values, vectors = spectrum(apm)
    rank = min(rank, int(np.count_nonzero(values)))
    return apm @ ((vectors[:, :rank] / values[:rank]) @ vectors[:, :rank].T)


def rank_one(apm: Floats, classes: int) -> Floats:
    """Eq. 18 for each class: the nearest 1b' + uv' to the n x K matrix of that class's columns."""
    centred = centre(apm)
    parties = apm.shape[1] // classes
    columns = np.ascontiguousarray(centred.reshape(-1, parties, classes).transpose(2, 1, 0))
    top = np.linalg.eigh(columns @ columns.transpose(0, 2, 1))[1][:, :, -1:]
    nearest: Floats = (top * (top.transpose(0, 2, 1) @ columns)).transpose(2, 1, 0).reshape(apm.shape)
    return apm - centred + nearest
