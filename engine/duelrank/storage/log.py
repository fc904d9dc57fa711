"""A board's content as it is stored: one snapshot, then a log of deltas."""

import secrets
from hashlib import sha1

import msgspec

ID_LENGTH = 20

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
