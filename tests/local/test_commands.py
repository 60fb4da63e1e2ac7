"""The commands as people run them, with real party processes."""

import io
import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from ranc.shared.audit.entries import segment_path
from ranc.shared.wire.frames import decode
from tests.federation import RANC, edit, entries, free_port, probabilities, ranc, read_csv, write_csv


def local(federation, *options, status=0):
    views = [shutil.copy(federation.root / name / "data.csv", federation.root / f"{name}.csv") for name in "ab"]
    out = federation.root / "out"
    return out, ranc(
        "local", *views, "--labels", federation.coordinator / "labels.csv", "--out", out, *options, status=status
    )


def test_demo_prints_both_methods():
    default, paper = ranc("demo").stdout.split("The paper's method")
    for table in default, paper:
        assert len(re.findall(r"(?:top|middle|bottom) +0\.\d{3} +0\.\d{3}", table)) == 3
        assert float(re.search(r"joint +(\S+)", table)[1]) > 0.8


def test_local_writes_its_files_and_its_models_can_be_used(federation):
    labels = read_csv(federation.coordinator / "labels.csv")
    write_csv(federation.coordinator / "labels.csv", ["id", "label"], [row.values() for row in labels[:120]])
    new = write_csv(federation.root / "new.csv", ["id"], [[id_] for id_ in federation.ids[120:]])
    out, result = local(federation, "--score", new)
    assert "see the labels" in result.stderr
    report = json.loads((out / "report.json").read_text())
    assert (report["solver"], report["converged"], set(report["seconds"])) == ("consensus", True, {"align", "train"})
    assert (report["parties"]["a"]["released"], report["parties"]["a"]["budget"]) == (2, 2)
    sent = [entry for entry in entries(out / "parties/a") if entry["direction"] == "sent"]
    assert report["parties"]["a"]["bytes_sent"] == sum(
        entry["size"] for entry in sent if entry["link"] == sent[0]["link"]
    )
    assert list(read_csv(out / "predictions.csv")[0]) == ["id", "label", "p_c0", "p_c1", "p_c2"]
    for scores in out / "scores.csv", out / "parties/a/scores.csv":
        assert [row["id"] for row in read_csv(scores)] == federation.ids[120:]
        assert np.mean(probabilities(scores).argmax(axis=1) == federation.truth[120:]) > 0.6

    rows = read_csv(federation.root / "a.csv")[120:]
    reordered = write_csv(federation.root / "more.csv", list(rows[0])[::-1], [list(row.values())[::-1] for row in rows])
    ranc("party", "predict", out / "parties/a/party.toml", reordered, "--out", out / "own.csv")
    np.testing.assert_allclose(probabilities(out / "own.csv"), probabilities(out / "parties/a/scores.csv"), atol=1e-5)

    ranc("predict", out, "--ids", new, "--out", out / "again.csv")
    np.testing.assert_array_equal(probabilities(out / "again.csv"), probabilities(out / "scores.csv"))
    assert {row["parties"] for row in read_csv(out / "again.csv")} == {"a;b"}
    assert "never overwritten" in local(federation, status=2)[1].stderr


def test_paper_replies_are_e_f_on_the_columns_themselves(federation):
    out, _ = local(federation, "--paper", "--gamma", 3, "--max-rounds", 4)
    exchanged = {}
    for entry in entries(out / "parties/a"):
        if entry["type"] in ("multiply", "residual"):
            payload = io.BytesIO(segment_path(out / "parties/a/audit", entry["segment"]).read_bytes())
            payload.seek(entry["end"] - entry["size"])
            exchanged[entry["type"]] = decode([payload.read(size) for size in entry["frames"]]).values
    x = federation.views["a"] - federation.views["a"].mean(axis=0)
    e = np.eye(150) - 1 / 150 - x @ np.linalg.solve(x.T @ x + 3 * np.eye(20), x.T)
    np.testing.assert_allclose(exchanged["residual"], e @ exchanged["multiply"], atol=1e-10)


