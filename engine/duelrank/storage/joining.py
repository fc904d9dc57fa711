"""Join deltas into larger batches, because a ledger and its views pay a fixed cost for each."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from duelrank.arrays.index import Names
from duelrank.events.joining import spliced
from duelrank.events.tallies import Tallies

CELLS = 4_000_000  # rows times columns; deltas with different tags pad each other with nulls


def joined(deltas: Iterable[Tallies]) -> Iterator[Tallies]:
    """The same rows in the same order, in fewer batches."""
    group: list[Tallies] = []
    rows, columns = 0, set[str]()
    for delta in deltas:
        declares = delta.rows.is_empty()  # Only a batch without rows declares its items.
        rows, columns = rows + len(delta.rows), columns.union(delta.rows.columns)
        if group and (declares or rows * len(columns) > CELLS):
            yield join(group)
            group, rows, columns = [], len(delta.rows), set(delta.rows.columns)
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
    return spliced(group, numbers, names.values)
