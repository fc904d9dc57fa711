"""A board's tallies in memory: the sum of everything that it was given."""

from copy import copy, deepcopy
from typing import Self
from weakref import WeakSet

import numpy as np
import polars as pl

from duelrank import limits
from duelrank.arrays.compiled import Ints, kernel
from duelrank.arrays.index import Index, Names, grown, row_hashes
from duelrank.events.tallies import Tallies, dimension_of
from duelrank.ledger import pairs, rollup
from duelrank.ledger.counts import Counts
from duelrank.ledger.entries import Entries, Inbox
from duelrank.ledger.seen import SeenIds
from duelrank.ledger.snapshot import Snapshot
from duelrank.options import BoardSettings


class Ledger:
    """Adds batches of tallies, at a cost that follows the batch. Not safe between threads."""

    def __init__(self, settings: BoardSettings) -> None:
        self.settings = settings
        self.names = Names()
        self.declared: Ints = np.zeros(0, np.int32)  # items that were named without results
        self.horizon = rollup.NO_HORIZON  # times before this are rolled up
        self.overflow: set[str] = set()  # tags and features past the board's limit
        self._seen = SeenIds(settings.dedupe_window)
        self._inboxes: WeakSet[Inbox] = WeakSet()
        self._clear()

    def __len__(self) -> int:
        return self._index.size

    @property
    def columns(self) -> list[str]:
        return self.details.columns

    @property
    def duplicates(self) -> int:
        """The events that were dropped for their id."""
        return self._seen.repeats

    @property
    def unmatched(self) -> float:
        """The weight of retractions that have found no event."""
        return self._counts.unmatched

    @property
    def sided(self) -> bool:
        """Whether any event has named its sides."""
        return self._counts.sided

    def follow(self) -> Inbox:
        inbox = Inbox()
        self._inboxes.add(inbox)
        return inbox

    def add(self, tallies: Tallies) -> None:
        tallies = tallies.keeping(self.settings)
        items = self.names.add(tallies.items)
        if tallies.rows.is_empty():
            self.declared = np.union1d(self.declared, items)
        rows = pairs.counted(self._seen.without_repeats(tallies.rows), len(items))
        before, self.horizon = self.horizon, rollup.advanced(self.horizon, rows, self.settings)
        if self.horizon > before and rollup.overdue(self.details, self.horizon):
            self._recount()
        self._count(items, rows)

    def entries(self) -> Entries:
        """Every tally. The arrays are the ledger's own, and valid until the next `add`."""
        size, (counts, sides) = len(self), self._counts.clamped()
        tally = np.arange(size, dtype=np.int32)
        return Entries(tally, self._a[:size], self._b[:size], counts, self.details, sides)

    def tallies(self) -> Tallies:
        """Everything held, signed, as one batch."""
        tally, outcome, side, weight = self._counts.rows()
        rows = pairs.as_sent(self._a[tally], self._b[tally], outcome, side)
        rows = rows.with_columns(weight=weight)
        if self.columns:
            rows = rows.hstack(self.details[tally].cast({pl.Categorical: pl.String}))
        return Tallies(self.names.values, rows)

    def frozen(self) -> Self:
        """A quick copy that another thread may read while this ledger goes on."""
        frozen = copy(self)
        frozen.names, frozen._seen = deepcopy(self.names), self._seen.frozen()
        frozen._index, frozen._counts = copy(self._index), self._counts.frozen()
        frozen.details = self.details.clone()
        return frozen

    def snapshot(self) -> Snapshot:
        return Snapshot(self.tallies(), self._seen.ids(), self.horizon, self.declared)

    @classmethod
    def restore(cls, snapshot: Snapshot, settings: BoardSettings) -> Self:
        """Open a snapshot, under the settings that it was made with or any others."""
        ledger = cls(settings)
        ledger.horizon = snapshot.horizon
        ledger._seen.admit(snapshot.ids)
        ledger.add(snapshot.tallies)
        ledger.declared = snapshot.declared
        return ledger

    def _clear(self) -> None:
        self._index, self._counts = Index(), Counts()
        self._a, self._b = np.zeros(0, np.int32), np.zeros(0, np.int32)
        self.details = pl.DataFrame()  # each tally's time, voter, context, tags and features
        self._reset_inboxes()

    def _recount(self) -> None:
        rows = self.tallies().rows
        self._clear()
        self._count(np.arange(len(self.names), dtype=np.int32), rows)

    def _count(self, items: Ints, rows: pl.DataFrame) -> None:
        details = rollup.rolled_up(self._details_of(rows), self.horizon)
        keys = row_hashes(details) if details.width else np.zeros(len(rows), np.uint64)
        a, b, outcome, side = pairs.oriented(items, rows, details, keys)
        before = len(self)
        self._index.reserve(before + (len(rows) if len(items) ** 2 > 4 * len(rows) else 0))
        tally, firsts = self._index.add(keys)
        del keys
        self._a, self._b = grown(self._a, len(self)), grown(self._b, len(self))
        self._counts.grow(len(self))
        _gather(a, firsts, self._a[before:])
        _gather(b, firsts, self._b[before:])
        if details.width and len(firsts):
            crowded = self.details.n_chunks() > 64
            self.details = pl.concat([self.details, details[firsts]], rechunk=crowded)
        if len(side) and not self._counts.sided:
            self._counts.keep_sides()
            self._reset_inboxes()

        followers = self._followers(len(rows))
        weight = rows["weight"].to_numpy() if "weight" in rows.columns else np.zeros(0)
        counts, sides = self._counts.add(tally, outcome, side, weight, report=bool(followers))
        for pending in followers:
            pending.append(Entries(tally, a, b, counts, details, sides))

    def _followers(self, rows: int) -> list[list[Entries]]:
        """The changes of each inbox that has room for so many more rows."""
        for inbox in self._inboxes:
            inbox.size += rows
            if inbox.size > len(self) + 100_000:
                inbox.changes = None  # Reading everything has become the cheaper way.
        return [inbox.changes for inbox in self._inboxes if inbox.changes is not None]

    def _reset_inboxes(self) -> None:
        for inbox in self._inboxes:
            inbox.changes = None

    def _details_of(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows' dimensions, in the ledger's own columns."""
        for name in rows.columns:
            if dimension_of(name) and name not in self.columns:
                self._add_column(rows[name])
        if not self.columns:
            return self.details
        columns = []
        for name, dtype in self.details.schema.items():
            column = rows[name] if name in rows.columns else self.details[name].clear(len(rows))
            columns.append(column.cast(dtype))
        return pl.DataFrame(columns)

    def _add_column(self, column: pl.Series) -> None:
        kind = dimension_of(column.name)
        if sum(dimension_of(name) == kind for name in self.columns) >= limits.BOARD_DIMENSIONS:
            if len(self.overflow) < limits.BOARD_DIMENSIONS:
                self.overflow.add(column.name)
        elif column.null_count() < len(column):
            blank = column.clear(len(self)).to_frame().cast({pl.String: pl.Categorical})
            self.details = pl.DataFrame([*self.details, *blank])
            self._reset_inboxes()


@kernel
def _gather(values: Ints, positions: Ints, out: Ints) -> None:
    """np.take, without its 64-bit copy of the positions."""
    for k in range(len(positions)):
        out[k] = values[np.uint32(positions[k])]
