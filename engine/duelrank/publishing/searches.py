"""A search needs all of an edition's names, so a server keeps those of the latest few."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import Lock

import polars as pl

EDITIONS = 8


class SearchCache:
    """Safe to share between threads. It serves one store."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._names: OrderedDict[Hashable, pl.Series] = OrderedDict()

    def names(self, edition: Hashable, fetch: Callable[[], pl.Series]) -> pl.Series:
        with self._lock:
            names = self._names.get(edition)
        if names is None:
            names = fetch()
        with self._lock:
            self._names[edition] = names
            self._names.move_to_end(edition)
            if len(self._names) > EDITIONS:
                self._names.popitem(last=False)
        return names
