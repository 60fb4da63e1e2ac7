"""The coordinator: it owns the accumulated prediction matrix and drives the rounds."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ranc.coordinator.job.driver import run_job
    from ranc.coordinator.job.predictor import Predictor

__all__ = ["Predictor", "run_job"]
_HOMES = {"run_job": "driver", "Predictor": "predictor"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"ranc.coordinator.job.{_HOMES[name]}"), name)
