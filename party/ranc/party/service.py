"""The party's gRPC service."""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import grpc
from cryptography import x509
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from ranc.party.config import PartyConfig
from ranc.party.private.holdings import DataFile
from ranc.party.private.keeper import budget_of
from ranc.party.private.models import Models
from ranc.party.private.releases import Releases
from ranc.party.session import Party, Session
from ranc.shared.addresses import split_address
from ranc.shared.audit.log import AuditLog
from ranc.shared.dialling import LEAST_PING_MS, WINDOW, keepalive
from ranc.shared.errors import AuditError, InputError
from ranc.shared.identity import Identity, read_pem
from ranc.shared.wire.frames import METHOD, SERVICE
from ranc.shared.wire.link import Link
from ranc.shared.wire.messages import Hello, Message, ProtocolError, Refusal

logger = logging.getLogger(__name__)

_PING_SECONDS = 20
_GREETING_SECONDS = 30
_PLACE_SECONDS = 2
_SPARE_STREAMS = 8
"""Room for refusals and health checks when `max_jobs` are running."""


class PartyServer:
    """Reads the view, binds the port and serves until `stop`."""

    def __init__(self, config: PartyConfig) -> None:
        self.identity = Identity.load(config.tls)
        data, releases = DataFile(config.data), Releases(config.state)
        limited = config.release != "all"
        if limited:
            budget_of(config, data.current().view)
        self.party = Party(config, data.current, releases if limited else None, Models(config.state))
        self._idle_seconds = config.idle_seconds
        self._places = threading.Semaphore(config.max_jobs)
        self._patience: dict[grpc.ServicerContext, float] = {}
        self._training: dict[grpc.ServicerContext, tuple[str, str]] = {}
        self._stopped = threading.Event()

        self._pool = ThreadPoolExecutor(config.max_jobs + _SPARE_STREAMS)
        options = [
            WINDOW,
            *keepalive(_PING_SECONDS),
            ("grpc.so_reuseport", 0),
            ("grpc.http2.min_ping_interval_without_data_ms", LEAST_PING_MS),
            ("grpc.http2.max_ping_strikes", 0),
        ]
        handler: grpc.RpcMethodHandler[bytes, bytes] = grpc.stream_stream_rpc_method_handler(self._converse)
        self._server = grpc.server(
            self._pool,
            [grpc.method_handlers_generic_handler(SERVICE, {METHOD: handler})],
            options=options,
            maximum_concurrent_rpcs=config.max_jobs + _SPARE_STREAMS,
        )
        self._health = health.HealthServicer()
        self._health.set(SERVICE, health_pb2.HealthCheckResponse.SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        own = read_pem(config.tls.key), read_pem(config.tls.certificate)
        credentials = grpc.ssl_server_credentials([own], read_pem(config.tls.ca), require_client_auth=True)
        try:
            port = self._server.add_secure_port(config.listen, credentials)
        except RuntimeError:
            raise InputError(
                f"Cannot listen on {config.listen}: the port is in use, or {split_address(config.listen)[0]} is not "
                "an address of this machine. Change `listen`."
            ) from None
        self.address = f"{config.listen.rpartition(':')[0]}:{port}"

        releases.enrol()
        self._log = AuditLog(config.state / "audit", payloads=config.audit.payloads)
        self._log.note("started", {"name": self.identity.name, "release": config.release})
        self._server.start()
        threading.Thread(target=self._forget_idle, daemon=True).start()

    def stop(self) -> None:
        """Cut the streams, which their coordinators can rejoin, and wait for work in hand to reach the disk."""
        self._stopped.set()
        self._health.enter_graceful_shutdown()
        self._server.stop(None).wait()
        self._pool.shutdown()
        self._log.close()

    def _forget_idle(self) -> None:
        while not self._stopped.wait(min(self._idle_seconds, 1)):
            for context, until in self._patience.copy().items():
                if until < time.monotonic():
                    context.cancel()

    def _converse(self, stream: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
        certificates: Any = context.auth_context()["x509_pem_cert"]
        certificate = x509.load_pem_x509_certificate(certificates[0])
        try:
            yield from self._serve(Link(self._log, self.identity, "party", certificate), stream, context)
        except AuditError as error:
            logger.error("%s", error)
            context.abort(grpc.StatusCode.DATA_LOSS, "the party cannot write its audit log")

    def _take_place(self, peer: str, terms: Hello, context: grpc.ServicerContext) -> bool:
        """A job that rejoins ends its old stream, whose loss may not show here yet, and waits for that one's place."""
        earlier = []
        if terms.purpose == "train":
            earlier = [old for old, job in self._training.copy().items() if job == (peer, terms.job)]
            self._training[context] = peer, terms.job
        for old in earlier:
            old.cancel()
        while not self._places.acquire(timeout=_PLACE_SECONDS):
            if not earlier or not context.is_active():
                return False
        return True

    def _serve(self, link: Link, stream: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
        session = Session(self.party, link.peer, link.note)
        placed = ended = False
        try:
            while link.conversation.state != "closed":
                self._patience[context] = time.monotonic() + (self._idle_seconds if placed else _GREETING_SECONDS)
                reply: Message
                try:
                    request = link.receive(stream, session.admit)
                    del self._patience[context]
                    if isinstance(request, Hello):
                        if not (placed := self._take_place(link.peer, request, context)):
                            raise ProtocolError("the party is running as many jobs as it allows; try again later")
                        logger.info("job opened", extra=_about(link) | {"purpose": request.purpose})
                    reply = _answer(session, request)
                except ProtocolError as error:
                    logger.info("refused: %s", error, extra=_about(link))
                    reply = Refusal(str(error))
                self._patience[context] = time.monotonic() + self._idle_seconds
                yield from link.send(reply)
                if isinstance(reply, Refusal):
                    ended = True
                    return
            with suppress(EOFError, ProtocolError):
                link.receive(stream)
            ended = context.is_active()
        except (EOFError, grpc.RpcError):
            pass
        finally:
            self._patience.pop(context, None)
            self._training.pop(context, None)
            if placed:
                self._places.release()
            logger.info("job closed" if ended else "job lost", extra=_about(link))
            if not ended:
                with suppress(AuditError):
                    link.note("lost")


def _about(link: Link) -> dict[str, object]:
    return {"job": link.conversation.job, "peer": link.peer}


def _answer(session: Session, request: Message) -> Message:
    """Whatever goes wrong on the private side may quote the data, so its details stay here."""
    try:
        return session.handle(request)
    except (ProtocolError, AuditError):
        raise
    except Exception as error:
        logger.error("%s", error, exc_info=not isinstance(error, InputError))
        raise ProtocolError("the party could not answer; its owner has the details in the party's output") from None
