"""`ranc party`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

if TYPE_CHECKING:
    from ranc.party.config import PartyConfig

app = Typer(help="Serve a view, and see what it has released.")
File = Annotated[Path, Argument(metavar="PARTY.toml")]


def _load(file: Path) -> "PartyConfig":
    from ranc.party.config import PartyConfig
    from ranc.shared.settings import load_settings

    return load_settings(PartyConfig, file)


@app.command()
def serve(file: File) -> None:
    """Serve one view until Ctrl-C or SIGTERM. Events go to standard error as JSON lines."""
    import logging
    import signal
    import time

    from ranc.cli.display import JsonLines
    from ranc.party.service import PartyServer

    handler, logger = logging.StreamHandler(), logging.getLogger("ranc")
    handler.setFormatter(JsonLines())
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    server = PartyServer(_load(file))
    received: list[int] = []
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda number, _: received.append(number))
    logger.info("serving", extra={"address": server.address})
    while not received:
        time.sleep(0.1)
    server.stop()
    logger.info("stopped")


@app.command()
def check(file: File) -> None:
    """Show how each column is read, what has been released and what still may be."""
    from ranc.cli.display import say
    from ranc.party import owner

    say(owner.check(_load(file)))


@app.command()
def grant(file: File) -> None:
    """Permit a new release, with a budget of its own. What earlier ones released stays released."""
    from ranc.cli.display import say
    from ranc.party import owner

    say(owner.grant(_load(file)))


@app.command()
def predict(
    file: File,
    data: Annotated[str, Argument(metavar="FILE", help="Records with this view's columns.")],
    out: Annotated[Path | None, Option(help="A new CSV file. Default: standard output.")] = None,
    job: Annotated[str | None, Option(metavar="ID", help="Whose model to use. Default: the newest.")] = None,
) -> None:
    """Predict from this view alone, offline."""
    from ranc.cli.display import Lines, refuse_to_overwrite
    from ranc.party.private.models import Models
    from ranc.shared.files import Source

    refuse_to_overwrite(out)
    config = _load(file)
    model = Models(config.state).load(job)
    reading = config.data.model_dump(include={"id_column", "label_column", "gaps", "decimal", "dates"})
    for note in [f"Used the model of job {model.job}.", *model.predict_file(Source.parse(data, **reading), out)]:
        Lines().note(note)


@app.command()
def health(file: File, timeout: Annotated[float, Option(help="In seconds.")] = 5) -> None:
    """Exit with 0 if this party is serving, and 3 if not."""
    from ranc.party import owner

    owner.probe(_load(file), timeout)
    print("serving")
