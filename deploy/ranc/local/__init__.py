"""A whole federation on one machine."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ranc.local.estimator import RANCClassifier

__all__ = ["RANCClassifier"]


def __getattr__(name: str) -> Any:
    if name != "RANCClassifier":
        raise AttributeError(name)
    from ranc.local.estimator import RANCClassifier

    return RANCClassifier
