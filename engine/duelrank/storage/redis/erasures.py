"""`Erasures` on Redis."""

import time
from collections.abc import Callable

from duelrank.storage.erasures import Erasures
from duelrank.storage.log import random_id
from duelrank.storage.redis.keys import key
from duelrank.storage.redis.part import RedisPart


class RedisErasures(RedisPart, Erasures):
    def _erase(
        self, board: str, old: bytes, new: bytes, delta: bytes, drops: Callable[[bytes], bool]
    ) -> bool:
        letters = filter(drops, self._call("LRANGE", key(board, "letters"), 0, -1))
        return bool(self._run("erase", board, old, new, random_id(), time.time(), delta, *letters))

    def _scrub(self, board: str) -> None:
        self._run("scrub", board)
