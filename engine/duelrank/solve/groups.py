"""The parts of a graph that no comparison joins. Shifting one changes no probability."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, Mask, kernel


@dataclass(frozen=True)
class Groups:
    """The connected components. An item without results is a group of its own."""

    label: Ints  # (n,) each item's group, named after one of its items
    size: Floats  # (n,) by label; 0 at an item that is not one

    def totals(self, values: Floats) -> Floats:
        """Sum (n,) or (n, s) values by label."""
        columns = values[:, None] if values.ndim == 1 else values
        return _sum_by(self.label, columns).reshape(values.shape)

    def means(self, values: Floats) -> Floats:
        """For each item, the mean of (n,) or (n, s) values over its group."""
        if len(self.label) and self.size[self.label[0]] == len(self.label):
            return np.broadcast_to(values.mean(0, np.float64).astype(values.dtype), values.shape)
        means: Floats = (self.totals(values)[self.label].T / self.own_size).T
        return means

    def center(self, values: Floats) -> Floats:
        return values - self.means(values)

    def weights(self, items: Ints) -> Floats:
        """(n,) weights that take the mean of these items in each group."""
        chosen = np.bincount(items, minlength=len(self.label)).astype(np.float64)
        return np.asarray(chosen / np.maximum(self.totals(chosen)[self.label], 1))

    def shares(self, weights: Floats) -> Floats:
        """Weights scaled to a mean of 1 in each group; equal where a group has none."""
        means = self.means(weights)
        return np.asarray(np.divide(weights, means, out=np.ones(len(weights)), where=means > 0))

    @cached_property
    def own_size(self) -> Floats:
        return self.size[self.label]

    @cached_property
    def active(self) -> Mask:
        """The items that have results."""
        return np.asarray(self.size != 1)

    @cached_property
    def roots(self) -> Ints:
        """The labels of the groups that have results."""
        return np.flatnonzero(self.size > 1).astype(np.int32)


@kernel
def _sum_by(label: Ints, values: Floats) -> Floats:
    totals = np.zeros(values.shape)
    for item in range(len(label)):
        for column in range(values.shape[1]):
            totals[label[item], column] += values[item, column]
    return totals
