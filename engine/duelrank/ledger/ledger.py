"""A board's tallies in memory: the sum of everything that it was given."""

import math
from collections.abc import Callable
from copy import copy, deepcopy
from dataclasses import replace
from itertools import count, pairwise
from typing import Self
from weakref import WeakSet

import numpy as np
import polars as pl

from duelrank.arrays.compiled import Ints, Mask, kernel
from duelrank.arrays.index import Index, Names, grown
from duelrank.arrays.lineups import Lineups
from duelrank.events.items import DETAILS
from duelrank.events.tallies import Tallies, dimension_of
from duelrank.ledger import clock, columns, pairs, rollup
from duelrank.ledger.batch import Batch
from duelrank.ledger.counts import Counts
from duelrank.ledger.entries import Entries, Inbox
from duelrank.ledger.erasure import Erasure
from duelrank.ledger.lineups import LineupTable
from duelrank.ledger.seen import SeenIds
from duelrank.ledger.snapshot import Repeats, Snapshot
from duelrank.options import BoardSettings, is_token, seconds

CANCELLED = 1_000  # tallies that may stay in memory, or half of all if that is more
_REVISIONS = count(1)  # shared, so that a ledger that is loaded again repeats no number


class Ledger:
    """Adds batches of tallies, at a cost that follows the batch. Not safe between threads."""

    def __init__(self, settings: BoardSettings) -> None:
        self.settings = settings
        self.names = Names()
        self.erased: tuple[str, ...] = ()  # the tokens among the names
        self.declared: Ints = np.zeros(0, np.int32)  # items that were named without results
        self.item_details = DETAILS.to_frame()  # by item number; replaced, never changed in place
        self.details_revision = 0  # grows whenever `item_details` changes
        self.present = clock.CLOCK.now()  # as of the last `add` or `tick`
        self.cutoff = rollup.NO_HORIZON  # times before this are rolled up
        self.horizon = rollup.NO_HORIZON  # the highest cutoff so far
        self.overflow: dict[str, float] = {}  # the events of each name past the board's limit
        self.batches = 0  # that changed anything
        self.revision = 0  # grows when tallies may have been renumbered, cancelled or revived
        self.cluttered = False  # Most names are of items without tallies; `restore` drops them.
        self._due = math.inf  # the first time that may move the cutoff
        self._seen = SeenIds(settings.dedupe_window)
        self._inboxes: WeakSet[Inbox] = WeakSet()
        self._clear()

    def __len__(self) -> int:
        return self._index.size

    @property
    def columns(self) -> list[str]:
        return self.details.columns

    @property
    def lineups(self) -> Lineups | None:
        """Numbers in it hold until the inboxes are reset."""
        return self._lineups.values

    @property
    def repeats(self) -> Repeats:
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
        if tallies.details is not None:
            self._describe(tallies.items, tallies.details)
        batch = Batch.of(tallies.keeping(self.settings))
        rows = pairs.counted(self._seen.fresh(batch), batch.ends)
        if rows.is_empty() and tallies.size:
            return
        items = self.names.add(tallies.items)
        if rows.is_empty():
            before, self.declared = self.declared, np.union1d(self.declared, items)
            if len(self.declared) == len(before):
                return
        self.batches += 1
        retracts = "weight" in rows.columns and (rows["weight"] < 0).any()
        cancels = retracts or self.unmatched > 0
        for piece in self._pieces(rows) if cancels else [rows]:
            tally = self._count(items, batch.having(piece))
            if cancels:
                self._drop_cancelled(tally)
        if self.settings.detail_for and "time" in rows.columns:
            reached = self.cutoff + seconds(self.settings.detail_for) - 1
            self._due = min(self._due, rollup.next_after(rows["time"], reached))
        self.tick()
        if retracts and self.unmatched and self.cutoff < self.horizon:
            self._retract_from_totals()

    def tick(self) -> None:
        """Read the clock, since an event's time may have come."""
        self.present, past = clock.CLOCK.now(), clock.CLOCK.surely_past()
        if self._due > past or not self.settings.detail_for or "time" not in self.columns:
            return
        times = self.details["time"]
        self._due = rollup.next_after(times, past)
        if (reached := rollup.reached(times, self._counts.results(), past)) is not None:
            self.cutoff = max(self.cutoff, reached - seconds(self.settings.detail_for) + 1)
            self.horizon = max(self.horizon, self.cutoff)
            if rollup.overdue(self.details, self.cutoff):
                self._recount()

    def erase(self, erasure: Erasure) -> None:
        """Put all that is held under a name under its token. Items keep their numbers."""
        name, token = erasure.name, erasure.token
        if erasure.kind == "item" and name in self.names.values:
            self.names, self.erased = self.names.renamed(name, token), (*self.erased, token)
            [number] = self.names.find(pl.Series([token]))
            self._set_item_details(self.item_details.filter(pl.col("item") != number))
            self._reset_inboxes()
        elif erasure.kind == "voter" and "voter" in self.columns:
            self._recount(lambda rows: rows.with_columns(pl.col("voter").replace(name, token)))

    def entries(self) -> Entries:
        """Every tally. The arrays are the ledger's own, and valid until the next `add`."""
        size, (counts, sides) = len(self), self._counts.clamped()
        tally = np.arange(size, dtype=np.int32)
        a, b = self._a[:size], self._b[:size]
        return Entries(tally, a, b, counts, self.details, sides, self.lineups)

    def tallies(self) -> Tallies:
        """Everything held, signed, as one batch."""
        return self._held().tallies()

    def frozen(self) -> Self:
        """A quick copy that another thread may read while this ledger goes on."""
        frozen = copy(self)
        frozen.names, frozen._seen = deepcopy(self.names), self._seen.frozen()
        frozen._index, frozen._counts = copy(self._index), self._counts.frozen()
        frozen.details, frozen._lineups = self.details.clone(), copy(self._lineups)
        return frozen

    def snapshot(self) -> Snapshot:
        """Without the items and dimensions that only cancelled tallies had."""
        used = self._used(held := self._held())
        rows = held.rows
        unused = [name for name in self.columns if rows[name].null_count() == len(rows)]
        kept = held.having(rows[[name for name in rows.columns if name not in unused]])
        number, tallies = used.cumsum() - 1, kept.only(used).tallies()
        if len(self.item_details):
            tallies = replace(tallies, details=_renumbered(self.item_details, number))
        ids, declared = self._seen.ids(), number[self.declared].astype(np.int32)
        return Snapshot(tallies, ids, self.horizon, declared, self.overflow, self.repeats)

    @classmethod
    def restore(cls, snapshot: Snapshot, settings: BoardSettings) -> Self:
        """Open a snapshot, under the settings that it was made with or any others."""
        ledger, items = cls(settings), snapshot.tallies.items
        times = (rows["time"] for rows in snapshot.tallies.frames if "time" in rows.columns)
        if any((each < rollup.NO_HORIZON).any() for each in times):
            ledger.horizon = snapshot.horizon
        ledger._seen.admit(snapshot.ids)
        ledger._seen.repeats = snapshot.repeats
        ledger.add(snapshot.tallies)
        ledger.declared = snapshot.declared
        ledger.erased = tuple(filter(is_token, items.filter(items.str.starts_with(" "))))
        overflow = snapshot.overflow.items()
        ledger.overflow |= {k: v for k, v in overflow if dimension_of(k) in settings.keep}
        return ledger

    def _describe(self, names: pl.Series, details: pl.DataFrame) -> None:
        """An item's last row replaces what it had, and declares it."""
        details = _renumbered(details, self.names.add(names))
        latest = pl.concat([self.item_details, details]).unique("item", keep="last").sort("item")
        texts = pl.any_horizontal(pl.col(pl.String).is_not_null())
        declared = np.union1d(self.declared, details["item"].cast(pl.Int32).to_numpy())
        before = self.details_revision, len(self.declared)
        self._set_item_details(latest.filter(texts | (pl.col("attributes").list.len() > 0)))
        self.declared = declared
        self.batches += before != (self.details_revision, len(declared))

    def _set_item_details(self, details: pl.DataFrame) -> None:
        if not details.equals(self.item_details):
            self.item_details, self.details_revision = details, next(_REVISIONS)

    def _clear(self) -> None:
        self._index, self._counts, self._lineups = Index(), Counts(), LineupTable()
        self._a, self._b = np.zeros(0, np.int32), np.zeros(0, np.int32)
        self.details = (
            pl.DataFrame()
        )  # each tally's time, voter, context, tags, features and scores
        self._witnesses: dict[str, int] = {}  # for a column, a tally that was seen to use it
        self._cancelled = 0
        self.revision += 1
        self._reset_inboxes()

    def _held(self) -> Batch:
        tally, outcome, side, weight = self._counts.rows()
        a, b = self._a[tally], self._b[tally]
        if self.lineups is not None:
            first_end = len(self.names) + 2 * ~a
            a, b = np.where(a < 0, first_end, a), np.where(a < 0, first_end + 1, b)
        details = columns.as_text(self.details[tally]) if self.columns else self.details
        rows = pairs.as_sent(a, b, outcome, side, details).with_columns(weight=weight)
        return Batch(self.names.values, rows, self.lineups)

    def _recount(self, change: Callable[[pl.DataFrame], pl.DataFrame] = lambda rows: rows) -> None:
        held = self._held()
        held = held.having(change(held.rows))
        self._clear()
        self._count(np.arange(len(self.names), dtype=np.int32), held)
        used = int(np.count_nonzero(self._used(held)))
        self.cluttered = len(self.names) - used > max(CANCELLED, used)

    def _used(self, held: Batch) -> Mask:
        """Which items are in these rows, or declared."""
        used = held.used()
        used[self.declared] = True
        return used

    def _pieces(self, rows: pl.DataFrame) -> list[pl.DataFrame]:
        """A retraction may make room for a name that follows it, in this batch as in the next."""
        new = columns.newcomers(rows, self.columns)
        if len(columns.admitted(new, self.columns, self.overflow)) == len(new):
            return [rows]
        return [rows[start:end] for start, end in pairwise(sorted({0, *new.values(), len(rows)}))]

    def _drop_cancelled(self, touched: Ints) -> None:
        """At once if that frees a column, and otherwise when it repays reading everything."""
        self.revision += 1
        cancelled = int(np.count_nonzero(~self._counts.held(touched)))
        self._cancelled += cancelled
        crowded = self._cancelled > max(CANCELLED, len(self) // 2)
        if crowded or (cancelled and not all(map(self._in_use, self.columns))):
            self._recount()

    def _in_use(self, column: str) -> bool:
        witness = self._witnesses.get(column)
        if witness is None or not self._counts.held(np.array([witness]))[0]:
            uses = self._counts.held() & self.details[column].is_not_null().to_numpy()
            self._witnesses[column] = int(uses.argmax())
            return bool(uses.any())
        return True

    def _retract_from_totals(self) -> None:
        """After detail_for was raised, a retraction may be of an event that was rolled up."""
        owing = self.details.filter(self._counts.owing()) if self.columns else self.details
        if rollup.overdue(owing, self.horizon):
            self._recount(lambda rows: rollup.rolled_up(rows, self.horizon, pl.col("weight") < 0))

    def _count(self, items: Ints, batch: Batch) -> Ints:
        """Returns each row's tally."""
        rows, ends = batch.rows, self._ends(items, batch)
        details = self._details_of(rollup.rolled_up(rows, self.cutoff))
        a, b, outcome, side, details, keys = pairs.oriented(ends, rows, details)
        before = len(self)
        self._index.reserve(before + (len(rows) if len(ends) ** 2 > 4 * len(rows) else 0))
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
            pending.append(Entries(tally, a, b, counts, details, sides, self.lineups))
        return tally

    def _ends(self, items: Ints, batch: Batch) -> Ints:
        """The ledger's number for each value that the batch's `a` and `b` can take."""
        if batch.lineups is None or not len(played := batch.played()):
            return items
        if self.lineups is None:
            self._reset_inboxes()
        ends = np.zeros((len(batch.lineups), 2), np.int32)
        whole = np.array_equal(played, np.arange(len(batch.lineups)))
        lineups = batch.lineups if whole else batch.lineups.take(played)
        ends[played] = pairs.ends_of(*self._lineups.add(lineups, items))
        return np.concatenate([items, ends.ravel()])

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
        if new := columns.newcomers(rows, self.columns):
            taken = columns.admitted(new, self.columns, self.overflow)
            left = sorted(new.keys() - taken, key=lambda name: (new[name], name))
            self.overflow = columns.overflowed(self.overflow, rows, left)
            if taken:
                blanks = (columns.blank(rows[name], len(self)) for name in taken)
                self.details = pl.DataFrame([*self.details, *blanks])
                self._reset_inboxes()
        if not self.columns:
            return self.details
        return pl.DataFrame(
            [
                rows[name].cast(dtype) if name in rows.columns else held.clear(len(rows))
                for held, (name, dtype) in zip(
                    self.details, self.details.schema.items(), strict=True
                )
            ]
        )


def _renumbered(details: pl.DataFrame, numbers: Ints) -> pl.DataFrame:
    return details.with_columns(pl.Series("item", numbers[details["item"].to_numpy()], pl.UInt32))


@kernel
def _gather(values: Ints, positions: Ints, out: Ints) -> None:
    """np.take, without its 64-bit copy of the positions."""
    for k in range(len(positions)):
        out[k] = values[np.uint32(positions[k])]
