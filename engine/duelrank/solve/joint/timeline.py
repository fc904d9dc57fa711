"""Under drift, a score for each item and each period in which it played: the nodes."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from duelrank.arrays.compiled import ALL, Floats, Ints, Keys, kernel
from duelrank.arrays.index import Index
from duelrank.models.drift import Springs
from duelrank.solve.groups import Groups, sum_by
from duelrank.solve.joint.design import Teams

if TYPE_CHECKING:
    from duelrank.solve.joint.contests import Contests

DAY = 86_400
# The most that a score may wander within a period: 15 rating points. Finer periods forecast no
# better (`benchmarks.drift`).
STEP = 0.086


def period_for(drift: float, grain: int) -> int:
    """In seconds, for a variance of `drift` a second: a day times a power of two, or `grain`."""
    return max(math.ceil(DAY * 2.0 ** math.floor(math.log2(STEP**2 / drift / DAY))), grain)


@dataclass(frozen=True)
class Timeline:
    """It never changes, but the `index` passes to the one that `following` makes of it."""

    period: int
    index: Index  # the nodes, by their period and item
    members: Ints  # the node of each member of each row
    item: Ints  # (nodes,)
    slot: Ints  # (nodes,) the number of the period
    later: Ints  # the nodes that are not an item's first, in order of time
    earlier: Ints  # the node before each of those
    first: Ints  # (n,) -1 for an item without results
    last: Ints  # (n,)
    games: Floats  # (nodes,)
    before: Floats  # (nodes,) the item's games in earlier periods

    @classmethod
    def of(cls, contests: "Contests", period: int) -> Self:
        none = np.zeros(0, np.int32)
        empty = cls(period, Index(), none, none, none, none, none, none, none, *np.zeros((2, 0)))
        return empty.following(contests)

    def following(self, contests: "Contests") -> Self:
        """With the rows that have been added. Nodes keep their numbers."""
        design, index = contests.design, self.index
        rows = slice(int(design.start.searchsorted(np.int32(len(self.members)))), None)
        keys = self.keys(design.part(rows), contests.time[rows])
        index.add(np.unique(keys))  # Numbered in order of time, chains are walked in the cache.
        members = np.concatenate([self.members, index.add(keys)[0]])
        item, slot = index.keys.astype(np.uint32).view(np.int32), index.keys.view(np.int64) >> 32
        games = np.zeros((len(item), 2))
        replace(design, members=members).accumulate(ALL, contests.count, contests.count, games)
        chains = _chain(np.argsort(slot, kind="stable"), item, games[:, 1], contests.n)
        return type(self)(
            self.period, index, members, item, slot, *chains[:4], games[:, 1], chains[4]
        )

    def keys(self, design: Teams, time: Ints) -> Keys:
        """For each member of these consecutive rows. They sort by time."""
        slots = np.repeat(time // self.period, design.stop - design.start)
        items = design.members[len(design.members) - len(slots) :]
        return _key(slots, items)

    def springs(self, stiffness: float) -> Springs:
        """`stiffness` is that of a spring one second long."""
        seconds = self.period * (self.slot[self.later] - self.slot[self.earlier])
        return Springs(self.later, self.earlier, stiffness / seconds, len(self.item))

    def groups(self, of_items: Groups) -> Groups:
        label = self.first[of_items.label][self.item]
        return Groups(label, np.bincount(label, minlength=len(label)).astype(np.float64))

    def latest(self, values: Floats) -> Floats:
        """Each item's value at its last node, or zero."""
        return np.asarray((values[self.last].T * (self.last >= 0)).T)

    def totals(self, values: Floats) -> Floats:
        """Each item's sum over its nodes, of (nodes,) or (nodes, s) values."""
        return sum_by(self.item, values, len(self.last))

    @property
    def experience(self) -> Floats:
        return np.log1p(self.before)

    @property
    def experience_now(self) -> Floats:
        return np.log1p(self.latest(self.before + self.games))

    def covering(self, finer: "Timeline") -> Ints:
        """For each of its nodes, the one of these that holds its start, or the item's first."""
        slots = finer.slot * finer.period // self.period
        found = self.index.find(_key(slots, finer.item))
        return np.where(found < 0, self.first[finer.item], found)

    def padded(self, values: Floats) -> Floats:
        """New nodes take the value of the one before."""
        padded, new = np.pad(values, (0, len(self.item) - len(values))), self.later >= len(values)
        _copy(self.later[new], self.earlier[new], padded)
        return padded


def _key(slots: Ints, items: Ints) -> Keys:
    return np.asarray(slots << 32 | items).view(np.uint64)


@kernel
def _chain(order: Ints, item: Ints, games: Floats, n: int) -> tuple[Ints, Ints, Ints, Ints, Floats]:
    first, last = np.full(n, -1, np.int32), np.full(n, -1, np.int32)
    later, earlier = np.empty(len(order), np.int32), np.empty(len(order), np.int32)
    before, count = np.zeros(len(order)), 0
    for node in order:
        previous, last[item[node]] = last[item[node]], node
        if previous < 0:
            first[item[node]] = node
        else:
            later[count], earlier[count], count = node, previous, count + 1
            before[node] = before[previous] + games[previous]
    return later[:count], earlier[:count], first, last, before


@kernel
def _copy(to: Ints, source: Ints, values: Floats) -> None:
    for k in range(len(to)):
        values[to[k]] = values[source[k]]
