"""Bring rows of one line-up together, however they list its sides, members and places."""

import numpy as np

from duelrank.arrays.compiled import Ints, Keys, Mask, kernel
from duelrank.arrays.index import SEED, Index, grown
from duelrank.arrays.lineups import UNPLACED, Lineups


class LineupTable:
    """Distinct line-ups, numbered in order of first appearance. It only ever appends."""

    def __init__(self) -> None:
        self.values: Lineups | None = None  # replaced, never changed in place
        self._index = Index()
        self._arrays = [np.zeros(size, np.int32) for size in (1, 1, 0, 0)]  # with spare room

    def add(self, lineups: Lineups, items: Ints) -> tuple[Ints, Mask]:
        """Each one's number, and whether it is a duel with its sides the other way round."""
        standard, keys, turned = standardized(lineups, items)
        held = self._index.size
        self._index.reserve(held + len(keys))
        numbers, firsts = self._index.add(keys)
        if len(firsts):
            self._append(standard if len(firsts) == len(keys) else standard.take(firsts), held)
        return numbers, turned

    def _append(self, new: Lineups, held: int) -> None:
        sides = int(self._arrays[0][held])
        members = int(self._arrays[1][sides])
        tails = new.first_side + sides, new.first_member + members, new.members, new.places
        filled = []
        for k, (start, tail) in enumerate(zip((held, sides, members, sides), tails, strict=True)):
            self._arrays[k] = grown(self._arrays[k], start + len(tail))
            self._arrays[k][start : start + len(tail)] = tail
            filled.append(self._arrays[k][: start + len(tail)])
        self.values = Lineups(*filled)


def standardized(lineups: Lineups, items: Ints) -> tuple[Lineups, Keys, Mask]:
    """Each in its one spelling, with its members renumbered; its hash; and if a duel was turned.

    Members ascend. Sides go by place, which a duel ignores, and then by their first member.
    Places are one more than the number of sides ahead: 1, 2, 2, 4.
    """
    first_side, first_member = lineups.first_side, lineups.first_member
    members = items[lineups.members]
    sides, places, turned = _arrange(first_side, first_member, members, lineups.places)
    first_member, members, keys = _lay_out(first_side, first_member, members, sides, places, SEED)
    return Lineups(first_side, first_member, members, places), keys, turned


@kernel
def _sort(values: Ints, start: int, end: int, along: Ints) -> None:
    """Shellsort, which for a short run is an insertion sort. `along`, unless empty, moves too."""
    gap = 1
    while 9 * gap < end - start:
        gap = 3 * gap + 1
    while gap:
        for k in range(start + gap, end):
            at = k
            while at >= start + gap and values[at - gap] > values[at]:
                values[at], values[at - gap] = values[at - gap], values[at]
                if len(along):
                    along[at], along[at - gap] = along[at - gap], along[at]
                at -= gap
        gap //= 3


@kernel
def _arrange(
    first_side: Ints, first_member: Ints, members: Ints, places: Ints
) -> tuple[Ints, Ints, Mask]:
    """Sort each side's members in place. Return the sides in order, and their new places."""
    sides, ranks = np.arange(len(places)).astype(np.int32), np.empty(len(places), np.int32)
    precedence, turned = np.empty(len(places), np.int64), np.zeros(len(first_side) - 1, np.bool_)
    nothing = sides[:0]
    for row in range(len(turned)):
        start, end = first_side[row], first_side[row + 1]
        duel = end - start == 2
        for side in range(start, end):
            if first_member[side + 1] - first_member[side] > 1:
                _sort(members, first_member[side], first_member[side + 1], nothing)
            place = 0 if duel else np.int64(places[side])
            precedence[side] = (place << 32) + members[first_member[side]]
        _sort(precedence, start, end, sides)
        turned[row] = duel and sides[start] != start
        for k in range(start, end):
            ranks[k] = k - start + 1
            if not duel and places[sides[k]] == UNPLACED:
                ranks[k] = UNPLACED
            elif not duel and k > start and places[sides[k]] == places[sides[k - 1]]:
                ranks[k] = ranks[k - 1]
    return sides, ranks, turned


@kernel
def _lay_out(
    first_side: Ints, first_member: Ints, members: Ints, sides: Ints, places: Ints, seed: int
) -> tuple[Ints, Ints, Keys]:
    """The members with their sides in this order, and a hash of each line-up."""
    starts, moved = np.zeros(len(first_member), np.int32), np.empty(len(members), np.int32)
    keys, scramble = np.empty(len(first_side) - 1, np.uint64), np.uint64(4 * seed + 3)
    filled = 0
    for row in range(len(keys)):
        key = np.uint64(seed)
        for k in range(first_side[row], first_side[row + 1]):
            mark = np.uint64(places[k]) << np.uint64(32)  # on a side's first member only
            for at in range(first_member[sides[k]], first_member[sides[k] + 1]):
                moved[filled] = members[at]
                key = (key + mark + np.uint32(members[at])) * scramble
                key = (key ^ (key >> np.uint64(32))) * scramble
                key ^= key >> np.uint64(29)
                filled, mark = filled + 1, np.uint64(0)
            starts[k + 1] = filled
        keys[row] = key
    return starts, moved, keys
