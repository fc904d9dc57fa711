"""What errors in scores mean for ranks: the top K's probability, `p_top` and rank ranges."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from duelrank.arrays.compiled import Floats, Ints, kernel
from duelrank.certainty.crowd import REACH, Contest, Crowd, Samples, exceed, normals, scaled
from duelrank.certainty.crowd import Z95 as Z95

SAMPLES = 2_000
RUN = 400  # samples that are compared at once; it divides their number
JOINT = 1_000  # Up to this many items are all sampled together.
CONTENDERS = 400  # beyond the top K, on a larger board
COUNTED = (
    128  # For up to this many items, counting who is above each takes fewer steps than a sort.
)

_MIDPOINTS = (np.arange(16) + 0.5) / 16


class Ranks(Crowd):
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
        k = len(leaders)
        # Samples go by place in the ranking, so the order of events does not change the figures.
        sampled = np.concatenate([leaders, in_order(_contenders(scores, errors, leaders))])
        self._samples = _sample(scores[sampled], errors[sampled], covariance(sampled))
        self._rows = np.argsort(sampled)  # of the samples, by ascending position
        self._all_sampled = len(sampled) == len(scores)

        bar = _kth_largest(self._samples, k)  # the score that makes the top K, in each sample
        weakest, shares = self._samples[:k].min(axis=0), _shares_above(self._samples, bar)
        held = weakest[weakest >= bar]
        self.probability = len(held) / SAMPLES
        bars, scale = np.zeros(0), 1.0
        if not self._all_sampled:
            bars = np.quantile(bar, _MIDPOINTS)
            reach = scores + REACH * errors
            reach[sampled] = -np.inf
            if len(held):
                weak = np.quantile(held, _MIDPOINTS)
                near = np.flatnonzero(reach > weak[0])
                passing = exceed(scores[near], errors[near], weak)
                self.probability *= float(np.exp(-passing.sum(axis=0)).mean())
            # The others would raise the bar. Scaling so that the chances add up to K allows for it.
            near = np.flatnonzero(reach > bars[0])
            near = near[scores[near] + 4.5 * errors[near] > bars[0]]
            stride = len(near) // 500 + 1
            some = exceed(scores[near[::stride]], errors[near[::stride]], bars).mean(axis=1)
            counts = np.repeat([1, stride], [len(shares), len(some)])
            scale = _scale_to(k, np.concatenate([shares, some]), counts)
        found = sampled[self._rows].tolist(), shares[self._rows].tolist(), bars.tolist()
        super().__init__(scores, errors, Contest(*found, float(scale)))

    def contest(self) -> Contest:
        """All that a `Crowd` needs to give the same figures."""
        if self._all_sampled:
            return self._contest._replace(ranges=self._joint.tolist())
        return self._contest

    def ranges(self, items: Ints) -> tuple[Ints, Ints]:
        if not self._all_sampled:
            return super().ranges(items)
        if len(items) > COUNTED:
            return self._joint[0, items], self._joint[1, items]
        best, worst = _range_of(_count_ranks(self._samples, self._rows[items]))
        return best, worst

    @cached_property
    def _joint(self) -> Ints:
        order, n = np.argsort(-self._samples.T, axis=1), len(self._samples)
        counts = np.bincount((order * n + np.arange(n)).ravel(), minlength=n * n).reshape(n, n)
        return _range_of(counts[self._rows])


def independent_chances(scores: Floats, errors: Floats, k: int) -> Floats:
    """Each item's chance to pass the one bar that K are expected to pass."""
    low, high = (scores - 4 * errors).min(initial=0), (scores + 4 * errors).max(initial=0)
    near = np.arange(len(scores))
    for _ in range(20):
        bar = (low + high) / 2
        if exceed(scores[near], errors[near], np.array([bar])).sum() > k:
            low, near = bar, near[scores[near] + REACH * errors[near] > bar]
        else:
            high = bar
    return exceed(scores, errors, np.array([low]))[:, 0]


def highest(values: Floats, count: int, slack: float = 0.0) -> Ints:
    """Where the `count` largest are, in no order, with any that are within `slack` of them."""
    # The best of a sample is a bar that few pass, which is quicker than a partition of all.
    sample = values[:: max(1, len(values) // (64 * count))]
    near = np.flatnonzero(values >= np.partition(sample, -count)[-count] - slack)
    return np.asarray(near[values[near] >= np.partition(values[near], -count)[-count] - slack])


def _contenders(scores: Floats, errors: Floats, leaders: Ints) -> Ints:
    """Those that are sampled with the leaders."""
    if len(scores) <= max(JOINT, len(leaders) + CONTENDERS):
        others = np.ones(len(scores), np.bool_)
        others[leaders] = False
        return np.flatnonzero(others).astype(np.int32)
    closeness = scores - scores[leaders[-1]]
    closeness /= errors + 1e-300
    closeness[leaders] = -np.inf
    near = highest(closeness, CONTENDERS)
    return near[np.argsort(-closeness[near], kind="stable")[:CONTENDERS]].astype(np.int32)


def _range_of(counts: Ints) -> Ints:
    """(2, items), from how often each item had each rank."""
    within = counts.cumsum(axis=1) / SAMPLES
    return 1 + np.array([(within <= 0.025).sum(axis=1), (within < 0.975).sum(axis=1)], np.int32)


def _scale_to(total: int, chances: Floats, counts: NDArray[np.integer]) -> float:
    """The scale at which the chances, each counted so many times, add up to `total`."""
    scale = 1.0
    for _ in range(8):  # Newton's method on its logarithm
        shares = scaled(chances, scale)
        excess = counts @ shares - total
        if abs(excess) < 1e-3:
            break
        scale *= np.exp(-excess / max(counts @ (shares * (1 - shares)), abs(excess)))
    return scale


def _sample(scores: Floats, errors: Floats, covariance: Floats | None) -> Samples:
    """(items, SAMPLES)."""
    noise = normals(len(scores) * SAMPLES).reshape(-1, SAMPLES)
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


@kernel
def _kth_largest(samples: Samples, k: int) -> Samples:
    """In each column, by an insertion sort of a run of columns at once, which needs no branch.

    Rows come best first, so few of them climb far.
    """
    top = np.full((k + 1, SAMPLES), -np.inf, np.float32)
    top[0] = np.inf
    for row in range(len(samples)):
        for start in range(0, SAMPLES, RUN):
            values = samples[row, start : start + RUN]
            for place in range(min(row + 1, k), 0, -1):
                here, above = top[place, start : start + RUN], top[place - 1, start : start + RUN]
                climbing = 0
                for column in range(RUN):
                    climbing |= values[column] > above[column]
                    here[column] = max(here[column], min(values[column], above[column]))
                if not climbing:
                    break
    return np.asarray(top[k])


@kernel
def _shares_above(samples: Samples, bar: Samples) -> Floats:
    shares = np.zeros(len(samples))
    for row in range(len(samples)):
        values, count = samples[row], 0
        for column in range(SAMPLES):
            count += values[column] >= bar[column]
        shares[row] = count / SAMPLES
    return shares


@kernel
def _count_ranks(samples: Samples, rows: Ints) -> Ints:
    """(rows, ranks): in how many columns each of these rows has each rank."""
    counts, above = np.zeros((len(rows), len(samples)), np.int32), np.zeros(SAMPLES, np.int32)
    for k in range(len(rows)):
        own, above[:] = samples[rows[k]], 0
        for other in range(len(samples)):
            values = samples[other]
            for column in range(SAMPLES):
                above[column] += values[column] > own[column]
        for column in range(SAMPLES):
            counts[k, above[column]] += 1
    return counts
