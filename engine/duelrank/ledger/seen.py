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
        """A copy for `frame`. Keys are only appended, so it can share their memory."""
        frozen = copy(self)
        frozen._generations = deque(map(copy, self._generations))
        return frozen

    def frame(self) -> pl.DataFrame:
        """Every remembered id, oldest first."""
        return pl.DataFrame({"id": np.concatenate([each.keys for each in self._generations])})
