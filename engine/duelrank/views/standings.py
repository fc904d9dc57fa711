"""A frozen copy of one fit's scores, with the leaders found and the rest left unsorted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from duelrank.arrays.compiled import Floats, Ints, Mask
from duelrank.errors import FitError, quote
from duelrank.ledger.ledger import Ledger
from duelrank.options import ViewOptions
from duelrank.solve.balance import Balance
from duelrank.solve.graph import GAMES, Groups

CONTENDERS = 20  # rows after the top K that each refit works out
DIGITS = 10  # Scores that agree to this many decimals are equal.


@dataclass(frozen=True)
class Standings:
    """Arrays are by the ledger's item number, and cover items without results too."""

    names: pl.Series
    scores: Floats  # about the group's mean, or the anchor
    record: Floats  # (n, 4), as in `Graph`
    groups: Groups
    listed: Mask  # not hidden, and not a name that an alias replaced
    waiting: Mask  # declared, and without a result in this view
    anchor: int | None
    events: float
    top: int

    @classmethod
    def of(cls, ledger: Ledger, balance: Balance, options: ViewOptions) -> Self:
        names, graph, groups = ledger.names, balance.graph, balance.graph.groups
        scores = groups.center(balance.scores)
        listed = np.ones(graph.n, np.bool_)
        if unlisted := [*options.hidden, *options.aliases]:
            found = names.find(pl.Series(unlisted))
            listed[found[(found >= 0) & (found < graph.n)]] = False
        anchor = None
        if options.anchor and len(groups.roots):
            [given] = options.anchor
            name = options.aliases.get(given, given)
            anchor = int(names.find(pl.Series([name]))[0])
            if not 0 <= anchor < graph.n or not groups.active[anchor]:
                which = "" if {given, name} & set(options.hidden) else f" {quote(given)}"
                raise FitError(f"the anchor{which} is not an item with results in this view")
            scores[groups.label == groups.label[anchor]] -= scores[anchor]
        events = round(graph.events, 9) if len(groups.roots) else 0
        waiting = np.zeros(graph.n, np.bool_)
        waiting[ledger.declared] = True
        waiting &= listed & ~groups.active
        values, record = names.values[: graph.n], graph.record.copy()
        return cls(values, scores, record, groups, listed, waiting, anchor, events, options.top)

    @cached_property
    def shown(self) -> Mask:
        return self.listed & self.groups.active

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.shown))

    @cached_property
    def main(self) -> Mask:
        """The largest group."""
        roots, size = self.groups.roots, self.groups.size
        if not len(roots):
            return self.groups.active
        largest = roots[size[roots] == size[roots].max()]
        root = largest[0] if len(largest) == 1 else self._group_order[0]
        return np.asarray(self.groups.label == root)

    @cached_property
    def ranked(self) -> Ints:
        """The items that get a rank, in no order."""
        return np.flatnonzero(self.main & self.listed).astype(np.int32)

    @cached_property
    def head(self) -> Ints:
        """The first rows of the table."""
        count, ranked = self.top + CONTENDERS, self.ranked
        if len(ranked) < count:
            return self.order[:count]
        scores = self.scores if len(ranked) == len(self.scores) else self.scores[ranked]
        # The best of a sample is a bar that few pass, which is quicker than a partition of all.
        sample = scores[:: max(1, len(scores) // (64 * count))]
        near = np.flatnonzero(scores >= np.partition(sample, -count)[-count] - 1e-9)
        near = near[scores[near] >= np.partition(scores[near], -count)[-count] - 1e-9]
        return self.in_order(ranked[near])[:count]

    @cached_property
    def order(self) -> Ints:
        """Every row of the table."""
        order = self.in_order(np.flatnonzero(self.shown).astype(np.int32))
        if len(self.groups.roots) > 1:
            order = order[np.argsort(self.group(order), kind="stable")]
        return order

    def in_order(self, items: Ints) -> Ints:
        """Best first, and equals by name."""
        rounded = self.scores[items].round(DIGITS)
        order = np.argsort(-rounded)
        items, rounded = items[order], rounded[order]
        equal = np.diff(rounded) == 0
        if equal.any():
            tied = np.append(equal, False) | np.append(False, equal)
            frame = pl.DataFrame({"score": -rounded[tied], "name": self.names.gather(items[tied])})
            items[tied] = items[tied][frame.select(pl.arg_sort_by("score", "name")).to_series()]
        return items

    def group(self, items: Ints) -> Ints:
        if self.main[items].all():
            return np.zeros(len(items), np.int32)
        numbers = np.zeros(len(self.scores), np.int32)
        numbers[self._group_order] = np.arange(len(self._group_order))
        return numbers[self.groups.label[items]]

    @cached_property
    def _group_order(self) -> Ints:
        """Labels by size, games and first name, none of which the order of events can move."""
        columns = {"label": self.groups.label, "games": self.record[:, GAMES], "name": self.names}
        groups = (
            pl.DataFrame(columns)
            .filter(self.groups.active)
            .group_by("label")
            .agg(pl.len(), pl.col("games").sum().round(6), pl.col("name").min())
        )
        ordered = groups.sort("len", "games", "name", descending=[True, True, False])
        return ordered["label"].to_numpy()
