"""What an owner permits. Every check here runs before any budget is spent."""

import hashlib
from typing import Literal

import orjson
from pydantic import Field

from ranc.shared.settings import Settings
from ranc.shared.wire.frames import Head
from ranc.shared.wire.grammar import POINT_BYTES
from ranc.shared.wire.messages import Cohort, Hello, ProtocolError

Solver = Literal["consensus", "apg", "admm", "rank1"]
Reply = Literal["held_out_residual", "residual", "block_update", "scores"]


def _refuse(what: str, key: str) -> ProtocolError:
    return ProtocolError(f"{what}; the owner decides this with `{key}` under [policy]")


class Policy(Settings):
    """The `[policy]` table."""

    coordinators: tuple[str, ...] = ()
    tasks: tuple[str, ...] | None = None
    solvers: tuple[Solver, ...] = ("consensus", "apg", "admm", "rank1")
    replies: tuple[Reply, ...] = ("held_out_residual", "residual", "block_update")
    min_cohort: int = Field(20, ge=1)
    max_roster: int = Field(10_000_000, ge=1)
    max_rounds: int = Field(100_000, ge=1)
    min_gamma: float = Field(1e-8, gt=0)
    max_gamma: float = Field(1e8, gt=0)
    approved_jobs: tuple[str, ...] | None = None

    def admit(self, coordinator: str, head: Head) -> None:
        """Refuse a request by its head alone."""
        fields = head.fields
        if coordinator not in self.coordinators:
            raise _refuse(f"{coordinator} is not a permitted coordinator", "coordinators")
        gamma = fields.get("gamma")
        if gamma is not None and not self.min_gamma <= gamma <= self.max_gamma:
            raise _refuse(f"gamma is outside {self.min_gamma:g} to {self.max_gamma:g}", "min_gamma` and `max_gamma")
        if head.kind == "hello":
            if self.tasks is not None and fields["task"] not in self.tasks:
                raise _refuse("this task is not permitted", "tasks")
            if fields["solver"] not in self.solvers:
                raise _refuse("this solver is not permitted", "solvers")
            if forbidden := sorted(set(fields["replies"]) - set(self.replies)):
                raise _refuse(f"replies of kind {', '.join(forbidden)} are not permitted", "replies")
            if fields["max_rounds"] > self.max_rounds:
                raise _refuse(f"up to {fields['max_rounds']} rounds are more than {self.max_rounds}", "max_rounds")
        elif head.kind == "match" and head.data_bytes > self.max_roster * POINT_BYTES:
            raise _refuse(f"the roster has more than {self.max_roster} ids", "max_roster")
        elif head.kind == "cohort" and fields["records"] < self.min_cohort:
            raise _refuse(f"a cohort of {fields['records']} is smaller than {self.min_cohort}", "min_cohort")

    def approve(self, coordinator: str, terms: Hello, cohort: Cohort) -> None:
        """Refuse a job that the owner has yet to approve. The digest covers its terms, cohort and labels."""
        if self.approved_jobs is None:
            return
        job = [coordinator, terms.task, terms.classes, terms.solver, terms.replies, terms.max_rounds, terms.gamma]
        digest = hashlib.sha256(orjson.dumps([*job, terms.seed, cohort.commitment]) + cohort.ids).hexdigest()
        if digest not in self.approved_jobs:
            raise _refuse(f"the job with digest {digest} is not approved", "approved_jobs")
