"""`Publications` on Redis."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from threading import Event

from duelrank.storage.leases import Lease
from duelrank.storage.publications import Head, Progress, Publications, Ratings, lost
from duelrank.storage.redis import keys
from duelrank.storage.redis.keys import key
from duelrank.storage.redis.part import RedisPart


class RedisPublications(RedisPart, Publications):
    def publish(
        self,
        lease: Lease,
        view: str,
        head: Head | None,
        blobs: Mapping[str, bytes | None],
        afresh: bool = False,
        follows: str = "",
    ) -> None:
        top = (
            [(rating, item) for item, rating in head.top if not math.isnan(rating)] if head else []
        )
        kept = [(name, data) for name, data in blobs.items() if data is not None]
        written = self._run(
            "publish",
            lease.board,
            *(lease.token, view, key(lease.board, "updates")),
            *((1, head.document) if head else (0, b"")),
            *(int(afresh), int(afresh or bool(head and not head.keeps_ratings)), follows),
            *(len(top), *chain.from_iterable((float(rating), item) for rating, item in top)),
            *(len(kept), *chain.from_iterable(kept)),
            *(name for name, data in blobs.items() if data is None),
            more=keys.of_view(lease.board, view),
        )
        if not written:
            raise lost()

    def publish_ratings(self, lease: Lease, view: str, ratings: Ratings) -> None:
        self._run(
            "publish_ratings",
            lease.board,
            *(lease.token, ratings.version, int(ratings.staged), int(ratings.first)),
            *(int(ratings.last), len(ratings.removed), *ratings.removed),
            *chain.from_iterable((rating, item) for item, rating in ratings.changed),
            more=keys.of_view(lease.board, view),
        )

    def progress(self, board: str) -> Progress:
        revision, *counts = self._run("progress", board)
        return Progress(revision.decode(), *map(int, counts))

    def unpublish(self, lease: Lease, view: str) -> None:
        self._run("unpublish", lease.board, lease.token, view, more=keys.of_view(lease.board, view))

    def published(self, board: str) -> list[str]:
        return self._published(board)

    def head(self, board: str, view: str) -> bytes | None:
        document: bytes | None = self._call("GET", key(board, f"ranking:{view}"))
        return document

    def blobs(self, board: str, view: str, names: Sequence[str]) -> list[bytes | None]:
        return self._call("HMGET", key(board, f"blobs:{view}"), *names) if names else []

    def updates(self, board: str, stop: Event) -> Iterator[str]:
        def heads() -> list[str]:
            views = self._published(board)
            return [view for view in views if self._call("EXISTS", key(board, f"ranking:{view}"))]

        return self._server.listen(key(board, "updates"), stop, heads)

    def caught_up(self, lease: Lease, number: int) -> int:
        return int(self._run("caught_up", lease.board, lease.token, number))

    def staleness(self, board: str) -> float | None:
        holder, since = self._run("waiting", board)
        if not self._run_on_store("alive", holder):
            return None
        return max(0.0, time.time() - float(since)) if since else 0.0
