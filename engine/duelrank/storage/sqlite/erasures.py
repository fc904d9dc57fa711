"""`Erasures` in SQL."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import closing

from duelrank.storage.erasures import Erasures
from duelrank.storage.errors import Unavailable
from duelrank.storage.log import random_id
from duelrank.storage.sqlite.database import LOCK_SECONDS
from duelrank.storage.sqlite.part import SqlitePart


class SqliteErasures(SqlitePart, Erasures):
    def _erase(
        self, board: str, old: bytes, new: bytes, delta: bytes, drops: Callable[[bytes], bool]
    ) -> bool:
        with self._write(board) as rows:
            if not rows.swap_config(old, new):
                return False
            rows.append(rows.status().last, random_id(), time.time(), delta)
            letters = rows.run("SELECT number, letter FROM letters WHERE board = ?1").fetchall()
            for number in (number for number, letter in letters if drops(letter)):
                rows.run("DELETE FROM letters WHERE board = ?1 AND number = ?2", number)
            return True

    def _scrub(self, board: str) -> None:
        """Deleted rows stay in free pages and in the WAL. Only a rewrite reaches all of them."""
        with self._database.read() as db:
            [(path,)] = db.execute("SELECT file FROM pragma_database_list WHERE name = 'main'")
        try:
            with closing(sqlite3.connect(path, LOCK_SECONDS, isolation_level=None)) as db:
                db.execute("VACUUM")
                busy, *_ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        except sqlite3.Error as error:
            raise Unavailable(f"cannot rewrite {path} to finish an erasure: {error}") from None
        if busy:
            raise Unavailable(f"cannot finish an erasure while a reader holds the WAL of {path}")
