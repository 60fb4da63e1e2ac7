"""Labels are the coordinator's secret. This decides which labels the parties see."""

import hashlib
import math
import secrets

import numpy as np

from ranc.coordinator.job.config import JobConfig
from ranc.shared.arrays import UNLABELLED, Indices
from ranc.shared.errors import InputError
from ranc.shared.files import Roster
from ranc.shared.storage import Format, State, exclusive

DRAWS = Format("ranc randomised labels", 1)
SALT = Format("ranc commitment salt", 1)


def check_consent(config: JobConfig) -> None:
    if not config.labels.share and config.labels.epsilon is None:
        raise InputError(
            "Training shows the labels to every party, and the job's file does not allow that yet. Under [labels], "
            "set `share = true`, or set `epsilon` to randomise them first."
        )


def randomise(labels: Indices, classes: int, epsilon: float) -> Indices:
    """Randomised response: the true class is e^epsilon times as likely as each other one."""
    generator = secrets.SystemRandom()
    replace = classes / (math.exp(epsilon) + classes - 1)
    return np.array([generator.randrange(classes) if generator.random() < replace else y for y in labels], np.intp)


def shown_labels(config: JobConfig, roster: Roster) -> Indices:
    """The labels from which everything that is sent is computed. Within a task, a record's draw is made only once."""
    check_consent(config)
    epsilon = config.labels.epsilon
    if epsilon is None:
        return roster.labels
    folder = config.state / "labels"
    path = folder / f"{hashlib.sha256(config.task.encode()).hexdigest()[:32]}.npz"
    with exclusive(folder):
        kept: State = (
            DRAWS.load(path) if path.exists() else {"epsilon": epsilon, "classes": roster.classes, "draws": {}}
        )
        if (kept["epsilon"], tuple(kept["classes"])) != (epsilon, roster.classes):
            raise InputError(
                f"This task's labels were randomised with epsilon {kept['epsilon']:g} over {len(kept['classes'])} "
                "classes, and a second draw would reveal more. Keep those, or accept that by naming a new `task`."
            )
        draws, rows = kept["draws"], np.flatnonzero(roster.labels != UNLABELLED)
        if new := [row for row in rows if roster.ids[row] not in draws]:
            drawn = randomise(roster.labels[new], len(roster.classes), epsilon)
            draws.update(zip((roster.ids[row] for row in new), drawn.tolist(), strict=True))
            DRAWS.save(path, kept)
    labels = roster.labels.copy()
    labels[rows] = [draws[roster.ids[row]] for row in rows]
    return labels


def commitment_salt(config: JobConfig) -> str:
    """Hides the labels in a cohort's commitment. It is kept, so that a job has the same digest each time."""
    folder = config.state / "labels"
    with exclusive(folder):
        if not (folder / "salt.npz").exists():
            SALT.save(folder / "salt.npz", {"secret": secrets.token_hex(32)})
        secret = SALT.load(folder / "salt.npz")["secret"]
    job = config.model_dump_json(include={"task", "seed"}) + repr(list(config.parties))
    return hashlib.sha256((secret + job).encode()).hexdigest()
