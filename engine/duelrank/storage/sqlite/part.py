"""What the parts of a SQLite store share. Each of their operations is one transaction."""

from collections.abc import Iterator
from contextlib import contextmanager

from duelrank.storage.errors import refusal
from duelrank.storage.leases import Lease
from duelrank.storage.sqlite.database import Database
from duelrank.storage.sqlite.rows import BoardRows


class SqlitePart:
    def __init__(self, path: str) -> None:
        self._database = Database(path)

    @contextmanager
    def _read(self, board: str) -> Iterator[BoardRows]:
        with self._database.read() as db:
            yield BoardRows(db, board)

    @contextmanager
    def _write(self, board: str, durable: bool = True) -> Iterator[BoardRows]:
        with self._database.write(durable) as db:
            yield BoardRows(db, board)

    @contextmanager
    def _fenced(self, lease: Lease) -> Iterator[BoardRows]:
        # A power cut undoes writes newest first, and all of a scheduler's can be made again.
        with self._write(lease.board, durable=False) as rows:
            if rows.value("SELECT token FROM boards WHERE name = ?1") != lease.token:
                raise refusal("lease", lease.board)
            yield rows
