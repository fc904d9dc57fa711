"""`Catalogue` on Redis."""

from collections.abc import Iterator
from threading import Event

from duelrank.storage.catalogue import Catalogue
from duelrank.storage.config import BoardConfig, encode_config
from duelrank.storage.errors import refusal
from duelrank.storage.log import random_id
from duelrank.storage.redis import keys
from duelrank.storage.redis.part import RedisPart
from duelrank.storage.redis.values import texts_of


class RedisCatalogue(RedisPart, Catalogue):
    def boards(self) -> list[str]:
        return texts_of(self._run_on_store("boards"))

    def delete(self, board: str) -> None:
        found, done = self._run("field", board, "id"), False
        while found and not done:
            views, more = self._all_views(board)
            done = self._run("delete", board, found, *views, more=more)
        self._unregister(board)
        if not found:
            raise refusal("absent", board)

    def changes(self, stop: Event) -> Iterator[str]:
        return self._server.listen(keys.CHANGES, stop, self.boards)

    def _create(self, board: str, config: BoardConfig) -> None:
        listed = self._call("SISMEMBER", keys.BOARDS, board)
        if not (listed and self._exists(board)):
            self._register(board)
            self._run("create", board, config.id, encode_config(config), random_id())
            self._register(board)

    def _config(self, board: str) -> bytes:
        config: bytes | None = self._run("field", board, "config")
        if config is None:
            raise refusal("absent", board)
        return config

    def _swap_config(self, board: str, old: bytes, new: bytes) -> bool:
        return bool(self._run("swap_config", board, old, new, random_id()))
