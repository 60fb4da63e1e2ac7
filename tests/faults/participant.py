"""Runs the `ranc` command in a fork of a server that has only imported it, which makes a start cheap."""

import itertools
import multiprocessing
import os
import sys

from ranc.cli.main import main as command
from ranc.coordinator.job import checkpoint
from ranc.shared.audit.log import AuditLog

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload([__name__, "ranc.coordinator.job.driver", "tests.federation"])


def participate(arguments, output, entry, pipe):
    """Run the command. Report on reaching `entry` of the log, and write the next only after the fault."""
    with output.open("w") as file:
        for descriptor in 1, 2:
            os.dup2(file.fileno(), descriptor)
    checkpoint._SECONDS, checkpoint._SHARE_OF_TIME = 0, 0.5
    append, numbers = AuditLog._append, itertools.count(1)

    def watched(*arguments, **options):
        number = next(numbers)
        if number == entry:
            pipe.send(None)
        elif number == entry + 1:
            pipe.recv()
        append(*arguments, **options)

    if entry:
        AuditLog._append = watched
    sys.argv = ["ranc", *map(str, arguments)]
    command()
