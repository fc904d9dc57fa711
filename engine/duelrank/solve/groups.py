"""The parts of a graph that no comparison joins. Shifting one changes no probability."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, Mask, kernel
from duelrank.arrays.index import grown

FEW = 4_096  # values, which are quicker to write out than to broadcast


@dataclass(frozen=True)
class Groups:
    """The connected components. An item without results is a group of its own."""

    label: Ints  # (n,) each item's group, named after one of its items
    size: Floats  # (n,) by label; 0 at an item that is not one

    @cached_property
    def whole(self) -> bool:
        return bool(len(self.label) and self.size[self.label[0]] == len(self.label))

    def totals(self, values: Floats) -> Floats:
        """Sum (n,) or (n, s) values by label."""
        return sum_by(self.label, values, len(values))

    def means(self, values: Floats) -> Floats:
        """For each item, the mean of (n,) or (n, s) values over its group."""
        if self.whole:
            mean = (np.add.reduce(values, 0, np.float64) / len(values)).astype(values.dtype)
            return (
                np.full(values.shape, mean)
                if values.size < FEW
                else np.broadcast_to(mean, values.shape)
            )
        means: Floats = (self.totals(values)[self.label].T / self.own_size).T
        return means

    def center(self, values: Floats) -> Floats:
        return values - self.means(values)

    def weights(self, items: Ints) -> Floats:
        """(n,) weights that take the mean of these items in each group."""
        chosen = np.bincount(items, minlength=len(self.label)).astype(np.float64)
        return np.asarray(chosen / np.maximum(self.totals(chosen)[self.label], 1))

    def contrasts(self, items: Ints) -> Floats:
        """(n, len(items)): each item less its group's mean."""
        columns = np.zeros((len(self.label), len(items)))
        columns[items, np.arange(len(items))] = 1
        return self.center(columns)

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


class Forest:
    """Groups as they are joined: union-find."""

    def __init__(self) -> None:
        # An item's parent plus one, or one minus the size of the group that it roots
        self._room = self._parent = np.zeros(0, np.int32)
        self._groups: Groups | None = None

    @property
    def groups(self) -> Groups:
        if self._groups is None:
            self._groups = Groups(*_label(self._parent))
        return self._groups

    @property
    def whole(self) -> bool:
        """Whether all items are known to be one group."""
        return self._groups is not None and self._groups.whole

    def grow(self, n: int) -> None:
        if n > len(self._parent):
            self._room, self._groups = grown(self._room, n), None
            self._parent = self._room[:n]

    def clear(self) -> None:
        self._parent[:], self._groups = 0, None

    def join(self, a: Ints, b: Ints, won: Floats, lost: Floats, edges: Ints) -> int:
        """Unite the ends of those edges that have results. Returns the largest group swallowed."""
        return self._after(_join(self._parent, a, b, won, lost, edges))

    def join_runs(self, members: Ints, start: Ints, stop: Ints) -> int:
        """The same for the members of each run."""
        return self._after(_join_runs(self._parent, members, start, stop))

    def _after(self, joined: int) -> int:
        self._groups = None if joined else self._groups
        return joined


def sum_by(label: Ints, values: Floats, labels: int) -> Floats:
    """Of (r,) or (r, s) values."""
    columns = values[:, None] if values.ndim == 1 else values
    return _sum_by(label, columns, labels).reshape(labels, *values.shape[1:])


@kernel
def _unite(parent: Ints, a: int, b: int) -> int:
    """The size of the group that was swallowed; negative once no other is left."""
    i, j = a, b
    while parent[i] > 0:
        i = parent[i] - 1
    while parent[j] > 0:
        j = parent[j] - 1
    if a != i:
        parent[a] = i + 1
    if b != j:
        parent[b] = j + 1
    if i == j:
        return 0
    if parent[i] > parent[j]:
        i, j = j, i
    size = 1 - parent[j]
    parent[i], parent[j] = parent[i] - size, i + 1
    return int(-size if 1 - parent[i] == len(parent) else size)


@kernel
def _join(parent: Ints, a: Ints, b: Ints, won: Floats, lost: Floats, edges: Ints) -> int:
    largest = 0
    for e in edges:
        if (parent[a[e]] != parent[b[e]] or parent[a[e]] <= 0) and won[e] + lost[e] > 0:
            size = _unite(parent, a[e], b[e])
            largest = max(largest, abs(size))
            if size < 0:
                break
    return largest


@kernel
def _join_runs(parent: Ints, members: Ints, start: Ints, stop: Ints) -> int:
    largest = 0
    for run in range(len(start)):
        for place in range(start[run] + 1, stop[run]):
            size = _unite(parent, members[place - 1], members[place])
            largest = max(largest, abs(size))
            if size < 0:
                return largest
    return largest


@kernel
def _label(parent: Ints) -> tuple[Ints, Floats]:
    label, size = np.empty(len(parent), np.int32), np.zeros(len(parent))
    for item in range(len(parent)):
        root = item
        while parent[root] > 0:
            root = parent[root] - 1
        label[item] = root
        if root == item:
            size[item] = 1 - parent[item]
        else:
            parent[item] = root + 1
    return label, size


@kernel
def _sum_by(label: Ints, values: Floats, labels: int) -> Floats:
    totals = np.zeros((labels, values.shape[1]))
    for item in range(len(label)):
        for column in range(values.shape[1]):
            totals[label[item], column] += values[item, column]
    return totals
