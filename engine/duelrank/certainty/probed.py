"""The variance of scores on a graph that is too wide to factorize.

Most of an item's error is its own: the noise in its results over its information, which is known.
The rest comes from its opponents' errors, and is measured by solving for random noise. Where
that rest is large, more probes or an exact solve follow, until every variance asked for is
within `DOUBT`.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, dot, kernel
from duelrank.certainty.sampling import Sampling
from duelrank.progress import track
from duelrank.solve.linear.krylov import conjugate_gradients
from duelrank.solve.linear.solver import MOST_STEPS

DOUBT = 0.08  # of a variance, so 4% of a standard error
LEANING = 0.25  # An item with more rest leans on a few opponents, whom any event may change.
BLOCK = 16  # solves that share one pass over the edges
DEVIATIONS = 5  # of a probed variance that count as its doubt, so that one in a million is past it
RESIDUAL = 0.3  # of one item's share of a target: what a solve may leave, on a well-mixed graph
SINGLE = 300  # the condition number up to which single precision reaches that


class Unsolved(Exception):
    """An iterative solve ran out of steps, and would understate the variances."""


@dataclass(frozen=True)
class Known:
    """What one fit's probes tell the next."""

    own: Floats
    rest: Floats  # as a multiple of `own`
    doubt: Floats  # as a multiple of `own`
    gained: Floats  # the share by which 1 / `own` has grown since `rest` was measured
    shape: int  # the graph's `shape_changes`
    changed: float = 0.0  # the share of the graph's weight that has changed since

    def after(self, changed: float) -> Self:
        return replace(self, changed=changed)


class Probed:
    """The covariance of scores about their group's mean, before dispersion and features."""

    def __init__(self, sampling: Sampling, soft: bool, known: Known | None) -> None:
        self._sampling, system = sampling, sampling.response
        # A loosely attached cluster has a large variance, and shows this faintly in a residual.
        condition = system.diagonal.sum() / (system.ridge.sum() + 1e-4 * system.diagonal.sum())
        self._accuracy = RESIDUAL / np.sqrt(len(system.ridge) * condition)
        # Probes wait on memory, so single precision halves their time where it is enough.
        single = condition < SINGLE and not sampling.noise
        self._precision: Any = np.float32 if single else np.float64
        self._lever = (1 - 1 / sampling.groups.own_size) / system.diagonal
        self._own = self._lever**2 * (sampling.noise or system).diagonal + 1e-300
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

    def known(self, shape: int) -> Known:
        return Known(self._own, self._rest.copy(), self._doubt.copy(), self._gained.copy(), shape)

    def multiply(self, contrasts: Floats) -> Floats:
        """The covariance times (n, s) columns that sum to zero in each group."""
        product = self._solve(contrasts, self._accuracy / 10)
        if noise := self._sampling.noise:
            product = self._solve(noise(product), self._accuracy / 10)
        return self._sampling.groups.center(product)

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
                if len(items) > max(self._probes, 2 * BLOCK):
                    self._probe(items)
                else:
                    self._measure(items[:BLOCK])

    def _measure(self, items: Ints) -> None:
        columns = self._sampling.contrasts(items)
        response, noise = self._solve(columns, self._accuracy), self._sampling.noise
        variance = dot(noise(response) if noise else columns, response)
        self._rest[items] = variance / self._own[items] - 1
        self._doubt[items] = self._gained[items] = 0

    def _probe(self, items: Ints) -> None:
        sampling = self._sampling
        noise, groups = sampling.noise or sampling.response, sampling.groups
        random = np.random.default_rng(self._probes)
        kicks = random.standard_normal((len(self._own), BLOCK), self._precision)
        kicks *= np.sqrt(noise.ridge)[:, None]
        signs = random.integers(1 << BLOCK, size=len(noise.a), dtype=np.uint16)
        _shake(noise.a, noise.b, noise.at_a, signs, kicks)
        target: Floats = kicks
        if not sampling.noise:  # A target in proportion to the ridge only shifts a whole group.
            net = groups.means(kicks) * self._shares
            target = np.subtract(kicks, net, out=net).astype(self._precision, copy=False)
        own = self._lever[:, None] * kicks
        rest = groups.center(self._solve(target, self._accuracy)) - own
        self._sums[0] += dot(rest.T, rest.T)
        if sampling.noise:  # For the MLE the two parts are independent.
            self._sums[1] += 2 * dot(rest.T, own.T)
        self._probes += BLOCK

        square, cross = self._sums[:, items] / (self._probes * self._own[items])
        self._rest[items], self._gained[items] = square + cross, 0
        # A small figure may be luck, so none is trusted more than the typical one.
        square = np.maximum(square, np.median(square))
        spread = np.sqrt(2 * square**2 + (4 * square if sampling.noise else 0))
        self._doubt[items] = DEVIATIONS * spread / np.sqrt(self._probes)

    @cached_property
    def _shares(self) -> Floats:
        shares = self._sampling.groups.shares(self._sampling.response.ridge)
        return shares.astype(self._precision)[:, None]

    def _solve(self, targets: Floats, accuracy: float) -> Floats:
        system = self._sampling.response
        columns = targets[:, 0] if targets.shape[1] == 1 else targets
        answer = conjugate_gradients(system, system.jacobi, columns, accuracy, MOST_STEPS)
        if not answer.solved:
            raise Unsolved
        return answer.solution.reshape(targets.shape)


@kernel
def _shake(a: Ints, b: Ints, variance: Floats, signs: Ints, kicks: Floats) -> None:
    """Add noise along each edge, with one bit of `signs` for each probe."""
    for e in range(len(a)):
        size = np.sqrt(variance[e])
        for s in range(BLOCK):
            kick = size * (2 * (signs[e] >> s & 1) - 1)
            kicks[np.uint32(a[e]), s] += kick
            kicks[np.uint32(b[e]), s] -= kick
