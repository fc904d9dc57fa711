"""The part of a store that publishers write and readers read."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from threading import Event

import msgspec

from duelrank.storage.leases import Lease


class Head(msgspec.Struct, frozen=True):
    """What each refit publishes."""

    document: bytes  # the ranking document, as JSON
    top: Sequence[tuple[str, float]]  # items and ratings, for the sorted set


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
    ) -> None:
        """Atomically write the head and these blobs (None deletes one), then announce a head.

        With `afresh`, all of the view's other blobs go. Raises Fenced.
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
        """Yield a view's name soon after it gets a new head, in any process, until `stop`.

        It starts with every view that has a head, so that none is missed while it subscribes.
        """

    @abstractmethod
    def caught_up(self, lease: Lease, number: int) -> int:
        """Note that the heads reflect the log up to this delta. Returns `Status.publishes`."""

    @abstractmethod
    def staleness(self, board: str) -> float | None:
        """The seconds that the oldest unpublished delta has waited; None without a scheduler."""
