"""The covariance of scores, where the graph can be factorized."""

from functools import cached_property
from typing import Self

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, kernel
from duelrank.certainty.probed import Unsolved
from duelrank.solve.groups import Groups
from duelrank.solve.linear.banded import Banded, Levels
from duelrank.solve.linear.krylov import conjugate_gradients
from duelrank.solve.linear.laplacian import Laplacian
from duelrank.solve.linear.solver import MOST_STEPS

# The share by which the weight between two levels may change before the factors are made again.
# A variance changes by no more, so a standard error stays within 4%.
AGE = 0.08


class Direct:
    """The exact covariance of scores about their group's mean, before dispersion and features."""

    def __init__(
        self, system: Laplacian, noise: Laplacian | None, groups: Groups, levels: Levels
    ) -> None:
        self.system, self.levels, self._groups, self._step = system, levels, groups, 0.0
        if noise is not None:
            # R⁻¹·N·R⁻¹ is minus the derivative of (R + εN)⁻¹, which an imaginary ε gives exactly.
            self._step = 1e-20 / (noise.diagonal / system.diagonal)[groups.active].max()
            weight, ridge, diagonal = (
                getattr(system, part) + 1j * self._step * getattr(noise, part)
                for part in ("at_a", "ridge", "diagonal")
            )
            system = Laplacian(system.a, system.b, weight, weight, ridge, diagonal)
        self.factors = Banded(system, groups, levels)
        with_mean = self._read(self.factors.solve(1 / groups.own_size))
        plain = self._read(self.factors.inverse_diagonal())
        self.variance: Floats = plain - 2 * with_mean + groups.means(with_mean)
        self._known: tuple[Ints, Floats] = np.zeros(0, np.int32), np.zeros((0, 0))

    @cached_property
    def cuts(self) -> Floats:
        return _cuts(self.system, self.levels.of_items(len(self.variance)))

    def multiply(self, contrasts: Floats) -> Floats:
        """The covariance times (n, s) columns that sum to zero in each group."""
        return self._groups.center(self._read(self.factors.solve(contrasts)))

    def between(self, items: Ints) -> Floats:
        """Their covariance. The next refit asks for nearly the same items, so it is kept."""
        known, matrix = self._known
        new = np.setdiff1d(items, known) if len(known) else np.unique(items)
        if len(new):
            known = np.concatenate([known, new])
            columns = self.multiply(self._groups.contrasts(new))[known]
            matrix = np.hstack([np.vstack([matrix, columns[: len(matrix)].T]), columns])
            self._known = known, matrix
        order = known.argsort()
        places = order[known.searchsorted(items, sorter=order)]
        return matrix.take(places, 0).take(places, 1)

    def refine(self, items: Ints, offset: Floats) -> None:
        """Nothing to do: every variance is exact."""

    def known(self) -> Self | None:
        """What may serve the next fit."""
        return None if self._step else self

    def _read(self, values: Floats) -> Floats:
        return -values.imag / self._step if self._step else values


class Aged:
    """The same from an earlier fit's factors, on a long graph that has changed little.

    An item's variance is its own, which is known anew, plus a share of its opponents' common one.
    That lies along the whole graph, and stays. A new item takes it from its strongest tie.
    """

    def __init__(self, old: Direct, system: Laplacian, groups: Groups, proxy: Ints) -> None:
        self._old, self._system, self._groups, self._proxy = old, system, groups, proxy
        was, stays = old.system, proxy == np.arange(len(proxy))
        earlier = (1 / was.diagonal)[proxy] * stays
        share = (1 - system.ridge / system.diagonal) * groups.active
        self._share = share / np.maximum(1 - was.ridge[proxy] * earlier, 1e-9)
        self.variance: Floats = groups.active / system.diagonal + self._share**2 * (
            old.variance[proxy] - earlier
        )

    @classmethod
    def of(cls, old: Direct, system: Laplacian, groups: Groups) -> Self | None:
        """None where the graph has changed too much. It must have lost no edge."""
        was, level = old.system, old.levels.of_items(len(system.ridge))
        proxy, new = np.arange(len(level)), slice(was.edges, None)
        _adopt(system.a[new], system.b[new], system.at_a[new], level, proxy)
        if (level[proxy][groups.active] < 0).any():
            return None
        if (np.abs(_cuts(system, level[proxy]) - old.cuts) > AGE * old.cuts + 1e-6).any():
            return None
        return cls(old, system, groups, np.minimum(proxy, len(was.ridge) - 1))

    def multiply(self, contrasts: Floats) -> Floats:
        system, exact = self._system, self._old.factors.solve
        answer = conjugate_gradients(
            system, lambda each: system.precondition(each, exact), contrasts, 1e-4, MOST_STEPS
        )
        if not answer.solved:
            raise Unsolved
        return self._groups.center(answer.solution)

    def between(self, items: Ints) -> Floats:
        share, proxy = self._share[items], self._proxy[items]
        covariance = share[:, None] * self._old.between(proxy) * share
        np.fill_diagonal(covariance, self.variance[items])
        return np.asarray(covariance)

    def refine(self, items: Ints, offset: Floats) -> None:
        """Nothing to do: every variance is near enough."""

    def known(self) -> Direct:
        return self._old


@kernel
def _adopt(a: Ints, b: Ints, weight: Floats, level: Ints, proxy: Ints) -> None:
    """Point each item without a level at its strongest tie among those with one."""
    strongest = np.zeros(len(level))
    for e in range(len(a)):
        for item, other in ((a[e], b[e]), (b[e], a[e])):
            if level[item] < 0 <= level[other] and weight[e] > strongest[item]:
                proxy[item], strongest[item] = other, weight[e]


def _cuts(system: Laplacian, level: Ints) -> Floats:
    """The weight from each level to the next. An edge that skips some stiffens each the more."""
    return _crossing(system.a, system.b, system.at_a, level).cumsum()[1:-1]


@kernel
def _crossing(a: Ints, b: Ints, weight: Floats, level: Ints) -> Floats:
    changes = np.zeros(level.max() + 2)
    for e in range(len(a)):
        i, j = level[np.uint32(a[e])] + 1, level[np.uint32(b[e])] + 1
        stiffness = weight[e] * abs(i - j)
        changes[np.uint32(min(i, j))] += stiffness
        changes[np.uint32(max(i, j))] -= stiffness
    return changes
