"""Party processes that live no longer than their launcher. Imports are light here, so that they start early."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Self

from ranc.shared.errors import InputError, PeerError
from ranc.shared.progress import Progress

_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_STOP_SECONDS = 3


class _Worker:
    """The launcher's end of `ranc.local.worker`."""

    def __init__(self, threads: int, progress: Progress) -> None:
        self.name = ""
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "ranc.local.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=dict.fromkeys(_THREADS, str(threads)) | dict(os.environ),
            # Ctrl-C then reaches only the launcher, and the kernel ends a suspended worker if the launcher is killed.
            process_group=0,
        )
        self._replies: SimpleQueue[dict[str, Any] | None] = SimpleQueue()
        threading.Thread(target=self._listen, args=[progress], daemon=True).start()

    def tell(self, **order: object) -> None:
        assert self.process.stdin
        with suppress(BrokenPipeError):
            self.process.stdin.write(json.dumps(order).encode() + b"\n")
            self.process.stdin.flush()

    def reply(self) -> dict[str, Any]:
        reply = self._replies.get()
        if reply is None:
            raise PeerError(f"Party {self.name} stopped with status {self.process.wait()}.")
        if "error" in reply:
            raise InputError(f"Party {self.name}: {reply['error']}")
        return reply

    def _listen(self, progress: Progress) -> None:
        assert self.process.stdout
        with self.process.stdout as lines:
            for line in lines:
                with suppress(json.JSONDecodeError):  # A kill can cut the last line short.
                    reply = json.loads(line)
                    if "note" in reply:
                        progress.note(f"Party {self.name}: {reply['note']}")
                    else:
                        self._replies.put(reply)
        self._replies.put(None)


class Launcher:
    """Starts `count` processes at once. They share the cores, and wait to be told which party to be."""

    def __init__(self, count: int, progress: Progress) -> None:
        self._progress = progress
        self._workers: list[_Worker] = []
        self._grow(count)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.tell(stop=True)
        until = time.monotonic() + _STOP_SECONDS
        for worker in self._workers:
            try:
                worker.process.wait(max(until - time.monotonic(), 0) if worker.name else 0)
            except subprocess.TimeoutExpired:
                worker.process.kill()
                worker.process.wait()
            with suppress(BrokenPipeError):
                assert worker.process.stdin
                worker.process.stdin.close()

    def serve(self, configs: Mapping[str, Path], *, all_needed: bool = True) -> dict[str, str]:
        """Serve each named party's file, and return the addresses."""
        self._grow(len(configs))
        for worker, (name, path) in zip(self._workers, configs.items(), strict=True):
            worker.name = name
            worker.tell(serve=str(path))
        addresses = {}
        for worker in self._workers:
            try:
                addresses[worker.name] = worker.reply()["address"]
            except (InputError, PeerError) as error:
                if all_needed:
                    raise
                self._progress.note(str(error))
        return addresses

    def gone(self, name: str) -> bool:
        return any(worker.name == name and worker.process.poll() is not None for worker in self._workers)

    def score_alone(self, job: str, ids: list[str]) -> None:
        """Have each party write `scores.csv` from its own model, for those of the ids that it holds."""
        for worker in self._workers:
            worker.tell(job=job, ids=ids)
        for worker in self._workers:
            worker.reply()

    def _grow(self, count: int) -> None:
        threads = max(1, (os.cpu_count() or 1) // max(count, 1))
        while len(self._workers) < count:
            self._workers.append(_Worker(threads, self._progress))
