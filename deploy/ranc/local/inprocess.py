"""A federation in one process: the coordinator's and the parties' own code, without the network between them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import orjson

from ranc.coordinator.federation import Federation, ask, training_terms
from ranc.coordinator.method import Method
from ranc.coordinator.train import Solution, train
from ranc.party.columns import View
from ranc.party.config import Rules
from ranc.party.private.holdings import Holdings
from ranc.party.private.models import MemoryModels, Model
from ranc.party.private.releases import Releases
from ranc.party.session import Party, Session
from ranc.shared.arrays import Floats, Indices
from ranc.shared.storage import private_folder
from ranc.shared.wire import messages as m

_JOB, _TASK, _COORDINATOR = "0" * 16, "default", "coordinator"


def party_of(view: View, rules: Rules, state: Path | None = None) -> Party:
    """A party whose models stay in memory. Unless release = "all", it keeps its release in the folder `state`."""
    holdings, releases = Holdings(view), None
    if rules.release != "all":
        if state is None:
            raise ValueError("a bounded release needs a folder")
        releases = Releases(private_folder(state))
        releases.enrol()
    return Party(rules, lambda: holdings, releases, MemoryModels())


class DirectExchange:
    """An `Exchange` with a new session at each party. There is no peer to distrust, so no policy screens requests."""

    def __init__(self, parties: Sequence[Party], terms: m.Hello) -> None:
        self._sessions = [Session(party, _COORDINATOR) for party in parties]
        self(dict.fromkeys(range(len(parties)), terms))

    def __call__(self, requests: Mapping[int, m.Message]) -> dict[int, m.Message]:
        return {k: self._sessions[k].handle(request) for k, request in requests.items()}


class InProcessJob:
    """One job on records that every party holds. `labels` are classes from 0, or `UNLABELLED`."""

    def __init__(
        self, parties: Sequence[Party], ids: Sequence[str], labels: Indices, classes: int, method: Method
    ) -> None:
        self._parties, self._classes, self._method = parties, [str(c) for c in range(classes)], method
        self._federation = Federation(self._open("train"), ids, np.ones((len(parties), len(ids)), bool))
        self.solution = train(self._federation, labels, classes, method)

    def finish(self, solution: Solution | None = None) -> list[Model]:
        """Each party's models, fitted to the job's solution or to a variant of it."""
        self._federation.finish(solution or self.solution)
        return [party.models.load(_JOB) for party in self._parties]

    def parts(self, ids: Sequence[str]) -> Floats:
        """K x n x C: what the parties answer for these distinct records, once the job is finished."""
        requests = dict.fromkeys(range(len(self._parties)), m.Score(len(ids), orjson.dumps(ids)))
        return np.stack([reply.values for reply in ask(self._open("score"), requests, m.Scores).values()])

    def _open(self, purpose: str) -> DirectExchange:
        return DirectExchange(self._parties, training_terms(_JOB, _TASK, self._classes, self._method, purpose))
