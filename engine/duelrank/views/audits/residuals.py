"""A view's events beside what its fit expected of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from duelrank.arrays.compiled import ALL, Floats, Ints
from duelrank.ledger.entries import Entries
from duelrank.models.orders import SIDE, Curvature, Orders
from duelrank.solve.design import Pairs
from duelrank.solve.groups import sum_by
from duelrank.solve.joint.contests import rows_of
from duelrank.solve.joint.design import Teams
from duelrank.views.forecaster import Forecaster
from duelrank.views.lineups import lineups_of
from duelrank.views.selection import Selection


class Members(NamedTuple):
    """Each item's part in each entry. The last four are as in `Residuals`, but seen from it."""

    entry: Ints
    item: Ints
    games: Floats
    variance: Floats
    excess: Floats
    squares: Floats


@dataclass(frozen=True)
class Layout:
    """Entries as the rows of a design: one for a duel, and one for each side of an order."""

    entries: Entries
    design: Teams
    marks: Ints

    @cached_property
    def opens(self) -> Ints:
        """Each entry's first row."""
        return Orders(self.marks).opens

    @cached_property
    def entry(self) -> Ints:
        """Each row's."""
        return np.repeat(np.arange(len(self.opens)), np.diff(self.opens, append=len(self.marks)))

    def predict(self, forecaster: Forecaster) -> Floats:
        """Without features."""
        design, members = self.design, self.design.members
        if forecaster.curves:
            times = self.entries.details["time"].to_numpy()[self.entry]
            scores = forecaster.curves.at(members, np.repeat(times, design.stop - design.start))
        else:
            scores = forecaster.scores[members]
        places = np.arange(len(members), dtype=np.int32)
        return replace(design, members=places).predict(scores + (forecaster.extra or 0.0))


