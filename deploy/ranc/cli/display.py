"""What commands show. Progress goes to standard error, and results to standard output."""

import json
import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ranc.shared.errors import InputError
from ranc.shared.progress import Progress
from ranc.shared.text import one_line, printable

if TYPE_CHECKING:
    import rich.progress


def say(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line))


def refuse_to_overwrite(path: Path | None) -> None:
    if path and path.exists():
        raise InputError(f"{path} exists, and results are never overwritten. Name another file with --out.")


class Lines(Progress):
    def stage(self, name: str, total: int | None = None) -> None:
        self.note(name)

    def note(self, text: str) -> None:
        sys.stderr.write(one_line(text) + "\n")


class _Bar(Progress):
    def __init__(self, bar: "rich.progress.Progress") -> None:
        self._bar = bar
        self._task = bar.add_task("Starting", total=None, count="")
        self._done, self._unit = 0, ""

    def stage(self, name: str, total: int | None = None) -> None:
        if self._bar.tasks[0].description != "Starting":
            self.note(self._bar.tasks[0].description)
        self._unit = f"of {total:,}" if total else "rounds"
        self._bar.remove_task(self._task)
        self._task, self._done = self._bar.add_task(one_line(name), total=total, count=""), 0

    def advance(self, steps: int = 1) -> None:
        self._done += steps
        self._bar.update(self._task, completed=self._done, count=f"{self._done:,} {self._unit}")

    def note(self, text: str) -> None:
        self._bar.console.print(one_line(text), markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """A live display on a terminal, and plain lines otherwise."""
    if not sys.stderr.isatty():
        yield Lines()
        return
    from rich import console, progress

    texts = [progress.TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[count]}")]
    columns = progress.SpinnerColumn(), texts[0], progress.BarColumn(), texts[1], progress.TimeElapsedColumn()
    terminal = console.Console(stderr=True)
    with progress.Progress(*columns, console=terminal, transient=True, redirect_stdout=False) as bar:
        yield _Bar(bar)


def say_result(report: dict[str, Any], out: Path) -> None:
    estimate, holdout = report["first_vote_estimate"], report["holdout"]
    lines = [
        f"Trained {report['solver']} on {report['records']} records, {report['labelled']} of them labelled. "
        f"Rounds: {report['rounds']}.",
        f"The first vote's estimate of accuracy: {estimate['accuracy']:.3f} "
        f"({estimate['low']:.3f} to {estimate['high']:.3f}).",
    ]
    if holdout:
        lines.append(f"Accuracy on {holdout['records']} labels that were held out: {holdout['final']:.3f}.")
    for name, party in report["parties"].items():
        spent = (
            f"{party['released']} of {party['budget']} numbers released for each record"
            if party["budget"]
            else "no budget"
        )
        lines.append(f"Party {name}: weight {party['weight']:.2f}, {party['bytes_sent']:,} bytes sent, {spent}.")
    say(map(one_line, [*lines, *report["notes"], f"Wrote {out / 'predictions.csv'} and {out / 'report.html'}."]))


class JsonLines(logging.Formatter):
    """A service's log, as one JSON object on each line."""

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        extra = {key: value for key, value in vars(record).items() if key in ("job", "peer", "purpose", "address")}
        return json.dumps({"time": time, "level": record.levelname.lower(), "event": super().format(record), **extra})
