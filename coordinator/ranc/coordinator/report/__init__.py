"""`report.html`: the content of `report.json` on one self-contained page."""

from typing import Any

from ranc.coordinator.report import charts, confusion
from ranc.shared.pages import render_page


def render(summary: dict[str, Any]) -> str:
    """The page for a job's summary."""
    return render_page(
        __name__,
        "report.html",
        **summary,
        frame=charts.FRAME,
        convergence=charts.convergence(summary["history"]),
        spectrum=charts.spectrum(summary["singular_values"]),
        commonest_mistakes=confusion.commonest_mistakes,
        most_tabulated=confusion.MOST_TABULATED,
    )
