"""The parts together, on one file."""

import math
from collections.abc import Callable

from duelrank.storage.base import Store
from duelrank.storage.sqlite.catalogue import SqliteCatalogue
from duelrank.storage.sqlite.checkpoints import SqliteCheckpoints
from duelrank.storage.sqlite.erasures import SqliteErasures
from duelrank.storage.sqlite.leases import SqliteLeases
from duelrank.storage.sqlite.log import SqliteLog
from duelrank.storage.sqlite.messages import SqliteMessages, drop_messages
from duelrank.storage.sqlite.publications import SqlitePublications


class SqliteStore(
    SqliteCatalogue,
    SqliteErasures,
    SqliteLeases,
    SqlitePublications,
    SqliteCheckpoints,
    SqliteLog,
    SqliteMessages,
    Store,
):
    def ping(self) -> None:
        with self._database.read() as db:
            db.execute("SELECT count(*) FROM schedulers").fetchall()

    def link(self, ring: Callable[[], object]) -> Callable[[], None]:
        self._database.ring = ring
        return self._database.look

    def close(self) -> None:
        self._database.close()

    def _scrub(self, board: str) -> None:
        with self._database.write() as db:
            drop_messages(db, math.inf)  # They may hold the name too.
        super()._scrub(board)
