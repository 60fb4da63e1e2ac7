"""A job's output folder, and the checkpoint in it from which an interrupted job goes on."""

import hashlib
import secrets
import time
from collections.abc import Callable

import orjson

from ranc.coordinator.job.config import JobConfig
from ranc.coordinator.method import Method
from ranc.shared.errors import InputError
from ranc.shared.files import Roster
from ranc.shared.storage import Format, State

CHECKPOINT = Format("ranc checkpoint", 1)
CHECKPOINT_NAME = "checkpoint.npz"
_SECONDS = 1.0
_SHARE_OF_TIME = 0.05


class Checkpoint:
    """Claims the output folder for a new job, or finds the job that was interrupted there."""

    def __init__(self, config: JobConfig, roster: Roster, *, resume: bool) -> None:
        self._path = config.out / CHECKPOINT_NAME
        settings = config.model_dump(include={*Method.model_fields, "task", "overlap", "holdout"})
        self._identity: State = {
            "settings": settings | {"parties": list(config.parties), "epsilon": config.labels.epsilon},
            "roster": hashlib.sha256(orjson.dumps([roster.ids, roster.classes]) + roster.labels.tobytes()).hexdigest(),
        }
        self._due = time.monotonic() + _SECONDS
        self.solver: State | None = None
        self.resumed = self._path.exists()
        if not self.resumed:
            self.job = secrets.token_hex(8)
            self._save(None)
            return
        if not resume:
            raise InputError(f"{config.out} holds an unfinished job. Go on with --resume, or name another folder.")
        saved = CHECKPOINT.load(self._path)
        changed = [
            key.rstrip("_") for key, now in self._identity["settings"].items() if saved["settings"].get(key) != now
        ]
        changed += ["the roster or its labels"] * (saved["roster"] != self._identity["roster"])
        if changed:
            raise InputError(
                f"Cannot resume the job in {config.out}, because {', '.join(changed)} changed. "
                "Undo that, or start again in another folder."
            )
        self.job, self.solver = saved["job"], saved["solver"]

    def offer(self, snapshot: Callable[[], State]) -> None:
        """Save the solver's state, if the last save is old enough."""
        if (start := time.monotonic()) >= self._due:
            self._save(snapshot())
            self._due = time.monotonic() + max(_SECONDS, (time.monotonic() - start) / _SHARE_OF_TIME)

    def remove(self) -> None:
        self._path.unlink()

    def _save(self, solver: State | None) -> None:
        CHECKPOINT.save(self._path, self._identity | {"job": self.job, "solver": solver})
