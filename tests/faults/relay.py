"""A TCP relay on loopback that can delay, freeze and cut links, and drop those that are idle."""

import socket
import threading
import time
from contextlib import suppress
from queue import SimpleQueue

HOST = "127.0.0.1"


class Relay:
    """Forwards `port` to `target_port`, `delay` seconds later in each direction.

    A link that carries nothing for `idle` seconds is closed, and counted in `dropped`.
    """

    def __init__(self, target_port, delay=0.0, idle=None):
        self.target_port, self.delay, self.idle = target_port, delay, idle
        self.dropped = self.accepted = 0
        self._listener = socket.create_server((HOST, 0))
        self._listener.settimeout(0.05)
        self.port = self._listener.getsockname()[1]
        self._links = {}
        self._flowing, self._closed = threading.Event(), threading.Event()
        self._flowing.set()
        self._refusing = False
        self._acceptor = threading.Thread(target=self._accept, daemon=True)

    def __enter__(self):
        self._acceptor.start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._acceptor.join()
        self._listener.close()
        self.cut()
        self._flowing.set()

    def freeze(self):
        """Hold every byte, and tell neither end."""
        self._flowing.clear()

    def cut(self):
        """Close every link, and each new one."""
        self._refusing = True
        for link in self._links.copy():
            self._close(link)

    def heal(self):
        """Undo `freeze` and `cut`."""
        self._refusing = False
        self._flowing.set()

    def _accept(self):
        while not self._closed.is_set():
            with suppress(OSError):
                self._join(self._listener.accept()[0])
            for link, last in self._links.copy().items():
                if self.idle and time.monotonic() - last[0] > self.idle:
                    self.dropped += 1
                    self._close(link)

    def _join(self, near):
        self.accepted += 1
        far = socket.socket()
        link = near, far
        last = self._links[link] = [time.monotonic()]
        if self._refusing or far.connect_ex((HOST, self.target_port)):
            self._close(link)
            return
        ended = []
        for source, sink in link, link[::-1]:
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            queue = SimpleQueue()
            threading.Thread(target=self._read, args=[source, queue, last], daemon=True).start()
            threading.Thread(target=self._write, args=[sink, queue, link, ended], daemon=True).start()

    def _read(self, source, queue, last):
        with suppress(OSError):
            while data := source.recv(1 << 18):
                last[0] = time.monotonic()
                queue.put((last[0] + self.delay, data))
        queue.put(None)

    def _write(self, sink, queue, link, ended):
        with suppress(OSError):
            for due, data in iter(queue.get, None):
                if (wait := due - time.monotonic()) > 0:
                    time.sleep(wait)
                self._flowing.wait()
                sink.sendall(data)
            self._flowing.wait()
            sink.shutdown(socket.SHUT_WR)
        ended.append(sink)
        if len(ended) == 2:
            self._close(link)

    def _close(self, link):
        self._links.pop(link, None)
        for end in link:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()
