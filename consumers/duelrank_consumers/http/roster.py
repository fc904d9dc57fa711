"""A board's items: how a body names them, and which names a vote may use.

The latter come from the board's own log, so they are there as soon as they are stored, with or
without a scheduler. Only the deltas since the last vote are read, until a compaction replaces them.
"""

from collections.abc import Iterator

import msgspec

from duelrank import limits
from duelrank.errors import InputError
from duelrank.events.items import declared
from duelrank.events.tallies import TAG, Tallies, dimension_of
from duelrank.storage.base import BoardConfig
from duelrank.storage.errors import Unavailable
from duelrank.storage.format import unpack_tallies
from duelrank.storage.log import Log, Manifest, Status
from duelrank_consumers.http import lines

PAGE_DELTAS = 64
TRIES = 10


class _Items(msgspec.Struct):
    items: msgspec.Raw


def items_in(body: bytes, *, optional: bool = False) -> Tallies:
    """The items in an array, which may be an object's `items`. None is built before it is due."""
    try:
        if body.lstrip().startswith(b"{"):
            body = bytes(msgspec.json.decode(body, type=_Items).items)
        lines.check_size(body, lines.LINES)
        items = msgspec.json.decode(body, type=list[msgspec.Raw])
        if not (items or optional) or max(map(len, items), default=0) > limits.EVENT_BYTES:
            raise InputError(
                f"give names of items, each of up to {limits.NAME_LENGTH} characters, "
                f"or objects of up to {limits.EVENT_BYTES >> 20} MiB"
            )
        return declared(map(msgspec.json.decode, items))
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"cannot use this body: {error}") from None
    except RecursionError:
        raise InputError("cannot use this body: it is nested too deeply") from None


class _Moved(Exception):
    """The log was compacted as it was read, or went back in time."""


class Roster:
    """Belongs to whoever commits on the board."""

    def __init__(self, store: Log, board: str) -> None:
        self._store, self._board = store, board
        self._basis: tuple[BoardConfig, Manifest] | None = None  # None until it is read whole
        self.items: set[str] = set()
        self.columns: set[str] = set()  # of tags and features
        self.parts: dict[str, set[str]] = {}  # the values in each column that a view splits by

    def update(self, config: BoardConfig) -> None:
        for _ in range(TRIES):
            status, before, self._basis = self._store.status(self._board), self._basis, None
            try:
                if before != (config, status.manifest):
                    self._load(config, status.manifest)
                for delta in self._deltas(status):
                    self._add(delta)
            except _Moved:
                continue
            self._basis = config, status.manifest
            return
        raise Unavailable("the board kept changing as it was read; nothing was stored")

    def _load(self, config: BoardConfig, manifest: Manifest) -> None:
        self.items, self.columns, self._mark = set(), set(), manifest.mark
        self.parts = {TAG + view.split: set() for view in config.views.values() if view.split}
        if snapshot := b"".join(self._chunks(manifest)):
            self._add(snapshot)

    def _chunks(self, manifest: Manifest) -> Iterator[bytes]:
        for index in range(manifest.chunks):
            if (chunk := self._store.chunk(self._board, manifest.generation, index)) is None:
                raise _Moved
            yield chunk

    def _deltas(self, status: Status) -> Iterator[bytes]:
        last = status.last
        for first in range(self._mark.number + 1, last.number + 1, PAGE_DELTAS):
            end = min(first + PAGE_DELTAS - 1, last.number)
            for delta in self._store.deltas(self._board, first, end):
                if delta.previous != self._mark.id:
                    raise _Moved
                self._mark = delta.mark
                yield delta.data
        if self._mark != last:
            raise _Moved

    def _add(self, data: bytes) -> None:
        tallies, more = unpack_tallies(data)
        self.items.update(tallies.items.to_list())
        if "erased" in more:  # A vote must not bring the name back.
            self.items.difference_update(more["erased"].filter(kind="item")["name"].to_list())
        for column in (column for frame in tallies.frames for column in frame):
            kind = dimension_of(column.name)
            if kind not in ("tags", "features") or not column.count():
                continue
            if sum(dimension_of(name) == kind for name in self.columns) < limits.BOARD_DIMENSIONS:
                self.columns.add(column.name)
            if column.name in self.parts:
                self.parts[column.name].update(column.drop_nulls().unique().to_list())
