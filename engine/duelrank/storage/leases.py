"""The part of a store that only schedulers use: who holds a board, and its compaction."""

import time
from abc import abstractmethod
from collections.abc import Collection

import msgspec

from duelrank.storage.log import Log, Manifest, random_id


def scheduler_name() -> str:
    """A new one. Names sort by age."""
    return f"{time.time_ns():020}-{random_id()}"


class Lease(msgspec.Struct, frozen=True):
    """A scheduler's right to publish and compact one board."""

    board: str
    token: str


class Leases(Log):
    """A lease lasts while its holder's heartbeat does, so one write renews any number."""

    @abstractmethod
    def heartbeat(self, scheduler: str, seconds: float) -> list[str]:
        """Count this scheduler as alive for so long; return all that are, sorted."""

    @abstractmethod
    def acquire(self, board: str, scheduler: str, alive: Collection[str]) -> Lease | None:
        """Take a board with a new token, unless another scheduler in `alive` holds it."""

    @abstractmethod
    def release(self, board: str, scheduler: str) -> None:
        """Does nothing unless this scheduler holds the board."""

    # Compaction, in this order. Each step raises Fenced.

    @abstractmethod
    def put_chunk(self, lease: Lease, generation: str, index: int, data: memoryview) -> None: ...

    @abstractmethod
    def switch(self, lease: Lease, manifest: Manifest) -> None:
        """Put a snapshot in force, if all its chunks are stored and its mark is in the log."""

    @abstractmethod
    def trim(self, lease: Lease) -> None:
        """Delete the deltas that the snapshot in force holds."""

    @abstractmethod
    def sweep(self, lease: Lease) -> None:
        """Delete the chunks of all other generations."""

    def full(self, board: str) -> bool:
        """Whether commits are refused for want of room that compaction could make."""
        return False
