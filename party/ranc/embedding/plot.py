"""The first two coordinates as a scatter plot, in one SVG file with no scripts or links."""

from pathlib import Path

import numpy as np
from jinja2 import Environment

from ranc.shared.arrays import UNLABELLED, Floats
from ranc.shared.errors import InputError
from ranc.shared.files import Roster
from ranc.shared.storage import write_private
from ranc.shared.text import one_line

MAX_POINTS = 20_000
"""More would make a browser slow, so a larger table is sampled."""
SIDE, MARGIN = 640, 12
LEGEND_CHARACTERS = 24
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#332288", "#999933", "#882255", "#222222"]
SHAPES = ["m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0", "m0-4l3.7 6.5h-7.4z", "m-2.6-2.6h5.2v5.2h-5.2z"]
STYLES = [(colour, shape) for shape in SHAPES for colour in COLOURS]
GREY = "#b5b5b5"

_SVG = """\
<svg xmlns="http://www.w3.org/2000/svg" viewBox="-70 -40 {{ side + 340 }} {{ side + 95 }}" width="{{ side + 340 }}"
 height="{{ side + 95 }}" font-family="sans-serif" font-size="13">
<rect x="-70" y="-40" width="100%" height="100%" fill="white"/>
<text y="-14" font-size="16">Local voting embedding of {{ caption }} records</text>
{% for value, at in across %}
<path d="M{{ at }} 0v{{ side }}" stroke="#eee"/>
<text x="{{ at }}" y="{{ side + 18 }}" text-anchor="middle">{{ value }}</text>
{% endfor %}
{% for value, at in up %}
<path d="M0 {{ side - at }}h{{ side }}" stroke="#eee"/>
<text x="-8" y="{{ side - at + 4 }}" text-anchor="end">{{ value }}</text>
{% endfor %}
<rect width="{{ side }}" height="{{ side }}" fill="none" stroke="#888"/>
<text x="{{ side / 2 }}" y="{{ side + 42 }}" text-anchor="middle">z1</text>
<text x="-62" y="{{ side / 2 }}">z2</text>
<g fill-opacity="0.7">
{% for x, y, (colour, shape), title in points %}
<path d="M{{ x }} {{ y }}{{ shape }}" fill="{{ colour }}"><title>{{ title }}</title></path>
{% endfor %}
</g>
{% for name, (colour, shape) in legend %}
<g transform="translate({{ side + 24 }} {{ 10 + 20 * loop.index0 }})">
<path d="M0 0{{ shape }}" fill="{{ colour }}" transform="scale(1.6)"/><text x="14" y="4">{{ name }}</text>
</g>
{% endfor %}
</svg>
"""


def write_plot(path: Path, coordinates: Floats, roster: Roster) -> None:
    """Draw a mark for each record of `roster`, styled by its class. Pointing at a mark shows its id and class."""
    labels, names = roster.labels, [one_line(name) for name in roster.classes]
    sizes = np.bincount(labels[labels != UNLABELLED], minlength=len(names))
    largest = np.sort(np.argsort(-sizes, kind="stable")[: min(len(STYLES), np.count_nonzero(sizes))]).tolist()
    styles = dict(zip(largest, STYLES, strict=False))
    legend = [(_shortened(names[label]), style) for label, style in styles.items()]
    plain = (GREY if names else COLOURS[0]), SHAPES[0]
    if names and not np.isin(labels, largest).all():
        legend.append(("other or no label" if np.count_nonzero(sizes) > len(styles) else "no label", plain))

    # In random order, so that no class covers another, with the unlabelled beneath.
    rows = np.random.default_rng(0).permutation(len(labels))[:MAX_POINTS]
    rows = rows[np.argsort(labels[rows] != UNLABELLED, kind="stable")]
    (x, across), (y, up) = _axis(coordinates[rows, 0]), _axis(coordinates[rows, 1])
    points = [
        (
            f"{x[at]:.1f}",
            f"{SIDE - y[at]:.1f}",
            styles.get(labels[row], plain),
            one_line(roster.ids[row]) + ("" if labels[row] == UNLABELLED else f": {names[labels[row]]}"),
        )
        for at, row in enumerate(rows)
    ]
    caption = f"{len(labels):,}" if len(rows) == len(labels) else f"a random {len(rows):,} of {len(labels):,}"
    template = Environment(autoescape=True, trim_blocks=True).from_string(_SVG)
    svg = template.render(side=SIDE, caption=caption, across=across, up=up, points=points, legend=legend)
    try:
        write_private(path, svg.encode())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None


def _axis(values: Floats) -> tuple[Floats, list[tuple[str, int]]]:
    """The values in pixels, and some round numbers with their pixels."""
    low, high = (values.min(), values.max()) if np.ptp(values) > 1e-6 else (values[0] - 1, values[0] + 1)
    steps = 10 ** np.floor(np.log10((high - low) / 8)) * np.array([1, 2, 5, 10])
    step = steps[steps >= (high - low) / 8][0]
    ticks = np.arange(int(np.ceil(low / step)), int(np.floor(high / step)) + 1) * step
    pixels, marks = (np.interp(at, (low, high), (MARGIN, SIDE - MARGIN)) for at in (values, ticks))
    return pixels, [(f"{tick:g}", round(mark)) for tick, mark in zip(ticks, marks, strict=True)]


def _shortened(name: str) -> str:
    return name if len(name) <= LEGEND_CHARACTERS else name[: LEGEND_CHARACTERS - 3] + "..."
