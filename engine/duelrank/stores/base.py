"""What every store does. Any call may block, and may raise Unavailable."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from threading import Event

import msgspec

from duelrank.errors import Error, OptionError, quote
from duelrank.options import BoardSettings, ViewOptions


class StoreError(Error):
    """The store refused, and trying again will not help."""


class Unavailable(StoreError):
    """The store is down, full or slow. A write may or may not have been applied; repeat it."""


class Backlog(Unavailable):
    """The board's log is over its limit until a scheduler compacts it. Nothing was written."""


class Fenced(StoreError):
    """Another process moved a position or took the lease. Nothing was written."""


class NotFound(StoreError):
    """There is no such board or view."""


def check_name(name: str, kind: str) -> str:
    """Board and view names go into keys, paths and metric labels, so they are plain."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
        raise OptionError(
            f"{quote(name)} cannot name a {kind}: use up to 64 letters, digits, dots, "
            "dashes and underscores, starting with a letter or digit"
        )
    return name


class BoardConfig(msgspec.Struct, frozen=True):
    settings: BoardSettings
    views: dict[str, ViewOptions]  # always holds "default"


class DeadLetter(msgspec.Struct, frozen=True):
    source: str  # such as "kafka:votes:3", "http" or "file:votes.csv"
    position: str  # such as "offset 81, line 2"
    reason: str
    payload: str  # the start of what was sent
    time: float


class Move(msgspec.Struct, frozen=True):
    """A source's position before and after a commit. Positions are opaque text."""

    expected: str | None  # None for a source with no position yet
    new: str


class Commit(msgspec.Struct, frozen=True):
    """One atomic write. Repeating it with the same `id` never applies it twice."""

    id: str  # random; it becomes the delta's id
    delta: bytes | None  # `format.pack_tallies`; None if only positions or dead letters change
    moves: Mapping[str, Move] = {}
    dead_letters: Sequence[DeadLetter] = ()


class Lease(msgspec.Struct, frozen=True):
    """A scheduler's right to publish and compact one board."""

    board: str
    token: str


class Head(msgspec.Struct, frozen=True):
    """What each refit publishes."""

    document: bytes  # the ranking document, as JSON
    top: Sequence[tuple[str, float]]  # items and ratings, for the sorted set


class Store(ABC):
    """Boards, their logs and what is published of them. Safe to share between threads."""

    # Boards and views

    @abstractmethod
    def boards(self) -> list[str]: ...

    @abstractmethod
    def create(self, board: str, settings: BoardSettings) -> BoardConfig:
        """Create the board and its default view unless it exists; return what is stored."""

    @abstractmethod
    def config(self, board: str) -> BoardConfig:
        """Raises NotFound."""

    @abstractmethod
    def put_settings(self, board: str, settings: BoardSettings) -> None: ...

    @abstractmethod
    def put_view(self, board: str, view: str, options: ViewOptions) -> None: ...

    @abstractmethod
    def delete_view(self, board: str, view: str) -> None: ...

    @abstractmethod
    def delete(self, board: str) -> None: ...

    # Ingest

    @abstractmethod
    def positions(self, board: str) -> dict[str, str]: ...

    @abstractmethod
    def commit(self, board: str, commit: Commit) -> None:
        """Check the positions, then store everything. Raises Fenced, Backlog and NotFound."""

    @abstractmethod
    def dead_letters(self, board: str) -> tuple[list[DeadLetter], int]:
        """The newest dead letters, oldest first, and how many more overflowed."""

    @abstractmethod
    def check_durable(self) -> None:
        """Raise StoreError if a restart would lose writes that cannot be replayed."""

    # Publishing. Here a view's name may also be a part's, VIEW:VALUE, whose value is any text.

    @abstractmethod
    def publish(
        self, lease: Lease, view: str, head: Head | None, blobs: Mapping[str, bytes | None]
    ) -> None:
        """Atomically write the head and these blobs (None deletes one), then announce a head.

        Raises Fenced.
        """

    @abstractmethod
    def unpublish(self, lease: Lease, view: str) -> None:
        """Delete a view's head and blobs. Raises Fenced."""

    @abstractmethod
    def published(self, board: str) -> list[str]:
        """The views and parts that have a head or a blob."""

    @abstractmethod
    def head(self, board: str, view: str) -> bytes | None: ...

    @abstractmethod
    def blobs(self, board: str, view: str, names: Sequence[str]) -> list[bytes | None]:
        """Read blobs, all as of one moment."""

    @abstractmethod
    def updates(self, board: str, stop: Event) -> Iterator[str]:
        """Yield a view's name soon after it gets a new head, in any process, until `stop`."""

    # Lifetime

    @abstractmethod
    def ping(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...
