"""`show`, `export`, `leakage` and `report`."""

import json

import numpy as np
import pytest
from scipy import sparse

from ranc.local.audit import exposure
from ranc.local.audit_report import report
from ranc.party import owner
from ranc.party.audit.rebuild import MOST_KNOWN, MOST_TARGETS, MOST_TESTED, rebuild
from ranc.party.columns import view_from_data
from ranc.party.config import PartyConfig
from ranc.shared.audit.export import export
from ranc.shared.audit.verify import verify
from ranc.shared.errors import AuditError, InputError, PeerError
from ranc.shared.settings import load_settings
from tests.audit.logs import cut, lines, log_file
from tests.federation import Federation, edit, entries, ranc


def test_show_filters_and_totals(finished):
    folder = finished / "coordinator"
    wanted = [entry for entry in entries(folder) if (entry["peer"], entry["type"]) == ("b", "teach")]
    job = wanted[-1]["job"]
    wanted = [entry for entry in wanted if entry["job"] == job]
    shown = json.loads(
        ranc("audit", "show", folder, "--peer", "b", "--type", "teach", "--job", job[:8], "--json").stdout
    )
    assert shown["entries"] == wanted
    assert shown["totals"]["sent"] == {"messages": len(wanted), "bytes": sum(entry["size"] for entry in wanted)}


def test_export_is_the_same_at_both_ends(finished, tmp_path):
    ranc("audit", "export", finished / "coordinator", "--peer", "a", "--out", tmp_path / "ours.npz")
    export(finished / "a", "coordinator", tmp_path / "theirs.npz")
    kinds = [
        e["type"] for e in entries(finished / "a") if e["type"] in ("held_out_residual", "residual", "block_update")
    ]
    with np.load(tmp_path / "ours.npz") as ours, np.load(tmp_path / "theirs.npz") as theirs:
        assert len(ours.files) == 3 * len(kinds)
        assert [str(ours[f"kind_{i}"]) for i in range(len(kinds))] == kinds
        assert all(np.array_equal(ours[key], theirs[key]) for key in ours.files)
        assert ours["request_0"].shape == ours["reply_0"].shape == (60, 3)
        assert ours["request_0"][:20].argmax(axis=1).tolist() == [i % 3 for i in range(20)]
    with pytest.raises(InputError, match="Its peers are: a, b"):
        export(finished / "coordinator", "c", tmp_path / "none.npz")


def test_rebuilding_tells_linear_from_nonlinear_from_unrelated():
    generator = np.random.default_rng(0)
    released = generator.normal(size=(3000, 2))
    columns = np.column_stack([generator.normal(size=3000), abs(released[:, 1]), 5 + released @ [3, -1]])
    attempt = rebuild(view_from_data(columns), np.arange(3000), released)
    line, bend, noise = attempt.columns
    assert (attempt.known, [c.column for c in attempt.columns]) == ([30, 300], ["column 2", "column 1", "column 0"])
    assert min(line.linear) > 0.99
    assert bend.linear[1] < 0.05 < 0.8 < bend.nonlinear[1]
    assert noise.worst < 0.02
    assert all(-0.3 < score <= 0 for column in attempt.columns for score in column.guess)


def test_wide_and_long_views_are_capped_and_say_so():
    generator = np.random.default_rng(0)
    view = view_from_data(sparse.random_array((25_000, 3000), density=0.002, rng=generator, format="csr"))
    attempt = rebuild(view, np.arange(25_000), generator.normal(size=(25_000, 2)))
    assert (attempt.known, attempt.tested) == ([250, MOST_KNOWN], MOST_TESTED)
    assert 0 < len(attempt.columns) <= MOST_TARGETS
    assert f"Only {MOST_TARGETS} of 3,000" in attempt.notes[0]
    assert "not exact" in attempt.notes[1]


def test_leakage_names_the_telling_column_and_adds_up_releases(tmp_path):
    with Federation(tmp_path, records=600, classes=2) as federation:
        view = federation.views["a"]
        view[:, 4] += 8 * federation.truth
        federation.write_view("a", view)
        federation.serve().run()
        once = exposure(verify(tmp_path / "a")).released
        owner.grant(load_settings(PartyConfig, federation.file("a")))
        second = federation.run("again")["parties"]["a"]
    result = json.loads(ranc("audit", "leakage", tmp_path / "a", "--json").stdout)
    assert result["released"] == once + second["released"]
    assert result["releases"][1] == {"number": 2, "released": second["released"], "budget": 2, "records": 600}
    assert result["attempt"]["columns"][0]["column"] == "x4"
    page = report(tmp_path / "a").page
    assert "The owner granted release 2" in page
    assert "lower bounds" in page
    (tmp_path / "a/release/1.sqlite").unlink()
    with pytest.raises(AuditError, match="release 1 gave out"):
        exposure(verify(tmp_path / "a"))
    with pytest.raises(InputError, match="coordinator's folder"):
        exposure(verify(federation.coordinator))


def test_release_all_is_said_to_expose_everything(tmp_path):
    with Federation(tmp_path, records=60, release="all") as federation:
        federation.serve().run()
    assert "Treat all 20 columns as known" in exposure(verify(tmp_path / "a")).summary


def test_the_verdict_follows_the_checks(root):
    assert report(root / "a", [root / "coordinator"]).verdict.startswith("The audit passed")
    assert report(root / "coordinator", [root / "a", root / "b"]).verdict.startswith("The audit passed")
    assert "not everything could be checked" in report(root / "coordinator", [root / "a"]).verdict
    cut(root / "a", len(lines(root / "a")) - 1)
    assert "not everything could be checked" in report(root / "a").verdict
    assert report(root / "a", [root / "coordinator"]).verdict.startswith("The audit failed")
    log_file(root / "a").write_bytes(b"".join(lines(root / "a")[1:]))
    ranc("audit", "report", root / "a", "--out", root / "page.html", status=4)
    assert "fails at entry 1" in (root / "page.html").read_text()


def test_text_from_peers_stays_text(federation):
    text = "<script>x</script>\x1b[2J\u202e\nforged"
    edit(federation.file("a"), policy={"tasks": ["other"]})
    edit(federation.job, parties={"b": None})
    with pytest.raises(PeerError, match="refused"), federation.serve("a").connect(task=text):
        pass
    federation.servers["a"]._log.note("odd", {"what": text}, peer=text)
    page, shown = report(federation.root / "a").page, ranc("audit", "show", federation.root / "a").stdout
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "We refused" in page
    assert "<script>x</script>\\x1b" in shown
    assert not any(part in output for part in ("\x1b", "\u202e", "\nforged") for output in (page, shown))
