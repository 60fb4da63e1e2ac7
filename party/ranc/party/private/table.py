"""One release: the table Z, and the private weights that give a new record its row. A number is never changed."""

import hashlib
import secrets
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

import numpy as np
import orjson

from ranc.party.disclosure import Lesson
from ranc.party.features import FeatureMap
from ranc.party.private.journal import Journal
from ranc.party.ridge import Fit
from ranc.shared.arrays import Floats, Indices
from ranc.shared.storage import State
from ranc.shared.wire.frames import is_sendable

NOISE = 0.1
"""Of a column's standard deviation."""


@dataclass(frozen=True)
class Recipe:
    """How a lesson's columns follow from a record's features."""

    fit: Fit
    noise: Floats


class Table:
    """Changes are staged inside `locked()`, and show in the attributes only once they are on disk.

    `witness` keeps the number of entries somewhere else, so that an older copy of the file can be recognised.
    """

    def __init__(self, path: Path, number: int, witness: Callable[[int], None] = lambda _: None) -> None:
        self.number = number
        self._witness, self._witnessed = witness, 0
        self.budget: int | None = None
        """Fixed, with the task and the feature map, by the first lesson."""
        self.task: tuple[str, tuple[str, ...]] | None = None
        self.features: FeatureMap | None = None
        self.lessons: list[Lesson] = []
        self.recipes: list[Recipe] = []
        self._secret = b""
        self._positions: dict[str, int] = {}
        self._values = np.empty((0, 0))
        self._journal = Journal(path, self._apply)
        self._lock = threading.Lock()
        self._pending: list[State] = []

    @staticmethod
    def create(path: Path) -> None:
        """Start an empty table with a new key for its noise."""
        Journal.create(path, {"kind": "key", "secret": secrets.token_hex(32)})

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other threads and processes out, with this copy up to date."""
        with self._lock, self._journal.locked() as self._pending:
            yield

    def refresh(self) -> "Table":
        with self.locked():
            return self

    def attest(self) -> None:
        """Tell the witness of all entries so far. No number from them may leave before this."""
        if (entries := self.entries) > self._witnessed:
            self._witness(entries)
            self._witnessed = entries

    @property
    def entries(self) -> int:
        """How many changes have been stored."""
        return len(self._journal)

    @property
    def width(self) -> int:
        """How many numbers have been released for each record, at most."""
        return self.lessons[-1].stop if self.lessons else 0

    @property
    def ids(self) -> list[str]:
        """The records that have a row."""
        return list(self._positions)

    def lesson_for(self, request: str) -> Lesson | None:
        return next((lesson for lesson in self.lessons if lesson.request == request), None)

    def rows(self, ids: Sequence[str], width: int) -> Floats:
        """The first `width` columns of Z, with NaN where a record has no number yet."""
        positions = self._find(ids)
        rows = np.full((len(ids), width), np.nan)
        rows[positions >= 0] = self._values[positions[positions >= 0], :width]
        return rows

    def begin(self, task: str, classes: tuple[str, ...], budget: int, features: FeatureMap) -> None:
        self._pending.append(
            {"kind": "terms", "task": task, "classes": classes, "budget": budget, "features": features.state()}
        )

    def add_lesson(self, lesson: Lesson, recipe: Recipe) -> None:
        self._pending.append({"kind": "lesson", "lesson": vars(lesson), "fit": vars(recipe.fit), "noise": recipe.noise})

    def add_rows(self, lesson: Lesson, recipe: Recipe, ids: Sequence[str], exact: Floats) -> None:
        """Store a lesson's columns for records that lack them, with their noise."""
        values = exact + recipe.noise * self._gaussians(ids, lesson.start, exact.shape[1])
        if not is_sendable(values):
            raise FloatingPointError("A score is not finite or is too large to send. Look for huge values in the view.")
        names = np.frombuffer(orjson.dumps(ids), np.uint8)
        self._pending.append({"kind": "rows", "start": lesson.start, "ids": names, "values": values})

    def _gaussians(self, ids: Sequence[str], start: int, columns: int) -> Floats:
        """Standard normal numbers that follow from the secret, the id and the column (Box-Muller on SHAKE-256)."""
        key = self._secret + start.to_bytes(4)
        stream = b"".join([hashlib.shake_256(key + id_.encode()).digest(16 * columns) for id_ in ids])
        uniform = ((np.frombuffer(stream, "<u8") >> 12) + 0.5).reshape(len(ids), columns, 2) / 2**52
        normal: Floats = np.sqrt(-2 * np.log(uniform[..., 0])) * np.cos(2 * np.pi * uniform[..., 1])
        return normal

    def _find(self, ids: Sequence[str]) -> Indices:
        return np.fromiter(map(self._positions.get, ids, repeat(-1)), np.intp, len(ids))

    def _apply(self, record: State) -> None:
        if record["kind"] == "key":
            self._secret = bytes.fromhex(record["secret"])
        elif record["kind"] == "terms":
            self.budget, self.task = record["budget"], (record["task"], tuple(record["classes"]))
            self.features = FeatureMap.restore(record["features"])
        elif record["kind"] == "lesson":
            lesson = Lesson(**record["lesson"])
            self._grow(0, lesson.stop - lesson.start)
            self.recipes.append(Recipe(Fit(**record["fit"]), record["noise"]))
            self.lessons.append(lesson)
        else:
            ids, values, known = orjson.loads(record["ids"].data), record["values"], self._positions
            if len(known) + len(ids) > len(self._values):
                self._grow(len(ids) + len(known) // 4, 0)
            positions = [known.setdefault(id_, len(known)) for id_ in ids]
            self._values[positions, record["start"] : record["start"] + values.shape[1]] = values

    def _grow(self, rows: int, columns: int) -> None:
        self._values = np.pad(self._values, ((0, rows), (0, columns)), constant_values=np.nan)
