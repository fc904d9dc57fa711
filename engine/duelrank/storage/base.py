"""A whole store, and the names that a source needs to write to one."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Self

from duelrank.storage.catalogue import check_name
from duelrank.storage.checkpoints import Checkpoint, Checkpoints
from duelrank.storage.config import BoardConfig
from duelrank.storage.erasures import Erasures
from duelrank.storage.errors import Backlog, Fenced, NotFound, StoreError, Unavailable
from duelrank.storage.leases import Leases
from duelrank.storage.letters import DEAD_LETTERS, DeadLetter
from duelrank.storage.log import Commit, Log, Move
from duelrank.storage.messages import Messages
from duelrank.storage.publications import Publications

__all__ = [
    "DEAD_LETTERS",
    "Backlog",
    "BoardConfig",
    "Checkpoint",
    "Commit",
    "DeadLetter",
    "Fenced",
    "Move",
    "NotFound",
    "Store",
    "StoreError",
    "Unavailable",
    "check_name",
]


class Store(Erasures, Leases, Publications, Checkpoints, Log, Messages):
    """Safe to share between threads. Any call may block, and raise Unavailable or FormatError.

    Code that needs only one of these parts asks for that part.
    """

    @abstractmethod
    def ping(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def link(self, ring: Callable[[], object]) -> Callable[[], None]:
        """For a store that polls for what other processes write, so that they need not wait.

        `ring` is called after each write that a listener may be waiting for, and must not block.
        Call what is returned when another process rings.
        """
        return lambda: None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
