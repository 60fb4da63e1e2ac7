"""What a replay found, at a party or at the coordinator."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ranc.shared.arrays import Floats
from ranc.shared.pages.formats import counted

NO_PAYLOAD = "payloads were dropped or kept as digests only"


@dataclass
class Replayed:
    nouns: tuple[str, str]
    """One and several of what is replayed."""
    source: str
    checked: int = 0
    unchecked: Counter[str] = field(default_factory=Counter)
    """By reason."""

    @property
    def summary(self) -> str:
        if not self.checked:
            return f"Nothing was checked: no {self.nouns[0]} could be replayed."
        return f"Computed {counted(self.checked, *self.nouns)} again from {self.source}, and found no difference."

    @property
    def notes(self) -> list[str]:
        return [f"Not checked: {counted(n, *self.nouns)}, because {reason}." for reason, n in self.unchecked.items()]


def deviation(logged: Floats, computed: Floats) -> float:
    """The largest difference, relative to the largest computed value where that exceeds 1. Infinite for NaN."""
    if logged.shape != computed.shape:
        return np.inf
    gap = np.abs(logged - computed).max(initial=0) / max(1.0, np.abs(computed).max(initial=0))
    return float(gap) if np.isfinite(gap) else np.inf
