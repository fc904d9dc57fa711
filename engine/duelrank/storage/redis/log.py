"""`Log` on Redis."""

import time
from itertools import chain

from duelrank.storage.log import Commit, Delta, Log, Mark, Status
from duelrank.storage.redis.keys import key
from duelrank.storage.redis.part import RedisPart
from duelrank.storage.redis.values import letter_arguments, pairs_of, status_of

RECHECK_SECONDS = 5.0


class RedisLog(RedisPart, Log):
    _durable_until = 0.0

    def positions(self, board: str) -> dict[str, str]:
        return pairs_of(self._run("positions", board))

    def commit(self, board: str, commit: Commit) -> int:
        moves = chain.from_iterable(
            (source, int(move.expected is not None), move.expected or "", move.new)
            for source, move in commit.moves.items()
        )
        number = self._run(
            "commit",
            board,
            *(commit.board_id or "", commit.id, commit.remembered_for, self.log_limit, time.time()),
            *(int(commit.delta is not None), commit.delta or b"", len(commit.moves), *moves),
            *letter_arguments(commit.dead_letters),
        )
        return int(number)

    def check_durable(self) -> None:
        if time.monotonic() > self._durable_until:
            self._require("appendonly", "yes", "would lose HTTP writes in a restart")
            self._durable_until = time.monotonic() + RECHECK_SECONDS

    def status(self, board: str) -> Status:
        return status_of(self._run("status", board))

    def deltas(self, board: str, first: int, last: int) -> list[Delta]:
        return [
            Delta(
                Mark(int(number.partition(b"-")[0]), entry[b"id"].decode(), int(entry[b"offset"])),
                entry[b"previous"].decode(),
                float(entry[b"time"]),
                entry[b"data"],
            )
            for number, entry in self._call("XRANGE", key(board, "log"), first, last)
        ]

    def chunk(self, board: str, generation: str, index: int) -> bytes | None:
        data: bytes | None = self._call("HGET", key(board, "chunks"), f"{generation}:{index}")
        return data
