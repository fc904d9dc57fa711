"""A board's tallies in memory: the sum of everything that it was given."""

from copy import copy, deepcopy
from dataclasses import dataclass
from typing import Self
from weakref import WeakSet

import numpy as np
import polars as pl

from duelrank import limits
from duelrank.arrays.compiled import DUST, Floats, Ints, Keys, Mask, kernel
from duelrank.arrays.index import Index, Names, grown, row_hashes
from duelrank.events.tallies import FEATURE, Tallies, dimension_of
from duelrank.ledger.seen import SeenIds
from duelrank.options import BoardSettings, seconds
from duelrank.storage.format import pack_tallies, unpack_tallies

# The time of a tally whose time and voter were rolled up. Anything below half of it counts too.
ROLLED_UP = -(2**62)


@dataclass(frozen=True)
class Entries:
    """Tallies as a view sees them, clamped at zero; or changes to those."""

    tally: Ints  # (m,) the ledger's number for each
    a: Ints  # (m,)
    b: Ints  # (m,)
    counts: Floats  # (m, 4), by `Outcome`
    details: pl.DataFrame  # m rows of the ledger's columns, if it has any

    def __len__(self) -> int:
        return len(self.a)

    def filter(self, keep: Mask) -> Self:
        if keep.all():
            return self
        details = self.details.filter(keep) if self.details.width else self.details
        return type(self)(self.tally[keep], self.a[keep], self.b[keep], self.counts[keep], details)


class Inbox:
    """What changed since a view last looked. With `changes` None, it must read everything."""

    def __init__(self) -> None:
        self.changes: list[Entries] | None = None
        self.size = 0

    def take(self) -> list[Entries] | None:
        changes, self.changes, self.size = self.changes, [], 0
        return changes


