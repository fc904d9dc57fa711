"""The prior of a score that wanders: a spring from each of its periods to the one before.

A node is one item in one period. An item's nodes form a chain, so its part of the Hessian is
tridiagonal, and is solved as a Kalman filter and smoother would.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, kernel


@dataclass(frozen=True)
class Springs:
    """Each joins a `later` node to an `earlier` one, and they come in order of time."""

    later: Ints
    earlier: Ints
    stiffness: Floats  # one over the variance of the step
    nodes: int

    def stretch(self, values: Floats) -> Floats:
        return values.take(self.later, axis=0) - values.take(self.earlier, axis=0)

    def add_product(self, vectors: Floats, product: Floats) -> None:
        """For (nodes, s) arrays."""
        _pull(self.later, self.earlier, self.stiffness, vectors, product)

    def add_kicks(self, noise: Floats, kicks: Floats) -> None:
        """Turn (springs, s) white noise into some whose covariance is the springs' matrix."""
        noise = noise * np.sqrt(self.stiffness)[:, None]
        kicks[self.later] += noise
        kicks[self.earlier] -= noise


class Chains:
    """The inverse of springs plus a diagonal: what each item's own results say of its curve."""

    def __init__(self, springs: Springs, diagonal: Floats) -> None:
        self._ends = springs.later, springs.earlier
        pivot = np.maximum(diagonal, 1e-12)
        self._gain = _filter(*self._ends, springs.stiffness, pivot)
        self._over = 1 / pivot

    def solve(self, targets: Floats) -> None:
        """Overwrite (nodes, s) targets with their solutions."""
        _carry(*self._ends, self._gain, targets, 1)
        targets *= self._over.astype(targets.dtype, copy=False)[:, None]
        _carry(*self._ends[::-1], self._gain, targets, -1)

    @cached_property
    def variance(self) -> Floats:
        variance = self._over[:, None].copy()
        _carry(*self._ends[::-1], self._gain**2, variance, -1)
        return variance[:, 0]


@kernel
def _pull(later: Ints, earlier: Ints, stiffness: Floats, vectors: Floats, product: Floats) -> None:
    for k in range(len(later)):
        i, j, spring = np.uint32(later[k]), np.uint32(earlier[k]), vectors.dtype.type(stiffness[k])
        for s in range(vectors.shape[1]):
            pull = spring * (vectors[i, s] - vectors[j, s])
            product[i, s] += pull
            product[j, s] -= pull


@kernel
def _filter(later: Ints, earlier: Ints, stiffness: Floats, pivot: Floats) -> Floats:
    """Pass each node's information on. Adding only, it loses nothing to a stiff spring."""
    gain = np.empty(len(later))
    for k in range(len(later)):
        i, j = np.uint32(later[k]), np.uint32(earlier[k])
        gain[k] = stiffness[k] / (stiffness[k] + pivot[j])
        pivot[i] += gain[k] * pivot[j]
        pivot[j] += stiffness[k]
    return gain


@kernel
def _carry(to: Ints, source: Ints, gain: Floats, values: Floats, direction: int) -> None:
    for step in range(len(to)):
        k = np.uint32(step if direction > 0 else len(to) - 1 - step)
        i, j, share = np.uint32(to[k]), np.uint32(source[k]), values.dtype.type(gain[k])
        for s in range(values.shape[1]):
            values[i, s] += share * values[j, s]