@pytest.mark.parametrize(
    ("content", "cause"),
    [("id,x,y\nsecret,1,2\nsecret,2,1\nb,3,3\n", r"b\.csv.*line"), ("key,x,y\na,1,2\nb,2,1\n", r"b\.csv.*key.*x.*y")],
    ids=["repeated id", "no id column"],
)
def test_a_bad_file_stops_the_job_at_its_party(federation, content, cause):
    (federation.root / "b" / "data.csv").write_text(content)
    out, result = local(federation, status=2)
    assert re.search("Party b: .*" + cause, result.stderr)
    assert not list(out.iterdir())


def test_resuming_with_other_party_options_is_refused(federation):
    local(federation)
    assert "without --score" in ranc("predict", federation.root / "out", "--ids", "any.csv", status=2).stderr
    assert "options changed" in local(federation, "--resume", "--release", "all", status=2)[1].stderr
    assert "already finished" in local(federation, "--resume")[1].stderr


def test_paper_rules_out_other_settings(federation):
    assert "--learner rbf" in local(federation, "--paper", "--learner", "rbf", status=2)[1].stderr


@pytest.fixture
def breast(data, tmp_path):
    guest, host = sorted((data / "tables" / "fate_breast").iterdir())
    rows = read_csv(guest)
    known = np.random.default_rng(0).random(len(rows)) < 0.3
    labels = [(row["id"], row["y"] * int(shown)) for row, shown in zip(rows, known, strict=True)]
    truth = np.array([int(row["y"]) for row in rows])

    def auc(out):
        return roc_auc_score(truth[~known], probabilities(out / "predictions.csv")[~known, 1])

    return guest, host, write_csv(tmp_path / "labels.csv", ["id", "y"], labels), auc


@pytest.mark.parametrize("paper", [False, True])
def test_init_serve_and_run_from_separate_folders(breast, tmp_path, paper):
    *views, labels, auc = breast
    root = tmp_path / "federation"
    ranc("init", root, *(f"--party={name}=localhost:{free_port()}" for name in ("guest", "host")), *["--paper"] * paper)
    homes = {name: shutil.move(root / name, tmp_path / name) for name in ("guest", "host", "coordinator")}
    job, parties = homes["coordinator"] / "job.toml", []
    try:
        for name, view in zip(("guest", "host"), views, strict=True):
            edit(homes[name] / "party.toml", data={"path": str(view), "label_column": "y"})
            parties.append(
                subprocess.Popen([*RANC, "party", "serve", "party.toml"], cwd=homes[name], stderr=subprocess.DEVNULL)
            )
        edit(job, labels={"path": str(labels), "label_column": "y", "share": True})
        for solver in ["consensus"] * (not paper) + ["apg", "admm", "rank1"]:
            edit(job, solver=solver, out=solver)
            ranc("run", job)
            assert auc(homes["coordinator"] / solver) >= 0.97
    finally:
        for party in parties:
            party.terminate()
    assert [party.wait() for party in parties] == [0, 0]


def test_local_takes_sparse_matrices(data, tmp_path):
    rows = read_csv(data / "views/cora/labels.csv")
    known = np.random.default_rng(0).random(len(rows)) < 0.2
    labels = [(row["id"], row["label"] * int(shown)) for row, shown in zip(rows, known, strict=True)]
    labels = write_csv(tmp_path / "labels.csv", ["id", "label"], labels)
    ranc("local", *(data / "views/cora").glob("*.npz"), "--labels", labels, "--out", tmp_path / "out")
    right = [
        ours["label"] == row["label"]
        for ours, row in zip(read_csv(tmp_path / "out/predictions.csv"), rows, strict=True)
    ]
    assert np.mean(np.array(right)[~known]) > 0.8


def test_titanic_trains_as_it_is(data, tmp_path):
    rows = read_csv(data / "tables/flower_titanic/train.csv")
    columns = list(rows[0])
    views = [
        write_csv(tmp_path / f"{name}.csv", kept, [[row[column] for column in kept] for row in rows])
        for name, kept in (("first", columns[:6]), ("second", columns[:1] + columns[6:]))
    ]
    options = "--id-column", "PassengerId", "--label-column", "Survived", "--holdout", 0.3
    ranc("local", *views, "--labels", views[0], "--out", tmp_path / "out", *options)
    assert 0.72 < json.loads((tmp_path / "out/report.json").read_text())["holdout"]["final"] < 0.95
