"""`ranc embed`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, echo


def embed(
    views: Annotated[list[str], Argument(metavar="VIEW...", help="A file for each group of features.")],
    out: Annotated[Path, Option(metavar="FILE.csv", help="Where to write the ids and coordinates.")],
    components: Annotated[int, Option(min=1, help="The number of coordinates.")] = 10,
    neighbours: Annotated[int, Option(min=1, help="The neighbours that each view lists for a record.")] = 20,
    labels: Annotated[str | None, Option(metavar="FILE", help="Classes of some records, to guide the result.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE.svg", help="Draw the first two coordinates.")] = None,
    colours: Annotated[str | None, Option(metavar="FILE", help="Classes that only colour the plot.")] = None,
    scheme: Annotated[Literal["fixed", "threshold", "learned"], Option(help="How votes are weighted.")] = "fixed",
    power: Annotated[float, Option(help="Under fixed, a of m votes weigh (a/m) to this power.")] = 2.0,
    min_votes: Annotated[int | None, Option(help="Under threshold, the votes a pair needs.", show_default="2")] = None,
    cross_check: Annotated[bool, Option(help="Also weight each pair by its distance over all views.")] = True,
    metric: Annotated[
        Literal["auto", "standard", "euclidean", "tfidf", "cosine"], Option(help="How a view's records are compared.")
    ] = "auto",
    overlap: Annotated[Literal["all", "any"], Option(help="Embed the records in all views, or in any.")] = "all",
    id_column: Annotated[str, Option(metavar="NAME", help="The column of ids in each table.")] = "id",
    label_column: Annotated[str, Option(metavar="NAME", help="The column of classes; never a feature.")] = "label",
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="Decides ties and the solver's start.")] = 0,
    force: Annotated[bool, Option("--force", help="Replace output files that exist.")] = False,
) -> None:
    """Embed several views that you hold as one table, which a party can serve.

    Records are matched by id. The views vote on which are neighbours, and pairs with more votes are placed closer.
    """
    from ranc.embedding import LocalVotingEmbedding
    from ranc.embedding.files import Request, embed_files
    from ranc.shared.files import Source
    from ranc.shared.text import one_line

    def source(spec: str) -> Source:
        return Source.parse(spec, id_column=id_column, label_column=label_column)

    request = Request(
        views=[source(view) for view in views],
        out=out,
        labels=None if labels is None else source(labels),
        plot=plot,
        colours=None if colours is None else source(colours),
        overlap=overlap,
        metric=metric,
        force=force,
    )
    model = LocalVotingEmbedding(
        components,
        n_neighbors=neighbours,
        scheme=scheme,
        power=power,
        min_votes=min_votes,
        cross_check=cross_check,
        random_state=seed,
    )
    embed_files(request, model, lambda note: echo(one_line(note), err=True))
    if labels is not None:
        echo(
            "The table now encodes these labels. A job that trains on it with the same labels will overstate its "
            "accuracy, also with --holdout. Measure on labels that were not given here.",
            err=True,
        )
