"""A party's TOML file. The folder that holds it also holds the party's state."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from ranc.party.policy import Policy
from ranc.shared.addresses import Address
from ranc.shared.audit.log import AuditSettings
from ranc.shared.files import Source
from ranc.shared.identity import Tls
from ranc.shared.settings import Location, Settings
from ranc.shared.wire.grammar import MOST_CLASSES


class Rules(Settings):
    """How a party learns and what it permits."""

    classes: int = Field(ge=2, le=MOST_CLASSES)
    learner: Literal["auto", "linear", "rbf"] = "auto"
    release: Literal["default", "all"] = "default"
    budget: int | None = Field(None, ge=1)
    policy: Policy = Field(default_factory=dict)  # type: ignore[assignment]

    @model_validator(mode="after")
    def _budget_needs_a_table(self) -> Self:
        if self.release == "all" and self.budget is not None:
            raise ValueError('budget has no effect under release = "all"; remove one of them')
        return self


class PartyConfig(Rules):
    """`docs/configuration.md` describes each key."""

    listen: Address = "127.0.0.1:7001"
    state: Location = Path()
    max_jobs: int = Field(8, ge=1, le=256)
    idle_seconds: float = Field(3600, gt=0)
    data: Source
    tls: Tls = Field(default_factory=dict)  # type: ignore[assignment]
    audit: AuditSettings = AuditSettings()
