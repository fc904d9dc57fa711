"""The store's operations in SQL. Each is one transaction."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from sqlite3 import Connection
from threading import Event

from msgspec.json import encode

from duelrank.storage.base import (
    BoardConfig,
    Checkpoint,
    Commit,
    Head,
    Lease,
    Store,
    decode_config,
    refusal,
    unpack_letters,
)
from duelrank.storage.log import Delta, Manifest, Mark, Status, chunked, random_id
from duelrank.storage.sqlite.database import Database
from duelrank.storage.sqlite.rows import BoardRows


class SqliteStore(Store):
    def __init__(self, path: str) -> None:
        self._database = Database(path)

    def boards(self) -> list[str]:
        with self._database.read() as db:
            return [name for (name,) in db.execute("SELECT name FROM boards ORDER BY name")]

    def _create(self, board: str, config: BoardConfig) -> None:
        with self._read(board) as rows:
            if rows.id():
                return
        with self._write(board) as rows:
            if not rows.id():
                rows.create(config, Manifest(Mark(0, config.id, 0)))

    def _config(self, board: str) -> bytes:
        with self._read(board) as rows:
            return rows.config()

    def _swap_config(self, board: str, old: bytes, new: bytes) -> bool:
        with self._write(board) as rows:
            if rows.config() != old:
                return False
            rows.run("UPDATE configs SET config = ?2 WHERE board = ?1", new)
            rows.run("UPDATE boards SET revision = ?2 WHERE name = ?1", random_id())
            return True

    def delete(self, board: str) -> None:
        with self._write(board) as rows:
            if not rows.delete():
                raise refusal("absent", board)

    def positions(self, board: str) -> dict[str, str]:
        with self._read(board) as rows:
            rows.status()
            return rows.positions()

    def commit(self, board: str, commit: Commit) -> None:
        with self._write(board) as rows:
            status, now = rows.status(), time.time()
            if commit.board_id not in (None, rows.id()):
                raise refusal("reborn", board)
            if rows.value("SELECT 1 FROM receipts WHERE board = ?1 AND id = ?2", commit.id):
                return
            for source, move in commit.moves.items():
                if rows.position(source) != move.expected:
                    raise refusal("moved", board)
            if commit.delta is not None:
                if status.log_bytes > self.log_limit + 2 * status.manifest.size:
                    raise refusal("backlog", board)
                rows.append(status.last, commit.id, now, commit.delta)
            rows.move({source: move.new for source, move in commit.moves.items()})
            rows.add_letters(commit.dead_letters)
            rows.run(
                "INSERT INTO receipts VALUES (?1, ?2, ?3)", commit.id, now + commit.remembered_for
            )
            _forget_receipts(rows.db)

    def check_durable(self) -> None:
        """Every commit is synced to disk."""

    def status(self, board: str) -> Status:
        with self._read(board) as rows:
            return rows.status()

    def deltas(self, board: str, first: int, last: int) -> list[Delta]:
        with self._read(board) as rows:
            found = rows.run(
                "SELECT number, id, offset, previous, time, data FROM deltas"
                " WHERE board = ?1 AND number BETWEEN ?2 AND ?3 ORDER BY number",
                first,
                last,
            )
            return [Delta(Mark(*row[:3]), *row[3:]) for row in found]

    def chunk(self, board: str, generation: str, index: int) -> bytes | None:
        with self._read(board) as rows:
            return rows.data(
                "SELECT data FROM chunks WHERE board = ?1 AND generation = ?2 AND number = ?3",
                generation,
                index,
            )

    def changes(self, stop: Event) -> Iterator[str]:
        return self._database.watch("SELECT name, revision || token || last FROM boards", (), stop)

    def heartbeat(self, scheduler: str, seconds: float) -> list[str]:
        with self._database.write(durable=False) as db:
            now = time.time()
            db.execute("REPLACE INTO schedulers VALUES (?, ?)", (scheduler, now + seconds))
            db.execute("DELETE FROM schedulers WHERE expires <= ?", (now,))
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
            _forget_receipts(rows.db)

    def sweep(self, lease: Lease) -> None:
        with self._fenced(lease) as rows:
            generation = rows.status().manifest.generation
            rows.run("DELETE FROM chunks WHERE board = ?1 AND generation != ?2", generation)

    def checkpoint(self, board: str) -> tuple[Status, Checkpoint]:
        with self._read(board) as rows:
            config, letters = decode_config(rows.config()), unpack_letters(*rows.letters())
            return rows.status(), Checkpoint(config, rows.positions(), *letters)

    def _install(
        self, board: str, checkpoint: Checkpoint, snapshot: bytes, overwrite: bool
    ) -> None:
        config = checkpoint.config
        manifest, chunks = chunked(snapshot, Mark(0, config.id, 0))
        with self._write(board) as rows:
            if rows.id() == config.id:
                return
            if rows.id() and not overwrite:
                raise refusal("exists", board)
            rows.delete()
            rows.create(config, manifest, checkpoint.overflowed)
            for index, data in enumerate(chunks):
                rows.put_chunk(manifest.generation, index, data)
            rows.move(checkpoint.positions)
            rows.add_letters(checkpoint.dead_letters)

    def publish(
        self, lease: Lease, view: str, head: Head | None, blobs: Mapping[str, bytes | None]
    ) -> None:
        with self._fenced(lease) as rows:
            rows.run("UPDATE boards SET publishes = publishes + 1 WHERE name = ?1")
            if head is not None:
                stamp = random_id()
                rows.run("REPLACE INTO heads VALUES (?1, ?2, ?3, ?4)", view, stamp, head.document)
            for name, data in blobs.items():
                rows.run(
                    "DELETE FROM blobs WHERE board = ?1 AND view = ?2 AND name = ?3", view, name
                )
                if data is not None:
                    rows.run("INSERT INTO blobs VALUES (?1, ?2, ?3, ?4)", view, name, data)
        if head is not None:
            self._database.announce()

    def unpublish(self, lease: Lease, view: str) -> None:
        with self._fenced(lease) as rows:
            rows.run("UPDATE boards SET publishes = publishes + 1 WHERE name = ?1")
            rows.run("DELETE FROM heads WHERE board = ?1 AND view = ?2", view)
            rows.run("DELETE FROM blobs WHERE board = ?1 AND view = ?2", view)

    def published(self, board: str) -> list[str]:
        with self._read(board) as rows:
            found = rows.run(
                "SELECT view FROM heads WHERE board = ?1"
                " UNION SELECT view FROM blobs WHERE board = ?1"
            )
            return sorted(view for (view,) in found)

    def head(self, board: str, view: str) -> bytes | None:
        with self._read(board) as rows:
            return rows.data("SELECT document FROM heads WHERE board = ?1 AND view = ?2", view)

    def blobs(self, board: str, view: str, names: Sequence[str]) -> list[bytes | None]:
        query = "SELECT data FROM blobs WHERE board = ?1 AND view = ?2 AND name = ?3"
        with self._read(board) as rows:
            return [rows.data(query, view, name) for name in names]

    def updates(self, board: str, stop: Event) -> Iterator[str]:
        return self._database.watch("SELECT view, stamp FROM heads WHERE board = ?", [board], stop)

    def caught_up(self, lease: Lease, number: int) -> int:
        with self._fenced(lease) as rows:
            rows.run("UPDATE boards SET shown = ?2 WHERE name = ?1", number)
            return rows.status().publishes

    def staleness(self, board: str) -> float | None:
        with self._read(board) as rows:
            rows.status()
            now = time.time()
            shown = rows.value(
                "SELECT shown FROM boards JOIN schedulers ON holder = schedulers.name"
                " WHERE boards.name = ?1 AND expires > ?2",
                now,
            )
            if shown is None:
                return None
            since = rows.value(
                "SELECT time FROM deltas WHERE board = ?1 AND number > ?2 ORDER BY number LIMIT 1",
                shown,
            )
            return max(0.0, now - float(since or now))

    def ping(self) -> None:
        with self._database.read() as db:
            db.execute("SELECT count(*) FROM schedulers").fetchall()

    def close(self) -> None:
        self._database.close()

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


def _forget_receipts(db: Connection) -> None:
    db.execute("DELETE FROM receipts WHERE expires < ?", (time.time(),))
