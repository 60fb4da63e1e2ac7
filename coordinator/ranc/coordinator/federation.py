"""The solvers' `Views`, as messages. The same code runs over gRPC and in one process."""

from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from typing import TypeAlias, TypeVar, cast

import numpy as np
import orjson

from ranc.coordinator.method import Method
from ranc.coordinator.train import Solution
from ranc.coordinator.views import Taught
from ranc.shared.arrays import Floats, Mask
from ranc.shared.wire import messages as m

Exchange: TypeAlias = Callable[[Mapping[int, m.Message]], Mapping[int, m.Message]]
"""Sends each numbered party its request, all at once, and returns their replies."""

R = TypeVar("R", bound=m.Message)


def ask(exchange: Exchange, requests: Mapping[int, m.Message], _reply: type[R]) -> Mapping[int, R]:
    """An exchange whose kind of reply the protocol fixes."""
    return cast(Mapping[int, R], exchange(requests))


def training_terms(job: str, task: str, classes: Sequence[str], method: Method, purpose: str = "train") -> m.Hello:
    return m.Hello(
        job,
        purpose,
        task,
        tuple(classes),
        method.solver,
        method.replies,
        method.most_requests,
        method.gamma,
        method.seed,
    )


class Federation:
    """Sends each party only the rows that it holds. No label leaves before every party has accepted its cohort."""

    def __init__(self, exchange: Exchange, ids: Sequence[str], present: Mask, salt: str = "") -> None:
        self.present = present
        self.released = [0] * len(present)
        self.spent = [False] * len(present)
        """Whether the party had no budget left for the first round, and answered from earlier columns."""
        self._exchange, self._ids, self._salt = exchange, ids, salt
        self._rows = [slice(None) if held.all() else np.flatnonzero(held) for held in present]
        self.agreed = False

    def teach(
        self, targets: Mapping[int, Floats], weights: Floats, gamma: float | None, *, release: bool = True
    ) -> dict[int, Taught]:
        requests = {
            k: m.Teach(matrix[self._rows[k]], weights[self._rows[k], None], gamma, release, self._salt)
            for k, matrix in targets.items()
        }
        first = not self.agreed
        if first:
            self._exchange({k: self._cohort(k, request) for k, request in requests.items()})
            self.agreed = True
        taught = {}
        for k, reply in ask(self._exchange, requests, m.HeldOutResidual).items():
            scores = np.zeros(targets[k].shape)
            scores[self._rows[k]] = requests[k].targets - reply.values
            taught[k] = Taught(scores, reply.more)
            self.released[k] = max(self.released[k], reply.released)
            self.spent[k] |= first and reply.released > 0 and not reply.own_columns
        return taught

    def residual(self, blocks: Floats, gamma: float | None) -> Floats:
        requests = {k: m.Multiply(blocks[k, rows], gamma) for k, rows in enumerate(self._rows)}
        return self._fill(np.zeros(blocks.shape), ask(self._exchange, requests, m.Residual))

    def block_update(self, blocks: Floats, c: float, gamma: float | None) -> Floats:
        requests = {k: m.Update(blocks[k, rows], c, gamma) for k, rows in enumerate(self._rows)}
        return self._fill(blocks.copy(), ask(self._exchange, requests, m.BlockUpdate))

    def finish(self, solution: Solution) -> None:
        """Have every party fit and save its models."""
        self._exchange(
            {
                k: m.Finish(solution.targets[k, rows], tuple(map(float, solution.mix[k])), solution.gamma)
                for k, rows in enumerate(self._rows)
            }
        )

    def _cohort(self, party: int, first: m.Teach) -> m.Cohort:
        ids = list(compress(self._ids, self.present[party].tolist()))
        return m.Cohort(len(ids), orjson.dumps(ids), first.digest(self._salt))

    def _fill(self, blocks: Floats, replies: Mapping[int, m.Residual | m.BlockUpdate]) -> Floats:
        for k, reply in replies.items():
            blocks[k, self._rows[k]] = reply.values
        return blocks
