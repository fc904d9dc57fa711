"""What errors in scores mean for ranks: the top K's probability, `p_top` and rank ranges."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from duelrank.arrays.compiled import Floats, Ints, kernel

Z95 = NormalDist().inv_cdf(0.975)
SAMPLES = 2_000
RUN = 16  # samples that are compared at once; it divides their number
JOINT = 1_000  # Up to this many items are all sampled together.
CONTENDERS = 400  # beyond the top K, on a larger board
POOL = 200_000  # samples that stand for a larger board's true scores

Samples = NDArray[np.float32]


class Ranks:
    """Seeded samples from the normal approximation to the scores of one group.

    `leaders` are the published top K, as positions in `scores` and `errors`. `covariance` gives
    the matrix between some positions, or None to sample them independently. `in_order` sorts some.
    """

    def __init__(
        self,
        scores: Floats,
        errors: Floats,
        leaders: Ints,
        covariance: Callable[[Ints], Floats | None],
        in_order: Callable[[Ints], Ints],
    ) -> None:
        self._scores, self._errors, k = scores, errors, len(leaders)
        others = np.delete(np.arange(len(scores), dtype=np.int32), leaders)
        if len(scores) > JOINT and len(others) > CONTENDERS:
            last = leaders[-1]
            gap = (scores[last] - scores[others]) / (errors[others] + 1e-300)
            others = others[np.argpartition(gap, CONTENDERS)[:CONTENDERS]]
        # Samples go by place in the ranking, so the order of events does not change the figures.
        self._sampled = np.concatenate([leaders, in_order(others)])
        self._samples = _sample(
            scores[self._sampled], errors[self._sampled], covariance(self._sampled)
        )
        self._rest = np.ones(len(scores), np.bool_)
        self._rest[self._sampled] = False

        self._bar = _kth_largest(self._samples, k)  # the score that makes the top K, in each sample
        weakest = self._samples[:k].min(axis=0)
        held = weakest[weakest >= self._bar]
        self.probability = len(held) / SAMPLES
        if len(held) and self._rest.any():
            bars = np.quantile(held, _MIDPOINTS)
            near = self._rest & (scores + 6 * errors > bars[0])
            passing = _exceed(scores[near], errors[near], bars)
            self.probability *= float(np.exp(-passing.sum(axis=0)).mean())

        self._share = (self._samples >= self._bar).mean(axis=1, dtype=np.float64)
        self._quantiles = np.quantile(self._bar, _MIDPOINTS)
        self._scale = 1.0
        if self._rest.any():
            # The others would raise the bar. Scaling so that the chances add up to K allows for it.
            near = np.flatnonzero(self._rest & (scores + 4.5 * errors > self._quantiles[0]))
            stride = len(near) // 500 + 1
            sample = self._chance(near[::stride])
            counts = np.repeat([1, stride], [len(self._share), len(sample)])
            self._scale = _scale_to(k, np.concatenate([self._share, sample]), counts)

    def p_top(self, items: Ints) -> Floats:
        chances = np.zeros(len(self._scores))
        chances[self._sampled] = self._share
        near = self._scores[items] + 6 * self._errors[items] > self._quantiles[0]
        rest = items[self._rest[items] & near]
        chances[rest] = self._chance(rest)
        return _scaled(chances[items], self._scale)

    def ranges(self, items: Ints) -> tuple[Ints, Ints]:
        """The best and the worst rank of each item, at 95%."""
        if not self._rest.any():
            return self._joint_ranges[0][items], self._joint_ranges[1][items]
        scores, reach = self._scores[items], Z95 * self._errors[items]
        pool, n = self._pool((scores - reach).min()), len(self._scores)
        best, middle, worst = (
            (len(pool) - np.searchsorted(pool, level)) / self._repeats
            for level in (scores + reach, scores, scores - reach)
        )
        # How many others lie above a given score is itself uncertain, at most as a Poisson count.
        chance = Z95**2 * np.minimum(middle, n - middle)
        best = middle - np.sqrt((middle - best) ** 2 + chance)
        worst = middle + np.sqrt((worst - middle) ** 2 + chance)
        return (
            np.clip(np.floor(best + 0.5), 1, n).astype(np.int32),
            np.clip(np.floor(worst + 1), 1, n).astype(np.int32),
        )

    @cached_property
    def _joint_ranges(self) -> Ints:
        order = np.argsort(-self._samples.T, axis=1)
        n = len(self._sampled)
        counts = np.bincount((order * n + np.arange(n)).ravel(), minlength=n * n).reshape(n, n)
        within = counts.cumsum(axis=1) / SAMPLES
        ranges = np.empty((2, n), np.int32)
        ranges[:, self._sampled] = (
            1 + (within <= 0.025).sum(axis=1),
            1 + (within < 0.975).sum(axis=1),
        )
        return ranges

    @property
    def _repeats(self) -> int:
        return max(1, POOL // len(self._scores))

    def _pool(self, floor: float) -> Floats:
        """Samples of every item's score that lie above `floor`, sorted."""
        near = np.flatnonzero(self._scores + 6 * self._errors > floor)
        noise = _normals(len(self._scores) * self._repeats).reshape(-1, self._repeats)
        pool = self._scores[near, None] + self._errors[near, None] * noise[near]
        return np.sort(pool[pool >= floor])

    def _chance(self, items: NDArray[np.integer]) -> Floats:
        return np.asarray(
            _exceed(self._scores[items], self._errors[items], self._quantiles).mean(axis=1)
        )


