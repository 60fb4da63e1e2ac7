"""What a party keeps of a finished job: its own model, and its part of the joint one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ranc.party.columns import View
from ranc.party.features import FeatureMap
from ranc.party.ridge import Fit
from ranc.shared.arrays import Floats, Indices
from ranc.shared.errors import InputError
from ranc.shared.files import Source, write_predictions
from ranc.shared.storage import Format, private_folder
from ranc.shared.wire.grammar import JOB_ID

MODEL = Format("ranc party model", 1)


@dataclass(frozen=True)
class Model:
    job: str
    coordinator: str
    task: str
    classes: Sequence[str]
    release: int
    """0 under release = "all", where `joint` acts on the features and not on Z."""
    features: FeatureMap
    own: Fit
    joint: Fit

    def probabilities(self, view: View, rows: Indices) -> Floats:
        """The own model's scores, each row moved to the nearest point of the probability simplex."""
        scores = self.own.predict(self.features.design(view, rows))
        excess = np.cumsum(-np.sort(-scores, axis=1), axis=1) - 1
        shift = (excess / np.arange(1, scores.shape[1] + 1)).max(axis=1, keepdims=True)
        # The small softmax keeps the order of rows that the projection would tie at 0 or 1.
        soft = np.exp(scores - scores.max(axis=1, keepdims=True))
        mixed: Floats = 0.99 * np.maximum(scores - shift, 0) + 0.01 * soft / soft.sum(axis=1, keepdims=True)
        return mixed

    def write(self, view: View, rows: Indices, out: Path | None) -> None:
        write_predictions(out, [view.ids[row] for row in rows], self.classes, self.probabilities(view, rows))

    def predict_file(self, source: Source, out: Path | None) -> list[str]:
        """Write predictions for every row of a file, and return what its owner should be told."""
        view = self.features.encoder.read(source)
        self.write(view, np.arange(len(view.ids)), out)
        return view.notes


class Models:
    """One file for each job, in `STATE/models`."""

    def __init__(self, state: Path) -> None:
        self._folder = state / "models"

    def save(self, model: Model) -> None:
        parts = {"features": model.features.state(), "own": vars(model.own), "joint": vars(model.joint)}
        MODEL.save(private_folder(self._folder) / f"{model.job}.npz", vars(model) | parts)

    def find(self, job: str) -> Model | None:
        path = self._folder / f"{job}.npz"
        if not JOB_ID.fullmatch(job) or not path.exists():
            return None
        state = MODEL.load(path)
        state.update(
            features=FeatureMap.restore(state["features"]), own=Fit(**state["own"]), joint=Fit(**state["joint"])
        )
        return Model(**state)

    def jobs(self) -> list[str]:
        """Oldest first."""
        return [path.stem for path in sorted(self._folder.glob("*.npz"), key=lambda path: path.stat().st_mtime_ns)]

    def load(self, job: str | None = None) -> Model:
        """A job's model, by default the newest."""
        jobs = self.jobs()
        if not jobs:
            raise InputError(f"There is no model in {self._folder}. Take part in a job first.")
        model = self.find(job or jobs[-1])
        if model is None:
            raise InputError(f"There is no model of job {job} in {self._folder}. The newest is {jobs[-1]}.")
        return model


class MemoryModels(Models):
    """For a party without a folder."""

    def __init__(self) -> None:
        self._models: dict[str, Model] = {}

    def save(self, model: Model) -> None:
        self._models[model.job] = model

    def find(self, job: str) -> Model | None:
        return self._models.get(job)

    def jobs(self) -> list[str]:
        return list(self._models)
