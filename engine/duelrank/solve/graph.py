"""The comparison graph of one view. It grows at a cost that follows what is added."""

import numpy as np

from duelrank.arrays.compiled import DUST, Floats, Ints, kernel
from duelrank.arrays.index import grown
from duelrank.solve.design import Pairs
from duelrank.solve.groups import Forest, Groups
from duelrank.solve.linear.laplacian import Laplacian

WINS, LOSSES, TIES, GAMES = range(4)


class Graph:
    """Edges between items; a pair has one edge for each distinct vector of features.

    a, b       (m,)    the items of each edge
    won, lost  (m,)    a's weighted wins and losses, with a tie as half of each
    ties       (m,)    the weighted ties among those
    x          (m, k)  features
    record     (n, 4)  WINS, LOSSES and TIES as counted, and GAMES as weighted

    Edges are only ever appended, so a slice of `a`, `b` or `x` never changes.
    """

    def __init__(self, features: int) -> None:
        self.n = self.m = 0
        self.events = 0.0
        self.weight = self.tied = 0.0  # the weighted totals of all results, and of ties
        self.shape_changes = 0  # counts removed edges, and joins of two sizeable groups
        self._a, self._b = np.zeros(0, np.int32), np.zeros(0, np.int32)
        self._won, self._lost, self._x = np.zeros(0), np.zeros(0), np.zeros((0, features))
        self._ties, self._record = np.zeros(0), np.zeros((0, 4))
        # Each item's edges form a linked list of ends: 2·edge + side + 1, with 0 for the last.
        self._first, self._next = np.zeros(0, np.int32), np.zeros(0, np.int32)
        self._forest = Forest()
        self._reslice()

    def add(
        self, n: int, edge: Ints, a: Ints, b: Ints, counts: Floats, factor: Floats, x: Floats
    ) -> None:
        """Add (r, 4) signed `counts` to edges, each weighted by `factor` unless that is empty.

        New edges must be numbered in order of first appearance. `n` is the number of items.
        """
        m = max(self.m, int(edge.max(initial=-1)) + 1)
        self._a, self._b, self._won, self._lost, self._x = (
            grown(array, m) for array in (self._a, self._b, self._won, self._lost, self._x)
        )
        self._ties, self._next = grown(self._ties, m), grown(self._next, 2 * m + 1)
        self._record, self._first = grown(self._record, n), grown(self._first, n)
        self._forest.grow(n)
        if x.size:
            self._x[edge] = x
        _link(self._a, self._b, self._first, self._next, self.m, edge, a, b)
        outcomes = tuple(map(np.ascontiguousarray, counts.T))
        events, weight, tied, emptied = _add_counts(
            self._a, self._won, self._lost, self._ties, self._record, edge, a, b, outcomes, factor
        )
        self.events += events
        self.weight += weight
        self.tied += tied
        if emptied:
            self.weight = float(self._won.sum() + self._lost.sum())  # Rounding may have left none.
            self._forest.clear()
            edge = np.arange(m, dtype=np.int32)
        joined = self._forest.join(self._a, self._b, self._won, self._lost, edge)
        self.shape_changes += emptied or joined > 8
        self.n, self.m = n, m
        self._reslice()

    def fade(self, factor: float) -> None:
        """Scale every weight."""
        for array in (self.won, self.lost, self.games, *[self.ties] * (self.tied != 0)):
            array *= factor
        self.weight *= factor
        self.tied *= factor

    @property
    def groups(self) -> Groups:
        return self._forest.groups

    @property
    def games(self) -> Floats:
        return self.record[:, GAMES]

    @property
    def design(self) -> Pairs:
        """Over the items, without features."""
        return Pairs(self.a, self.b, self.x[:, :0])

    def gram(self, weight: Floats) -> Laplacian:
        """XᵀWX of `design`."""
        return Laplacian.of(self.a, self.b, weight, np.zeros(self.n))

    def ends(self, edges: Ints) -> Ints:
        """The items at these edges, with repeats."""
        return np.concatenate([self.a.take(edges), self.b.take(edges)], dtype=np.intp)

    def edges_of(self, items: Ints, most: int) -> Ints | None:
        """The edges at these items, with repeats; None if there are more than `most`."""
        if len(items) * 2 * self.m > most * self.n:
            return None
        ends = follow_lists(self._first[items], self._next, most)
        return None if ends is None else np.right_shift(ends, 1, out=ends)

    def _reslice(self) -> None:
        self.a, self.b, self.x = self._a[: self.m], self._b[: self.m], self._x[: self.m]
        self.won, self.lost = self._won[: self.m], self._lost[: self.m]
        self.ties, self.record = self._ties[: self.m], self._record[: self.n]


def follow_lists(firsts: Ints, following: Ints, most: int) -> Ints | None:
    """The entries of linked lists that count from 1, each less one; None if over `most`."""
    entries = np.empty(most + len(firsts), np.int32)
    count = _walk(firsts, following, entries, most)
    return entries[:count] if count <= most else None


@kernel
def _link(
    ends_a: Ints, ends_b: Ints, first: Ints, following: Ints, m: int, edge: Ints, a: Ints, b: Ints
) -> None:
    for row in range(len(edge)):
        if edge[row] == m:
            i, j = np.uint32(a[row]), np.uint32(b[row])
            ends_a[m], ends_b[m] = i, j
            following[2 * m + 1], following[2 * m + 2] = first[i], first[j]
            first[i], first[j] = 2 * m + 1, 2 * m + 2
            m += 1


@kernel
def _add_counts(
    ends_a: Ints,
    won: Floats,
    lost: Floats,
    edge_ties: Floats,
    record: Floats,
    edge: Ints,
    a: Ints,
    b: Ints,
    counts: tuple[Floats, ...],
    factor: Floats,
) -> tuple[float, float, float, bool]:
    events = weight = tied = 0.0
    emptied = False
    for row in range(len(edge)):
        e, i, j = np.uint32(edge[row]), np.uint32(a[row]), np.uint32(b[row])
        wins, losses, ties = counts[0][row], counts[1][row], counts[2][row] + counts[3][row]
        if ends_a[e] != i:
            i, j, wins, losses = j, i, losses, wins
        scale, games = factor[row] if len(factor) else 1.0, wins + losses + ties
        won[e] += scale * (wins + ties / 2)
        lost[e] += scale * (losses + ties / 2)
        if ties:  # Pages that are never written take no memory.
            edge_ties[e] += scale * ties
        for item, own, other in ((i, wins, losses), (j, losses, wins)):
            record[item, WINS] += own
            record[item, LOSSES] += other
            record[item, TIES] += ties
            record[item, GAMES] += scale * games
        events, weight, tied = events + games, weight + scale * games, tied + scale * ties
        if games < 0:
            won[e] *= won[e] > DUST - 1e-14 * games
            lost[e] *= lost[e] > DUST - 1e-14 * games
            emptied |= won[e] + lost[e] == 0
    return events, weight, tied, emptied


@kernel
def _walk(ends: Ints, following: Ints, entries: Ints, most: int) -> int:
    """Follow many lists in step, so that their cache misses overlap."""
    count, alive = 0, len(ends)
    while alive and count <= most:
        remaining = 0
        for end in ends[:alive]:
            if end:
                entries[count] = end - 1
                ends[remaining] = following[end]
                count, remaining = count + 1, remaining + 1
        alive = remaining
    return count
