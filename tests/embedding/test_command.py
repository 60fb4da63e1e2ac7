import csv
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import typer
from numpy.testing import assert_allclose
from scipy import sparse
from typer.testing import CliRunner

from ranc.cli.embed import embed
from ranc.embedding import LocalVotingEmbedding, plot
from ranc.party.columns import read_view
from ranc.shared.errors import InputError
from ranc.shared.files import Roster, Source, write_table

IDS = [f"{number:03}" for number in range(60)]
SVG = "{http://www.w3.org/2000/svg}"


def run(line):
    app = typer.Typer()
    app.command()(embed)
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def write_rows(name, rows):
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def written():
    return np.loadtxt("z.csv", delimiter=",", skiprows=1)[:, 1:]


@pytest.fixture(autouse=True)
def views(tmp_path, monkeypatch):
    """a.csv, b.csv in reverse order, part.csv with the last 50 records of b.csv, and labels.csv for the first 20."""
    monkeypatch.chdir(tmp_path)
    a, b = np.random.default_rng(0).normal(size=(2, 60, 3))
    write_table(Path("a.csv"), IDS, list("uvw"), a)
    write_table(Path("b.csv"), IDS[::-1], list("uvw"), b[::-1])
    write_table(Path("part.csv"), IDS[10:], list("uvw"), b[10:])
    write_rows("labels.csv", [("id", "label"), *((IDS[row], "xy"[row % 2]) for row in reversed(range(20)))])
    return a, b


def test_files_are_aligned_by_id_and_a_party_can_read_the_result(views):
    run("a.csv b.csv --out z.csv --components 3")
    served = read_view(Source.parse("z.csv"))
    assert (served.ids, served.width) == (IDS, 3)
    assert_allclose(written(), LocalVotingEmbedding(3).fit_transform(list(views)), atol=1e-6)


def test_labels_guide_the_result_and_colours_do_not(views):
    y = np.where(np.arange(60) < 20, np.arange(60) % 2, -1)
    run("a.csv b.csv --out z.csv --labels labels.csv")
    assert_allclose(written(), LocalVotingEmbedding().fit_transform(list(views), y), atol=1e-6)
    run("a.csv b.csv --out z.csv --colours labels.csv --plot z.svg --force")
    assert_allclose(written(), LocalVotingEmbedding().fit_transform(list(views)), atol=1e-6)
    assert [text.text for text in ElementTree.parse("z.svg").iter(f"{SVG}text")][-3:] == ["x", "y", "no label"]


def test_records_that_a_view_lacks_are_left_out_or_kept(views):
    a, b = views
    assert "Left out 10 of 60" in run("a.csv part.csv --out z.csv")
    assert read_view(Source.parse("z.csv")).ids == IDS[10:]
    run("a.csv part.csv --out z.csv --overlap any --force")
    b[:10] = np.nan
    assert_allclose(written(), LocalVotingEmbedding().fit_transform([a, b]), atol=1e-6)


def test_matrices_of_different_lengths_are_aligned_by_row_number(views):
    counts = np.random.default_rng(0).poisson(0.15, (50, 40))
    np.save("a.npy", views[0])
    sparse.save_npz("words.npz", sparse.csr_array(counts))
    assert "tfidf" in run("a.npy words.npz --out z.csv --overlap any")
    expected = LocalVotingEmbedding().fit_transform([views[0], np.vstack([counts, np.zeros((10, 40))])])
    assert_allclose(written(), expected, atol=1e-6)


def test_a_table_with_free_text_votes_twice_and_its_label_is_no_feature():
    rng = np.random.default_rng(0)
    words = [first + second for first in "bcdfgh" for second in ("at", "en", "ip", "ot", "un", "ax", "ug", "im")]
    rows = [(i, rng.normal(), rng.choice(["n", "s", "e"]), " ".join(rng.choice(words, 7)), rng.random()) for i in IDS]
    write_rows("mixed.csv", [("id", "size", "side", "remark", "label"), *rows])
    output = run("mixed.csv --out z.csv")
    assert "4 columns, with the euclidean" in output and "48 columns, with the tfidf" in output


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a.csv --out b.csv", "--force"),
        ("a.csv --out a.csv --force", "one of the inputs"),
        ("a.csv --out z.csv --plot old.svg", "--force"),
        ("a.csv --out z.csv --plot z.png", r"ends in \.svg"),
        ("a.csv --out z.npy", r"ends in \.csv"),
        ("a.csv --out nowhere/z.csv", "no folder"),
        ("a.csv --out z.csv --plot z.svg --components 1", "two coordinates"),
        ("a.csv --out z.csv --colours labels.csv", "--plot"),
        ("a.csv other.csv --out z.csv", "No id is in every view"),
        ("a.csv --out z.csv --labels other.csv", "labels no record"),
        ("a.csv b.csv --out z.csv --scheme threshold --min-votes 3", "1 to 2"),
    ],
)
def test_a_refusal_changes_no_file(line, message):
    Path("old.svg").write_text("kept")
    write_rows("other.csv", [("id", "label", "u"), ("p", "x", 0.5), ("q", "y", 0.25), ("r", "y", 0.8)])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(InputError, match=message):
        run(line)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_text_stays_text_in_the_plot():
    roster = Roster(["<b>&", "\x1b[2J"], ("</text><a/>", "{{ 1 + 1 }}\0"), np.array([0, 1]))
    plot.write_plot(Path("z.svg"), np.zeros((2, 2)), roster)
    titles = {title.text for title in ElementTree.parse("z.svg").iter(f"{SVG}title")}
    assert titles == {"<b>&: </text><a/>", r"\x1b[2J: {{ 1 + 1 }}\x00"}


def test_a_large_plot_is_sampled_and_names_its_largest_classes(monkeypatch, views):
    monkeypatch.setattr(plot, "MAX_POINTS", 25)
    roster = Roster(IDS, tuple(f"c{number}" for number in range(40)), np.minimum(np.arange(60), 39))
    plot.write_plot(Path("z.svg"), views[0], roster)
    tree = ElementTree.parse("z.svg")
    texts = [text.text for text in tree.iter(f"{SVG}text")]
    assert len(list(tree.iter(f"{SVG}title"))) == 25 and "a random 25 of 60" in texts[0]
    assert texts[-2:] == ["c39", "other or no label"]


def test_the_command_loads_no_numerical_library_until_it_runs():
    code = "import sys, ranc.cli.embed; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
