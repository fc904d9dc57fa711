"""A frozen copy of one fit's scores, with the leaders found and the rest left unsorted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from duelrank.arrays.compiled import Floats, Ints, Mask
from duelrank.errors import FitError, nearest, quote
from duelrank.options import is_token
from duelrank.solve.graph import GAMES
from duelrank.solve.groups import Groups
from duelrank.views.live import LiveGraph
from duelrank.views.selection import Selection

CENTER = 1000.0  # the rating of a group's mean, where it has no anchor
CONTENDERS = 20  # rows after the top K that each refit works out
DIGITS = 10  # decimals of a score that are shown
EQUAL = 1e-8  # Nearer scores are equal: a refit may stop a tenth of this from the estimate.
# With more than either share outside the main group, the board is divided.
STRAY_GAMES, STRAY_ITEMS = 0.05, 1 / 3


@dataclass(frozen=True)
class Standings:
    """Arrays are by the ledger's item number, and cover items without results too."""

    names: pl.Series
    scores: Floats  # about the mean of `reference`, in a group that has any; else about its own
    record: Floats  # (n, 4), as in `Graph`, but without results against hidden items
    groups: Groups
    listed: Mask  # not hidden or erased, and not a name that an alias replaced
    waiting: Mask  # declared, and without a result in this view
    anchors: Ints
    reference: Ints  # the anchors; and in other groups with a hidden item, the listed ones
    origins: dict[int, float]  # by label, the mean rating of a group's anchors
    events: float
    top: int

    @classmethod
    def of(cls, live: LiveGraph, scores: Floats) -> Self:
        """`scores` are about each group's mean."""
        selection, graph = live.selection, live.graph
        naming, groups, options = selection.naming, graph.groups, selection.options
        listed = np.ones(graph.n, np.bool_)
        listed[[old for old, new in naming.moves.items() if old != new]] = False
        listed[selection.hidden()] = False
        centred = listed.copy()  # An erased item stays in the mean, so that no rating moves.
        listed[selection.erased()] = False
        waiting = np.zeros(graph.n, np.bool_)
        waiting[naming.renamed(selection.ledger.declared)] = True
        waiting &= listed & ~groups.active

        anchors, ratings = _anchors(selection, groups, listed)
        labels = groups.label[anchors]
        origins = {label: float(ratings[labels == label].mean()) for label in labels.tolist()}
        # About a mean that included a hidden item, the other scores would add up to minus its own.
        veiled = np.setdiff1d(groups.label[selection.hidden()], labels)
        reference = anchors
        if len(veiled):
            reference = np.union1d(anchors, np.flatnonzero(centred & np.isin(groups.label, veiled)))
        if len(reference):
            scores = scores - groups.totals(scores * groups.weights(reference))[groups.label]
        record, events = live.public_totals()
        frozen = naming.values[: graph.n], scores, record, groups, listed, waiting
        return cls(
            *frozen, anchors, reference, origins, events * bool(len(groups.roots)), options.top
        )

    def origin(self, items: Ints) -> Floats:
        """The rating that a score of 0 stands for."""
        origin = np.full(len(items), CENTER)
        for label, rating in self.origins.items():
            origin[self.groups.label[items] == label] = rating
        return origin

    @cached_property
    def divided(self) -> bool:
        """Whether there is much that nothing compares to the top."""
        outside, games = self.count - len(self.ranked), self.record[:, GAMES]
        played = games[self.listed & ~self.main].sum() / max(games.sum(), 1e-9) if outside else 0
        return bool(played > STRAY_GAMES or outside > STRAY_ITEMS * self.count)

    @property
    def complete(self) -> bool:
        """Whether the top has been compared with all that could belong in it."""
        return not self.divided and not self.waiting.any()

    @cached_property
    def shown(self) -> Mask:
        return self.listed & self.groups.active

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.shown))

    @cached_property
    def main(self) -> Mask:
        """The group with the most results."""
        roots = self.groups.roots
        if len(roots) <= 1:
            return self.groups.active
        games = self.groups.totals(self.record[:, GAMES])[roots]
        busiest = roots[games >= games.max() - 1e-6]
        root = busiest[0] if len(busiest) == 1 else self._group_order[0]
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
        near = np.flatnonzero(scores >= np.partition(sample, -count)[-count] - EQUAL)
        near = near[scores[near] >= np.partition(scores[near], -count)[-count] - EQUAL]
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
        items = items[np.argsort(-self.scores[items])]
        equal = np.diff(self.scores[items]) > -EQUAL
        if equal.any():
            tied = np.append(equal, False) | np.append(False, equal)
            runs = np.append(0, np.cumsum(~equal))[tied]
            frame = pl.DataFrame({"run": runs, "name": self.names.gather(items[tied])})
            items[tied] = items[tied][frame.select(pl.arg_sort_by("run", "name")).to_series()]
        return items

    def group(self, items: Ints) -> Ints:
        if self.main[items].all():
            return np.zeros(len(items), np.int32)
        numbers = np.zeros(len(self.scores), np.int32)
        numbers[self._group_order] = np.arange(len(self._group_order))
        return numbers[self.groups.label[items]]

    @cached_property
    def _group_order(self) -> Ints:
        """Labels by games, size and first name, none of which the order of events can move."""
        name = pl.when("listed").then("name")  # Groups with nothing to show take the last numbers.
        columns = {"label": self.groups.label, "games": self.record[:, GAMES], "name": self.names}
        groups = (
            pl.DataFrame(columns | {"listed": self.listed})
            .filter(self.groups.active)
            .group_by("label")
            .agg(pl.col("listed").sum(), pl.col("games").sum().round(6), name.min())
        )
        ordered = groups.sort(
            pl.col("listed") > 0, "games", "listed", "name", descending=[True, True, True, False]
        )
        return ordered["label"].to_numpy()


def _anchors(selection: Selection, groups: Groups, listed: Mask) -> tuple[Ints, Floats]:
    """With their ratings. A hidden one is unused, as the scale would give it. Raises FitError."""
    options, naming = selection.options, selection.naming
    hidden = {options.aliases.get(name, name) for name in options.hidden}
    names = [name for name in options.anchor if options.aliases.get(name, name) not in hidden]
    anchors = {}
    for name, item in zip(names, naming.find(names), strict=True):
        if item >= 0 and groups.active[item]:
            anchors[name] = item
        elif len(groups.roots) and not is_token(name):
            hint = nearest(name, naming.values.filter(listed & groups.active))
            raise FitError(
                f"the anchor {quote(name)} is not an item with results in this view{hint}"
            )
    ratings = [options.anchor[name] for name in anchors]
    return np.array(list(anchors.values()), np.int32), np.array(ratings)
