"""Robust scaling of dense columns, so that no unit, skew or outlier dominates a distance."""

from dataclasses import dataclass

import numpy as np

from ranc.party.ridge.design import Reals
from ranc.shared.arrays import Floats, Mask

_CLIP = 3.0


@dataclass(frozen=True, eq=False)
class Numbers:
    """A column with two values becomes 0 or 2. Any other becomes asinh((x - median) / IQR), standardised and clipped.

    The result is centred and has total variance 1. A constant column becomes 0.
    """

    is_flag: Mask
    origin: Floats
    spread: Floats
    low: Floats
    high: Floats
    mean: Floats
    gain: Floats

    @classmethod
    def fit(cls, sample: Reals) -> "Numbers":
        # Halves, so that no difference of finite values overflows.
        ordered = np.sort(np.divide(sample.T, 2, dtype=np.float64, order="C"), axis=1)
        least, lower, median, upper, most = np.quantile(ordered, [0, 0.25, 0.5, 0.75, 1], axis=1)
        is_flag = ((ordered == least[:, None]) | (ordered == most[:, None])).all(1)
        extent = np.where(most > least, most - least, 1.0)
        deviation = ((ordered - median[:, None]) / extent[:, None]).std(1) * extent
        spread = np.where(is_flag, extent, np.where(upper > lower, upper - lower, deviation))
        origin = np.asarray(np.where(is_flag, least, median), np.float64)
        values = _compressed(sample, origin, spread, is_flag)
        centre, deviation = values.mean(0), np.where(is_flag, 0.5, values.std(0))
        low = np.where(is_flag, 0.0, centre - _CLIP * deviation)
        high = np.where(is_flag, most > least, centre + _CLIP * deviation)
        values = np.clip(values, low, high)
        total = float((values.var(0) / deviation**2).sum()) or 1.0
        return cls(is_flag, origin, spread, low, high, values.mean(0), 1 / (deviation * np.sqrt(total)))

    def __call__(self, columns: Reals) -> Floats:
        values = _compressed(columns, self.origin, self.spread, self.is_flag)
        np.clip(values, self.low, self.high, out=values)
        values -= self.mean
        values *= self.gain
        return values


def _compressed(columns: Reals, origin: Floats, spread: Floats, is_flag: Mask) -> Floats:
    values = np.divide(columns, 2, dtype=np.float64)
    values -= origin
    with np.errstate(over="ignore"):
        values /= spread
    np.clip(values, -1e150, 1e150, out=values)
    size = np.abs(values)
    # asinh, which NumPy computes several times more slowly than a logarithm and a root.
    np.copyto(values, np.copysign(np.log(size + np.sqrt(size * size + 1)), values), where=~is_flag)
    return values
