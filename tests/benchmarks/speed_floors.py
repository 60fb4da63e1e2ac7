"""What the product's times are set beside: bare transport, bare products, and the paper's formulas with dense E."""

import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from unittest.mock import patch

import grpc
import numpy as np
from scipy import linalg, sparse

from ranc.coordinator import apm
from ranc.coordinator.train import train
from ranc.coordinator.views import Taught
from ranc.party.ridge import Design, Learner


def _pems(folder):
    return [(folder / "tls" / name).read_bytes() for name in ("ca.pem", "key.pem", "certificate.pem")]


def _serve_echo(folder, ports):
    authority, *own = _pems(folder)
    echo = {"Echo": grpc.stream_stream_rpc_method_handler(lambda requests, _: requests)}
    server = grpc.server(ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler("bare", echo)])
    ports.put(server.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials([own], authority, True)))
    server.start()
    server.wait_for_termination()


def echo_round(federation, size, rounds):
    """The median seconds to send `size` bytes to one echoing process for each party, and to have them all back."""
    context = multiprocessing.get_context("spawn")
    ports = context.Queue()
    servers = [context.Process(target=_serve_echo, args=(federation.root / name, ports)) for name in federation.views]
    credentials, streams, times = grpc.ssl_channel_credentials(*_pems(federation.coordinator)), [], []
    for server in servers:
        server.start()
        channel = grpc.secure_channel(f"127.0.0.1:{ports.get()}", credentials, [("grpc.enable_http_proxy", 0)])
        outbox = SimpleQueue()
        streams.append((channel, outbox, channel.stream_stream("/bare/Echo")(iter(outbox.get, None))))
    for _ in range(rounds):
        start = time.perf_counter()
        for _, outbox, _ in streams:
            outbox.put(bytes(size))
        for *_, replies in streams:
            next(replies)
        times.append(time.perf_counter() - start)
    for server, (channel, outbox, _) in zip(servers, streams, strict=True):
        outbox.put(None)
        channel.close()
        server.kill()
    return float(np.median(times))


def bare_products(records, width=50, landmarks=500, block=2000):
    """Seconds for one party's float32 products in a two-round job: four kernel passes, a Gram matrix and leverages."""
    generator = np.random.default_rng(0)
    rows, centres = generator.random((block, width), np.float32), generator.random((landmarks, width), np.float32)
    features = generator.random((block, width + landmarks), np.float32)
    factor = generator.random((width + landmarks,) * 2, np.float32)
    start = time.perf_counter()
    for _ in range(records // block):
        for _ in range(4):
            rows @ centres.T
        features.T @ features
        linalg.blas.strmm(1.0, factor.T, features.T)
    return time.perf_counter() - start


class _DenseViews:
    """E and (E + cI)^-1 as n x n matrices, each made once. The two teaching rounds use the product's own code."""

    def __init__(self, views, gamma):
        self.present = np.ones((len(views), views[0].shape[0]), bool)
        self._views, self._learners, self._operators, self._factors = views, {}, [], {}
        for view in views:
            x = view.toarray() if sparse.issparse(view) else view
            x = x - x.mean(axis=0, dtype=float)
            e = -x @ linalg.solve(x.T @ x + gamma * np.eye(x.shape[1]), x.T, assume_a="pos") - 1 / len(x)
            e.flat[:: len(x) + 1] += 1
            self._operators.append(e)

    def teach(self, targets, weights, gamma, *, release=True):
        for k, f in targets.items():
            self._learners.setdefault(k, Learner(Design.of(self._views[k].astype(float)), f, weights))
        return {k: Taught(self._learners[k].teach(f, weights, gamma)[1], True) for k, f in targets.items()}

    def residual(self, blocks, gamma):
        return np.stack([e @ block for e, block in zip(self._operators, blocks, strict=True)])

    def block_update(self, blocks, c, gamma):
        if c not in self._factors:
            self._factors = {c: [linalg.cho_factor(e + c * np.eye(len(e))) for e in self._operators]}
        pairs = zip(self._factors[c], blocks, strict=True)
        return np.stack([c * linalg.cho_solve(factor, block, check_finite=False) for factor, block in pairs])


def dense_solver(views, labels, method):
    """Seconds and rounds for the product's own iterations, and so the same objective, with dense E and LAPACK's SVD."""

    def spectrum(matrix):
        _, values, right = np.linalg.svd(matrix, full_matrices=False)
        return np.where(values > apm.RESOLUTION * values[0], values, 0), right.T

    start = time.perf_counter()
    with patch.object(apm, "spectrum", spectrum):
        solution = train(_DenseViews(views, method.gamma), labels, int(labels.max()) + 1, method)
    return time.perf_counter() - start, solution.rounds
