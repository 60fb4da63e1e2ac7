"""`python -m tests.privacy.faulty_party PARTY.toml FAULT...` serves a party with faults patched in."""

import os
import signal
import sys
from contextlib import contextmanager

from ranc.cli.main import main
from ranc.party.answers import Answerer
from ranc.party.private.table import Table

locked = Table.locked


@contextmanager
def write_later(table):
    """Changes reach memory, and wait there for a tidy end that never comes."""
    with locked(table):
        yield
        staged, table._pending[:] = list(table._pending), []
    for record in staged:
        table._apply(record)


if __name__ == "__main__":
    file, *faults = sys.argv[1:]
    if "write_later" in faults:
        Table.locked = write_later
    if "die_before_replying" in faults:
        Answerer.teach = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
    sys.argv[1:] = ["party", "serve", file]
    main()
