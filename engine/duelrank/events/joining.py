"""Several batches of tallies as one. It needs no compiled code, so any consumer may use it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from duelrank.events.columns import Ints
from duelrank.events.tallies import Tallies, affordable


def narrowed(parts: Sequence[Tallies]) -> list[Tallies]:
    """Without the columns that one batch of all their rows could not afford."""
    uses = Counter[str]()
    for part in parts:
        uses.update({column.name: column.count() for column in part.rows})
    kept = set(affordable(uses, sum(len(part.rows) for part in parts)))
    return [Tallies(p.items, p.rows[[n for n in p.rows.columns if n in kept]]) for p in parts]


def spliced(parts: Sequence[Tallies], numbers: Ints, items: pl.Series) -> Tallies:
    """Their rows in order. `numbers` has each part's items in turn, as positions in `items`."""
    rows = pl.concat([part.rows for part in parts], how="diagonal", rechunk=True)
    counts = np.array([len(part.items) for part in parts])
    first_item = np.repeat(counts.cumsum() - counts, [len(part.rows) for part in parts])
    columns = [
        pl.Series(side, numbers[rows[side].to_numpy() + first_item], pl.UInt32) for side in "ab"
    ]
    for name, default in (("weight", 1.0), ("sided", False)):
        if name in rows.columns:
            columns.append(rows[name].fill_null(default))
    return Tallies(items, rows.with_columns(columns))
