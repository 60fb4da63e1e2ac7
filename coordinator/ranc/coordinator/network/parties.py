"""All of a job's parties over gRPC."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from ranc.coordinator.job.config import JobConfig
from ranc.coordinator.network.connection import Caller, Connection
from ranc.shared.audit.log import AuditLog
from ranc.shared.errors import PeerError
from ranc.shared.identity import Identity
from ranc.shared.progress import Progress
from ranc.shared.wire import messages as m

RECEIPT_INTERVAL = 100
"""Exchanges between receipts."""


class Parties:
    """An `Exchange` over one stream for each party. Parties are numbered in the order of the job's file."""

    def __init__(
        self,
        config: JobConfig,
        terms: m.Hello,
        progress: Progress,
        *,
        patient: bool = True,
        gone: Callable[[str], bool] = lambda _: False,
    ) -> None:
        identity = Identity.load(config.tls)
        self.log = AuditLog(config.state / "audit", payloads=config.audit.payloads)
        self.log.note("started", {"name": identity.name}, job=terms.job)
        self._stopping = threading.Event()
        self._interrupted = False
        self._closed = threading.Event()
        deadline, ping = config.deadline * patient, min(max(config.deadline / 4, 1), 10)
        caller = Caller(self.log, identity, terms, deadline, config.reply_seconds, ping, progress, gone, self._stopping)
        self.connections = [Connection(name, party.address, caller) for name, party in config.parties.items()]
        self._round = self._exchanges = 0
        threading.Thread(target=self._watch, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def open(self, *, all_needed: bool) -> dict[int, PeerError]:
        """Dial every party that has no stream, at once. Returns the failures, or raises them if all are needed."""
        failures: dict[int, PeerError] = {}

        def dial(k: int) -> None:
            try:
                self.connections[k].open()
            except PeerError as error:
                self.connections[k].close()
                failures[k] = error
                if all_needed:
                    self._stopping.set()

        missing = [k for k, connection in enumerate(self.connections) if not connection.stream]
        if missing:
            with ThreadPoolExecutor(len(missing)) as pool:
                try:
                    list(pool.map(dial, missing))
                except BaseException:
                    self._interrupted = True
                    self._stopping.set()
                    raise
        if failures and all_needed:
            raise PeerError(" ".join(map(str, failures.values())))
        return failures

    def exchange(
        self, requests: Mapping[int, m.Message], failures: dict[int, PeerError] | None = None
    ) -> dict[int, m.Message]:
        """One request to each of some parties. Given `failures`, errors go there and are not raised."""
        self._round += any(isinstance(request, m.Teach | m.Multiply | m.Update) for request in requests.values())
        for k, request in requests.items():
            self.connections[k].post(request, self._round)
        replies = {}
        for k in requests:
            try:
                replies[k] = self.connections[k].collect()
            except PeerError as error:
                if failures is None:
                    raise
                failures[k] = error
                self.connections[k].close()
        self._exchanges += 1
        if self._exchanges % RECEIPT_INTERVAL == 0:
            self.exchange(dict.fromkeys(replies, m.Receipt(last=False)), failures)
        return replies

    def close(self) -> None:
        """Swap last receipts with the parties that are still there."""
        if self._closed.is_set():
            return
        try:
            for connection in self.connections:
                if connection.stream:
                    connection.stream.say_goodbye()
            for connection in self.connections:
                connection.close()
        finally:
            self._closed.set()
            self.log.close()

    def _watch(self) -> None:
        while not self._closed.wait(0.2):
            for connection in self.connections:
                if stream := connection.stream:
                    if self._interrupted:
                        stream.cancel()
                    stream.cancel_if_overdue()
