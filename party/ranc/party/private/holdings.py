"""The owner's view, as the file holds it now."""

import logging
import threading
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ranc.party.columns import View, read_view
from ranc.shared.arrays import Indices
from ranc.shared.blinding import Blinder, whole_set
from ranc.shared.errors import InputError
from ranc.shared.files import Source
from ranc.shared.wire.messages import ProtocolError

logger = logging.getLogger(__name__)


class Holdings:
    """One reading of the view, with the key that blinds its ids."""

    def __init__(self, view: View) -> None:
        if not view.width:
            raise InputError(f"{view.origin} has no column that can be a feature. {' '.join(view.notes)}".strip())
        self.view = view
        self.blinder = Blinder()
        self._positions = dict(zip(view.ids, range(len(view.ids)), strict=True))

    def among(self, ids: Sequence[str]) -> list[str]:
        """Those of the ids that the view holds."""
        return [id_ for id_ in ids if id_ in self._positions]

    def rows(self, ids: Sequence[str]) -> Indices:
        try:
            return np.fromiter(map(self._positions.__getitem__, ids), np.intp, len(ids))
        except KeyError:
            raise ProtocolError("the request names a record that this party does not hold") from None

    @cached_property
    def tags(self) -> bytes:
        return self.blinder.tag(self.view.ids)

    @cached_property
    def set_tag(self) -> bytes:
        return self.blinder.tag([whole_set(self.view.ids)])


class DataFile:
    """Reads the file again when it has changed. A job keeps the reading that it began with."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._lock = threading.Lock()
        self._stamp = self._status()
        self._holdings = self._read()

    def current(self) -> Holdings:
        with self._lock:
            if (stamp := self._status()) != self._stamp:
                self._holdings, self._stamp = self._read(), stamp
            return self._holdings

    def _status(self) -> tuple[int, int] | None:
        if not self._source.path.exists():
            return None
        status = self._source.path.stat()
        return status.st_ctime_ns, status.st_size

    def _read(self) -> Holdings:
        holdings = Holdings(read_view(self._source))
        for note in holdings.view.notes:
            logger.warning("%s", note)
        return holdings
