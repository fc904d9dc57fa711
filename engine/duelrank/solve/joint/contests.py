"""One view's duels and orders, as rows of a sparse design. It grows as `Graph` does."""

from typing import NamedTuple

import numpy as np

from duelrank.arrays.compiled import ALL, DUST, Floats, Ints, Mask, kernel
from duelrank.arrays.index import grown
from duelrank.arrays.lineups import UNPLACED, Lineups, spans
from duelrank.models.orders import CLOSES, ENDS_TIER, OPENS, PLACED, SIDE, Curvature
from duelrank.solve.graph import GAMES, LOSSES, TIES, WINS, follow_lists
from duelrank.solve.groups import Forest, Groups
from duelrank.solve.joint.design import Teams
from duelrank.solve.joint.hessian import Hessian


class Results(NamedTuple):
    """Of r line-ups. The last four arrays are empty where a view has no use for them."""

    lineups: Lineups
    counts: Floats  # (r, 4), signed
    factor: Floats  # (r,) on their weight
    x: Floats  # (r, k)
    margin: Floats  # (r,) NaN without scores
    time: Ints  # (r,)


class Kinds(NamedTuple):
    """What there has been so far."""

    duels: bool = False
    orders: bool = False
    tied_orders: bool = False
    teams: bool = False
    unequal: bool = False


