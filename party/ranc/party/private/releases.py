"""A party's releases. The first opens when the party is enrolled, and each later one only by its owner's grant."""

import threading
from functools import partial
from pathlib import Path

from ranc.party.private.journal import TableError
from ranc.party.private.table import Table
from ranc.shared.audit.entries import LOG_NAME
from ranc.shared.errors import InputError
from ranc.shared.storage import Format, State, exclusive, private_folder, sync_folder

LEDGER = Format("ranc release ledger", 1)


class Releases:
    """The tables in `STATE/release`.

    The ledger lies outside that folder. It marks enrolment, and counts the tables and the entries of each.
    """

    def __init__(self, state: Path) -> None:
        self._state = state
        self._ledger = state / "enrolled.npz"
        self._tables: dict[int, Table] = {}
        self._lock = threading.Lock()

    @property
    def enrolled(self) -> bool:
        """Whether anything shows that this party has served before."""
        log = self._state / "audit" / LOG_NAME
        return self._ledger.exists() or (log.exists() and log.stat().st_size > 0)

    def count(self) -> int:
        return int(self._read()["releases"])

    def table(self, number: int | None = None) -> Table:
        """A release, by default the current one, as it is on disk now."""
        ledger = self._read()
        number = number or int(ledger["releases"])
        with self._lock:
            table = self._tables.setdefault(number, Table(self._path(number), number, partial(self._witness, number)))
        if table.refresh().entries < ledger["entries"].get(str(number), 1):
            raise TableError
        return table

    def enrol(self) -> None:
        """Open the first release, unless the party has served before."""
        with exclusive(self._state):
            if not self.enrolled:
                if not self._path(1).exists():
                    self._create(1)
                LEDGER.save(self._ledger, {"releases": 1})

    def next_number(self) -> int:
        """The number of the release that a grant would open. No table on disk is ever replaced."""
        numbers = [int(path.stem) for path in (self._state / "release").glob("*.sqlite") if path.stem.isdecimal()]
        try:
            numbers.append(self.count())
        except TableError:
            numbers.append(1)
        return max(numbers) + 1

    def grant(self) -> int:
        """Open a new release, and return its number."""
        with exclusive(self._state):
            number = self.next_number()
            self._create(number)
            try:
                ledger = self._read()
            except TableError:
                ledger = {}
            LEDGER.save(self._ledger, ledger | {"releases": number})
        return number

    def _read(self) -> State:
        try:
            return {"entries": {}} | LEDGER.load(self._ledger)
        except InputError as error:
            raise TableError from error

    def _witness(self, number: int, entries: int) -> None:
        with exclusive(self._state):
            ledger = self._read()
            if entries > ledger["entries"].get(str(number), 0):
                ledger["entries"][str(number)] = entries
                LEDGER.save(self._ledger, ledger)

    def _path(self, number: int) -> Path:
        return self._state / "release" / f"{number}.sqlite"

    def _create(self, number: int) -> None:
        draft = private_folder(self._state / "release") / "draft"
        Table.create(draft)
        draft.replace(self._path(number))
        draft.with_name("draft-journal").unlink(missing_ok=True)
        sync_folder(draft.parent)
