"""Join deltas into larger batches, because a ledger and its views pay a fixed cost for each."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from duelrank.arrays.index import Names
from duelrank.events.joining import spliced
from duelrank.events.tallies import TURN, Tallies

CELLS = 4_000_000  # rows times columns; deltas with different tags pad each other with nulls


def joined(deltas: Iterable[Tallies]) -> Iterator[Tallies]:
    """The same results in the same order, in fewer batches."""
    group: list[Tallies] = []
    rows, columns = 0, set[str]()
    for delta in deltas:
        declares = not delta.size or delta.details is not None  # Joining would lose that.
        rows, columns = rows + delta.size, columns.union(delta.columns)
        if group and (declares or rows * len(columns) > CELLS):
            yield join(group)
            group, rows, columns = [], delta.size, set(delta.columns)
        if declares:
            yield delta
        else:
            group.append(delta)
    if group:
        yield join(group)


def join(group: list[Tallies]) -> Tallies:
    if len(group) == 1:
        return group[0]
    names = Names()
    numbers = names.add(pl.concat([each.items for each in group], rechunk=True)).view(np.uint32)
    whole = spliced(group, numbers, names.values)
    if whole.lineups is None or whole.rows.is_empty():
        return whole
    # The first of two events with one id counts, whichever frames they are in.
    pairs, sizes = np.array([(len(each.rows), each.size) for each in group]).T
    turns = np.arange(len(group))
    rows = whole.rows.with_columns(pl.Series(TURN, turns.repeat(pairs)))
    lineups = whole.lineups.with_columns(pl.Series(TURN, turns.repeat(sizes - pairs)))
    return Tallies(whole.items, rows, lineups)