class Contests:
    """A contest is a duel, with one row, or an order, with a row for each side.

    marks            (m,)    as in `Orders`
    count            (m,)    the weighted results of the row's contest
    won, lost, ties  (m,)    a duel's, as in `Graph`; zero in an order
    x, margin, time          as in `Results`, by row
    record           (n, 4)  as in `Graph`. To win an order is to come first.
    """

    def __init__(self, features: int) -> None:
        self.n = self.m = self.shape_changes = self._contests = 0
        self.events = self.weight = self.tied = 0.0
        self.kinds, self.seeds = Kinds(), np.zeros(0, np.uint64)
        self._first_row, self._first_member = np.zeros(1, np.int32), np.zeros(1, np.int32)
        self._against, self._members = np.zeros(0, np.int32), np.zeros(0, np.int32)
        self._marks, self._time = np.zeros(0, np.uint8), np.zeros(0, np.int64)
        self._count, self._won, self._lost, self._ties, self._margin = np.zeros((5, 0))
        self._x, self._record = np.zeros((0, features)), np.zeros((0, 4))
        # Each item's places in `members` form a linked list, counted from 1.
        self._first, self._next, self._linked = np.zeros(0, np.int32), np.zeros(1, np.int32), 0
        self._forest = Forest()
        self._reslice()

    def add(self, n: int, contest: Ints, results: Results) -> Ints:
        """Add results to contests, which are numbered by first appearance. Returns their rows."""
        lineups, counts, factor = results.lineups, results.counts, results.factor
        new = np.flatnonzero(np.diff(np.maximum.accumulate(np.append(self._contests - 1, contest))))
        self._append(lineups if len(new) == len(lineups) else lineups.take(new), new, results)
        self._record, self.n = grown(self._record, n), n
        self._reslice()
        self.events += add_records(self.record, lineups, counts, factor)
        weighted = counts * factor[:, None] if len(factor) else np.ascontiguousarray(counts)
        sums = self.count, self.won, self.lost, self.ties
        weight, tied, emptied = _add_counts(self._first_row, contest, weighted, *sums)
        self.weight, self.tied = self.weight + weight, self.tied + tied
        if emptied:
            self.weight = float(self.count[self.opens].sum())
            self._forest.clear()
        self.shape_changes += self._join(np.arange(self._contests) if emptied else contest) > 8
        self.shape_changes += emptied
        return spans(self._first_row, contest)[1]

    def fade(self, factor: float) -> None:
        for array in (self.count, self.won, self.lost, self.ties, self.games):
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
    def opens(self) -> Ints:
        """Each contest's first row."""
        return self._first_row[: self._contests]

    @property
    def design(self) -> Teams:
        """Over the items, without features."""
        bounds = self._first_member[: self.m + 1]
        return Teams(bounds[:-1], self._against[: self.m], bounds[1:], self.members, self.x[:, :0])

    def gram(self, weight: Floats) -> Hessian:
        """XᵀWX of `design`, for weights on its duels."""
        design, none, totals = self.design, np.zeros(0), np.zeros((self.n, 2))
        design.accumulate(ALL, weight, weight, totals)
        weights = Curvature(weight, none, none), np.zeros(self.n), np.maximum(totals[:, 1], 1)
        return Hessian(design, self.marks, *weights, design, None, None)

    def ends(self, rows: Ints) -> Ints:
        """The items in these rows, with repeats."""
        return self.members[spans(self._first_member, rows)[1]].astype(np.intp)

    def edges_of(self, items: Ints, most: int) -> Ints | None:
        """The rows of these items' contests; None if there are more than `most`."""
        most = most * self._contests // self.m
        if len(items) * len(self.members) > most * self.n:
            return None
        self._first, self._next = (
            grown(self._first, self.n),
            grown(self._next, len(self.members) + 1),
        )
        self._linked = _link(self.members, self._linked, self._first, self._next)
        if (places := follow_lists(self._first[items], self._next, most)) is None:
            return None
        starts = self._first_member[: self.m + 1].searchsorted(np.sort(places), "right") - 1
        contests = self.opens.searchsorted(starts.astype(np.int32), "right") - 1
        return spans(self._first_row, contests.astype(np.int32))[1]

    def _append(self, lineups: Lineups, new: Ints, results: Results) -> None:
        rows, used = _rows(lineups), len(self.members)
        start, m, contests = self.m, self.m + int(rows.sum()), self._contests + len(lineups)
        self._first_row = grown(self._first_row, contests + 1)
        self._first_row[self._contests + 1 : contests + 1] = start + rows.cumsum()
        self._first_member = grown(self._first_member, m + 1)
        self._members = grown(self._members, used + len(lineups.members))
        self._members[used : used + len(lineups.members)] = lineups.members
        self._against, self._marks, self._x = (
            grown(each, m) for each in (self._against, self._marks, self._x)
        )
        self._count, self._won, self._lost, self._ties = (
            grown(each, m) for each in (self._count, self._won, self._lost, self._ties)
        )
        found = _write_rows(
            lineups, *(a[start:] for a in (self._first_member, self._against, self._marks))
        )
        self.kinds = Kinds(*np.logical_or(self.kinds, found).tolist())
        if results.x.size:
            self._x[start:m] = np.repeat(results.x[new], rows, axis=0)
        if len(results.margin):
            self._margin = grown(self._margin, m)
            self._margin[start:m] = np.repeat(results.margin[new], rows)
        if len(results.time):
            self._time = grown(self._time, m)
            self._time[start:m] = np.repeat(results.time[new], rows)
        self.m, self._contests = m, contests

    def _join(self, contests: Ints) -> int:
        self._forest.grow(self.n)
        if self._forest.whole:
            return 0
        played = contests[self.count[self._first_row[contests]] > 0]
        start, stop = (self._first_member[self._first_row[played + k]] for k in (0, 1))
        return self._forest.join_runs(self.members, start, stop)

    def _reslice(self) -> None:
        m = self.m
        self.marks, self.members = self._marks[:m], self._members[: self._first_member[m]]
        self.count, self.won, self.lost = self._count[:m], self._won[:m], self._lost[:m]
        self.ties, self.x, self.record = self._ties[:m], self._x[:m], self._record[: self.n]
        self.margin, self.time = self._margin[:m], self._time[:m]


def rows_of(lineups: Lineups) -> tuple[Teams, Ints]:
    """The design and the marks of these line-ups, each as a contest of its own."""
    m = int(_rows(lineups).sum())
    bounds, against, marks = np.zeros(m + 1, np.int32), np.zeros(m, np.int32), np.zeros(m, np.uint8)
    _write_rows(lineups, bounds, against, marks)
    return Teams(bounds[:-1], against, bounds[1:], lineups.members, np.zeros((m, 0))), marks


def _rows(lineups: Lineups) -> Ints:
    sides = np.diff(lineups.first_side)
    return np.where(sides == 2, 1, sides)


def _write_rows(lineups: Lineups, first_member: Ints, against: Ints, marks: Ints) -> Kinds:
    """Write the rows of these line-ups, whose members start at `first_member[0]`."""
    sides = lineups.first_side, lineups.first_member, lineups.places
    return Kinds(*_lay_out(*sides, first_member, against, marks))


