"""`ranc audit`."""

from typer import Typer

app = Typer(help="Check and read the logs of what was exchanged.")
