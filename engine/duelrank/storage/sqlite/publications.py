"""`Publications` in SQL."""

import time
from collections.abc import Iterator, Mapping, Sequence
from threading import Event

import msgspec

from duelrank.storage.errors import refusal
from duelrank.storage.leases import Lease
from duelrank.storage.log import Mark, random_id
from duelrank.storage.publications import Head, Progress, Publications, Ratings, lost
from duelrank.storage.sqlite.part import SqlitePart


class SqlitePublications(SqlitePart, Publications):
    def publish(
        self,
        lease: Lease,
        view: str,
        head: Head | None,
        blobs: Mapping[str, bytes | None],
        afresh: bool = False,
        follows: str = "",
    ) -> None:
        with self._fenced(lease) as rows:
            query = "SELECT 1 FROM blobs WHERE board = ?1 AND view = ?2 AND name = ?3"
            if follows and not rows.value(query, view, follows):
                raise lost()
            rows.run("UPDATE boards SET publishes = publishes + 1 WHERE name = ?1")
            if head is not None:
                stamp = random_id()
                rows.run("REPLACE INTO heads VALUES (?1, ?2, ?3, ?4)", view, stamp, head.document)
            if afresh:
                rows.run("DELETE FROM blobs WHERE board = ?1 AND view = ?2", view)
            for name, data in blobs.items():
                rows.run(
                    "DELETE FROM blobs WHERE board = ?1 AND view = ?2 AND name = ?3", view, name
                )
                if data is not None:
                    rows.run("INSERT INTO blobs VALUES (?1, ?2, ?3, ?4)", view, name, data)
        if head is not None:
            self._database.announce()

    def publish_ratings(self, lease: Lease, view: str, ratings: Ratings) -> None:
        """No other program reads this file."""

    def progress(self, board: str) -> Progress:
        query = "SELECT revision, publishes, shown, last FROM boards WHERE name = ?1"
        with self._read(board) as rows:
            if (row := rows.run(query).fetchone()) is None:
                raise refusal("absent", board)
        return Progress(row[0], row[1], row[2], msgspec.json.decode(row[3], type=Mark).number)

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
