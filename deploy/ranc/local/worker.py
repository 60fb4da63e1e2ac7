"""A party process under `ranc local`. Orders and replies are JSON lines, and it exits when its input closes."""

import json
import logging
import os
import sys
import threading
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from ranc.party.config import PartyConfig
from ranc.party.service import PartyServer
from ranc.shared.errors import RancError
from ranc.shared.settings import load_settings


def _reply(**fields: object) -> None:
    sys.stdout.write(json.dumps(fields) + "\n")
    sys.stdout.flush()


class _Relay(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _reply(note=self.format(record))


def _listen(orders: SimpleQueue[dict[str, Any]]) -> None:
    try:
        for line in sys.stdin.buffer:
            orders.put(json.loads(line))
    finally:
        os._exit(1)


def _work(orders: SimpleQueue[dict[str, Any]]) -> None:
    if "stop" in (order := orders.get()):
        return
    config = load_settings(PartyConfig, Path(order["serve"]))
    server = PartyServer(config)
    _reply(address=server.address)
    while "stop" not in (order := orders.get()):
        holdings, model = server.party.holdings(), server.party.models.load(order["job"])
        model.write(holdings.view, holdings.rows(holdings.among(order["ids"])), config.state / "scores.csv")
        _reply()
    server.stop()


def main() -> None:
    logging.getLogger("ranc").addHandler(_Relay())
    orders: SimpleQueue[dict[str, Any]] = SimpleQueue()
    threading.Thread(target=_listen, args=[orders], daemon=True).start()
    try:
        _work(orders)
    except (RancError, OSError) as error:
        _reply(error=str(error))
    except Exception:
        logging.getLogger("ranc").exception("failed")
    # An ordinary exit would wait on the thread that reads the orders.
    os._exit(0)


if __name__ == "__main__":
    main()
