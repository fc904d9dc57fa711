"""The part of a store that backups use: a whole board out, and a whole board in."""

from abc import abstractmethod

import msgspec

from duelrank.storage.config import BoardConfig
from duelrank.storage.letters import DeadLetter
from duelrank.storage.log import Log, Status


class Checkpoint(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """All that a board holds besides its tallies."""

    config: BoardConfig
    positions: dict[str, str]
    dead_letters: list[DeadLetter]
    overflowed: int


class Checkpoints(Log):
    @abstractmethod
    def checkpoint(self, board: str) -> tuple[Status, Checkpoint]:
        """Both as of one moment."""

    def dead_letters(self, board: str) -> tuple[list[DeadLetter], int]:
        """The newest dead letters, oldest first, and how many more overflowed."""
        _, checkpoint = self.checkpoint(board)
        return checkpoint.dead_letters, checkpoint.overflowed

    @abstractmethod
    def install(self, board: str, checkpoint: Checkpoint, snapshot: bytes, overwrite: bool) -> None:
        """Make a whole board appear at once, with the id in the checkpoint's config."""
