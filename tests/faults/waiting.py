"""Waiting for something to happen, with a bound that only a hang reaches."""

import time

PATIENCE = 90


def until(condition):
    """The condition's first true value."""
    limit = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < limit, "it never happened"
        time.sleep(0.01)
    return value
