"""Results of every kind as duels, which is how a backtest forecasts and scores them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from duelrank.arrays.compiled import Floats, Ints
from duelrank.arrays.lineups import UNPLACED, Lineups, spans
from duelrank.events.tallies import FEATURE
from duelrank.events.values import Outcome
from duelrank.ledger.entries import Entries
from duelrank.views.lineups import lineups_of

PAIRS = 200  # of one order; from a longer one, so many are drawn at random


@dataclass(frozen=True)
class Duels:
    """In order of time. An order is each two of its sides, and they share its weight."""

    sides: Lineups
    time: Ints  # (m,)
    results: Floats  # (m, 3) the first side's wins, ties and losses
    x: dict[str, Floats]  # features by name

    @classmethod
    def of(cls, entries: Entries) -> Self:
        """All of these have a time."""
        lineups, time = lineups_of(entries), entries.details["time"].to_numpy()
        entry, pairs, share = _pairs(lineups)
        order = np.lexsort((entry, time[entry]))
        entry, pairs = entry[order], pairs[order]
        counts = entries.counts[entry] * share[order, None]
        tied = counts[:, Outcome.TIE] + counts[:, Outcome.BOTH_BAD]
        results = np.stack([counts[:, Outcome.A], tied, counts[:, Outcome.B]], axis=1)
        level = np.equal(*lineups.places[pairs].T)
        results[level] = results[level][:, [1, 0, 2]]  # An order counts as a win.
        starts, members = spans(lineups.first_member, pairs.ravel())
        first_side = np.arange(0, len(starts), 2, dtype=np.int32)
        sides = Lineups(first_side, starts, lineups.members[members], lineups.places[pairs.ravel()])
        x = {
            column.name.removeprefix(FEATURE): column.fill_null(0.0).to_numpy()[entry]
            for column in entries.details
            if column.name.startswith(FEATURE)
        }
        return cls(sides, time[entry], results, x)

    def between(self, start: int, end: int) -> Self:
        """From the time `start`, and before `end`."""
        rows = np.arange(*self.time.searchsorted([start, end]), dtype=np.int32)
        x = {name: values[rows] for name, values in self.x.items()}
        return type(self)(self.sides.take(rows), self.time[rows], self.results[rows], x)


def _pairs(lineups: Lineups) -> tuple[Ints, Ints, Floats]:
    """Each pair's line-up, its two sides, and its share. Two unplaced sides are no pair."""
    starts, sizes = lineups.first_side[:-1], np.diff(lineups.first_side)
    placed = np.add.reduceat(lineups.places != UNPLACED, starts, dtype=np.int64)
    shapes, random, parts = placed << 32 | sizes, np.random.default_rng(0), []
    for shape in np.unique(shapes).tolist():
        rows = np.flatnonzero(shapes == shape)
        pairs = np.stack(np.triu_indices(shape >> 32, 1, shape & 0xFFFFFFFF), axis=1)
        count = min(len(pairs), PAIRS)
        if count < len(pairs):
            pairs = pairs[random.integers(len(pairs), size=(len(rows), count))]
        sides = (starts[rows, None, None] + pairs).reshape(-1, 2).astype(np.int32)
        parts.append((rows.repeat(count), sides, np.full(len(sides), 1 / count)))
    entry, sides, share = map(np.concatenate, zip(*parts, strict=True))
    return entry, sides, share
