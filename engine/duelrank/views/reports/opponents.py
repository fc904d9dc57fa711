"""Each item's wins, losses and ties against each other one.

In a line-up, an item meets every member of every other side, but for two that are unplaced.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from duelrank.arrays.compiled import Floats, Ints, Mask, kernel
from duelrank.arrays.lineups import UNPLACED
from duelrank.ledger.entries import Entries
from duelrank.views.lineups import lineups_of, sides_without, sizes
from duelrank.views.selection import Selection

COLUMNS = ["item", "opponent", "wins", "losses", "ties"]
# Meetings grow with the square of a line-up. Past this many, only the best items' are counted.
MEETINGS = 4_000_000


def opponents(
    selection: Selection, entries: Entries, scores: Floats, only: Ints | None
) -> pl.DataFrame:
    """By item number, for all items or `only` some."""
    n, unnamed = len(selection.ledger.names), np.union1d(selection.hidden(), selection.erased())
    entries, named = replace(entries, sides=None), np.ones(n, np.bool_)
    named[unnamed] = False
    wanted = named if only is None else named & np.isin(np.arange(n), only)
    pairs, many = (
        entries.filter(entries.counts.any(axis=1) & kind)
        for kind in (entries.a >= 0, entries.a < 0)
    )
    a, b, (wins, losses, ties, both_bad) = pairs.a, pairs.b, pairs.counts.T
    parts = [[a, b, wins, losses, ties + both_bad], [b, a, losses, wins, ties + both_bad]]
    if len(many):
        lineups = lineups_of(many)
        meetings = np.bincount(lineups.members, np.repeat(*[sizes(lineups)] * 2), n) * wanted
        best = np.argsort(-np.pad(scores, (0, n - len(scores))), kind="stable")
        wanted = wanted.copy()
        wanted[best[meetings[best].cumsum() > max(MEETINGS, meetings.max())]] = False
        sides = lineups.first_side, lineups.first_member, lineups.members, lineups.places
        shown, room = sides_without(lineups, selection.hidden()), int(meetings[wanted].sum())
        ends, records = _meet(*sides, np.ascontiguousarray(many.counts), shown, wanted, room)
        parts.append([*ends.T, *records.T])
    frames = (pl.DataFrame(part, COLUMNS, orient="col") for part in parts)
    kept = [
        frame.filter(wanted[part[0]] & named[part[1]])
        for frame, part in zip(frames, parts, strict=True)
    ]
    if selection.plain:
        return pl.concat(kept)
    return pl.concat(kept).group_by("item", "opponent", maintain_order=True).sum()


@kernel
def _meet(
    first_side: Ints,
    first_member: Ints,
    members: Ints,
    places: Ints,
    counts: Floats,
    shown: Mask,
    wanted: Mask,
    room: int,
) -> tuple[Ints, Floats]:
    ends, records, made = np.empty((room, 2), np.int32), np.zeros((room, 3)), 0
    for k in range(len(counts)):
        ahead, behind, even = counts[k, 0], counts[k, 1], counts[k, 2] + counts[k, 3]
        for side in range(first_side[k], first_side[k + 1]):
            for item in members[first_member[side] : first_member[side + 1]]:
                if not (wanted[item] and shown[side]):
                    continue
                for other in range(first_side[k], first_side[k + 1]):
                    if (
                        other == side
                        or not shown[other]
                        or min(places[side], places[other]) == UNPLACED
                    ):
                        continue
                    record = (ahead, behind, even) if side < other else (behind, ahead, even)
                    if places[side] == places[other]:
                        record = (0.0, 0.0, ahead)
                    for opponent in members[first_member[other] : first_member[other + 1]]:
                        ends[made, 0], ends[made, 1] = item, opponent
                        records[made, 0], records[made, 1], records[made, 2] = record
                        made += 1
    return ends[:made], records[:made]
