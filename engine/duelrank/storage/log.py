"""The part of a store that sources write and replicas read: one snapshot, then a log of deltas."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from hashlib import sha1

import msgspec

from duelrank.storage.letters import DeadLetter

ID_LENGTH = 20
LOG_BYTES = 256 << 20  # by which a log may outgrow twice its snapshot

# Just under 1 MiB, so that Redis's header does not push a chunk into a larger allocation.
CHUNK_BYTES = (1 << 20) - 64


def random_id() -> str:
    return secrets.token_hex(ID_LENGTH // 2)


def delta_id(previous: str, commit: str) -> str:
    """An id that stands for the whole log so far.

    A commit's own id would not do: after Redis goes back in time, a repeated commit can land on
    its old number with other deltas before it.
    """
    return sha1((previous + commit).encode(), usedforsecurity=False).hexdigest()[:ID_LENGTH]


class Mark(msgspec.Struct, frozen=True):
    """A place in a log. An empty log ends at number 0, with the board's id."""

    number: int
    id: str
    offset: int  # the bytes in all deltas up to here


class Delta(msgspec.Struct, frozen=True):
    mark: Mark
    previous: str  # the id of the delta before
    time: float  # of the commit, in Unix seconds
    data: bytes


class Manifest(msgspec.Struct, frozen=True):
    """The snapshot in force, which holds the log up to `mark`. A new board's has no chunks."""

    mark: Mark
    generation: str = ""
    chunks: int = 0
    size: int = 0


class Status(msgspec.Struct, frozen=True):
    """What a scheduler polls, all as of one moment."""

    revision: str  # changes with the board's settings and views
    token: str  # of the lease, or empty
    publishes: int  # falls only if the store goes back in time
    manifest: Manifest
    last: Mark

    @property
    def log_deltas(self) -> int:
        return self.last.number - self.manifest.mark.number

    @property
    def log_bytes(self) -> int:
        return self.last.offset - self.manifest.mark.offset


def chunked(snapshot: bytes, mark: Mark) -> tuple[Manifest, list[memoryview]]:
    """Cut a snapshot into the chunks of a new generation."""
    whole = memoryview(snapshot)
    chunks = [whole[start : start + CHUNK_BYTES] for start in range(0, len(whole), CHUNK_BYTES)]
    return Manifest(mark, random_id(), len(chunks), len(whole)), chunks


class Move(msgspec.Struct, frozen=True):
    """A source's position before and after a commit. Positions are opaque text."""

    expected: str | None  # None for a source with no position yet
    new: str


class Commit(msgspec.Struct, frozen=True):
    """One atomic write. Repeating it with the same `id` never applies it twice."""

    id: str  # random
    delta: bytes | None  # `format.pack_tallies`; None if only positions or dead letters change
    moves: Mapping[str, Move] = {}
    dead_letters: Sequence[DeadLetter] = ()
    board_id: str | None = None  # if given, any other `BoardConfig.id` is Fenced

    @property
    def remembered_for(self) -> int:
        """The seconds for which a repeat is recognized. After that, a position still fences it."""
        return 60 if any(move.new != move.expected for move in self.moves.values()) else 600


class Log(ABC):
    log_limit = LOG_BYTES

    @abstractmethod
    def positions(self, board: str) -> dict[str, str]: ...

    @abstractmethod
    def commit(self, board: str, commit: Commit) -> int:
        """Check the positions, then store everything. Raises Fenced, Backlog and NotFound.

        Returns the number of a delta by which the log includes it.
        """

    @abstractmethod
    def check_durable(self) -> None:
        """Raise StoreError if a restart would lose writes that cannot be replayed."""

    @abstractmethod
    def status(self, board: str) -> Status: ...

    @abstractmethod
    def deltas(self, board: str, first: int, last: int) -> list[Delta]:
        """Those with these numbers, inclusive. Any that were trimmed are silently missing."""

    @abstractmethod
    def chunk(self, board: str, generation: str, index: int) -> bytes | None: ...
