"""`Leases` in SQL."""

import time
from collections.abc import Collection

from msgspec.json import encode

from duelrank.storage.errors import refusal
from duelrank.storage.leases import Lease, Leases
from duelrank.storage.log import (
    Manifest,
    random_id,
)
from duelrank.storage.sqlite.messages import drop_messages
from duelrank.storage.sqlite.part import SqlitePart


class SqliteLeases(SqlitePart, Leases):
    def heartbeat(self, scheduler: str, seconds: float) -> list[str]:
        with self._database.write(durable=False) as db:
            now = time.time()
            db.execute("REPLACE INTO schedulers VALUES (?, ?)", (scheduler, now + seconds))
            db.execute("DELETE FROM schedulers WHERE expires <= ?", (now,))
            drop_messages(db, now)
            return [name for (name,) in db.execute("SELECT name FROM schedulers ORDER BY name")]

    def acquire(self, board: str, scheduler: str, alive: Collection[str]) -> Lease | None:
        with self._write(board, durable=False) as rows:
            holder = rows.value("SELECT holder FROM boards WHERE name = ?1")
            if holder is None or (holder != scheduler and holder in alive):
                return None
            token = random_id()
            rows.run("UPDATE boards SET holder = ?2, token = ?3 WHERE name = ?1", scheduler, token)
            return Lease(board, token)

    def release(self, board: str, scheduler: str) -> None:
        with self._write(board, durable=False) as rows:
            rows.run(
                "UPDATE boards SET holder = '', token = '' WHERE name = ?1 AND holder = ?2",
                scheduler,
            )

    def put_chunk(self, lease: Lease, generation: str, index: int, data: memoryview) -> None:
        with self._fenced(lease) as rows:
            rows.put_chunk(generation, index, data)

    def switch(self, lease: Lease, manifest: Manifest) -> None:
        with self._fenced(lease) as rows:
            mark, old = manifest.mark, rows.status().manifest.mark
            logged = mark.number > old.number and mark.id == rows.value(
                "SELECT id FROM deltas WHERE board = ?1 AND number = ?2", mark.number
            )
            chunks = rows.value(
                "SELECT count(*) FROM chunks WHERE board = ?1 AND generation = ?2",
                manifest.generation,
            )
            if not (logged or mark == old) or chunks != manifest.chunks:
                raise refusal("stale", lease.board)
            rows.run("UPDATE boards SET manifest = ?2 WHERE name = ?1", encode(manifest))

    def trim(self, lease: Lease) -> None:
        with self._fenced(lease) as rows:
            number = rows.status().manifest.mark.number
            rows.run("DELETE FROM deltas WHERE board = ?1 AND number <= ?2", number)
            rows.forget_receipts()

    def sweep(self, lease: Lease) -> None:
        with self._fenced(lease) as rows:
            generation = rows.status().manifest.generation
            rows.run("DELETE FROM chunks WHERE board = ?1 AND generation != ?2", generation)
