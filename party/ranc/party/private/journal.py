"""The file under a release table: an append-only list of records in SQLite, hashed as a chain."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from pathlib import Path

from ranc.shared.errors import InputError
from ranc.shared.storage import Format, State, write_private
from ranc.shared.wire.messages import ProtocolError

RECORD = Format("ranc release table", 1)
_PIECE_BYTES = 64 << 20  # SQLite holds at most 1 GB in one value.
_LOCK_SECONDS = 3600


class TableError(ProtocolError):
    """The party cannot tell what it has released, so it releases nothing."""

    def __init__(self) -> None:
        super().__init__(
            "the release table is missing, damaged, out of date or cannot be written; its owner can restore it, "
            "or open a new release with `ranc party grant`"
        )


class Journal:
    """Hands each record, whoever wrote it, to `apply` once and in order."""

    def __init__(self, path: Path, apply: Callable[[State], None]) -> None:
        self._path, self._apply = path, apply
        self._count, self._chain = 0, b""

    def __len__(self) -> int:
        return self._count

    @staticmethod
    def create(path: Path, first: State) -> None:
        write_private(path, b"")
        with closing(sqlite3.connect(path)) as database:
            database.executescript(
                "CREATE TABLE pieces (record INTEGER, piece INTEGER, content BLOB, PRIMARY KEY (record, piece));"
                "CREATE TABLE head (records INTEGER, chain BLOB); INSERT INTO head VALUES (0, x'');"
            )
        with Journal(path, lambda _: None).locked() as pending:
            pending.append(first)

    @contextmanager
    def locked(self) -> Iterator[list[State]]:
        """Lock out other processes and catch up. Records added to the list are on disk, all or none, on leaving."""
        try:
            location = f"{self._path.absolute().as_uri()}?mode=rw"
            with closing(sqlite3.connect(location, _LOCK_SECONDS, isolation_level=None, uri=True)) as database:
                # Reusing the rollback journal spares each commit two changes to the folder.
                database.execute("PRAGMA journal_mode = PERSIST")
                database.execute("PRAGMA synchronous = FULL")
                database.execute("BEGIN IMMEDIATE")
                self._catch_up(database)
                pending: list[State] = []
                yield pending
                count, chain = self._count, self._chain
                for record in pending:
                    content, count = RECORD.dumps(record), count + 1
                    chain = hashlib.sha256(chain + content).digest()
                    for piece, start in enumerate(range(0, len(content), _PIECE_BYTES)):
                        values = count, piece, content[start : start + _PIECE_BYTES]
                        database.execute("INSERT INTO pieces VALUES (?, ?, ?)", values)
                    database.execute("UPDATE head SET records = ?, chain = ?", (count, chain))
                database.execute("COMMIT")
        except sqlite3.Error as error:
            raise TableError from error
        self._count, self._chain = count, chain
        for record in pending:
            self._apply(record)

    def _catch_up(self, database: sqlite3.Connection) -> None:
        head = database.execute("SELECT records, chain FROM head").fetchall()
        count, chain, contents = self._count, self._chain, []
        rows = database.execute("SELECT record, content FROM pieces WHERE record > ? ORDER BY record, piece", (count,))
        try:
            for _, pieces in groupby(rows, lambda row: row[0]):
                contents.append(b"".join(content for _, content in pieces))
                count, chain = count + 1, hashlib.sha256(chain + contents[-1]).digest()
            if head != [(count, chain)]:
                raise TableError
            records = [RECORD.loads(content, self._path) for content in contents]
        except (TypeError, InputError) as error:
            raise TableError from error
        self._count, self._chain = count, chain
        for record in records:
            self._apply(record)
