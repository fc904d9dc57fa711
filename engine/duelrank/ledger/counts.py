"""Each tally's signed counts, and how many of them were sent with which item on side a.

A retraction may come before its event, or name other sides. So the sums are kept signed, which
makes them independent of order, and are clamped only on their way to a view.
"""

from copy import copy
from typing import Self

import numpy as np

from duelrank.arrays.compiled import ALL, DUST, Floats, Ints, Mask, Rows, kernel

# Where a row had its tally's item `a`. The first two index `sides`.
ON_A, ON_B, UNSIDED = 0, 1, 2

_NO_SIDES: Floats = np.zeros((4, 2, 0))


class Counts:
    """Arrays are laid out by column, so that outcomes which never occur take no memory."""

    def __init__(self) -> None:
        self.unmatched = 0.0  # the weight of retractions that have found no event
        self._size = 0
        self._totals: Floats = np.zeros((2, 4), order="F")
        self._sides: Floats | None = None
        self._sides_astray = False  # Some have been negative, or more than their total.

    @property
    def sided(self) -> bool:
        return self._sides is not None

    def keep_sides(self) -> None:
        self._sides = np.zeros((len(self._totals), 2, 4), order="F")

    def grow(self, size: int) -> None:
        if size > len(self._totals):
            self._move(size + size // 2 + 16)
        self._size = size

    def add(
        self, tally: Ints, outcome: Ints, side: Ints, weight: Floats, report: bool
    ) -> tuple[Floats, Floats | None]:
        """Add rows. If `report`, return what each changes of the two arrays of `clamped`.

        An empty `weight` is all ones, and an empty `side` all UNSIDED.
        """
        changes = np.zeros((4, len(tally) * report))
        sides, moves = _NO_SIDES, _NO_SIDES
        if self._sides is not None:
            sides, moves = self._sides.T, np.zeros((4, 2, len(tally) * report))
        debt, astray = _add(self._totals.T, sides, tally, outcome, side, weight, changes, moves)
        self._sides_astray |= astray
        self.unmatched += debt
        if self.unmatched < DUST:
            self.unmatched = 0.0
        return changes.T, moves.T if self.sided else None

    def clamped(self) -> tuple[Floats, Floats | None]:
        """`Entries.counts` and `Entries.sides`, which are copied only if they need clamping."""
        totals = self._totals[: self._size]
        sides = None if self._sides is None else self._sides[: self._size]
        if self._sides is not None and self._sides_astray:
            sides = np.zeros((self._size, 2, 4), order="F")
            _clamp_all(self._totals.T, self._sides.T, sides.T)
        return np.maximum(totals, 0) if self.unmatched else totals, sides

    def held(self, tallies: Rows = ALL) -> Mask:
        """Which of these tallies have not been cancelled."""
        return np.asarray(self._totals[: self._size][tallies].any(axis=1))

    def owing(self) -> Mask:
        """Which tallies have a retraction that has found no event."""
        return np.asarray((self._totals[: self._size] < 0).any(axis=1))

    def results(self) -> Ints:
        """How many different outcomes each tally has."""
        return np.asarray(np.count_nonzero(self._totals[: self._size] > 0, axis=1))

    def rows(self) -> tuple[Ints, Ints, Ints, Floats]:
        """The first four arguments of an `add` that gives these counts, in order of tally."""
        if self._sides is None:
            tally, outcome = np.nonzero(self._totals[: self._size])
            return tally, outcome, np.zeros(0, np.uint8), self._totals[tally, outcome]
        parts = np.zeros((self._size, 3, 4), order="F")
        _split(self._totals.T, self._sides.T, parts.T)
        tally, side, outcome = np.nonzero(parts)
        return tally, outcome, side, parts[tally, side, outcome]

    def frozen(self) -> Self:
        frozen = copy(self)
        frozen._move(self._size)
        return frozen

    def _move(self, room: int) -> None:
        self._totals = _copied(self._totals[: self._size], room)
        if self._sides is not None:
            self._sides = _copied(self._sides[: self._size], room)


def _copied(array: Floats, room: int) -> Floats:
    """A copy with this many rows. Columns of zeros are not touched, and so take no memory."""
    larger = np.zeros((room, *array.shape[1:]), order="F")
    for column in np.ndindex(array.shape[1:]):
        if array[:, *column].any():
            larger[: len(array), *column] = array[:, *column]
    return larger


@kernel
def _plus(old: float, weight: float) -> float:
    new = old + weight
    return 0.0 if abs(new) < DUST + 1e-14 * abs(old) else new


@kernel
def _clamp(total: float, on_a: float, on_b: float) -> tuple[float, float]:
    """Sides that outweigh their total shrink alike, since neither is known to be the one gone."""
    total, on_a, on_b = max(total, 0.0), max(on_a, 0.0), max(on_b, 0.0)
    if on_a + on_b <= total:
        return on_a, on_b
    on_b = total - total * (on_a / (on_a + on_b))
    return total - on_b, on_b  # Subtracting twice makes their sum exact.


@kernel
def _add(
    totals: Floats,
    sides: Floats,
    tally: Ints,
    outcome: Ints,
    side: Ints,
    weight: Floats,
    changes: Floats,
    moves: Floats,
) -> tuple[float, bool]:
    """Note each change above zero. Return the total change below it, and if a side went astray."""
    debt, astray = 0.0, False
    for row in range(len(tally)):
        k, t = outcome[row], np.uint32(tally[row])
        amount = weight[row] if len(weight) else 1.0
        old = totals[k, t]
        new = totals[k, t] = _plus(old, amount)
        debt += min(old, 0.0) - min(new, 0.0)
        if changes.size:
            changes[k, row] = max(new, 0.0) - max(old, 0.0)
        if sides.size:
            was_a, was_b = _clamp(old, sides[k, ON_A, t], sides[k, ON_B, t])
            if len(side) and side[row] != UNSIDED:
                sides[k, side[row], t] = _plus(sides[k, side[row], t], amount)
            on_a, on_b = _clamp(new, sides[k, ON_A, t], sides[k, ON_B, t])
            astray |= (on_a != sides[k, ON_A, t]) | (on_b != sides[k, ON_B, t])
            if moves.size:
                moves[k, ON_A, row], moves[k, ON_B, row] = on_a - was_a, on_b - was_b
    return debt, astray


@kernel
def _clamp_all(totals: Floats, sides: Floats, out: Floats) -> None:
    for k in range(4):
        for t in range(out.shape[2]):
            on_a, on_b = _clamp(totals[k, t], sides[k, ON_A, t], sides[k, ON_B, t])
            if on_a or on_b:
                out[k, ON_A, t], out[k, ON_B, t] = on_a, on_b


@kernel
def _split(totals: Floats, sides: Floats, out: Floats) -> None:
    """Write each total as its two sides and the rest. Zeros are left, so they take no memory."""
    for k in range(4):
        for t in range(out.shape[2]):
            on_a, on_b = sides[k, ON_A, t], sides[k, ON_B, t]
            if totals[k, t] == 0 or min(totals[k, t], on_a, on_b) >= 0:
                # Retractions that named other sides leave no rows that cancel each other.
                on_a, on_b = _clamp(totals[k, t], on_a, on_b)
            for side, part in enumerate((on_a, on_b, _plus(totals[k, t], -on_a - on_b))):
                if part:
                    out[k, side, t] = part
