"""Entries of every kind as line-ups, one for each."""

import numpy as np

from duelrank.arrays.compiled import Ints, Mask, kernel
from duelrank.arrays.lineups import Lineups
from duelrank.ledger.entries import Entries


def lineups_of(entries: Entries) -> Lineups:
    many = entries.a < 0
    if entries.lineups is None or not many.any():
        return Lineups.of_pairs(entries.a, entries.b)
    held = entries.lineups.take(~entries.a[many])
    if many.all():
        return held
    pairs = Lineups.of_pairs(entries.a[~many], entries.b[~many])
    both = Lineups(
        np.append(held.first_side, held.first_side[-1] + pairs.first_side[1:]),
        np.append(held.first_member, held.first_member[-1] + pairs.first_member[1:]),
        np.append(held.members, pairs.members),
        np.append(held.places, pairs.places),
    )
    return both.take(
        (np.where(many, many.cumsum(), len(held) + (~many).cumsum()) - 1).astype(np.int32)
    )


def sizes(lineups: Lineups) -> Ints:
    """Each line-up's members, over all of its sides."""
    return np.diff(lineups.first_member[lineups.first_side])


def sides_without(lineups: Lineups, items: Ints) -> Mask:
    """The sides that have none of these items."""
    return np.asarray(_counts(lineups.first_member, np.isin(lineups.members, items)) == 0)


def sides_among(lineups: Lineups, sides: Mask) -> Ints:
    """How many of these sides each line-up has."""
    return _counts(lineups.first_side, sides)


def repeats_a_member(lineups: Lineups, n: int) -> Mask:
    return _repeats(lineups.first_member[lineups.first_side], lineups.members, n)


def _counts(starts: Ints, marked: Mask) -> Ints:
    return np.diff(np.append(0, marked.cumsum())[starts])


@kernel
def _repeats(starts: Ints, members: Ints, n: int) -> Mask:
    seen_in, repeats = np.zeros(n, np.int32), np.zeros(len(starts) - 1, np.bool_)
    for lineup in range(len(repeats)):
        for member in members[starts[lineup] : starts[lineup + 1]]:
            repeats[lineup] |= seen_in[member] == lineup + 1
            seen_in[member] = lineup + 1
    return repeats
