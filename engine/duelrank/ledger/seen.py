"""The latest event ids, so that a repeat counts once."""

from collections import deque
from copy import copy

import numpy as np
import polars as pl
from numpy.typing import NDArray

from duelrank.arrays.compiled import Keys, Mask
from duelrank.arrays.index import SEED, Index, combined, filled, grown, present
from duelrank.events.tallies import Tallies
from duelrank.events.values import Outcome
from duelrank.ledger.batch import Batch
from duelrank.ledger.lineups import standardized
from duelrank.ledger.snapshot import Repeats

GENERATIONS = 4

# A short hash of an event's result, or 0 if that is unknown. These are never stored, since they
# could confirm a guess at an erased name.
Results = NDArray[np.uint16]


class _Generation:
    def __init__(self) -> None:
        self.index = Index()
        self.results: Results = np.zeros(0, np.uint16)


class SeenIds:
    """Remembers at least the last `window` ids, and at most a quarter more.

    Ids fill one generation after another, and the oldest generation is forgotten whole.
    """

    def __init__(self, window: int) -> None:
        self._room = -(-window // GENERATIONS)
        self._generations = deque([_Generation()], maxlen=GENERATIONS + 1)
        self.repeats = Repeats()

    def without_repeats(self, tallies: Tallies) -> pl.DataFrame:
        """A row for each result that counts, of either frame."""
        return self.fresh(Batch.of(tallies))

    def fresh(self, batch: Batch) -> pl.DataFrame:
        """The rows whose id is new or null, less that column."""
        if "id" not in (rows := batch.rows).columns:
            return rows
        ids, rows = rows["id"], pl.DataFrame([column for column in rows if column.name != "id"])
        keep = ~present(ids)
        results = _results(batch)[~keep]
        new, firsts = self._admit(filled(ids, 0)[~keep], results)
        if new.all():
            return rows
        differing = np.count_nonzero((firsts != results) & (firsts != 0))
        dropped = len(new) - np.count_nonzero(new)
        self.repeats = Repeats(*map(int, np.add(self.repeats, (dropped, differing))))
        keep[~keep] = new
        return rows.filter(keep)

    def admit(self, ids: Keys) -> Mask:
        """Remember `ids` without their results, and say which of them are new."""
        return self._admit(ids, np.zeros(len(ids), np.uint16))[0]

    def frozen(self) -> "SeenIds":
        """A copy for `ids`. Keys are only appended, so it can share their memory."""
        frozen = copy(self)
        frozen._generations = deque(map(copy, self._generations))
        for each in frozen._generations:
            each.index = copy(each.index)
        return frozen

    def ids(self) -> Keys:
        """Every remembered id, oldest first."""
        return np.concatenate([each.index.keys for each in self._generations])

    def _admit(self, ids: Keys, results: Results) -> tuple[Mask, Results]:
        """Remember `ids`. Says which of them are new, and the result that each first came with."""
        new, firsts = np.zeros(len(ids), np.bool_), np.zeros_like(results)
        start = 0
        while start < len(ids):
            if self._generations[-1].index.size >= self._room:
                self._generations.append(_Generation())
            *older, current = self._generations
            before = current.index.size
            end = min(len(ids), start + max(self._room - before, 1024))
            unseen = np.arange(start, end)
            for generation in older:
                numbers = generation.index.find(ids[unseen])
                found = numbers >= 0
                firsts[unseen[found]] = generation.results[numbers[found]]
                unseen = unseen[~found]
            numbers, added = current.index.add(ids[unseen])
            current.results = grown(current.results, current.index.size)
            current.results[before : current.index.size] = results[unseen[added]]
            new[unseen[added]], firsts[unseen] = True, current.results[numbers]
            start = end
        return new, firsts


def _results(batch: Batch) -> Results:
    """The same whichever way round a row names its items."""
    items, rows = batch.items.hash(SEED).to_numpy(), batch.rows
    if batch.lineups is not None:
        _, keys, turned = standardized(batch.lineups, items.astype(np.int32))
        items = np.concatenate([items, np.stack([keys + turned, keys + ~turned], axis=1).ravel()])
    a, b, outcome = items[rows["a"].to_numpy()], items[rows["b"].to_numpy()], rows["outcome"]
    kind = outcome.to_numpy()
    ahead = np.where(kind < Outcome.TIE, np.where(kind == Outcome.B, b, a), kind)
    return (combined(a + b, ahead) >> np.uint64(48)).astype(np.uint16) | np.uint16(1)
