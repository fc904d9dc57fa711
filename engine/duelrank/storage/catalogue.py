"""The part of a store that operators change: its boards, their settings and their views."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from threading import Event

from msgspec.structs import replace

from duelrank.errors import OptionError, quote
from duelrank.options import BoardSettings, ViewOptions, is_token
from duelrank.storage.config import BoardConfig, decode_config, encode_config
from duelrank.storage.errors import NotFound
from duelrank.storage.log import random_id


def check_name(name: str, kind: str) -> str:
    """Board and view names go into keys, paths and metric labels, so they are plain."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
        raise OptionError(
            f"{quote(name)} cannot name a {kind}: use up to 64 letters, digits, dots, "
            "dashes and underscores, starting with a letter or digit"
        )
    return name


class Catalogue(ABC):
    @abstractmethod
    def boards(self) -> list[str]: ...

    def create(self, board: str, settings: BoardSettings) -> BoardConfig:
        """Create the board and its default view unless it exists; return what is stored."""
        config = BoardConfig(settings, {"default": ViewOptions()}, random_id())
        self._create(check_name(board, "board"), config)
        return self.config(board)

    def config(self, board: str) -> BoardConfig:
        """Raises NotFound and FormatError."""
        return decode_config(self._config(board))

    def put_settings(self, board: str, settings: BoardSettings) -> None:
        """Whatever that breaks or discards. Users' changes go through `BoardConfig.changed`."""
        self.edit(board, lambda config: replace(config, settings=settings))

    def put_view(self, board: str, view: str, options: ViewOptions) -> None:
        """Raises OptionError for a view that the board cannot serve."""
        views = {check_name(view, "view"): options}
        self.edit(board, lambda config: config.changed(config.settings, views))

    def delete_view(self, board: str, view: str) -> None:
        def delete(config: BoardConfig) -> BoardConfig:
            if view == "default":
                raise OptionError("every board has the view default; change its options instead")
            if (gone := config.views.pop(view, None)) is None:
                raise NotFound(f"board {quote(board)} has no view {quote(view)}")
            default = config.views["default"]  # An item that was erased while hidden stays hidden.
            hidden = dict.fromkeys([*default.hidden, *filter(is_token, gone.hidden)])
            config.views["default"] = replace(default, hidden=tuple(hidden))
            return config

        self.edit(board, delete)

    @abstractmethod
    def delete(self, board: str) -> None:
        """Raises NotFound."""

    @abstractmethod
    def changes(self, stop: Event) -> Iterator[str]:
        """Yield every board's name, then each again when it gets a delta, options or a lease."""

    def edit(self, board: str, change: Callable[[BoardConfig], BoardConfig]) -> BoardConfig:
        """Change the config in one step, and return it. `change` may be called again."""
        while True:
            old = self._config(board)
            config = change(decode_config(old))
            if (new := encode_config(config)) == old or self._swap_config(board, old, new):
                return config

    @abstractmethod
    def _create(self, board: str, config: BoardConfig) -> None: ...

    @abstractmethod
    def _config(self, board: str) -> bytes: ...

    @abstractmethod
    def _swap_config(self, board: str, old: bytes, new: bytes) -> bool: ...