def add_records(
    record: Floats, lineups: Lineups, counts: Floats, factor: Floats, shown: Mask | None = None
) -> float:
    """Returns the number of events. Only `shown` sides count, and only where two are."""
    sides = lineups.first_side, lineups.first_member, lineups.members, lineups.places
    every = np.zeros(0, np.bool_)
    counts = np.ascontiguousarray(counts)
    return _add_records(record, *sides, counts, factor, every if shown is None else shown)


@kernel
def _lay_out(
    first_side: Ints, first: Ints, places: Ints, first_member: Ints, against: Ints, marks: Ints
) -> tuple[bool, bool, bool, bool, bool]:
    duels = orders = tied = teams = unequal = False
    row, offset = 0, first_member[0]
    for lineup in range(len(first_side) - 1):
        low, high = first_side[lineup], first_side[lineup + 1]
        for side in range(low, high):
            teams |= first[side + 1] - first[side] > 1
            unequal |= first[side + 1] - first[side] != first[low + 1] - first[low]
        if high - low == 2:
            against[row], first_member[row + 1] = offset + first[low + 1], offset + first[high]
            marks[row], row, duels = OPENS, row + 1, True
            continue
        for side in range(low, high):
            placed, closes = places[side] != UNPLACED, side == high - 1
            ends = closes or places[side] != places[side + 1]
            marks[row] = SIDE + OPENS * (side == low) + PLACED * placed
            marks[row] += ENDS_TIER * ends + CLOSES * closes
            against[row] = first_member[row + 1] = offset + first[side + 1]
            row, orders, tied = row + 1, True, tied or (placed and not ends)
    return duels, orders, tied, teams, unequal


@kernel
def _add_counts(
    first_row: Ints,
    contest: Ints,
    counts: Floats,
    count: Floats,
    won: Floats,
    lost: Floats,
    ties: Floats,
) -> tuple[float, float, bool]:
    weight = tied = 0.0
    emptied = False
    for k in range(len(contest)):
        low, high = first_row[contest[k]], first_row[contest[k] + 1]
        even = counts[k, 2] + counts[k, 3]
        games = counts[k, 0] + counts[k, 1] + even
        dust = DUST - 1e-14 * games if games < 0 else -np.inf
        if high - low == 1:
            won[low] += counts[k, 0] + even / 2
            lost[low] += counts[k, 1] + even / 2
            won[low] *= won[low] > dust
            lost[low] *= lost[low] > dust
            ties[low] += even
        total = count[low] + games if count[low] + games > dust else 0.0
        for row in range(low, high):
            count[row] = total
        weight, tied, emptied = weight + games, tied + even, emptied or (games < 0 and not total)
    return weight, tied, emptied


@kernel
def _add_records(
    record: Floats,
    first_side: Ints,
    first_member: Ints,
    members: Ints,
    places: Ints,
    counts: Floats,
    factor: Floats,
    shown: Mask,
) -> float:
    events = 0.0
    for k in range(len(counts)):
        low, high = first_side[k], first_side[k + 1]
        sides, best, leaders = 0, -1, 0
        for side in range(low, high):
            if not len(shown) or shown[side]:
                best = places[side] if best < 0 else best
                sides, leaders = sides + 1, leaders + (places[side] == best)
        if sides < 2 or best == UNPLACED:
            continue
        ahead, behind, even = counts[k, 0], counts[k, 1], counts[k, 2] + counts[k, 3]
        games = ahead + behind + even
        events, weighted = events + games, games * (factor[k] if len(factor) else 1.0)
        for side in range(low, high):
            wins, losses, ties = behind, ahead, even
            if places[side] == best:
                wins, losses, ties = (ahead, behind, even) if leaders == 1 else (0.0, 0.0, games)
            if not len(shown) or shown[side]:
                for place in range(first_member[side], first_member[side + 1]):
                    item = np.uint32(members[place])
                    record[item, WINS] += wins
                    record[item, LOSSES] += losses
                    record[item, TIES] += ties
                    record[item, GAMES] += weighted
    return events


@kernel
def _link(members: Ints, start: int, first: Ints, following: Ints) -> int:
    for place in range(start, len(members)):
        item = np.uint32(members[place])
        following[place + 1], first[item] = first[item], place + 1
    return len(members)
