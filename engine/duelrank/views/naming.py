"""A view's names for the ledger's items, after its aliases."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np
import polars as pl

from duelrank.arrays.compiled import Ints
from duelrank.arrays.index import Names


class Naming:
    """As of one moment. A new name that no event has used borrows its first old name's number."""

    def __init__(self, names: Names, aliases: Mapping[str, str]) -> None:
        self._names, self._values, self._aliases = names, names.values, aliases
        self.moves: dict[int, int] = {}  # each old name's number, and the one that it counts under
        self._borrowed: dict[str, int] = {}
        if aliases:
            old, new = self._numbers(aliases), self._numbers(aliases.values())
            for number, target, name in sorted(zip(old, new, aliases.values(), strict=True)):
                if number >= 0:
                    borrowed = self._borrowed.setdefault(name, number) if target < 0 else target
                    self.moves[number] = borrowed

    @cached_property
    def values(self) -> pl.Series:
        """The name at each number."""
        if not self._borrowed:
            return self._values
        return self._values.clone().scatter(list(self._borrowed.values()), list(self._borrowed))

    def renamed(self, items: Ints) -> Ints:
        return self._table[items] if self.moves else items

    def find(self, names: Iterable[str]) -> Ints:
        """The number that each name, old or new, counts under; or -1."""
        names = [self._aliases.get(name, name) for name in names]
        pairs = zip(names, self._numbers(names) if names else [], strict=True)
        return np.array([self._borrowed.get(name, number) for name, number in pairs], np.int32)

    def _numbers(self, names: Iterable[str]) -> list[int]:
        return list(self._names.find(pl.Series(list(names), dtype=pl.String)).tolist())

    @cached_property
    def _table(self) -> Ints:
        table = np.arange(len(self._values), dtype=np.int32)
        table[list(self.moves)] = list(self.moves.values())
        return table
