"""From an owner's files to a table of coordinates: the work of `ranc embed`."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler

from ranc.embedding.estimator import LocalVotingEmbedding
from ranc.embedding.plot import write_plot
from ranc.embedding.views import ANGULAR, Matrix, Metric, as_dense, choose_metric
from ranc.party.columns import Encoder, View, read_view
from ranc.shared.arrays import UNLABELLED, Indices
from ranc.shared.errors import InputError
from ranc.shared.files import Roster, Source, expand, read_roster, write_table
from ranc.shared.files.spelling import listed

Say = Callable[[str], None]


@dataclass(frozen=True)
class Request:
    """What to read and write."""

    views: Sequence[Source]
    out: Path
    labels: Source | None = None
    plot: Path | None = None
    colours: Source | None = None
    """Classes that colour the plot and have no part in the embedding."""
    overlap: Literal["all", "any"] = "all"
    metric: Metric = "auto"
    force: bool = False


def embed_files(request: Request, model: LocalVotingEmbedding, say: Say) -> None:
    """Fit `model` to the files, aligned by id, and write its coordinates. `say` is given each note for the owner."""
    _check_outputs(request, model.n_components)
    ids, matrices, metrics = _read_views(request, say)
    labels = _read_labels(request.labels, ids, say) if request.labels else None
    colours = _read_labels(request.colours, ids, say) if request.colours else labels

    with warnings.catch_warnings(record=True, action="always", category=ConvergenceWarning) as caught:
        model.set_params(metric=metrics).fit(matrices, labels.labels if labels else None)
    for message in dict.fromkeys(str(warning.message) for warning in caught or ()):
        say(message)
    say("Pairs by number of votes: " + ", ".join(f"{a}: {g.nnz // 2:,}" for a, g in enumerate(model.levels_, 1)) + ".")
    if alone := int((np.diff(model.affinity_matrix_.indptr) == 0).sum()):
        say(f"Records with no neighbour in any view lie at the origin: {alone:,}.")
    if (pieces := model.n_connected_components_) > 1:
        say(
            f"The graph falls into {pieces:,} pieces, so coordinates up to z{min(pieces - 1, model.n_components)} only "
            "tell the pieces apart. A larger --neighbours may join them."
        )

    write_table(request.out, ids, [f"z{at + 1}" for at in range(model.n_components)], model.embedding_)
    say(f"Wrote {len(ids):,} records to {request.out}.")
    if request.plot:
        write_plot(request.plot, model.embedding_, colours or Roster(ids, (), np.full(len(ids), UNLABELLED)))
        say(f"Drew z1 and z2 in {request.plot}.")


def _check_outputs(request: Request, components: int) -> None:
    """Refuse before the work, and not after it."""
    if request.out.suffix.lower() != ".csv":
        raise InputError(f"The table is written as CSV. Give {request.out} a name that ends in .csv.")
    if request.plot and request.plot.suffix.lower() != ".svg":
        raise InputError(f"The plot is drawn as SVG. Give {request.plot} a name that ends in .svg.")
    if request.plot and components < 2:
        raise InputError("A plot needs two coordinates. Set --components to 2 or more.")
    if request.colours and not request.plot:
        raise InputError("--colours only colours the plot. Add --plot FILE.svg, or use --labels to guide the result.")
    inputs = {source.path.resolve() for source in (*request.views, request.labels, request.colours) if source}
    for path in filter(None, (request.out, request.plot)):
        if path.resolve() in inputs:
            raise InputError(f"{path} is one of the inputs. Write to another file.")
        if path.exists() and not request.force:
            raise InputError(f"{path} exists. Choose another name, or add --force to replace it.")
        if not path.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Make it first.")


def _read_views(request: Request, say: Say) -> tuple[list[str], list[Matrix], list[Metric]]:
    """The ids in order of first appearance, and for each view its matrix in that order and its metric."""
    views = [read_view(part) for source in request.views for part in expand(source)]
    ids = every = list(dict.fromkeys(chain.from_iterable(view.ids for view in views)))
    if request.overlap == "all":
        common = set(every).intersection(*(view.ids for view in views))
        ids = [record for record in every if record in common]
        if not ids:
            samples = "; ".join(f"{view.origin} has {listed(view.ids, 3)}" for view in views)
            raise InputError(f"No id is in every view: {samples}. Spell the ids alike, or check --id-column.")
        if missing := len(every) - len(ids):
            say(f"Left out {missing:,} of {len(every):,} records that some view lacks. --overlap any keeps them.")

    matrices, metrics = [], []
    for view in views:
        for note in view.notes:
            say(f"{view.origin}: {note}")
        rows = _rows(view.ids, ids)
        for matrix, metric in _encode(view, rows[rows >= 0], request.metric):
            say(f"{view.origin}: a view of {matrix.shape[1]:,} columns, with the {metric} metric.")
            matrices.append(_spread_out(matrix, metric, rows))
            metrics.append(metric)
    return ids, matrices, metrics


def _encode(view: View, rows: Indices, metric: Metric) -> list[tuple[Matrix, Metric]]:
    """A file's numbers and its word counts have no common scale, so they vote as two views."""
    encoded = Encoder.fit(view, rows).transform(view, rows)
    dense, counts = encoded.dense.astype(np.float64), encoded.sparse.astype(np.float64)
    parts: list[tuple[Matrix, Metric]] = [(dense, metric), (counts, metric)]
    if metric == "auto" and encoded.indicator.any():
        # Standardising a rare category would put its few records far from all others.
        parts[0] = np.where(encoded.indicator, dense, StandardScaler().fit_transform(dense)), "euclidean"
    if not (parts := [(matrix, choose_metric(matrix, name)) for matrix, name in parts if matrix.shape[1]]):
        raise InputError(f"{view.origin} has no column that can serve as a feature. Leave the file out.")
    return parts


def _spread_out(matrix: Matrix, metric: Metric, rows: Indices) -> Matrix:
    """Insert an empty row wherever `rows` is -1."""
    present = rows >= 0
    if present.all():
        return matrix
    positions = np.where(present, np.cumsum(present) - 1, matrix.shape[0])
    if metric in ANGULAR:
        blocks = [sparse.csr_array(matrix), sparse.csr_array(np.zeros((1, matrix.shape[1])))]
        padded: Matrix = sparse.vstack(blocks, format="csr")[positions]
        return padded
    return np.vstack([as_dense(matrix), np.full(matrix.shape[1], np.nan)])[positions]


def _read_labels(source: Source, ids: list[str], say: Say) -> Roster:
    roster = read_roster(source)
    rows = _rows(roster.ids, ids)
    labels = np.where(rows >= 0, roster.labels[rows], UNLABELLED)
    if not (count := int((labels != UNLABELLED).sum())):
        raise InputError(
            f"{source.origin} labels no record of the views: it has ids {listed(roster.ids, 3)}, and they have "
            f"{listed(ids, 3)}. Spell the ids alike."
        )
    for note in *roster.notes, f"{count:,} of the {len(ids):,} records have a label.":
        say(f"{source.origin}: {note}")
    return Roster(ids, roster.classes, labels)


def _rows(own: list[str], wanted: list[str]) -> Indices:
    """The position in `own` of each id in `wanted`, or -1."""
    position = {record: row for row, record in enumerate(own)}
    return np.array([position.get(record, -1) for record in wanted], np.intp)
