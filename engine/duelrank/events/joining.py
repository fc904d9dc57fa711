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
    for frame in (frame for part in parts for frame in part.frames):
        uses.update({column.name: column.count() for column in frame})
    kept = set(affordable(uses, sum(part.size for part in parts)))
    return [p.changed(lambda rows: rows[[n for n in rows.columns if n in kept]]) for p in parts]


def spliced(parts: Sequence[Tallies], numbers: Ints, items: pl.Series) -> Tallies:
    """Their results in order. `numbers` has each part's items in turn, as positions in `items`."""
    counts = np.array([len(part.items) for part in parts])
    starts = counts.cumsum() - counts
    rows, first_item = _stacked([part.rows for part in parts], starts)
    rows = rows.with_columns(
        pl.Series(side, numbers[rows[side].to_numpy() + first_item], pl.UInt32) for side in "ab"
    )
    frames = {k: part.lineups for k, part in enumerate(parts) if part.lineups is not None}
    if not any(map(len, frames.values())):
        return Tallies(items, rows)
    lineups, first_item = _stacked(list(frames.values()), starts[list(frames)])
    teams = lineups["teams"].explode()
    first_side, first_member = starts_of(lineups["teams"]), starts_of(teams)
    first_item = np.repeat(first_item, np.diff(first_member[first_side]))
    members = pl.Series(numbers[teams.explode().to_numpy() + first_item], dtype=pl.UInt32)
    teams = nested(nested(members, first_member), first_side)
    return Tallies(items, rows, lineups.with_columns(teams=teams))


def _stacked(frames: list[pl.DataFrame], starts: Ints) -> tuple[pl.DataFrame, Ints]:
    """The frames as one, and for each row its own frame's start."""
    rows = pl.concat(frames, how="diagonal", rechunk=True)
    defaults = {"weight": 1.0, "sided": False}
    if filled := [rows[n].fill_null(value) for n, value in defaults.items() if n in rows.columns]:
        rows = rows.with_columns(filled)
    return rows, np.repeat(starts, [len(frame) for frame in frames])


def starts_of(lists: pl.Series) -> Ints:
    """Where each list starts among all their values, and where the last one ends."""
    return np.pad(lists.list.len().cum_sum().cast(pl.Int32).to_numpy(), (1, 0))


def nested(values: pl.Series, starts: Ints) -> pl.Series:
    """The lists that have these values and `starts_of`."""
    # It is slow to import, and only line-ups need it here.
    import pyarrow as pa  # type: ignore[import-untyped]

    return pl.Series(pa.LargeListArray.from_arrays(starts.astype(np.int64), values.to_arrow()))