@dataclass(frozen=True)
class Residuals:
    """Arrays are by entry, and seen from its first side. For an order, only `games` is not 0."""

    entries: Entries
    counts: Floats  # (m, 4), after any half-life
    x: Floats  # (m, k)
    p: Floats  # the chance of winning; 1 for an order
    layout: Layout | None = None  # None for single items without drift
    eta: Floats | None = None  # by row of that

    @classmethod
    def of(cls, selection: Selection, entries: Entries, forecaster: Forecaster) -> Self:
        features, x, layout = selection.features, np.zeros((len(entries), 0)), None
        if features:
            limit = np.array([forecaster.limits.get(name, 0.0) for name in features])
            x = np.clip(selection.feature_values(entries), -limit, limit)
        if forecaster.curves or entries.a.min(initial=0) < 0:
            layout = Layout(entries, *rows_of(lineups_of(entries)))
        unset = cls(entries, selection.weighted(entries), x, np.zeros(0), layout)
        eta = unset.predict(forecaster)
        if layout is None:
            return replace(unset, p=forecaster.points(eta))
        p = np.where(layout.marks[layout.opens] & SIDE, 1.0, forecaster.points(eta[layout.opens]))
        return replace(unset, p=p, eta=eta)

    def predict(self, forecaster: Forecaster) -> Floats:
        """η by row of the `layout`, or without one by entry."""
        effects = np.zeros(self.x.shape[1])
        effects[: len(forecaster.limits)] = [
            forecaster.effects.get(k, 0) for k in forecaster.limits
        ]
        if self.layout is None:
            pairs = Pairs(self.entries.a, self.entries.b, self.x)
            return pairs.predict(np.concatenate([effects, forecaster.scores]), ALL)
        eta = self.layout.predict(forecaster)
        eta[self.layout.opens] += self.x @ effects
        return eta

    @cached_property
    def games(self) -> Floats:
        return np.asarray(np.einsum("ec->e", self.counts))

    @cached_property
    def fade(self) -> Floats:
        """The weight that any half-life leaves each event."""
        return np.asarray(self.games / np.maximum(np.einsum("ec->e", self.entries.counts), 1e-300))

    @cached_property
    def excess(self) -> Floats:
        """Points over those expected."""
        return excess(self.counts, self.p)

    @cached_property
    def variance(self) -> Floats:
        """Of `excess`, by the model."""
        return self.games * self.p * (1 - self.p)

    @cached_property
    def squares(self) -> Floats:
        """The sum of each event's excess, squared."""
        wins, losses, ties, both_bad = self.counts.T
        p = self.p
        return np.asarray(wins * (1 - p) ** 2 + losses * p**2 + (ties + both_bad) * (0.5 - p) ** 2)

    @cached_property
    def members(self) -> Members:
        if (layout := self.layout) is None:
            entry, ends = np.arange(len(self.p), dtype=np.int32), (self.entries.a, self.entries.b)
            games, variance, squares = (
                np.tile(v, 2) for v in (self.games, self.variance, self.squares)
            )
            signed = np.concatenate([self.excess, -self.excess])
            return Members(
                np.tile(entry, 2), np.concatenate(ends), games, variance, signed, squares
            )
        design, (slope, bend) = layout.design, self._of_orders[:2]
        games, row = (
            self.games[layout.entry],
            np.repeat(np.arange(len(design)), design.stop - design.start),
        )
        variance, excess, squares = games * bend, games * slope, games * slope**2
        for by_row, by_entry in (
            (variance, self.variance),
            (excess, self.excess),
            (squares, self.squares),
        ):
            by_row[layout.opens] += by_entry
        signed = np.where(np.arange(len(row)) < design.against[row], excess[row], -excess[row])
        return Members(
            layout.entry[row], design.members, games[row], variance[row], signed, squares[row]
        )

    def surprise(self) -> tuple[Floats, Floats, Floats]:
        """The squared excess that is expected, by how much it is passed, and its variance."""
        # Squared surprise beyond the expected one is (1 - 2p) times the surprise itself.
        lean = 1 - 2 * self.p
        parts = self.variance, lean * self.excess, lean**2 * self.variance
        if (layout := self.layout) is None or self.eta is None:
            return parts
        orders, (slope, bend, *curvature) = Orders(layout.marks), self._of_orders
        lean = -np.tanh(self.eta - orders.means(self.eta)) / 2
        weighed = orders.weigh(Curvature(*curvature), lean[:, None].copy())[:, 0]
        more = (
            self._by_entry(each) * self.games for each in (bend / 2, lean * slope, lean * weighed)
        )
        expected, beyond, variance = map(np.add, parts, more)
        return expected, beyond, variance

    def influence(self, change: Forecaster) -> Floats:
        """(m, 4): one event's gradient along a `change` in the parameters, for each outcome."""
        eta, layout = self.predict(change), self.layout
        along = (eta if layout is None else eta[layout.opens])[:, None] * (POINTS - self.p[:, None])
        if layout is not None:
            along[:, 0] += self._by_entry(eta * self._of_orders[0])
        return np.asarray(along * self.fade[:, None])

    def side_a(self) -> tuple[Floats, Floats, Floats]:
        """Of the events that named their sides: their number, and side a's points and excess."""
        if self.entries.sides is None:
            none = np.zeros(len(self.p))
            return none, none, none
        first, second = (self.entries.sides[:, side] * self.fade[:, None] for side in (0, 1))
        games = np.einsum("ec->e", first) + np.einsum("ec->e", second)
        points = games / 2 + (first[:, 0] - first[:, 1] + second[:, 1] - second[:, 0]) / 2
        return games, points, excess(first, self.p) - excess(second, self.p)

    @cached_property
    def _of_orders(self) -> Floats:
        """The terms of one event in each row of an order, and zeros in a duel's."""
        assert self.layout is not None and self.eta is not None
        return Orders(self.layout.marks).of_one(self.eta)

    def _by_entry(self, by_row: Floats) -> Floats:
        assert self.layout is not None
        return sum_by(self.layout.entry, by_row, len(self.p))


POINTS = np.array([1.0, 0.0, 0.5, 0.5])  # of the first side, by outcome


def excess(counts: Floats, p: Floats) -> Floats:
    wins, losses, ties, both_bad = counts.T
    return np.asarray(wins * (1 - p) - losses * p + (ties + both_bad) * (0.5 - p))
