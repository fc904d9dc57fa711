"""`Erasures` in SQL."""

import time
from collections.abc import Callable

from duelrank.storage.erasures import Erasures
from duelrank.storage.log import random_id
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
        self._database.rewrite()
