"""Line-ups in flat arrays: each has two or more sides, and each side one or more members."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from duelrank.arrays.compiled import Ints, kernel

UNPLACED = np.iinfo(np.int32).max


@dataclass(frozen=True)
class Lineups:
    """With two sides, a line-up is a duel and does not say who won; its places are 1 and 2.

    With more, it is an order. Its sides come best first, and equal places are a tie.
    """

    first_side: Ints  # (r + 1,) where each line-up's sides start
    first_member: Ints  # (s + 1,) where each side's members start
    members: Ints
    places: Ints  # (s,)

    @classmethod
    def of_pairs(cls, a: Ints, b: Ints) -> Self:
        starts, places = np.arange(2 * len(a) + 1, dtype=np.int32), np.array([1, 2], np.int32)
        members = np.stack([a, b], axis=1, dtype=np.int32).ravel()
        return cls(starts[::2].copy(), starts, members, np.tile(places, len(a)))

    def __len__(self) -> int:
        return len(self.first_side) - 1

    def take(self, rows: Ints) -> Self:
        first_side, sides = spans(self.first_side, rows)
        first_member, members = spans(self.first_member, sides)
        return type(self)(first_side, first_member, self.members[members], self.places[sides])


@kernel
def spans(starts: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Lay these rows of a ragged array end to end: their new starts, and each old position."""
    packed = np.zeros(len(rows) + 1, np.int32)
    for k, row in enumerate(rows):
        packed[k + 1] = packed[k] + starts[row + 1] - starts[row]
    positions = np.empty(packed[-1], np.int32)
    for k, row in enumerate(rows):
        for offset in range(packed[k + 1] - packed[k]):
            positions[packed[k] + offset] = starts[row] + offset
    return packed, positions
