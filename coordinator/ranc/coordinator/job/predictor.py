"""Joint predictions for more records, from the parties that answer."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Self

import numpy as np
import orjson

from ranc.coordinator.job.config import Endpoint, JobConfig
from ranc.coordinator.job.results import JOINT_MODEL, MODEL_NAME
from ranc.coordinator.matching import held, tags_in
from ranc.coordinator.network.parties import Parties
from ranc.coordinator.vote import JointModel
from ranc.shared.arrays import Floats, Mask
from ranc.shared.blinding import Blinder
from ranc.shared.errors import InputError, PeerError
from ranc.shared.progress import SILENT, Progress
from ranc.shared.settings import load_settings
from ranc.shared.wire import messages as m


@dataclass(frozen=True)
class Prediction:
    classes: list[str]
    probabilities: Floats
    """One row for each id, and NaN where no party answered."""
    parties: list[str]
    answered: Mask
    """Which party answered for which id."""
    notes: list[str]
    """Why a party was absent, and how many ids have no prediction."""


class Predictor:
    """Holds streams to a finished job's parties open between calls. Use it in a `with` block, from one thread.

    `job` is the job's TOML file, if it has moved, and `addresses` overrides the addresses in it.
    """

    def __init__(
        self,
        run: str | os.PathLike[str],
        *,
        job: str | os.PathLike[str] | None = None,
        addresses: Mapping[str, str] | None = None,
        progress: Progress = SILENT,
    ) -> None:
        if not Path(run, MODEL_NAME).exists():
            raise InputError(f"{run} has no {MODEL_NAME}. Name the output folder of a finished job.")
        saved = JOINT_MODEL.load(Path(run, MODEL_NAME))
        config = load_settings(JobConfig, Path(job or Path(run, saved["job_file"])))
        known = config.parties | {name: Endpoint(address=address) for name, address in (addresses or {}).items()}
        self._names: list[str] = saved["parties"]
        if missing := [name for name in self._names if name not in known]:
            raise InputError(f"The job's file no longer gives an address for {', '.join(missing)}. Put it back.")
        config = config.model_copy(update={"parties": {name: known[name] for name in self._names}})
        self._classes: list[str] = saved["classes"]
        self._model = JointModel.restore(saved["vote"])
        terms = m.Hello(saved["job"], "score", saved["task"], tuple(self._classes), saved["solver"], ("scores",), 0)
        self._parties, self._progress = Parties(config, terms, progress, patient=False), progress
        self._tags: dict[int, tuple[int, set[bytes]]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._parties.close()

    def predict(self, ids: Sequence[str]) -> Prediction:
        """A party that is away is left out of this call, and dialled again in the next."""
        if isinstance(ids, str) or not all(isinstance(id_, str) for id_ in ids):
            raise InputError("Ids are text. Pass a list of strings.")
        distinct = sorted(set(ids))
        failures = self._parties.open(all_needed=False)
        self._progress.stage("Matching ids")
        present = self._match(distinct, failures)
        self._progress.stage("Scoring")
        requests = {}
        for k in np.flatnonzero(present.any(axis=1)).tolist():
            if k not in failures:
                own = list(compress(distinct, present[k].tolist()))
                requests[k] = m.Score(len(own), orjson.dumps(own))
        parts, answered = np.zeros((*present.shape, len(self._classes))), np.zeros_like(present)
        for k, reply in self._parties.exchange(requests, failures).items():
            assert isinstance(reply, m.Scores)
            parts[k, present[k]], answered[k] = reply.values, present[k]
        notes = [str(failures[k]) for k in sorted(failures)]
        if len(failures) == len(self._names):
            raise PeerError(" ".join(["No party answered.", *notes]))
        probabilities, known = np.full(parts.shape[1:], np.nan), answered.any(axis=0)
        if known.any():
            probabilities[known] = self._model.probabilities(parts[:, known], answered[:, known])
        if unknown := int((~known).sum()):
            notes.append(
                f"{unknown} of {len(distinct)} ids are held by no party that answered, and have no prediction."
            )
        places = dict(zip(distinct, range(len(distinct)), strict=True))
        order = [places[id_] for id_ in ids]
        return Prediction(self._classes, probabilities[order], self._names, answered[:, order], notes)

    def _match(self, ids: list[str], failures: dict[int, PeerError]) -> Mask:
        """A party's tags come once on each stream, since its key may have changed in between."""
        blinder, connections = Blinder(), self._parties.connections
        points, present = blinder.blind(ids), np.zeros((len(connections), len(ids)), bool)

        def current(k: int) -> bool:
            return k in self._tags and self._tags[k][0] == connections[k].streams

        waiting = set(range(len(connections)))
        while waiting := waiting - failures.keys():
            requests = {k: m.Match(points, send_tags=not current(k)) for k in sorted(waiting)}
            for k, reply in self._parties.exchange(requests, failures).items():
                assert isinstance(reply, m.Matched)
                if requests[k].send_tags:
                    self._tags[k] = connections[k].streams, tags_in(reply)
                if current(k):
                    present[k] = held(blinder, reply, self._tags[k][1])
                    waiting.remove(k)
        return present
