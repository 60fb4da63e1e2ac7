from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ranc.coordinator.report import charts, render


def party(**changes):
    return {
        "records": 1200,
        "weight": 0.62,
        "alone": 0.714,
        "gain": 0.093,
        "adds_nothing": False,
        "bytes_sent": 250_000,
        "bytes_received": 2_500_000,
        "released": 4,
        "budget": 6,
        "spent": False,
    } | changes


def summary(**changes):
    return {
        "job": "5f0c2a",
        "task": "churn",
        "solver": "consensus",
        "vote": "weighted",
        "rounds": 3,
        "converged": True,
        "gamma": None,
        "lambda": None,
        "classes": ["stays", "leaves", "moves"],
        "records": 1200,
        "labelled": 200,
        "roster": 1250,
        "seconds": {"align": 0.21, "train": 0.9},
        "history": [0.7, 0.1, 0.03],
        "singular_values": [12.0, 9.5, 2.1, 1.4, 0.0, 0.0],
        "first_vote_estimate": {
            "accuracy": 0.85,
            "low": 0.794,
            "high": 0.893,
            "confusion": [[110, 10, 0], [20, 60, 0], [0, 0, 0]],
        },
        "changed_since_first_vote": 0.041,
        "holdout": None,
        "labels": {"shared": True, "epsilon": None},
        "notes": [],
        "parties": {"bank": party(), "shop": party(weight=0.38)},
    } | changes


class Page(HTMLParser):
    def __init__(self, values):
        super().__init__()
        self.tags, self.attributes, self._pieces = set(), set(), []
        self.feed(render(values))
        self.text = " ".join("".join(self._pieces).split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self._pieces.append(data)


def test_the_page_gives_the_figures_and_no_false_alarm():
    text = Page(summary()).text
    for expected in "85.0%", "79.4% to 89.3%", "gives 60.0%", "Not measured", "+9.3", "2.5 MB", "4 of a budget of 6":
        assert expected in text
    assert "50 more on the roster" in text
    assert "adds nothing" not in text
    assert "limit" not in text


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"converged": False}, "reached its limit of 3 rounds"),
        ({"parties": {"noise": party(adds_nothing=True)}}, "The view of noise adds nothing"),
        ({"parties": {"open": party(released=None, budget=None)}}, "No limit and no noise"),
        ({"parties": {"used": party(spent=True)}}, "the budget is spent"),
        ({"labels": {"shared": True, "epsilon": 2.0}}, "with epsilon 2."),
        ({"solver": "apg", "lambda": 0.1, "gamma": 10.0}, "lambda 0.1; gamma 10"),
        ({"holdout": {"records": 50, "first_vote": 0.8, "final": 0.84, "confusion": [[1] * 3] * 3}}, "+4.0 points"),
    ],
)
def test_the_page_says_what_happened(changes, expected):
    assert expected in Page(summary(**changes)).text


def test_names_are_text_and_nothing_is_fetched_or_run():
    name = '"><script src="x.js"></script>'
    page = Page(summary(task=name, job=name, classes=[name, "b", "c"], notes=[name], parties={name: party()}))
    assert name in page.text
    assert "svg" in page.tags
    assert not page.tags & {"script", "link", "img", "iframe"}
    assert not page.attributes & {"src", "href"}


def test_a_hundred_classes_are_shown_by_their_commonest_mistakes():
    confusion = 9 * np.eye(100, dtype=int)
    confusion[41, 7] = 3
    values = summary(classes=[f"c{c}" for c in range(100)])
    values["first_vote_estimate"]["confusion"] = confusion.tolist()
    assert "c41 c7 3 of 12" in Page(values).text
    assert len(render(values)) < 30_000


@given(st.lists(st.just(0.0) | st.floats(1e-30, 1e9), max_size=30), st.sampled_from([1, 200]))
def test_marks_stay_in_the_frame_and_in_order(values, repeats):
    values, frame = values * repeats, charts.FRAME
    for chart in charts.convergence(values), charts.spectrum(values):
        assert min(len(values), charts.MOST_POINTS // 2) <= len(chart.points) <= charts.MOST_POINTS + 1
        assert all(frame.left <= p.x <= frame.right and frame.top <= p.y <= frame.bottom for p in chart.points)
        heights = [point.y for point in sorted(chart.points, key=lambda point: -point.value)]
        assert heights == sorted(heights)
