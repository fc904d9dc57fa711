"""`p_top` and rank ranges of any item, from scores, errors and a few figures of one fit.

This needs no solver, so a reader of what is published works them out as the scheduler would.
"""

from functools import cache, cached_property
from statistics import NormalDist
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from duelrank.arrays.compiled import Floats, Ints

Z95 = NormalDist().inv_cdf(0.975)
POOL = 200_000  # samples that stand for a large board's true scores
REACH = 6  # errors beyond which an item is taken never to be

Samples = NDArray[np.float32]


class Contest(NamedTuple):
    """What sampling the contenders together found."""

    sampled: list[int]  # their places in the scores, ascending
    shares: list[float]  # of the samples in which each made the top K
    bars: list[float]  # quantiles of the score that makes the top K; none if all were sampled
    scale: float  # of the odds, so that all chances add up to K
    ranges: list[list[int]] = []  # noqa: RUF012  the best and the worst ranks, if all were sampled


class Crowd:
    """The items that have a rank. Each is given by its place in `scores` and `errors`."""

    def __init__(self, scores: "Floats", errors: "Floats", contest: Contest) -> None:
        self._scores, self._errors, self._contest = scores, errors, contest
        self._sampled, self._shares, self._bars = map(np.array, contest[:3])
        self._repeats = max(1, POOL // len(scores))
        self._pooled: tuple[float, Floats] | None = None

    def p_top(self, items: "Ints") -> "Floats":
        found = np.minimum(self._sampled.searchsorted(items), len(self._sampled) - 1)
        sampled = self._sampled[found] == items
        chances = self._shares[found] * sampled
        if len(self._bars):
            scores, errors = self._scores[items], self._errors[items]
            near = ~sampled & (scores + REACH * errors > self._bars[0])
            if near.any():
                chances[near] = exceed(scores[near], errors[near], self._bars).mean(axis=1)
        return scaled(chances, self._contest.scale)

    def ranges(self, items: "Ints") -> tuple["Ints", "Ints"]:
        """The best and the worst rank of each item, at 95%."""
        if self._contest.ranges:
            return self._joint[0, items], self._joint[1, items]
        levels = self._scores[items] + _LEVELS * self._errors[items]
        pool, n = self._pool(levels.min(initial=np.inf)), len(self._scores)
        best, middle, worst = (len(pool) - pool.searchsorted(levels)) / self._repeats
        # How many others lie above a given score is itself uncertain, at most as a Poisson count.
        chance = Z95**2 * np.minimum(middle, n - middle)
        best = middle - np.sqrt((middle - best) ** 2 + chance)
        worst = middle + np.sqrt((worst - middle) ** 2 + chance)
        ranges = np.minimum(np.maximum((best + 0.5, worst + 1), 1), n).astype(np.int32)
        return ranges[0], ranges[1]

    @cached_property
    def _joint(self) -> "Ints":
        return np.array(self._contest.ranges, np.int32)

    def _pool(self, floor: float) -> "Floats":
        """Samples of every item's score, sorted. Those below `floor` may be left out."""
        if (pooled := self._pooled) and pooled[0] <= floor:
            return pooled[1]
        noise = normals(len(self._scores) * self._repeats).reshape(-1, self._repeats)
        if pooled:  # Whoever goes further down once will do so again.
            floor, pool = -np.inf, (self._scores[:, None] + self._errors[:, None] * noise).ravel()
        else:
            near = np.flatnonzero(self._scores + REACH * self._errors > floor)
            pool = self._scores[near, None] + self._errors[near, None] * noise[near]
            pool = pool[pool >= floor]
        pool.sort()
        self._pooled = floor, pool
        return pool


_LEVELS = np.array([[Z95], [0], [-Z95]])


def scaled(chances: "Floats", scale: float) -> "Floats":
    """In odds, so that a certain leader stays certain."""
    return np.asarray(scale * chances / (scale * chances + (1 - chances)))


def exceed(scores: "Floats", errors: "Floats", bars: "Floats") -> "Floats":
    """(items, bars): the chance that a true score lies above a bar."""
    from scipy.special import ndtr

    return np.asarray(ndtr((scores[:, None] - bars) / (errors[:, None] + 1e-300)))


def normals(count: int) -> Samples:
    return _seeded(1 << count.bit_length())[:count]


@cache
def _seeded(count: int) -> Samples:
    return np.random.default_rng(0).standard_normal(count, np.float32)
