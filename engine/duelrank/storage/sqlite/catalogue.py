"""`Catalogue` in SQL."""

from collections.abc import Iterator
from threading import Event

from duelrank.storage.catalogue import Catalogue
from duelrank.storage.config import BoardConfig
from duelrank.storage.errors import refusal
from duelrank.storage.log import Manifest, Mark
from duelrank.storage.sqlite.part import SqlitePart


class SqliteCatalogue(SqlitePart, Catalogue):
    def boards(self) -> list[str]:
        with self._database.read() as db:
            return [name for (name,) in db.execute("SELECT name FROM boards ORDER BY name")]

    def delete(self, board: str) -> None:
        with self._write(board) as rows:
            if not rows.delete():
                raise refusal("absent", board)

    def changes(self, stop: Event) -> Iterator[str]:
        return self._database.watch("SELECT name, revision || token || last FROM boards", (), stop)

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
            return rows.swap_config(old, new)
