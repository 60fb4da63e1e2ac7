"""Weighted ridge regression with a free bias: the one computation behind every reply of a party."""

from ranc.party.ridge.design import Design, Fit
from ranc.party.ridge.learner import Learner

__all__ = ["Design", "Fit", "Learner"]
