"""The latest event ids, so that a repeat counts once."""

from collections import deque
from copy import copy

import numpy as np
import polars as pl

from duelrank.arrays.compiled import Keys, Mask
from duelrank.arrays.index import Index

GENERATIONS = 4


class SeenIds:
    """Remembers at least the last `window` ids, and at most a quarter more.

    Ids fill one generation after another, and the oldest generation is forgotten whole.
    """

    def __init__(self, window: int) -> None:
        self._room = -(-window // GENERATIONS)
        self._generations = deque([Index()], maxlen=GENERATIONS + 1)
        self.repeats = 0  # rows that were dropped

    def without_repeats(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows whose id is new or null, less that column."""
        if "id" not in rows.columns:
            return rows
        keep = rows["id"].is_null().to_numpy(writable=True)
        keep[~keep] = self.admit(rows["id"].drop_nulls().to_numpy())
        self.repeats += len(keep) - int(keep.sum())
        return rows.drop("id").filter(keep)

    def admit(self, ids: Keys) -> Mask:
        """Remember `ids`, and say which of them are new."""
        new = np.zeros(len(ids), np.bool_)
        start = 0
        while start < len(ids):
            if self._generations[-1].size >= self._room:
                self._generations.append(Index())
            *older, current = self._generations
            end = min(len(ids), start + max(self._room - current.size, 1024))
            unseen = np.arange(start, end)
            for generation in older:
                unseen = unseen[generation.find(ids[unseen]) < 0]
            new[unseen[current.add(ids[unseen])[1]]] = True
            start = end
        return new

    def frozen(self) -> "SeenIds":
        """A copy for `ids`. Keys are only appended, so it can share their memory."""
        frozen = copy(self)
        frozen._generations = deque(map(copy, self._generations))
        return frozen

    def ids(self) -> Keys:
        """Every remembered id, oldest first."""
        return np.concatenate([each.keys for each in self._generations])