class Ledger:
    """Adds batches of tallies, at a cost that follows the batch. Not safe between threads."""

    def __init__(self, settings: BoardSettings) -> None:
        self.settings = settings
        self.names = Names()
        self.declared = np.zeros(0, np.int32)  # items that were named without results
        self.duplicates = 0  # events dropped for their id
        self.unmatched = 0.0  # the weight of retractions that have found no event
        self.horizon = ROLLED_UP // 2  # times before this are rolled up
        self.overflow: set[str] = set()  # tags and features past the board's limit
        self._seen = SeenIds(settings.dedupe_window)
        self._inboxes: WeakSet[Inbox] = WeakSet()
        self._clear()

    def __len__(self) -> int:
        return self._index.size

    @property
    def columns(self) -> list[str]:
        return self.details.columns

    def follow(self) -> Inbox:
        inbox = Inbox()
        self._inboxes.add(inbox)
        return inbox

    def add(self, tallies: Tallies) -> None:
        tallies = tallies.keeping(self.settings)
        items, rows = self.names.add(tallies.items), self._without_repeats(tallies.rows)
        if tallies.rows.is_empty():
            self.declared = np.union1d(self.declared, items)
        if len(rows) > 8 * len(items) ** 2 and rows.columns == ["a", "b", "outcome"]:
            rows = _counted(rows, len(items))
        if "time" in rows.columns:
            self._advance_horizon(rows["time"])
        self._count(items, rows)

    def entries(self) -> Entries:
        """Every tally. The arrays are the ledger's own, and valid until the next `add`."""
        size = len(self)
        counts = np.maximum(self._counts[:size], 0) if self.unmatched else self._counts[:size]
        tally = np.arange(size, dtype=np.int32)
        return Entries(tally, self._a[:size], self._b[:size], counts, self.details)

    def tallies(self) -> Tallies:
        """Everything held, signed, as one batch."""
        tally, outcome = np.nonzero(self._counts[: len(self)])
        rows = pl.DataFrame(
            {
                "a": self._a[tally].view(np.uint32),
                "b": self._b[tally].view(np.uint32),
                "outcome": outcome.astype(np.uint8),
                "weight": self._counts[tally, outcome],
            }
        )
        if self.columns:
            rows = rows.hstack(self.details[tally].cast({pl.Categorical: pl.String}))
        return Tallies(self.names.values, rows)

    def frozen(self) -> Self:
        """A quick copy that another thread may read while this ledger goes on."""
        frozen = copy(self)
        frozen.names, frozen._seen = deepcopy(self.names), self._seen.frozen()
        frozen._index, frozen._counts = copy(self._index), self._counts[: len(self)].copy("F")
        frozen.details = self.details.clone()
        return frozen

    def snapshot(self) -> bytes:
        return pack_tallies(
            self.tallies(),
            ids=self._seen.frame(),
            horizon=pl.DataFrame({"time": [self.horizon]}),
            declared=pl.DataFrame({"item": self.declared}),
        )

    @classmethod
    def restore(cls, snapshot: bytes, settings: BoardSettings) -> Self:
        """Open a snapshot, under the settings that it was made with or any others."""
        tallies, frames = unpack_tallies(snapshot)
        ledger = cls(settings)
        ledger.horizon = frames["horizon"].item()
        ledger._seen.admit(frames["ids"]["id"].to_numpy())
        ledger.add(tallies)
        ledger.declared = frames["declared"]["item"].to_numpy()
        return ledger

    def _clear(self) -> None:
        self._index = Index()
        self._a, self._b = np.zeros(0, np.int32), np.zeros(0, np.int32)
        self._counts = np.zeros((2, 4), order="F")
        self.details = pl.DataFrame()  # each tally's time, voter, tags and features
        self.unmatched = 0.0
        self._reset_inboxes()

    def _reset_inboxes(self) -> None:
        for inbox in self._inboxes:
            inbox.changes = None

    def _without_repeats(self, rows: pl.DataFrame) -> pl.DataFrame:
        if "id" not in rows.columns:
            return rows
        keep = rows["id"].is_null().to_numpy(writable=True)
        keep[~keep] = self._seen.admit(rows["id"].drop_nulls().to_numpy())
        self.duplicates += len(keep) - int(keep.sum())
        return rows.drop("id").filter(keep)

    def _advance_horizon(self, times: pl.Series) -> None:
        newest = times.max()
        if self.settings.detail_for is None or not isinstance(newest, int):
            return
        before = self.horizon
        self.horizon = max(before, newest - seconds(self.settings.detail_for) + 1)
        if self.horizon > before and "time" in self.columns:
            held = self.details["time"]
            if held.is_between(ROLLED_UP // 2, self.horizon, closed="left").any():
                rows = self.tallies().rows
                self._clear()
                self._count(np.arange(len(self.names), dtype=np.int32), rows)

    def _count(self, items: Ints, rows: pl.DataFrame) -> None:
        details = self._details_of(rows)
        keys = row_hashes(details) if details.width else np.zeros(len(rows), np.uint64)
        a, b, outcome = (rows[name].to_numpy() for name in ("a", "b", "outcome"))
        a, b, outcome = _orient(items, a, b, outcome, _sided(details), keys)
        before = len(self)
        self._index.reserve(before + (len(rows) if len(items) ** 2 > 4 * len(rows) else 0))
        tally, firsts = self._index.add(keys)
        del keys
        self._a, self._b = grown(self._a, len(self)), grown(self._b, len(self))
        # By column, so that outcomes which never occur take no memory.
        self._counts = grown(self._counts, len(self), "F")
        _gather(a, firsts, self._a[before:])
        _gather(b, firsts, self._b[before:])
        if details.width and len(firsts):
            crowded = self.details.n_chunks() > 64
            self.details = pl.concat([self.details, details[firsts]], rechunk=crowded)

        followers = []
        for inbox in self._inboxes:
            inbox.size += len(a)
            if inbox.size > len(self) + 100_000:
                inbox.changes = None  # Reading everything has become the cheaper way.
            if inbox.changes is not None:
                followers.append(inbox.changes)
        weight = rows["weight"].to_numpy() if "weight" in rows.columns else np.zeros(0)
        changes = np.zeros((4, len(a) if followers else 0))
        self.unmatched += _accumulate(self._counts.T, tally, outcome, weight, changes)
        if self.unmatched < DUST:
            self.unmatched = 0.0
        for pending in followers:
            pending.append(Entries(tally, a, b, changes.T, details))

    def _details_of(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows' dimensions, in the ledger's own columns and with old detail rolled up."""
        for name in rows.columns:
            if dimension_of(name) and name not in self.columns:
                self._add_column(rows[name])
        if not self.columns:
            return self.details
        columns = []
        for name, dtype in self.details.schema.items():
            column = rows[name] if name in rows.columns else self.details[name].clear(len(rows))
            columns.append(column.cast(dtype))
        details = pl.DataFrame(columns)
        if "time" in self.columns and (details["time"] < self.horizon).any():
            old = (pl.col("time") < self.horizon).fill_null(False)
            details = details.with_columns(
                pl.when(~old).then(pl.col("^voter$")).name.keep(),
                time=pl.when(old).then(ROLLED_UP).otherwise("time"),
            )
        return details

    def _add_column(self, column: pl.Series) -> None:
        kind = dimension_of(column.name)
        if sum(dimension_of(name) == kind for name in self.columns) >= limits.BOARD_DIMENSIONS:
            if len(self.overflow) < limits.BOARD_DIMENSIONS:
                self.overflow.add(column.name)
        elif column.null_count() < len(column):
            blank = column.clear(len(self)).to_frame().cast({pl.String: pl.Categorical})
            self.details = pl.DataFrame([*self.details, *blank])
            self._reset_inboxes()


def _counted(rows: pl.DataFrame, items: int) -> pl.DataFrame:
    """Merge plain events among few items, for which a table of all pairs beats hashing."""
    table = np.zeros((4, items, items), np.uint32)
    _count_into(table, *(column.to_numpy() for column in rows))
    cells = np.flatnonzero(table > 0)
    outcome, a, b = np.unravel_index(cells, table.shape)
    columns = {
        "a": a.astype(np.uint32),
        "b": b.astype(np.uint32),
        "outcome": outcome.astype(np.uint8),
    }
    return pl.DataFrame({**columns, "weight": table.take(cells).astype(np.float64)})


@kernel
def _count_into(table: Ints, a: Ints, b: Ints, outcome: Ints) -> None:
    for row in range(len(a)):
        table[outcome[row], a[row], b[row]] += 1


def _sided(details: pl.DataFrame) -> Mask:
    """Where it matters which item was `a`: a feature has a sign, and a voter may favour a side."""
    marks = [pl.col(name) != 0 for name in details.columns if name.startswith(FEATURE)]
    if "voter" in details.columns:
        marks.append(pl.col("voter").is_not_null())
    if not marks:
        return np.zeros(0, np.bool_)
    return details.select(pl.any_horizontal(marks).fill_null(False)).to_series().to_numpy()


@kernel
def _orient(
    items: Ints, a: Ints, b: Ints, outcome: Ints, sided: Mask, keys: Keys
) -> tuple[Ints, Ints, Ints]:
    """Renumber items, and put the lower one first so that a pair has one tally, not two."""
    first, second = np.empty(len(a), np.int32), np.empty(len(a), np.int32)
    result = outcome.copy()
    for row in range(len(a)):
        i, j = items[a[row]], items[b[row]]
        flip = (i > j) & (len(sided) == 0 or not sided[row])
        i, j = i + flip * (j - i), j + flip * (i - j)  # A branch here would be a coin toss.
        first[row], second[row] = i, j
        result[row] ^= flip & (outcome[row] < 2)
        keys[row] += np.uint64(i << 32 | j)
    return first, second, result


@kernel
def _gather(values: Ints, positions: Ints, out: Ints) -> None:
    """np.take, without its 64-bit copy of the positions."""
    for k in range(len(positions)):
        out[k] = values[np.uint32(positions[k])]


@kernel
def _accumulate(
    counts: Floats, tally: Ints, outcome: Ints, weight: Floats, changes: Floats
) -> float:
    """Add signed weights. Note each change above zero, and return the total change below it."""
    debt = 0.0
    for row in range(len(tally)):
        old = counts[outcome[row], np.uint32(tally[row])]
        new = old + (weight[row] if len(weight) else 1.0)
        if abs(new) < DUST + 1e-14 * abs(old):
            new = 0.0
        counts[outcome[row], np.uint32(tally[row])] = new
        debt += min(old, 0.0) - min(new, 0.0)
        if changes.size:
            changes[outcome[row], row] = max(new, 0.0) - max(old, 0.0)
    return debt
