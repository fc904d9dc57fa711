"""The variance of scores on a graph that is too wide to factorize.

Most of an item's error is its own: the noise in its results over its stiffness, which is known.
The rest comes from its opponents' errors, and is measured by solving for random noise. Where
that rest is large, more probes or an exact solve follow, until every variance asked for is
within `DOUBT`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, kernel
from duelrank.certainty.direct import contrasts
from duelrank.certainty.sampling import Sampling
from duelrank.progress import track
from duelrank.solve.laplacian import conjugate_gradients, dot
from duelrank.solve.linear import MOST_STEPS

DOUBT = 0.08  # of a variance, so 4% of a standard error
LEANING = 0.25  # An item with more rest leans on a few opponents, whom any event may change.
BLOCK = 16  # solves that share one pass over the edges


@dataclass(frozen=True)
class Known:
    """What one fit's probes tell the next."""

    own: Floats
    rest: Floats  # as a multiple of `own`
    doubt: Floats  # as a multiple of `own`
    gained: Floats  # the share by which 1 / `own` has grown since `rest` was measured


class Probed:
    """The covariance of scores about their group's mean, before dispersion and features."""

    def __init__(self, sampling: Sampling, soft: bool, known: Known | None, drift: float) -> None:
        """`drift` is the share by which the graph's weights have changed since `known`."""
        self._sampling, system = sampling, sampling.response
        # A loosely attached cluster has a large variance, and shows this faintly in a residual.
        condition = system.diagonal.sum() / (system.ridge.sum() + 1e-4 * system.diagonal.sum())
        self._accuracy = 0.3 / np.sqrt(len(system.ridge) * condition)
        # Probes wait on memory, so single precision halves their time where it is enough.
        self._precision: Any = np.float32 if condition < 300 and not sampling.noise else np.float64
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
            moved = np.abs(gain) + np.where(soft | (known.rest > LEANING), 1, drift)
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
        columns = contrasts(self._sampling, items)
        response, noise = self._solve(columns, self._accuracy), self._sampling.noise
        variance = dot(noise(response) if noise else columns, response)
        self._rest[items] = variance / self._own[items] - 1
        self._doubt[items] = self._gained[items] = 0

    def _probe(self, items: Ints) -> None:
        sampling = self._sampling
        noise, groups = sampling.noise or sampling.response, sampling.groups
        random = np.random.default_rng(self._probes)
        forces = random.standard_normal((len(self._own), BLOCK), self._precision)
        forces *= np.sqrt(noise.ridge)[:, None]
        signs = random.integers(1 << BLOCK, size=len(noise.a), dtype=np.uint16)
        _shake(noise.a, noise.b, noise.at_a, signs, forces)
        target: Floats = (
            forces if sampling.noise else groups.center(forces).astype(self._precision, copy=False)
        )
        own = self._lever[:, None] * forces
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
        self._doubt[items] = 5 * spread / np.sqrt(self._probes)

    def _solve(self, targets: Floats, accuracy: float) -> Floats:
        system = self._sampling.response
        columns = targets[:, 0] if targets.shape[1] == 1 else targets
        solution, _ = conjugate_gradients(system, system.jacobi, columns, accuracy, MOST_STEPS)
        return solution.reshape(targets.shape)


@kernel
def _shake(a: Ints, b: Ints, variance: Floats, signs: Ints, forces: Floats) -> None:
    """Add a force along each edge, with one bit of `signs` for each probe."""
    for e in range(len(a)):
        size = np.sqrt(variance[e])
        for s in range(BLOCK):
            force = size * (2 * (signs[e] >> s & 1) - 1)
            forces[np.uint32(a[e]), s] += force
            forces[np.uint32(b[e]), s] -= force
