"""One board's rows, inside a transaction."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from sqlite3 import Connection, Cursor
from typing import Any

from msgspec.json import decode, encode

from duelrank import limits
from duelrank.storage.config import BoardConfig, encode_config
from duelrank.storage.errors import refusal
from duelrank.storage.letters import DEAD_LETTERS, DeadLetter, pack_letters
from duelrank.storage.log import Manifest, Mark, Status, delta_id, random_id


@dataclass(frozen=True)
class BoardRows:
    db: Connection
    board: str

    def run(self, statement: str, *values: object) -> Cursor:
        """In the statement ?1 is the board, and the values follow from ?2."""
        return self.db.execute(statement, (self.board, *values))

    def value(self, query: str, *values: object) -> Any:
        row = self.run(query, *values).fetchone()
        return row and row[0]

    def data(self, query: str, *values: object) -> bytes | None:
        data: bytes | None = self.value(query, *values)
        return data

    def id(self) -> str | None:
        found: str | None = self.value("SELECT id FROM boards WHERE name = ?1")
        return found

    def create(self, config: BoardConfig, manifest: Manifest, letters: int = 0) -> None:
        if self.value("SELECT count(*) FROM boards WHERE name != ?1") >= limits.BOARDS:
            raise refusal("crowded", self.board)
        self.run(
            "INSERT INTO boards (name, id, revision, letters, manifest, last)"
            " VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            *(config.id, random_id(), letters, encode(manifest), encode(manifest.mark)),
        )
        self.run("INSERT INTO configs VALUES (?1, ?2)", encode_config(config))

    def delete(self) -> bool:
        return self.run("DELETE FROM boards WHERE name = ?1").rowcount > 0

    def config(self) -> bytes:
        config = self.data("SELECT config FROM configs WHERE board = ?1")
        if config is None:
            raise refusal("absent", self.board)
        return config

    def swap_config(self, old: bytes, new: bytes) -> bool:
        if self.config() != old:
            return False
        self.run("UPDATE configs SET config = ?2 WHERE board = ?1", new)
        self.run("UPDATE boards SET revision = ?2 WHERE name = ?1", random_id())
        return True

    def status(self) -> Status:
        row = self.run(
            "SELECT revision, token, publishes, manifest, last FROM boards WHERE name = ?1"
        ).fetchone()
        if row is None:
            raise refusal("absent", self.board)
        revision, token, publishes, manifest, last = row
        return Status(
            revision, token, publishes, decode(manifest, type=Manifest), decode(last, type=Mark)
        )

    def append(self, last: Mark, commit: str, now: float, data: bytes) -> None:
        mark = Mark(last.number + 1, delta_id(last.id, commit), last.offset + len(data))
        self.run(
            "INSERT INTO deltas VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
            *(mark.number, mark.id, mark.offset, last.id, now, data),
        )
        self.run("UPDATE boards SET last = ?2 WHERE name = ?1", encode(mark))

    def forget_receipts(self) -> None:
        """Those that have expired, on any board."""
        self.db.execute("DELETE FROM receipts WHERE expires < ?", (time.time(),))

    def put_chunk(self, generation: str, index: int, data: memoryview) -> None:
        self.run("REPLACE INTO chunks VALUES (?1, ?2, ?3, ?4)", generation, index, data)

    def position(self, source: str) -> object:
        return self.value("SELECT position FROM positions WHERE board = ?1 AND source = ?2", source)

    def positions(self) -> dict[str, str]:
        return dict(self.run("SELECT source, position FROM positions WHERE board = ?1"))

    def move(self, positions: Mapping[str, str]) -> None:
        for source, position in positions.items():
            self.run("REPLACE INTO positions VALUES (?1, ?2, ?3)", source, position)

    def letters(self) -> tuple[list[bytes], int]:
        """Those that are kept, and how many there ever were."""
        kept = self.run("SELECT letter FROM letters WHERE board = ?1 ORDER BY number")
        return [letter for (letter,) in kept], self._letter_count()

    def add_letters(self, letters: Sequence[DeadLetter]) -> None:
        if not letters:
            return
        total, packed = self._letter_count() + len(letters), pack_letters(letters)
        for number, letter in enumerate(packed, total - len(packed)):
            self.run("INSERT INTO letters VALUES (?1, ?2, ?3)", number, letter)
        self.run("DELETE FROM letters WHERE board = ?1 AND number < ?2", total - DEAD_LETTERS)
        self.run("UPDATE boards SET letters = ?2 WHERE name = ?1", total)

    def _letter_count(self) -> int:
        return int(self.value("SELECT letters FROM boards WHERE name = ?1"))
