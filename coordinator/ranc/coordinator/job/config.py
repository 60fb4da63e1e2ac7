"""A job's TOML file. The folder that holds it also holds the coordinator's state."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from ranc.coordinator.method import Method
from ranc.shared.addresses import Address
from ranc.shared.audit.log import AuditSettings
from ranc.shared.files import Source
from ranc.shared.identity import Tls
from ranc.shared.settings import Location, Settings


class Labels(Source):
    """The `[labels]` table: the roster, and how its labels may reach the parties."""

    share: bool = False
    epsilon: float | None = Field(None, gt=0, le=50)

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.share and self.epsilon is not None:
            raise ValueError("give either share = true or epsilon, not both")
        return self


class Endpoint(Settings):
    address: Address


class JobConfig(Method):
    """`docs/configuration.md` describes each key."""

    task: str = Field("default", min_length=1, max_length=200)
    out: Location = Path("run")
    state: Location = Path()
    overlap: Literal["all", "any"] = "all"
    holdout: float = Field(0, ge=0, lt=1)
    deadline: float = Field(30, gt=0)
    reply_seconds: float = Field(3600, gt=0)
    labels: Labels
    parties: dict[str, Endpoint] = Field(min_length=1)
    tls: Tls = Field(default_factory=dict)  # type: ignore[assignment]
    audit: AuditSettings = AuditSettings()
