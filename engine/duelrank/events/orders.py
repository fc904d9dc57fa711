"""Read the fields `order`, `unplaced` and `places`."""

from collections.abc import Mapping

import numpy as np

from duelrank.events.columns import Column, Floats, Ints, Lists, filled
from duelrank.events.lineups import UNPLACED
from duelrank.events.lists import as_lists, only
from duelrank.events.numbers import Numbers
from duelrank.events.sieve import Sieve

FIELDS = ("order", "unplaced", "places")


def lists_in(columns: Mapping[str, Column], size: int) -> tuple[dict[str, Lists], Sieve]:
    """The lists of those fields, and the objections to their other values."""
    found, odd = {}, Sieve(size)
    for field in (each for each in FIELDS if each in columns):
        lists, listed = as_lists(columns[field])
        if not listed.all():
            cause = f"{field} must be a list"
            odd.refuse(~listed & filled(columns[field]), lambda _, cause=cause: cause)  # type: ignore[misc]
        if (lists := only(lists, listed)).sizes.any():
            found[field] = lists
    return found, odd


def places_of(
    sides: Ints, placed: Ints, given: Lists | None, numbers: Numbers, sieve: Sieve
) -> Ints:
    """Each side's place, where a row's first `placed` of its `sides` are in its order.

    A place is 1 more than the number of sides ahead, however it was written.
    """
    row = np.arange(len(sides)).repeat(sides)
    position: Ints = np.arange(len(row)) - (sides.cumsum() - sides).repeat(sides)
    if given is None and (placed == sides).all():
        return position + 1
    value: Floats = np.where(position < placed[row], position + 1.0, np.inf)
    if given is not None:
        fits = given.sizes == placed
        sieve.refuse(
            ~fits & (given.sizes > 0),
            lambda row: f"places has {given.sizes[row]} entries, and order has {placed[row]}",
        )
        mine, own = fits[row] & (position < placed[row]), Sieve(int(placed[fits].sum()))
        read = numbers.read(only(given, fits).values, own, "a place", (1, 1e9))
        sieve.adopt(own, rows=row[mine])
        value[mine] = np.where(np.isnan(read), np.inf, read)
    before, later = np.roll(value, 1), position > 0
    own = Sieve(len(row))
    own.refuse(later & (value < before), lambda _: "places must not fall: order has the best first")
    own.refuse(~later & np.isinf(value), lambda _: "order is missing, so no side has a place")
    sieve.adopt(own, rows=row)
    tied = later & (value == before)
    first = np.maximum.accumulate(np.where(tied, 0, np.arange(len(row))))
    # One side that is alone below all the others is simply the last.
    shared = np.isinf(value) & (tied | np.roll(tied, -1))
    return np.where(shared, UNPLACED, position[first] + 1)
