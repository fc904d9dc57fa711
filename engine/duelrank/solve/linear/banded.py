"""A direct solver for small graphs, and for long thin ones such as ladders.

Edges join only the same or adjacent levels of a breadth-first search, so in that order the
Laplacian is block tridiagonal. Iteration is slowest on exactly the graphs whose levels are narrow.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, kernel
from duelrank.solve.groups import Groups
from duelrank.solve.linear.laplacian import Laplacian

WIDEST = 1_000  # items in a level
LARGEST = 40_000_000  # entries in all diagonal blocks
NARROWEST = 32  # Thinner levels are merged, to make fewer calls.


@dataclass(frozen=True)
class Levels:
    order: Ints  # the items that have results, level by level
    bounds: list[int]  # where each block starts in `order`, and where the last one ends

    @classmethod
    def of(cls, system: Laplacian, groups: Groups) -> Self | None:
        """None if the graph is too wide."""
        starts, neighbours = _adjacency(system.a, system.b, groups.label)
        roots = groups.roots
        for _ in range(2):  # The second search starts from an end, where the first finished.
            order, opens = _search(starts, neighbours, roots)
            roots = order[np.cumsum(groups.size[groups.roots]).astype(np.int64) - 1]
        bounds = [0]
        for start in np.flatnonzero(opens).tolist():
            if start - bounds[-1] >= NARROWEST:
                bounds.append(start)
        bounds.append(len(order))
        sizes = np.diff(bounds)
        return cls(order, bounds) if sizes.max() <= WIDEST and sizes @ sizes <= LARGEST else None

    def of_items(self, n: int) -> Ints:
        """Each item's block, or -1."""
        level = np.full(n, -1, np.int32)
        level[self.order] = np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))
        return level


class Banded:
    """The block LU factors of a Laplacian, which may be complex.

    A group that the ridge hardly holds is pinned at one item, which leaves differences unchanged.
    """

    def __init__(self, system: Laplacian, groups: Groups, levels: Levels) -> None:
        self._order, self._n = levels.order, len(system.ridge)
        self._blocks = [slice(*pair) for pair in pairwise(levels.bounds)]
        diagonal = system.diagonal * (1 + 1e-14)  # or an edge lost to rounding makes it singular
        roots = groups.roots
        held = groups.totals(system.ridge.real) > 1e-9 * groups.totals(diagonal.real)
        diagonal[roots] += np.where(held[roots], 0, diagonal[roots].real)

        # Each block's rows are stored as one strip over the previous, own and next columns.
        bounds = np.array([0, *levels.bounds, levels.bounds[-1]])
        sizes, widths = np.diff(levels.bounds), bounds[3:] - bounds[:-3]
        row_ends = np.cumsum(np.repeat(widths, sizes))
        origin, column = np.full(self._n, -1), np.full(self._n, -1)
        origin[self._order] = row_ends - np.repeat(widths + bounds[:-3], sizes)
        column[self._order] = np.arange(len(self._order))
        strips = np.zeros(row_ends[-1], diagonal.dtype)
        strips[origin[self._order] + column[self._order]] = diagonal[self._order]
        _fill(strips, origin, column, groups.label, system.a, system.b, system.at_a, system.at_b)

        self._forward: list[
            Floats
        ] = []  # [−inverse @ lower block, inverse], of each Schur complement
        self._carry: list[Floats] = []  # inverse @ upper block
        carry, before = np.zeros((0, sizes[0])), 0
        for block, size, width in zip(self._blocks, sizes, widths, strict=True):
            end = row_ends[block.stop - 1]
            strip = strips[end - size * width : end].reshape(size, width)
            lower, own, upper = np.split(strip, [before, before + size], axis=1)
            inverse = np.linalg.inv(own - lower @ carry)
            carry, before = inverse @ upper, int(size)
            self._forward.append(np.hstack([-inverse @ lower, inverse]))
            self._carry.append(carry)

    def solve(self, targets: Floats) -> Floats:
        """For (n,) or (n, s) targets. Items that had no results when it was made get zeros."""
        ordered = targets[self._order].astype(self._carry[0].dtype, copy=False)
        for block, forward in zip(self._blocks, self._forward, strict=True):
            ordered[block] = forward.dot(ordered[block.stop - forward.shape[1] : block.stop])
        for block, carry in zip(self._blocks[::-1], self._carry[::-1], strict=True):
            ordered[block] -= carry.dot(ordered[block.stop : block.stop + carry.shape[1]])
        solution = np.zeros(targets.shape, ordered.dtype)
        solution[self._order] = ordered
        return solution

    def inverse_diagonal(self) -> Floats:
        """For a symmetric system, by the recurrence for the inverse's diagonal blocks."""
        diagonal, block = np.zeros(self._n, self._carry[0].dtype), np.zeros((0, 0))
        for k in reversed(range(len(self._blocks))):
            inverse = self._forward[k][:, -len(self._forward[k]) :]
            block = inverse + self._carry[k] @ block @ self._carry[k].T
            diagonal[self._order[self._blocks[k]]] = block.diagonal()
        return diagonal


@kernel
def _adjacency(a: Ints, b: Ints, label: Ints) -> tuple[Ints, Ints]:
    starts = np.zeros(len(label) + 2, np.int32)
    for e in range(len(a)):
        starts[a[e] + 2] += 1
        starts[b[e] + 2] += 1
    for item in range(len(label)):
        starts[item + 2] += starts[item + 1]
    neighbours = np.empty(2 * len(a), np.int32)
    for e in range(len(a)):
        for i, j in ((a[e], b[e]), (b[e], a[e])):
            neighbours[starts[i + 1]] = j if label[i] == label[j] else i  # an emptied edge
            starts[i + 1] += 1
    return starts, neighbours


@kernel
def _search(starts: Ints, neighbours: Ints, roots: Ints) -> tuple[Ints, Ints]:
    """Items in breadth-first order from each root in turn, and a mark where each level opens."""
    n = len(starts) - 2
    order, opens, depth = np.empty(n, np.int32), np.zeros(n, np.int32), np.zeros(n, np.int32)
    done = found = 0
    for root in roots:
        order[found], opens[found], depth[root] = root, 1, 1
        found += 1
        while done < found:
            item = order[done]
            done += 1
            for position in range(starts[item], starts[item + 1]):
                other = neighbours[position]
                if not depth[other]:
                    order[found], depth[other] = other, depth[item] + 1
                    opens[found] = depth[other] != depth[order[found - 1]]
                    found += 1
    return order[:found], opens[:found]


@kernel
def _fill(
    strips: Floats,
    origin: Ints,
    column: Ints,
    label: Ints,
    a: Ints,
    b: Ints,
    at_a: Floats,
    at_b: Floats,
) -> None:
    for e in range(len(a)):
        if label[a[e]] == label[b[e]]:
            strips[origin[a[e]] + column[b[e]]] -= at_b[e]
            strips[origin[b[e]] + column[a[e]]] -= at_a[e]
