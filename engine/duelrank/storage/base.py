"""What every store does. Any call may block, and may raise Unavailable."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from threading import Event
from typing import Literal, Self

import msgspec
from msgspec.structs import replace

from duelrank import limits
from duelrank.errors import Error, OptionError, quote
from duelrank.ledger.snapshot import Snapshot
from duelrank.options import BoardSettings, ViewOptions
from duelrank.storage.log import Delta, Manifest, Status, random_id
from duelrank.storage.snapshots import pack_snapshot

DEAD_LETTERS = 10_000  # kept for each board
DEAD_LETTER_CHARACTERS = 2_000  # kept of a payload
LOG_BYTES = 256 << 20  # by which a log may outgrow twice its snapshot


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


Refusal = Literal["absent", "backlog", "crowded", "exists", "lease", "moved", "reborn", "stale"]

_REFUSALS: dict[Refusal, tuple[type[Error], str]] = {
    "absent": (NotFound, "there is no board {}"),
    "backlog": (Backlog, "the log of board {} is full until a scheduler compacts it; run one"),
    "crowded": (OptionError, "board {} is past the limit of {boards:,} boards; delete one first"),
    "exists": (StoreError, "board {} exists; choose another name, or pass --overwrite"),
    "lease": (Fenced, "this scheduler no longer holds board {}"),
    "moved": (Fenced, "another process has moved a source's position on board {}"),
    "reborn": (Fenced, "board {} was deleted and created again"),
    "stale": (Fenced, "the snapshot no longer matches the log of board {}"),
}


def refusal(reason: Refusal, board: str) -> Error:
    kind, message = _REFUSALS[reason]
    return kind(message.format(quote(board), boards=limits.BOARDS))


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
    id: str = ""  # random, so that a board is not taken for an earlier one of its name


decode_config = msgspec.json.Decoder(BoardConfig).decode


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

    id: str  # random
    delta: bytes | None  # `format.pack_tallies`; None if only positions or dead letters change
    moves: Mapping[str, Move] = {}
    dead_letters: Sequence[DeadLetter] = ()
    board_id: str | None = None  # if given, any other `BoardConfig.id` is Fenced

    @property
    def remembered_for(self) -> int:
        """The seconds for which a repeat is recognized. After that, a position still fences it."""
        return 60 if any(move.new != move.expected for move in self.moves.values()) else 600


def pack_letters(letters: Sequence[DeadLetter]) -> list[bytes]:
    """As many of the newest as a board keeps."""
    return [
        msgspec.json.encode(replace(letter, payload=letter.payload[:DEAD_LETTER_CHARACTERS]))
        for letter in letters[-DEAD_LETTERS:]
    ]


def unpack_letters(packed: Sequence[bytes], total: int) -> tuple[list[DeadLetter], int]:
    return [msgspec.json.decode(each, type=DeadLetter) for each in packed], total - len(packed)


class Checkpoint(msgspec.Struct, frozen=True):
    """All that a board holds besides its tallies."""

    config: BoardConfig
    positions: dict[str, str]
    dead_letters: list[DeadLetter]
    overflowed: int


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

    log_limit = LOG_BYTES

    # Boards and views

    @abstractmethod
    def boards(self) -> list[str]: ...

    def create(self, board: str, settings: BoardSettings) -> BoardConfig:
        """Create the board and its default view unless it exists; return what is stored."""
        config = BoardConfig(settings, {"default": ViewOptions()}, random_id())
        self._create(check_name(board, "board"), config)
        return self.config(board)

    def config(self, board: str) -> BoardConfig:
        """Raises NotFound."""
        return decode_config(self._config(board))

    def put_settings(self, board: str, settings: BoardSettings) -> None:
        self._edit(board, lambda config: replace(config, settings=settings))

    def put_view(self, board: str, view: str, options: ViewOptions) -> None:
        """Raises OptionError for a view that the board cannot serve."""

        def put(config: BoardConfig) -> BoardConfig:
            config.settings.admit(options)
            views = {**config.views, check_name(view, "view"): options}
            if len(views) > limits.VIEWS:
                raise OptionError(f"a board has at most {limits.VIEWS} views; delete one first")
            return replace(config, views=views)

        self._edit(board, put)

    def delete_view(self, board: str, view: str) -> None:
        def delete(config: BoardConfig) -> BoardConfig:
            if view == "default":
                raise OptionError("every board has the view default; change its options instead")
            if config.views.pop(view, None) is None:
                raise NotFound(f"board {quote(board)} has no view {quote(view)}")
            return config

        self._edit(board, delete)

    @abstractmethod
    def delete(self, board: str) -> None:
        """Raises NotFound."""

    def _edit(self, board: str, change: Callable[[BoardConfig], BoardConfig]) -> None:
        while True:
            old = self._config(board)
            if self._swap_config(board, old, msgspec.json.encode(change(decode_config(old)))):
                return

    @abstractmethod
    def _create(self, board: str, config: BoardConfig) -> None: ...

    @abstractmethod
    def _config(self, board: str) -> bytes: ...

    @abstractmethod
    def _swap_config(self, board: str, old: bytes, new: bytes) -> bool: ...

    # Ingest

    @abstractmethod
    def positions(self, board: str) -> dict[str, str]: ...

    @abstractmethod
    def commit(self, board: str, commit: Commit) -> None:
        """Check the positions, then store everything. Raises Fenced, Backlog and NotFound."""

    def dead_letters(self, board: str) -> tuple[list[DeadLetter], int]:
        """The newest dead letters, oldest first, and how many more overflowed."""
        _, checkpoint = self.checkpoint(board)
        return checkpoint.dead_letters, checkpoint.overflowed

    @abstractmethod
    def check_durable(self) -> None:
        """Raise StoreError if a restart would lose writes that cannot be replayed."""

    # Reading a board's content

    @abstractmethod
    def status(self, board: str) -> Status: ...

    @abstractmethod
    def deltas(self, board: str, first: int, last: int) -> list[Delta]:
        """Those with these numbers, inclusive. Any that were trimmed are silently missing."""

    @abstractmethod
    def chunk(self, board: str, generation: str, index: int) -> bytes | None: ...

    @abstractmethod
    def changes(self, stop: Event) -> Iterator[str]:
        """Yield every board's name, then each again when it gets a delta, options or a lease."""

    # Leases. One lasts while its holder's heartbeat does, so one write renews any number.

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

    # Backups

    @abstractmethod
    def checkpoint(self, board: str) -> tuple[Status, Checkpoint]:
        """Both as of one moment."""

    def install(
        self, board: str, checkpoint: Checkpoint, snapshot: Snapshot | bytes, overwrite: bool
    ) -> None:
        """Make a whole board appear at once, with the id in the checkpoint's config."""
        packed = snapshot if isinstance(snapshot, bytes) else pack_snapshot(snapshot)
        self._install(board, checkpoint, packed, overwrite)

    @abstractmethod
    def _install(
        self, board: str, checkpoint: Checkpoint, snapshot: bytes, overwrite: bool
    ) -> None: ...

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
        """Yield a view's name soon after it gets a new head, in any process, until `stop`.

        It starts with every view that has a head, so that none is missed while it subscribes.
        """

    @abstractmethod
    def caught_up(self, lease: Lease, number: int) -> int:
        """Note that the heads reflect the log up to this delta. Returns `Status.publishes`."""

    @abstractmethod
    def staleness(self, board: str) -> float | None:
        """The seconds that the oldest unpublished delta has waited; None without a scheduler."""

    # Lifetime

    @abstractmethod
    def ping(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
