"""Plackett-Luce: the winner is chosen among all sides, the second among the rest, and so on.

Each side is a row, best first. A choice among strengths w = exp(η) with the sum D has the
Hessian (diag(w) − wwᵀ/D) / D, the weighted variance of a vector over its rows. Every choice is
among a tail of the order, so Welford's recurrence splits all those variances into the same
contrasts: a row less the weighted mean of the rows after it. Hence W = UᵀKU with K diagonal, and
a product costs the order's length.

A tie of d sides counts as the mean over its d! orders. Its first and last choice are exact. Those
between use Efron's (1977) approximation, in which each side has left in equal part.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, kernel

# A row's marks. A tier is one side, a tie, or the unplaced. A duel is one row with OPENS alone.
OPENS, SIDE, PLACED, ENDS_TIER, CLOSES = 1, 2, 4, 8, 16
FARTHEST = 150.0  # between two sides of an order; the square of a strength must stay finite


class Curvature(NamedTuple):
    """W, by row."""

    weight: Floats  # K: of the row against the rest of its tier; in a tier's last, of the tier
    share: Floats  # of the row in that contrast's strength; empty without orders
    alone: Floats  # of a tied row against all later tiers; empty without ties


@dataclass(frozen=True)
class Orders:
    """Rows of whole contests. A duel's row is left as it is."""

    marks: Ints

    @property
    def opens(self) -> Ints:
        """Each contest's first row."""
        return np.flatnonzero(self.marks & OPENS)

    @property
    def shares(self) -> Floats:
        """For each row, one over the number of rows in its contest."""
        return self.means(1.0 * (self.marks & OPENS))

    def value(self, eta: Floats, count: Floats, virtual: Floats) -> float:
        return self._choose(eta, count, virtual, np.zeros((5, len(eta))), True)

    def add_terms(self, eta: Floats, count: Floats, virtual: Floats, terms: Floats) -> None:
        """`terms` (5, rows) has each row's slope, its diagonal of W, and its `Curvature`.

        Each `virtual` tie is a choice among all sides that they share equally.
        """
        self._choose(eta, count, virtual, terms, False)

    def of_one(self, eta: Floats) -> Floats:
        """The terms of one event in each order, and zeros in a duel's row."""
        terms = np.zeros((5, len(eta)))
        self.add_terms(eta, np.ones(len(eta)), np.zeros(0), terms)
        return terms

    def weigh(self, curvature: Curvature, values: Floats) -> Floats:
        """W times (rows, s) values, which it overwrites."""
        if not len(curvature.share):
            return np.multiply(values, curvature.weight[:, None], out=values, casting="same_kind")
        tied = np.empty((len(curvature.alone), values.shape[1]), values.dtype)
        _contrast(self.marks, *curvature, values, tied)
        _hand_back(self.marks, curvature.share, values, tied)
        return values

    def shake(self, curvature: Curvature, noise: Floats, more: Floats) -> Floats:
        """Turn two arrays of white noise into one with the covariance W."""
        values = noise * np.sqrt(curvature.weight)[:, None]
        if len(curvature.share):
            tied = more * np.sqrt(curvature.alone)[:, None]
            _hand_back(self.marks, curvature.share, values, tied)
        return values

    def means(self, values: Floats) -> Floats:
        """For each row, the mean over its contest."""
        return _means(self.marks, values)

    def _choose(
        self, eta: Floats, count: Floats, virtual: Floats, terms: Floats, valued: bool
    ) -> float:
        relative = np.clip(eta - self.means(eta), -FARTHEST, FARTHEST)
        return _choose(self.marks, relative, np.exp(relative), count, virtual, terms, valued)


def whole(marks: Ints, rows: slice) -> slice:
    """The rows of the contests that open among these."""
    return slice(_opening(marks, rows.start), _opening(marks, rows.stop))


@kernel
def _opening(marks: Ints, row: int) -> int:
    while row < len(marks) and not marks[row] & OPENS:
        row += 1
    return row


@kernel
def _means(marks: Ints, values: Floats) -> Floats:
    means, start, total = np.empty(len(values)), 0, 0.0
    for row in range(len(values)):
        total += values[row]
        if marks[row] == OPENS or marks[row] & CLOSES:
            mean = total / (row + 1 - start)
            for each in range(start, row + 1):
                means[each] = mean
            start, total = row + 1, 0.0
    return means


