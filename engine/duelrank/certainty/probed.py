"""The variance of scores on a graph that is too wide to factorize.

Most of an item's error is its own: the noise in its results over its information, which is known.
The rest comes from its opponents' errors, and is measured by solving for random noise. Where
that rest is large, more probes or an exact solve follow, until every variance asked for is
within `DOUBT`.
"""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, dot
from duelrank.progress import track

DOUBT = 0.08  # of a variance, so 4% of a standard error
LEANING = 0.25  # An item with more rest leans on a few opponents, whom any event may change.
BLOCK = 16  # solves that share one pass over the edges
SINGLE = 300  # the condition number up to which single precision is enough for them


class Unsolved(Exception):
    """An iterative solve ran out of steps, and would understate the variances."""


@dataclass(frozen=True)
class Known:
    """What one fit's probes tell the next."""

    own: Floats
    rest: Floats  # as a multiple of `own`
    doubt: Floats  # as a multiple of `own`
    gained: Floats  # the share by which 1 / `own` has grown since `rest` was measured
    changed: float = 0.0  # the share of the graph's weight that has changed since

    def after(self, changed: float) -> Self:
        return replace(self, changed=changed)


class Source(Protocol):
    """A fit's errors of scores, about their group's mean."""

    @property
    def own(self) -> Floats:
        """(n,) the variance that each item would have if the others' scores were known."""

    @property
    def sandwiched(self) -> bool:
        """Whether an item's own error is correlated with the rest."""

    @property
    def deviations(self) -> float:
        """Of a probed variance, that count as its doubt."""

    @property
    def most_probes(self) -> float: ...

    def probe(self, random: np.random.Generator) -> tuple[Floats, Floats]:
        """(n, BLOCK) samples of each item's own error, and of the rest."""

    def measure(self, items: Ints) -> Floats:
        """Their variances."""

    def multiply(self, contrasts: Floats) -> Floats: ...


class Probed:
    """The covariance of scores about their group's mean, before dispersion."""

    def __init__(self, source: Source, soft: bool, known: Known | None) -> None:
        self._source, self._own = source, source.own
        n = len(self._own)
        self._rest, self._doubt, self._gained = np.zeros(n), np.full(n, np.inf), np.zeros(n)
        self._probes, self._sums = 0, np.zeros((2, n))
        if known is None:
            self._probe(np.arange(n, dtype=np.int32))
        else:
            old = len(known.own)
            gain = known.own / self._own[:old] - 1
            moved = np.abs(gain) + np.where(soft | (known.rest > LEANING), 1, known.changed)
            self._rest[:old], self._gained[:old] = known.rest, known.gained + gain
            # Games against one little-known opponent add to the rest, by their share squared.
            added = np.maximum(self._gained[:old] ** 2 - known.gained**2, 0)
            self._doubt[:old] = known.doubt + np.abs(known.rest) * moved + added

    @property
    def variance(self) -> Floats:
        return self._own * np.maximum(1 + self._rest, 0.01)

    def known(self) -> Known:
        return Known(self._own, self._rest.copy(), self._doubt.copy(), self._gained.copy())

    def multiply(self, contrasts: Floats) -> Floats:
        """The covariance times (n, s) columns that sum to zero in each group."""
        return self._source.multiply(contrasts)

    def refine(self, items: Ints, offset: Floats) -> None:
        """Bring these items' variances, plus the (n,) `offset`, to within DOUBT.

        No other variance changes, nor one that is within it already, so a row is read only one way.
        """
        with track("Standard errors", len(items)) as advance:
            while True:
                shown = np.maximum(1 + self._rest[items] + offset[items] / self._own[items], 0)
                doubtful = self._doubt[items] > DOUBT * shown
                advance(len(items) - int(doubtful.sum()))
                items = items[doubtful]
                if not len(items):
                    return
                if len(items) <= max(self._probes, 2 * BLOCK):
                    self._measure(items[:BLOCK])
                else:
                    self._probe(items)

    def _measure(self, items: Ints) -> None:
        self._rest[items] = self._source.measure(items) / self._own[items] - 1
        self._doubt[items] = self._gained[items] = 0

    def _probe(self, items: Ints) -> None:
        source = self._source
        if self._probes < source.most_probes:
            own, rest = source.probe(np.random.default_rng(self._probes))
            self._sums[0] += dot(rest.T, rest.T)
            if source.sandwiched:
                self._sums[1] += 2 * dot(rest.T, own.T)
            self._probes += BLOCK

        square, cross = self._sums[:, items] / (self._probes * self._own[items])
        self._rest[items], self._gained[items] = square + cross, 0
        # A small figure may be luck, so none is trusted more than the typical one.
        square = np.maximum(square, np.median(square))
        spread = np.sqrt(2 * square**2 + (4 * square if source.sandwiched else 0))
        more = self._probes < source.most_probes
        self._doubt[items] = more * source.deviations * spread / np.sqrt(self._probes)
