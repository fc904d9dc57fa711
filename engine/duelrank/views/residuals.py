"""A view's events beside what its fit expected of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from duelrank.arrays.compiled import ALL, Floats
from duelrank.ledger.entries import Entries
from duelrank.models.links import Link
from duelrank.solve.design import Pairs
from duelrank.views.selection import Selection


@dataclass(frozen=True)
class Forecaster:
    """What a fit predicts. It shares nothing that a later refit changes."""

    link: Link
    scores: Floats  # (n,)
    effects: dict[str, float]  # of the usable features
    limits: dict[str, float]  # on their values

    def margins(self, pairs: Pairs, features: list[str]) -> Floats:
        effects = [self.effects.get(name, 0.0) for name in features]
        return pairs.predict(np.concatenate([effects, self.scores]), ALL)


@dataclass(frozen=True)
class Residuals:
    """Arrays are by entry, and seen from its `a`."""

    entries: Entries
    counts: Floats  # (m, 4), after any half-life
    x: Floats  # (m, k)
    p: Floats  # the chance of winning

    @classmethod
    def of(cls, selection: Selection, entries: Entries, forecaster: Forecaster) -> Self:
        features, x = selection.features, np.zeros((len(entries), 0))
        if features:
            limit = np.array([forecaster.limits.get(name, 0.0) for name in features])
            x = np.clip(selection.feature_values(entries).to_numpy(), -limit, limit)
        margins = forecaster.margins(Pairs(entries.a, entries.b, x), features)
        return cls(entries, selection.weighted(entries), x, forecaster.link.probability(margins))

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

    def side_a(self) -> tuple[Floats, Floats, Floats]:
        """Of the events that named their sides: their number, and side a's points and excess."""
        if self.entries.sides is None:
            none = np.zeros(len(self.p))
            return none, none, none
        first, second = (self.entries.sides[:, side] * self.fade[:, None] for side in (0, 1))
        games = np.einsum("ec->e", first) + np.einsum("ec->e", second)
        points = games / 2 + (first[:, 0] - first[:, 1] + second[:, 1] - second[:, 0]) / 2
        return games, points, excess(first, self.p) - excess(second, self.p)


def excess(counts: Floats, p: Floats) -> Floats:
    wins, losses, ties, both_bad = counts.T
    return np.asarray(wins * (1 - p) - losses * p + (ties + both_bad) * (0.5 - p))