@kernel
def _choose(
    marks: Ints,
    eta: Floats,
    w: Floats,
    count: Floats,
    virtual: Floats,
    terms: Floats,
    valued: bool,
) -> float:
    slope, diagonal, weight, share, alone = terms[0], terms[1], terms[2], terms[3], terms[4]
    tail, later = np.empty(len(w)), 0.0  # the strength from each row to the end of its order
    for row in range(len(w) - 1, -1, -1):
        tail[row] = later = w[row] + (0.0 if marks[row] & CLOSES else later)

    value = once = twice = even = 0.0  # Over earlier choices, `once` sums 1/D and `twice` 1/D².
    start = 0
    for last in range(len(w)):
        if marks[last] & OPENS:
            start, once, twice, even = last, 0.0, 0.0, virtual[last] / 2 if len(virtual) else 0.0
            if even and marks[last] & SIDE:
                sides = 1
                while not marks[last + sides - 1] & CLOSES:
                    sides += 1
                once, twice = even * sides / tail[last], even * sides / tail[last] ** 2
                value -= even * sides * np.log(tail[last])  # `eta` sums to zero.
        if not marks[last] & ENDS_TIER:
            continue
        size, rest = last + 1 - start, 0.0 if marks[last] & CLOSES else tail[last + 1]
        games = count[last] if marks[last] & PLACED else 0.0
        tier, inner, inner_twice, between, each = w[last], once, twice, 0.0, games
        if size > 1:
            tier, each = w[start : last + 1].sum(), games / size
        share[last] = tier / tail[start]
        weight[last] = once * rest * share[last]
        for gone in range(size - 1):
            part = 1 - gone / size
            over = 1 / (rest + part * tier)
            inner, inner_twice = (
                inner + games * part * over,
                inner_twice + games * (part * over) ** 2,
            )
            once, twice = once + games * over, twice + games * over**2
            between += games * part * tier * rest * over**2
            value += games * np.log(over) if valued else 0.0
        after = 0.0
        for row in range(last, start - 1, -1):
            over = 1 / (rest + w[row])
            expected = w[row] * (inner + each * over)
            slope[row] = games + even - expected
            diagonal[row] = max(expected - w[row] ** 2 * (inner_twice + each * over**2), 0.0)
            alone[row] = each * w[row] * rest * over**2
            once, twice = once + each * over, twice + each * over**2
            if row < last:
                share[row] = w[row] / (w[row] + after)
                weight[row] = inner * after * share[row]
            after += w[row]
            value += games * eta[row] + each * np.log(over) if valued else 0.0
        if size == 1:
            between, alone[last] = alone[last], 0.0
        weight[last] += between
        start = last + 1
    return value


@kernel
def _contrast(
    marks: Ints, weight: Floats, share: Floats, alone: Floats, values: Floats, tied: Floats
) -> None:
    """values ← KU·values, from the last row up."""
    tier, rest = np.zeros(values.shape[1], values.dtype), np.zeros(values.shape[1], values.dtype)
    last = 0
    for row in range(len(marks) - 1, -1, -1):
        mark, ends = marks[row], marks[row] & ENDS_TIER
        last = row if ends else last
        first = mark & OPENS or marks[row - 1] & ENDS_TIER
        for s in range(values.shape[1]):
            value = values[row, s]
            if len(tied):
                tied[row, s] = alone[row] * (value - rest[s])
            if not mark & SIDE:
                values[row, s] = weight[row] * value
                continue
            if not ends:
                values[row, s] = weight[row] * (value - tier[s])
                value = tier[s] + share[row] * (value - tier[s])
            if first:
                values[last, s] = weight[last] * (value - rest[s])
                rest[s] = share[last] * value + (1 - share[last]) * rest[s]
            else:
                tier[s] = value


@kernel
def _hand_back(marks: Ints, share: Floats, values: Floats, tied: Floats) -> None:
    """values ← Uᵀ·values, from the first row down."""
    rest, start = np.zeros(values.shape[1], values.dtype), 0
    for last in range(len(marks)):
        start = last if marks[last] & OPENS else start
        if marks[last] & ENDS_TIER:
            for s in range(values.shape[1]):
                owed = 0.0 if marks[start] & OPENS else rest[s]
                tier = values[last, s] + share[last] * owed
                owed -= tier
                for row in range(start, last):
                    values[row, s] += share[row] * tier
                    tier -= values[row, s]
                values[last, s] = tier
                if len(tied):
                    for row in range(start, last + 1):
                        values[row, s] += tied[row, s]
                        owed -= tied[row, s]
                rest[s] = owed
            start = last + 1
