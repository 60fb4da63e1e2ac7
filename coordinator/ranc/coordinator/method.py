"""The choice of solver and vote, with each solver's defaults."""

from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from ranc.shared.settings import Settings


class Defaults(NamedTuple):
    lambda_: float
    max_rounds: int
    tol: float
    replies: tuple[str, ...]


DEFAULTS = {
    "consensus": Defaults(0.0, 3, 1e-4, ("held_out_residual",)),
    "apg": Defaults(0.1, 300, 1e-4, ("held_out_residual", "residual")),
    "admm": Defaults(0.1, 300, 1e-4, ("held_out_residual", "block_update")),
    "rank1": Defaults(0.03, 300, 1e-4, ("held_out_residual", "block_update")),
}

TUNING_FOLDS = 3
TUNING_ROUNDS = 40
TUNING_GAMMAS = (None, 0.1, 1.0, 10.0, 100.0)
TUNING_LAMBDA_FACTORS = (0.1, 3.0, 10.0, 30.0)


class Method(Settings):
    """How a job trains. None stands for the solver's default, and for gamma, each party's own choice."""

    solver: Literal["consensus", "apg", "admm", "rank1"] = "consensus"
    vote: Literal["weighted", "plain"] = "weighted"
    gamma: float | None = Field(default=None, gt=0, le=1e12)
    lambda_: float | None = Field(default=None, gt=0, le=1e12, alias="lambda")
    max_rounds: int | None = Field(default=None, ge=1, le=1_000_000)
    tol: float | None = Field(default=None, ge=0)
    """The relative residual at which a solver stops. 0 runs to the round limit."""
    tune: bool = False
    """Whether to choose lambda and gamma, where they are not given, by cross-validation on the labelled rows."""
    seed: int = Field(default=0, ge=0, lt=2**63)

    @model_validator(mode="after")
    def _tunable(self) -> Self:
        if self.tune and self.solver == "consensus":
            raise ValueError("consensus has nothing to tune; turn tuning off, or choose apg, admm or rank1")
        return self

    @property
    def round_limit(self) -> int:
        return self.max_rounds or DEFAULTS[self.solver].max_rounds

    @property
    def tolerance(self) -> float:
        return DEFAULTS[self.solver].tol if self.tol is None else self.tol

    @property
    def strength(self) -> float:
        """Lambda, as given or by default."""
        return self.lambda_ or DEFAULTS[self.solver].lambda_

    @property
    def replies(self) -> tuple[str, ...]:
        """The kinds of reply that every party must allow."""
        return DEFAULTS[self.solver].replies

    @property
    def most_requests(self) -> int:
        """An upper bound on the requests that one party gets in the whole of training."""
        if self.solver == "consensus":
            return self.round_limit
        trials = len(TUNING_GAMMAS) + len(TUNING_LAMBDA_FACTORS) if self.tune else 0
        return trials * TUNING_FOLDS * TUNING_ROUNDS + self.round_limit + 2

    def settled(self, residual: float) -> bool:
        """Whether a solver may stop at this residual."""
        return self.tolerance > 0 and residual <= self.tolerance
