"""One version's whole table in a reader's memory. It never changes, and any thread may read it."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import polars as pl

from duelrank.certainty.crowd import Crowd
from duelrank.publishing.names import Names
from duelrank.publishing.patches import ABSENT, Array, Chain, Columns
from duelrank.views.rankings import rows
from duelrank.views.rankings.rows import CENTER, RANKED, UNQUALIFIED, Cells, Certainty, Row


class Sheet:
    """A table that came whole with its head. Positions count from 0, and are given ascending."""

    def __init__(self, head: pl.DataFrame) -> None:
        self._head, self._names, self._positions = head, Names(), np.arange(len(head))
        self._names.add(self._positions, head["item"].to_list())
        self.count = len(head)

    def position(self, name: str) -> int | None:
        item = self._names.numbers.get(name, len(self._positions))
        position = int(self._positions[item]) if item < len(self._positions) else -1
        return None if position < 0 else position

    def positions(self, names: Iterable[str]) -> Array:
        """Of those that have a row."""
        found = {self.position(name) for name in names}
        return np.array(sorted(each for each in found if each is not None), np.intp)

    def search(self, text: str) -> Array:
        items, found = self._names.search(text), np.zeros(self.count + 1, np.bool_)
        found[self._positions[items[items < len(self._positions)]]] = True
        return np.flatnonzero(found[:-1])  # The last place took those without a row.

    def rows(self, positions: Array) -> list[Row]:
        return [self._head_rows[position] for position in positions.tolist()]

    def frame(self, positions: Array) -> pl.DataFrame:
        return self._head[positions]

    @cached_property
    def _head_rows(self) -> list[Row]:
        return self._head.to_dicts()


class PatchedSheet(Sheet):
    """A table whose ranks are derived here. Its first rows are the head's own, so they agree."""

    def __init__(
        self, head: pl.DataFrame, chain: Chain, columns: Columns, names: Names, sorted_before: Array
    ) -> None:
        """`sorted_before` is an earlier version's `by_score`, which leaves little to sort."""
        self._head, self._chain, self._columns, self._names = head, chain, columns, names
        tier, n = columns["tier"], len(columns["tier"])
        self._scores = columns["score"] + chain.shift * (tier <= UNQUALIFIED)
        items = np.append(sorted_before, np.arange(len(sorted_before), n, dtype=np.int32))
        self.by_score = items[np.argsort(-self._scores.take(items), kind="stable")]
        self._order = self._in_order(self.by_score[tier.take(self.by_score) != ABSENT])
        self._first = rows.first_equals(self._scores.take(self._order))
        self.count, self._positions = len(self._order), np.full(n, -1, np.int32)
        self._positions[self._order] = np.arange(self.count, dtype=np.int32)

    def rows(self, positions: Array) -> list[Row]:
        split = positions.searchsorted(len(self._head))
        first = super().rows(positions[:split]) if split else []
        return first + self._cells(positions[split:]).dicts() if split < len(positions) else first

    def frame(self, positions: Array) -> pl.DataFrame:
        split = positions.searchsorted(len(self._head))
        first = super().frame(positions[:split])
        if split == len(positions):
            return first
        return pl.concat([first, self._cells(positions[split:]).frame()], how="vertical_relaxed")

    def _in_order(self, items: Array) -> Array:
        def names_of(some: Array) -> pl.Series:
            return pl.Series(self._names.of(some))

        items = rows.equals_by_name(items, self._scores.take(items), names_of)
        if self._columns["tier"].max() > RANKED:
            items = items[np.argsort(self._columns["tier"].take(items), kind="stable")]
        # Among near equals, rounding could order the two differently.
        head = np.array([self._names.numbers[name] for name in self._head["item"]], np.int32)
        if not np.array_equal(items[: len(head)], head):
            items = np.append(head, items[~np.isin(items, head)])
        return items

    def _cells(self, positions: Array) -> Cells:
        columns, chain, certainty = self._columns, self._chain, None
        items, first = self._order[positions], self._first[positions]
        tier, origin = columns["tier"][items], np.full(len(items), CENTER)
        for group, rating in chain.origins.items():
            origin[np.maximum(tier - UNQUALIFIED, 0) == group] = rating
        if "se" in self._head.columns:
            crowd, places = self._crowd
            se = columns["se"][items if chain.errors else items[:0]]
            certainty = Certainty(se, crowd, places[items[tier == RANKED]])
        score, record = self._scores[self._order[first]], columns["record"][items]
        return Cells(self._names.of(items), first, score, origin, tier, record, certainty)

    @cached_property
    def _crowd(self) -> tuple[Crowd | None, Array]:
        """With each ranked item's place in it."""
        ranked, contest = self._columns["tier"] == RANKED, self._chain.contest
        crowd = contest and Crowd(self._scores[ranked], self._columns["spread"][ranked], contest)
        return crowd, ranked.cumsum(dtype=np.int32) - 1
