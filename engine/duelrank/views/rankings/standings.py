"""A frozen copy of one fit's scores, with the leaders found and the rest left unsorted."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
import polars as pl

from duelrank.arrays.compiled import Floats, Ints, Mask
from duelrank.certainty.ranks import highest
from duelrank.errors import FitError, nearest, quote
from duelrank.options import is_token, seconds
from duelrank.solve.graph import GAMES
from duelrank.solve.groups import Groups
from duelrank.views.forecaster import Forecaster
from duelrank.views.live import LiveGraph
from duelrank.views.rankings.rows import CENTER, EQUAL, UNQUALIFIED, equals_by_name
from duelrank.views.records import Records
from duelrank.views.selection import Selection

CONTENDERS = 20  # rows after the top K that each refit works out
# With more than either share outside the main group, the board is divided.
STRAY_GAMES, STRAY_ITEMS = 0.05, 1 / 3
# The field's spreads by which an idle item may have wandered, before its rating is only history
GONE = 2.0


@dataclass(frozen=True)
class Standings:
    """Arrays are by the ledger's item number, and cover items without results too."""

    names: pl.Series
    scores: Floats  # about the mean of `reference`, in a group that has any; else about its own
    records: Records  # without results against hidden items
    groups: Groups
    listed: Mask  # not hidden or erased, and not a name that an alias replaced
    waiting: Mask  # declared, and without a result in this view
    qualified: Mask | None  # by `min_games`, `active_within` and `drift`; None for all
    anchors: Ints
    reference: Ints  # the anchors; and in other groups with a hidden item, the listed ones
    origins: dict[int, float]  # by label, the mean rating of a group's anchors
    events: float
    top: int

    @classmethod
    def of(cls, live: LiveGraph, forecaster: Forecaster) -> Self:
        selection, graph, scores = live.selection, live.graph, forecaster.scores
        naming, groups, options = selection.naming, graph.groups, selection.options
        listed = np.ones(graph.n, np.bool_)
        listed[[old for old, new in naming.moves.items() if old != new]] = False
        listed[selection.hidden()] = False
        centred = listed.copy()  # An erased item stays in the mean, so that no rating moves.
        listed[selection.erased()] = False
        waiting = np.zeros(graph.n, np.bool_)
        declared = naming.renamed(selection.ledger.declared)
        waiting[declared] = listed[declared] & ~groups.active[declared]

        anchors, ratings = _anchors(selection, groups, listed)
        labels = groups.label[anchors]
        origins = {label: float(ratings[labels == label].mean()) for label in labels.tolist()}
        # About a mean that included a hidden item, the other scores would add up to minus its own.
        reference, hidden = anchors, selection.hidden()
        if len(hidden) and len(veiled := np.setdiff1d(groups.label[hidden], labels)):
            shared = np.zeros(graph.n, np.bool_)
            shared[veiled] = True
            chosen = centred & shared[groups.label]
            chosen[anchors] = True
            reference = np.flatnonzero(chosen)
        if len(reference):
            scores = scores - groups.totals(scores * groups.weights(reference))[groups.label]
        records, events = live.public_totals()
        qualified = None
        if options.min_games:  # By the record that is shown, or a rank would tell of hidden games.
            qualified = records.whole[:, GAMES] > options.min_games - 1e-9
        if (idle := _idle(live, forecaster)) is not None:
            qualified = ~idle if qualified is None else qualified & ~idle
        frozen = naming.values[: graph.n], scores, records, groups, listed, waiting, qualified
        return cls(
            *frozen, anchors, reference, origins, events * bool(len(groups.roots)), options.top
        )

    @property
    def record(self) -> Floats:
        return self.records.whole

    def origin(self, items: Ints) -> Floats:
        """The rating that a score of 0 stands for."""
        origin = np.full(len(items), CENTER)
        for label, rating in self.origins.items():
            origin[self.groups.label[items] == label] = rating
        return origin

    @cached_property
    def divided(self) -> bool:
        """Whether there is much that nothing compares to the top."""
        if not self.strays:
            return False
        rivals = self.shown if self.qualified is None else self.shown & self.qualified
        outside, games = rivals & ~self.main, self.record[:, GAMES]
        played = games[outside].sum() / max(games.sum(), 1e-9)
        return bool(played > STRAY_GAMES or outside.sum() > STRAY_ITEMS * rivals.sum())

    @property
    def complete(self) -> bool:
        """Whether the top has been compared with all that could belong in it."""
        return not self.divided and (self.qualified is not None or not self.waiting.any())

    @cached_property
    def strays(self) -> int:
        """How many rows are outside the main group."""
        return int(np.count_nonzero(self.shown & ~self.main)) if len(self.groups.roots) > 1 else 0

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
        if len(busiest) == 1 and ((main := self.groups.label == busiest[0]) & self.listed).any():
            return np.asarray(main)
        return np.asarray(self.groups.label == self._group_order(self.groups.active)[0])

    @cached_property
    def ranked(self) -> Ints:
        """The items that get a rank, by number."""
        ranked = self.main & self.listed
        return _numbers(ranked if self.qualified is None else ranked & self.qualified)

    @cached_property
    def head(self) -> Ints:
        """The first rows of the table."""
        count = self.top + CONTENDERS
        if self.count <= count or self.count - self.strays < count:
            return self.order[:count]
        head = self._best(self.ranked, count)
        if self.qualified is not None and len(head) < count:
            others = _numbers(self.main & self.listed & ~self.qualified)
            head = np.concatenate([head, self._best(others, count - len(head))])
        return head

    @cached_property
    def order(self) -> Ints:
        """Every row of the table."""
        order = self.in_order(_numbers(self.shown))
        if len(self.ranked) < self.count:
            order = order[np.argsort(self.tier(order), kind="stable")]
        return order

    def in_order(self, items: Ints) -> Ints:
        """Best first, and equals by name."""
        items = items[np.argsort(-self.scores[items])]
        return equals_by_name(items, self.scores[items], self.names.gather)

    def tier(self, items: Ints | slice) -> Ints:
        """As `rows` has them. It means nothing for an item that is not shown."""
        main = self.main[items]
        tier = np.zeros(len(main), np.int32)
        if self.qualified is not None:
            tier[~self.qualified[items]] = UNQUALIFIED
        if self.strays and not main.all():
            tier[~main] = UNQUALIFIED + self._group_numbers[self.groups.label[items][~main]]
        return tier

    def _best(self, items: Ints, count: int) -> Ints:
        if len(items) > 8 * count:
            scores = self.scores if len(items) == len(self.scores) else self.scores[items]
            items = items[highest(scores, count, EQUAL)]
        return self.in_order(items)[:count]

    @cached_property
    def _group_numbers(self) -> Ints:
        """By label."""
        labels = self._group_order(self.groups.active & ~self.main)
        numbers = np.zeros(len(self.scores), np.int32)
        numbers[labels] = 1 + np.arange(len(labels))
        return numbers

    def _group_order(self, among: Mask) -> Ints:
        """Labels by games, size and first name, none of which the order of events can move."""
        items = np.flatnonzero(among)
        name = pl.when("listed").then("name")  # Groups with nothing to show take the last numbers.
        columns = {"label": self.groups.label[items], "games": self.record[items, GAMES]}
        groups = (
            pl.DataFrame(columns | {"name": self.names.gather(items), "listed": self.listed[items]})
            .group_by("label")
            .agg(pl.col("listed").sum(), pl.col("games").sum().round(6), name.min())
        )
        ordered = groups.sort(
            pl.col("listed") > 0, "games", "listed", "name", descending=[True, True, True, False]
        )
        return ordered["label"].to_numpy()


def _idle(live: LiveGraph, forecaster: Forecaster) -> Mask | None:
    """The items that have been away too long for a rank; None if no rule applies to any."""
    within, active = live.selection.options.active_within, live.graph.groups.active
    if within:
        return np.asarray(live.rested() >= seconds(within))
    if not forecaster.curves:
        return None
    rested, spread = live.rested(), max(float(forecaster.scores[active].std()), 1.0)
    gone = active & (
        (rested - rested[active].min()) * forecaster.curves.drift > (GONE * spread) ** 2
    )
    return gone if gone.any() else None


def _numbers(chosen: Mask) -> Ints:
    """Often that is every item, which takes no new array."""
    if chosen.all():
        return _counting(1 << len(chosen).bit_length())[: len(chosen)]
    return np.flatnonzero(chosen).astype(np.int32)


@cache
def _counting(count: int) -> Ints:
    return np.arange(count, dtype=np.int32)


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
