"""The part of a store that takes a name out of a board.

1. `erase` logs the erasure, edits the config and drops dead letters, in one step.
2. The board's scheduler replaces what is published, and compacts the log.
3. `finish_erasure` removes the bytes that deletion left behind, and then the config's reminder.

So after a crash at any point, the next scheduler finds `erasing` set and starts again at step 2.
"""

from abc import abstractmethod
from collections.abc import Callable

from msgspec.structs import replace

from duelrank.events.values import parse_name
from duelrank.ledger.erasure import Erasure, Kind, tokens_in
from duelrank.storage.catalogue import Catalogue
from duelrank.storage.config import BoardConfig, decode_config, encode_config
from duelrank.storage.contents import pack_erasure
from duelrank.storage.letters import mentioning


class Erasures(Catalogue):
    def erase(self, board: str, kind: Kind, name: str) -> None:
        """Works for a name that the board lacks, too. Raises NotFound."""
        while True:
            erasure, old = Erasure(kind, parse_name(name, kind)), self._config(board)
            new = encode_config(_erased(decode_config(old), erasure))
            if self._erase(board, old, new, pack_erasure(erasure), mentioning(erasure.name)):
                return

    def finish_erasure(self, board: str, token: str) -> None:
        """For when nothing stored holds a name that was erased up to this token's."""
        self._scrub(board)
        self.edit(
            board, lambda now: replace(now, erasing=False) if now.erased[-1:] == (token,) else now
        )

    @abstractmethod
    def _erase(
        self, board: str, old: bytes, new: bytes, delta: bytes, drops: Callable[[bytes], bool]
    ) -> bool:
        """If the config is `old`: swap it, log the delta even in a full log, and drop letters."""

    @abstractmethod
    def _scrub(self, board: str) -> None: ...


def _erased(config: BoardConfig, erasure: Erasure) -> BoardConfig:
    settings = erasure.applied_to(config.settings)
    views = {name: erasure.applied_to(options) for name, options in config.views.items()}
    named = tokens_in(settings).union(*map(tokens_in, views.values()))
    erased = (*(token for token in config.erased if token in named), erasure.token)
    return replace(config, settings=settings, views=views, erased=erased, erasing=True)
