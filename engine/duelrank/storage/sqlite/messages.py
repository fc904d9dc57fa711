"""`Messages` in SQL, as rows that last a moment.

Only a scheduler makes their table, so a reader's question never changes a store's format.
"""

import time
from collections.abc import Iterator
from sqlite3 import Connection
from threading import Event

from duelrank.storage.log import random_id
from duelrank.storage.messages import Messages
from duelrank.storage.sqlite.database import POLL_SECONDS
from duelrank.storage.sqlite.part import SqlitePart

LIFE_SECONDS = 1.0


def drop_messages(db: Connection, before: float) -> None:
    """Those that expire before a time. Makes the table if it is absent."""
    db.execute(
        "CREATE TABLE IF NOT EXISTS messages"
        " (id TEXT PRIMARY KEY, box TEXT NOT NULL, expires REAL NOT NULL, message TEXT NOT NULL)"
    )
    db.execute("DELETE FROM messages WHERE expires < ?", (before,))


class SqliteMessages(SqlitePart, Messages):
    def send(self, box: str, message: str) -> None:
        if self._has_table():
            with self._database.write(durable=False) as db:
                row = random_id(), box, time.time() + LIFE_SECONDS, message
                db.execute("INSERT INTO messages VALUES (?, ?, ?, ?)", row)
            self._database.announce()

    def receive(self, box: str, stop: Event) -> Iterator[str]:
        while not self._has_table():
            if stop.wait(POLL_SECONDS):
                return
        for name in self._database.watch("SELECT id, 1 FROM messages WHERE box = ?", [box], stop):
            with self._database.read() as db:
                found = db.execute("SELECT message FROM messages WHERE id = ?", [name]).fetchall()
            yield from (message for (message,) in found)

    def _has_table(self) -> bool:
        with self._database.read() as db:
            return bool(db.execute("PRAGMA table_info(messages)").fetchall())
