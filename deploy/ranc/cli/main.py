"""The entry point. Commands import what they need when they run, so that help is quick."""

import io
import os
import signal
import sys

import typer

from ranc.cli import audit, cert, embed, jobs, local, party
from ranc.shared.errors import InputError, RancError
from ranc.shared.text import printable

app = typer.Typer(
    help="Multi-view learning between organisations that may not pool their columns.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in local.demo, local.local, jobs.init, jobs.run, jobs.predict, embed.embed:
    app.command()(command)
for name, module in ("party", party), ("audit", audit), ("cert", cert):
    app.add_typer(module.app, name=name, no_args_is_help=True)


class Stopped(BaseException):
    """A signal asked for the command to end."""


def _stop(number: int, _frame: object) -> None:
    raise Stopped(number)


def _fail(error: RancError) -> None:
    print(f"Error: {printable(str(error))}", file=sys.stderr)
    sys.exit(error.exit_status)


def main() -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, _stop)
    try:
        app(prog_name="ranc")
    except Stopped as stop:
        print("Stopped. A job that had begun can go on with --resume.", file=sys.stderr)
        sys.exit(128 + stop.args[0])
    except RancError as error:
        _fail(error)
    except OSError as error:
        _fail(InputError(f"Cannot use {error.filename}: {error.strerror}." if error.filename else str(error)))
