"""A party's releases. The first opens when the party is enrolled, and each later one only by its owner's grant."""

import threading
from pathlib import Path

from ranc.party.private.journal import TableError
from ranc.party.private.table import Table
from ranc.shared.audit.entries import LOG_NAME
from ranc.shared.errors import InputError
from ranc.shared.storage import Format, exclusive, private_folder

LEDGER = Format("ranc release ledger", 1)


class Releases:
    """The tables in `STATE/release`. The ledger, which counts them, lies outside that folder and marks enrolment."""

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
        try:
            return int(LEDGER.load(self._ledger)["releases"])
        except InputError as error:
            raise TableError from error

    def table(self, number: int | None = None) -> Table:
        """A release, by default the current one, as it is on disk now."""
        number = number or self.count()
        with self._lock:
            table = self._tables.setdefault(number, Table(self._path(number), number))
        return table.refresh()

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
            LEDGER.save(self._ledger, {"releases": number})
        return number

    def _path(self, number: int) -> Path:
        return self._state / "release" / f"{number}.sqlite"

    def _create(self, number: int) -> None:
        draft = private_folder(self._state / "release") / "draft"
        Table.create(draft)
        draft.replace(self._path(number))
