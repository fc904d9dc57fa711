"""What the parts of a Redis store share. Each operation that writes a board is one script."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from duelrank import limits
from duelrank.storage.errors import StoreError
from duelrank.storage.redis import keys
from duelrank.storage.redis.keys import key
from duelrank.storage.redis.migration import migrate
from duelrank.storage.redis.server import Outdated, Server
from duelrank.storage.redis.values import texts_of


class RedisPart:
    def __init__(self, url: str, trusted: bool) -> None:
        self._server, self._trusted = Server(url), trusted
        self._call = self._server.call

    def _run(self, script: str, board: str, *args: object, more: Sequence[str] = ()) -> Any:
        own = keys.of_board(board, self._server.clustered)
        return self._migrating(partial(self._server.run, script, [*own, *more], args, board), board)

    def _run_on_store(self, script: str, *args: object, board: str = "") -> Any:
        return self._migrating(partial(self._server.run, script, keys.OF_STORE, args, board), None)

    def _migrating(self, run: Callable[[], Any], board: str | None) -> Any:
        while True:
            try:
                return run()
            except Outdated:
                migrate(self._server, board)

    def _exists(self, board: str) -> bool:
        return bool(self._call("EXISTS", key(board, "meta")))

    def _register(self, board: str) -> None:
        """List a board before it is made, for the limit, and again after, in case of a delete.

        The list is in another slot, so no script can change both. This way it may name a board
        that does not exist, but never omits one that does.
        """
        self._run_on_store("register", board, limits.BOARDS, board=board)

    def _unregister(self, board: str) -> None:
        self._call("SREM", keys.BOARDS, board)
        if self._exists(board):
            self._register(board)

    def _published(self, board: str) -> list[str]:
        return texts_of(self._call("SMEMBERS", key(board, "published")))

    def _all_views(self, board: str) -> tuple[list[object], list[str]]:
        """The arguments and keys for a script that deletes everything published."""
        views = self._published(board)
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
