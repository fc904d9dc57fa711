"""The part of a store that publishers write and readers read."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from threading import Event

import msgspec

from duelrank.storage.errors import Unavailable
from duelrank.storage.leases import Lease


class Head(msgspec.Struct, frozen=True):
    """What each refit publishes."""

    document: bytes  # the ranking document, as JSON
    top: Sequence[tuple[str, float]]  # items and ratings, for the sorted set
    keeps_ratings: bool = False  # Otherwise the set of all ratings goes.


class Ratings(msgspec.Struct, frozen=True):
    """One write to the sorted set of all ratings."""

    version: int
    changed: Sequence[tuple[str, float]]
    removed: Sequence[str]
    staged: bool  # It goes to a new set, which takes the old one's place with its `last` write.
    first: bool  # It starts the new set.
    last: bool  # With it, the set is of this version.


class Progress(msgspec.Struct, frozen=True):
    """What a reader polls, all as of one moment."""

    revision: str  # as in `Status`
    publishes: int
    shown: int  # the last delta that the heads reflect
    last: int  # the last delta that is stored


def lost() -> Unavailable:
    return Unavailable("the store has lost part of what was published")


class Publications(ABC):
    """Here a view's name may also be a part's, VIEW:VALUE, whose value is any text."""

    @abstractmethod
    def publish(
        self,
        lease: Lease,
        view: str,
        head: Head | None,
        blobs: Mapping[str, bytes | None],
        afresh: bool = False,
        follows: str = "",
    ) -> None:
        """Atomically write the head and these blobs (None deletes one), then announce a head.

        With `afresh`, all of the view's other blobs go, and its ratings. Raises Fenced; and
        Unavailable if it lacks the blob that this write `follows`, having gone back in time.
        """

    @abstractmethod
    def publish_ratings(self, lease: Lease, view: str, ratings: Ratings) -> None:
        """Only Redis has keys for others to read. An older version does nothing. Raises Fenced."""

    @abstractmethod
    def progress(self, board: str) -> Progress:
        """Raises NotFound."""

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
        """Yield a view's name soon after it gets a new head, in any process, until `stop`.

        It starts with every view that has a head, so that none is missed while it subscribes.
        """

    @abstractmethod
    def caught_up(self, lease: Lease, number: int) -> int:
        """Note that the heads reflect the log up to this delta. Returns `Status.publishes`."""

    @abstractmethod
    def staleness(self, board: str) -> float | None:
        """The seconds that the oldest unpublished delta has waited; None without a scheduler."""