_MIDPOINTS = (np.arange(16) + 0.5) / 16


def independent_chances(scores: Floats, errors: Floats, k: int) -> Floats:
    """Each item's chance to pass the one bar that K are expected to pass."""
    low, high = (scores - 4 * errors).min(initial=0), (scores + 4 * errors).max(initial=0)
    near = np.arange(len(scores))
    for _ in range(20):
        bar = (low + high) / 2
        if _exceed(scores[near], errors[near], np.array([bar])).sum() > k:
            low, near = bar, near[scores[near] + 6 * errors[near] > bar]
        else:
            high = bar
    return _exceed(scores, errors, np.array([low]))[:, 0]


def _scaled(chances: Floats, scale: float) -> Floats:
    """In odds, so that a certain leader stays certain."""
    return np.asarray(scale * chances / (scale * chances + (1 - chances)))


def _scale_to(total: int, chances: Floats, counts: NDArray[np.integer]) -> float:
    """The scale at which the chances, each counted so many times, add up to `total`."""
    scale = 1.0
    for _ in range(8):  # Newton's method on its logarithm
        scaled = _scaled(chances, scale)
        excess = counts @ scaled - total
        if abs(excess) < 1e-3:
            break
        scale *= np.exp(-excess / max(counts @ (scaled * (1 - scaled)), abs(excess)))
    return scale


def _exceed(scores: Floats, errors: Floats, bars: Floats) -> Floats:
    from scipy.special import ndtr

    return np.asarray(ndtr((scores[:, None] - bars) / (errors[:, None] + 1e-300)))


def _sample(scores: Floats, errors: Floats, covariance: Floats | None) -> Samples:
    """(items, SAMPLES)."""
    noise = _normals(len(scores) * SAMPLES).reshape(-1, SAMPLES)
    samples = None
    if covariance is not None:
        # A shift of the whole group changes no rank, and makes the matrix definite.
        definite = (covariance + covariance.T) / 2 + np.median(errors) ** 2 / len(errors)
        definite += np.diag(1e-6 * definite.diagonal() + 1e-30)
        with suppress(np.linalg.LinAlgError):  # Weights many orders apart defeat the rounding.
            samples = np.linalg.cholesky(definite).astype(np.float32) @ noise
    if samples is None:
        samples = errors.astype(np.float32)[:, None] * noise
    samples += scores.astype(np.float32)[:, None]
    return samples


def _normals(count: int) -> Samples:
    return _seeded(1 << count.bit_length())[:count]


@cache
def _seeded(count: int) -> Samples:
    return np.random.default_rng(0).standard_normal(count, np.float32)


@kernel
def _kth_largest(samples: Samples, k: int) -> Samples:
    """In each column. Rows come best first, so few of them enter the running top."""
    top = np.full((k, samples.shape[1]), -np.inf, np.float32)
    for row in range(samples.shape[0]):
        for start in range(0, SAMPLES, RUN):
            values, bars, entering = samples[row, start:], top[k - 1, start:], False
            for column in range(RUN):  # Without a branch, this is one instruction.
                entering |= values[column] > bars[column]
            for column in range(start, start + RUN * entering):
                value, place = samples[row, column], k - 1
                if value > top[place, column]:
                    while place and value > top[place - 1, column]:
                        top[place, column] = top[place - 1, column]
                        place -= 1
                    top[place, column] = value
    return np.asarray(top[k - 1])
