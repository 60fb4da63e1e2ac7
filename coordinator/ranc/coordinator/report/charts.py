"""Where the marks and ticks of the report's charts go, in SVG coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, log10
from typing import NamedTuple

MOST_POINTS = 400
MOST_TICKS = 6
LEAST_RESIDUAL = 1e-16


class Frame(NamedTuple):
    width: int
    height: int
    left: int
    right: int
    top: int
    bottom: int


FRAME = Frame(width=440, height=250, left=52, right=428, top=12, bottom=208)


class Point(NamedTuple):
    x: float
    y: float
    number: int
    value: float


@dataclass(frozen=True)
class Chart:
    points: list[Point]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    slot: float
    """The width that each point has to itself."""


def convergence(history: Sequence[float]) -> Chart:
    """Residuals by round, on a logarithmic axis."""
    heights = [log10(max(residual, LEAST_RESIDUAL)) for residual in history]
    low = floor(min(heights, default=0))
    step = _step(max(max(heights, default=0) - low, 1), whole=True)
    return _chart(history, heights, [(tick, f"{10.0**tick:g}") for tick in _ticks(low, heights, step)])


def spectrum(values: Sequence[float]) -> Chart:
    """Singular values, largest first, on an axis from zero."""
    step = _step(max(values, default=0) or 1, whole=False)
    return _chart(values, values, [(tick, f"{tick:g}") for tick in _ticks(0, values, step)])


def _step(span: float, *, whole: bool) -> float:
    """The least of 1, 2 or 5 times a power of ten that covers `span` in `MOST_TICKS` steps."""
    least = max(span / MOST_TICKS, 1 if whole else 0)
    power = 10.0 ** floor(log10(least))
    return next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= least)


def _ticks(low: float, heights: Sequence[float], step: float) -> list[float]:
    steps = max(ceil((max(heights, default=low) - low) / step), 1)
    return [low + step * i for i in range(steps + 1)]


def _chart(values: Sequence[float], heights: Sequence[float], ticks: list[tuple[float, str]]) -> Chart:
    count, low, high = max(len(values), 1), ticks[0][0], ticks[-1][0]
    slot = (FRAME.right - FRAME.left) / count

    def x(index: int) -> float:
        return round(FRAME.left + slot * (index + 0.5), 1)

    def y(height: float) -> float:
        return round(FRAME.bottom - (FRAME.bottom - FRAME.top) * (height - low) / (high - low), 1)

    stride, step = ceil(count / MOST_POINTS), int(_step(count, whole=True))
    shown = [i for i in range(len(values)) if i % stride == 0 or i == count - 1]
    return Chart(
        points=[Point(x(i), y(heights[i]), i + 1, values[i]) for i in shown],
        x_ticks=[(x(number - 1), f"{number:,}") for number in sorted({1, *range(step, count + 1, step)})],
        y_ticks=[(y(height), label) for height, label in ticks],
        slot=slot * stride,
    )
