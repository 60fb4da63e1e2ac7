"""What the transcript of an honest job gives away."""

import shutil

import numpy as np
import pytest

from ranc.local.layout import as_published
from ranc.shared.wire import messages as m
from tests.federation import Federation, edit, read_csv, write_csv
from tests.privacy.probing import exchanges, rank, shown, table_of, transcript


def rebuild(messages, known, rows):
    """Every record's columns, from the span of the replies and the `known` rows."""
    seen = np.hstack([shown(*pair) for pair in exchanges(messages) if isinstance(pair[1], m.Residual)])
    span = np.linalg.svd(seen - seen.mean(axis=0), full_matrices=False)[0][:, : min(known.shape[1], rank([seen]))]
    span = np.column_stack([span, np.ones(len(span))])
    return span @ np.linalg.lstsq(span[rows], known)[0]


@pytest.mark.parametrize("paper", [True, False], ids=["paper", "default"])
def test_only_the_papers_protocol_gives_a_view_away(tmp_path, data, paper):
    source = data / "tables" / "fate_breast"
    party, job = as_published({}, {}) if paper else ({}, {})
    with Federation(tmp_path, classes=2, **party) as federation:
        for name, side in ("a", "guest"), ("b", "host"):
            shutil.copyfile(source / f"breast_hetero_{side}.csv", tmp_path / name / "data.csv")
        edit(federation.file("a"), data={"exclude": ["y"]})
        guest = read_csv(source / "breast_hetero_guest.csv")
        labels = [(row["id"], row["y"] if i % 10 < 3 else "") for i, row in enumerate(guest)]
        write_csv(federation.coordinator / "labels.csv", ["id", "label"], labels)
        federation.serve().run(**job | {"solver": "apg"})
    host = {row.pop("id"): list(map(float, row.values())) for row in read_csv(source / "breast_hetero_host.csv")}
    truth = np.array([host[id_] for id_ in sorted(host)])
    rows = np.random.default_rng(0).choice(len(truth), truth.shape[1] + 5, replace=False)
    error = np.linalg.norm(rebuild(transcript(federation.coordinator, "b"), truth[rows], rows) - truth)
    error /= np.linalg.norm(truth)
    assert error < 1e-6 if paper else error > 0.5


def hat(z, weights, gamma):
    """The n x n matrix that maps targets to weighted ridge's scores, with a free intercept."""
    x = np.column_stack([z, np.ones(len(z))])
    return x @ np.linalg.solve(x.T @ (weights * x) + np.diag([gamma] * z.shape[1] + [0]), (weights * x).T)


@pytest.mark.parametrize("solver", ["consensus", "apg", "admm", "rank1"])
def test_every_reply_follows_from_the_table(tmp_path, solver):
    gamma = 2.0
    with Federation(tmp_path, widths=(20, 60)) as federation:
        federation.serve().run(solver=solver, gamma=gamma, max_rounds=8)
    for name, budget in ("a", 2), ("b", 6):
        table = table_of(federation, name)
        assert 0 < table.width <= table.budget == budget
        z, lessons, linear = table.rows(federation.ids, table.width), iter(table.lessons), []
        identity = np.eye(len(z))
        e = identity - hat(z, np.ones((len(z), 1)), gamma)
        for request, reply in exchanges(transcript(federation.coordinator, name)):
            if isinstance(request, m.Multiply):
                expected = e @ request.values
                linear.append(shown(request, reply))
            elif isinstance(request, m.Update):
                expected = request.c * np.linalg.solve(e + request.c * identity, request.values)
            elif reply.own_columns:
                lesson = next(lessons)
                expected = request.targets - lesson.mean - z[:, lesson.start : lesson.stop] @ lesson.loadings
                linear.append(shown(request, reply))
            else:
                h = hat(z, request.weights, gamma)
                expected = (identity - h) @ request.targets / (1 - np.diag(h))[:, None]
            np.testing.assert_allclose(reply.values, expected, atol=1e-9)
        assert rank(linear) == table.width
