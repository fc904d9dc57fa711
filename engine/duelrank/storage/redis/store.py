"""The store's operations on Redis. Each one that writes a board is one script."""

import math
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from threading import Event
from typing import Any

from msgspec.json import encode

from duelrank import limits
from duelrank.storage.base import (
    DEAD_LETTERS,
    BoardConfig,
    Checkpoint,
    Commit,
    DeadLetter,
    Head,
    Lease,
    Store,
    StoreError,
    decode_config,
    pack_letters,
    refusal,
    unpack_letters,
)
from duelrank.storage.format import FORMAT, check_format
from duelrank.storage.log import Delta, Manifest, Mark, Status, chunked, random_id
from duelrank.storage.redis import keys
from duelrank.storage.redis.keys import key
from duelrank.storage.redis.server import OutOfMemory, Server

RECHECK_SECONDS = 5.0


class RedisStore(Store):
    def __init__(self, url: str, trusted: bool) -> None:
        self._server, self._trusted = Server(url), trusted
        self._call, self._durable_until = self._server.call, 0.0
        try:
            check_format(int(self._call("GET", keys.FORMAT) or FORMAT))
            self._require("maxmemory-policy", "noeviction", "could evict tallies")
        except BaseException:
            self.close()
            raise

    def boards(self) -> list[str]:
        return _texts(self._call("SMEMBERS", keys.BOARDS))

    def _create(self, board: str, config: BoardConfig) -> None:
        listed = self._call("SISMEMBER", keys.BOARDS, board)
        if not (listed and self._exists(board)):
            self._register(board)
            self._run("create", board, config.id, encode(config), random_id())
            self._register(board)

    def _config(self, board: str) -> bytes:
        config: bytes | None = self._call("HGET", key(board, "meta"), "config")
        if config is None:
            raise refusal("absent", board)
        return config

    def _swap_config(self, board: str, old: bytes, new: bytes) -> bool:
        return bool(self._run("swap_config", board, old, new, random_id()))

    def delete(self, board: str) -> None:
        found, done = self._call("HGET", key(board, "meta"), "id"), False
        while found and not done:
            views, more = self._all_views(board)
            done = self._run("delete", board, found, *views, more=more)
        self._unregister(board)
        if not found:
            raise refusal("absent", board)

    def positions(self, board: str) -> dict[str, str]:
        return _pairs(self._run("positions", board))

    def commit(self, board: str, commit: Commit) -> None:
        moves = chain.from_iterable(
            (source, int(move.expected is not None), move.expected or "", move.new)
            for source, move in commit.moves.items()
        )
        self._run(
            "commit",
            board,
            *(commit.board_id or "", commit.id, commit.remembered_for, self.log_limit, time.time()),
            *(int(commit.delta is not None), commit.delta or b"", len(commit.moves), *moves),
            *_letters(commit.dead_letters),
        )

    def check_durable(self) -> None:
        if time.monotonic() > self._durable_until:
            self._require("appendonly", "yes", "would lose HTTP writes in a restart")
            self._durable_until = time.monotonic() + RECHECK_SECONDS

    def status(self, board: str) -> Status:
        return _status(self._run("status", board))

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

    def changes(self, stop: Event) -> Iterator[str]:
        return self._server.listen(keys.CHANGES, stop, self.boards)

    def heartbeat(self, scheduler: str, seconds: float) -> list[str]:
        args = scheduler, round(1000 * seconds)
        return _texts(self._server.run("heartbeat", [keys.SCHEDULERS], args))

    def acquire(self, board: str, scheduler: str, alive: Collection[str]) -> Lease | None:
        lease = Lease(board, random_id())
        return lease if self._run("acquire", board, scheduler, lease.token, *alive) else None

    def release(self, board: str, scheduler: str) -> None:
        self._run("release", board, scheduler)

    def put_chunk(self, lease: Lease, generation: str, index: int, data: memoryview) -> None:
        self._run("put_chunk", lease.board, lease.token, f"{generation}:{index}", data)

    def switch(self, lease: Lease, manifest: Manifest) -> None:
        mark, content = manifest.mark, (manifest.generation, manifest.chunks, manifest.size)
        self._run("switch", lease.board, lease.token, mark.number, mark.id, mark.offset, *content)

    def trim(self, lease: Lease) -> None:
        self._run("trim", lease.board, lease.token)

    def sweep(self, lease: Lease) -> None:
        self._run("sweep", lease.board, lease.token)

    def full(self, board: str) -> bool:
        try:
            self._run("room", board)
        except OutOfMemory:
            return True
        return False

    def checkpoint(self, board: str) -> tuple[Status, Checkpoint]:
        status, config, positions, letters, total = self._run("checkpoint", board)
        dead = unpack_letters(letters, int(total))
        return _status(status), Checkpoint(decode_config(config), _pairs(positions), *dead)

    def _install(
        self, board: str, checkpoint: Checkpoint, snapshot: bytes, overwrite: bool
    ) -> None:
        config, positions = checkpoint.config, checkpoint.positions
        manifest, chunks = chunked(snapshot, Mark(0, config.id, 0))
        incoming = key(board, f"incoming:{manifest.generation}")
        try:
            for index, data in enumerate(chunks):
                self._server.run("stage", [incoming], (f"{manifest.generation}:{index}", data))
            self._register(board)
            done = False
            while not done:
                views, more = self._all_views(board)
                done = self._run(
                    "install",
                    board,
                    *(int(overwrite), config.id, encode(config), random_id()),
                    *(manifest.generation, manifest.chunks, manifest.size, *views),
                    *(len(positions), *chain.from_iterable(positions.items())),
                    *_letters(checkpoint.dead_letters, checkpoint.overflowed),
                    more=[*more, incoming],
                )
            self._register(board)
        finally:
            self._call("UNLINK", incoming)

    def publish(
        self, lease: Lease, view: str, head: Head | None, blobs: Mapping[str, bytes | None]
    ) -> None:
        top = (
            [(rating, item) for item, rating in head.top if not math.isnan(rating)] if head else []
        )
        kept = [(name, data) for name, data in blobs.items() if data is not None]
        self._run(
            "publish",
            lease.board,
            *(lease.token, view, key(lease.board, "updates")),
            *((1, head.document) if head else (0, b"")),
            *(len(top), *chain.from_iterable((float(rating), item) for rating, item in top)),
            *(len(kept), *chain.from_iterable(kept)),
            *(name for name, data in blobs.items() if data is None),
            more=keys.of_view(lease.board, view),
        )

    def unpublish(self, lease: Lease, view: str) -> None:
        self._run("unpublish", lease.board, lease.token, view, more=keys.of_view(lease.board, view))

    def published(self, board: str) -> list[str]:
        return _texts(self._call("SMEMBERS", key(board, "published")))

    def head(self, board: str, view: str) -> bytes | None:
        document: bytes | None = self._call("GET", key(board, f"ranking:{view}"))
        return document

    def blobs(self, board: str, view: str, names: Sequence[str]) -> list[bytes | None]:
        return self._call("HMGET", key(board, f"blobs:{view}"), *names) if names else []

    def updates(self, board: str, stop: Event) -> Iterator[str]:
        def heads() -> list[str]:
            views = self.published(board)
            return [view for view in views if self._call("EXISTS", key(board, f"ranking:{view}"))]

        return self._server.listen(key(board, "updates"), stop, heads)

    def caught_up(self, lease: Lease, number: int) -> int:
        return int(self._run("caught_up", lease.board, lease.token, number))

    def staleness(self, board: str) -> float | None:
        holder, since = self._run("waiting", board)
        if not self._server.run("alive", [keys.SCHEDULERS], [holder]):
            return None
        return max(0.0, time.time() - float(since)) if since else 0.0

    def ping(self) -> None:
        self._call("EXISTS", keys.BOARDS)

    def close(self) -> None:
        self._server.close()

    def _run(self, script: str, board: str, *args: object, more: Sequence[str] = ()) -> Any:
        return self._server.run(script, [*keys.of_board(board), *more], args, board)

    def _exists(self, board: str) -> bool:
        return bool(self._call("EXISTS", key(board, "meta")))

    def _register(self, board: str) -> None:
        """List a board before it is made, for the limit, and again after, in case of a delete.

        The list is in another slot, so no script can change both. This way it may name a board
        that does not exist, but never omits one that does.
        """
        args = board, limits.BOARDS, FORMAT
        self._server.run("register", [keys.BOARDS, keys.FORMAT], args, board)

    def _unregister(self, board: str) -> None:
        self._call("SREM", keys.BOARDS, board)
        if self._exists(board):
            self._register(board)

    def _all_views(self, board: str) -> tuple[list[object], list[str]]:
        """The arguments and keys for a script that deletes everything published."""
        views = self.published(board)
        return [len(views), *views], [key for view in views for key in keys.of_view(board, view)]

    def _require(self, setting: str, value: str, danger: str) -> None:
        found, redis = self._server.setting(setting), f"Redis at {self._server.address}"
        if found is None and not self._trusted:
            raise StoreError(
                f"{redis} hides its setting {setting}; make sure that it is {value}, "
                "then vouch for it with --trust-redis"
            )
        if wrong := (found or set()) - {value}:
            raise StoreError(f"{redis} {danger}: set its {setting} to {value}, not {min(wrong)}")


def _texts(values: Collection[bytes]) -> list[str]:
    return sorted(value.decode() for value in values)


def _pairs(flat: Sequence[bytes]) -> dict[str, str]:
    return {a.decode(): b.decode() for a, b in zip(flat[::2], flat[1::2], strict=True)}


def _letters(letters: Sequence[DeadLetter], overflowed: int = 0) -> list[object]:
    return [len(letters) + overflowed, DEAD_LETTERS, *pack_letters(letters)]


def _status(fields: Sequence[bytes]) -> Status:
    revision, token, publishes, *marks, generation, chunks, size = (f.decode() for f in fields)
    last, base = (Mark(int(marks[k]), marks[k + 1], int(marks[k + 2])) for k in (0, 3))
    manifest = Manifest(base, generation, int(chunks), int(size))
    return Status(revision, token, int(publishes), manifest, last)
