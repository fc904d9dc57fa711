"""Tallies in columns: what readers and consumers make, stores keep and boards add up."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from duelrank import limits
from duelrank.options import BoardSettings, Dimension, seconds

TAG = "tag:"
FEATURE = "feature:"
CELLS = 2_000_000  # of a batch's tags, and of its features, unless a board could use more
# A board takes the first names that come, and those of one event come together.
FIRST_NAMES = limits.BOARD_DIMENSIONS + limits.EVENT_DIMENSIONS

_TYPES = {
    "a": pl.UInt32(),
    "b": pl.UInt32(),
    "outcome": pl.UInt8(),
    "weight": pl.Float64(),
    "id": pl.UInt64(),
    "time": pl.Int64(),
    "context": pl.UInt64(),
    "sided": pl.Boolean(),
}
_DIMENSIONS: dict[str, Dimension] = {"time": "time", "voter": "voter", "context": "context"}


def column_type(column: str) -> pl.DataType:
    return _TYPES.get(column, pl.Float64() if column.startswith(FEATURE) else pl.String())


def dimension_of(column: str) -> Dimension | None:
    """The dimension that a column belongs to; None for those that are always kept."""
    if column.startswith(TAG):
        return "tags"
    if column.startswith(FEATURE):
        return "features"
    return _DIMENSIONS.get(column)


def affordable(uses: Mapping[str, int], rows: int, known: Collection[str] = ()) -> list[str]:
    """The columns that a batch keeps, of these with so many values each, in the same order.

    Every name costs a cell in every row, and a board keeps only a few. So in a flood of names,
    the batch keeps those that the board is `known` to have, those that an empty board might
    take, and the most used. Events count without the rest.
    """
    room = CELLS // max(rows, 1) - FIRST_NAMES
    room = min(max(room, limits.BOARD_DIMENSIONS), 4 * limits.BATCH_DIMENSIONS)
    dropped: set[str] = set()
    for prefix in (TAG, FEATURE):
        names = [name for name in uses if name.startswith(prefix) and name not in known]
        later = names[FIRST_NAMES:]
        dropped.update(sorted(later, key=lambda name: -uses[name])[room:])
    return [name for name in uses if name not in dropped]


@dataclass(frozen=True)
class Tallies:
    """A batch of checked results. Rows add, so a row may be one event or the sum of many.

    `items` holds distinct, clean names. A batch without rows declares its items.
    The columns of `rows`, of which only the first three are required:

    a, b          UInt32   positions in `items`, never equal
    outcome       UInt8    a `values.Outcome`
    sided         Boolean  whether the event named its sides, not a winner and a loser;
                           null is false, and so is a missing column
    weight        Float64  never null; negative for a retraction; 1 without the column
    id            UInt64   `values.hash_id` of the event id, or null
    time          Int64    Unix seconds, or null
    voter         String   or null
    context       UInt64   `values.hash_context`, or null
    tag:NAME      String   or null
    feature:NAME  Float64  a's value minus b's; null is 0
    """

    items: pl.Series
    rows: pl.DataFrame
    lineups: pl.DataFrame | None = None  # teams and orders, as in docs/storage-format.md

    @classmethod
    def of_items(cls, names: Sequence[str] = ()) -> Self:
        """Declare items, given as clean names, without any results."""
        schema = {column: _TYPES[column] for column in ("a", "b", "outcome")}
        items = pl.Series("item", list(dict.fromkeys(names)), pl.String)
        return cls(items, pl.DataFrame(schema=schema))

    def keeping(self, settings: BoardSettings) -> Self:
        """Drop the dimensions that a board does not keep, and round times down to its grain."""
        rows = self.rows
        kept = [name for name in rows.columns if dimension_of(name) in (None, *settings.keep)]
        if len(kept) < rows.width:
            rows = rows[kept]
        if "time" in kept:
            grain = seconds(settings.time_grain)
            if (times := rows["time"]).has_nulls():
                rows = rows.with_columns(times // grain * grain)
            else:  # An expression's fixed cost would be a tenth of reading a post.
                rounded = pl.Series("time", times.to_numpy() // grain * grain)
                rows = rows.clone().replace_column(kept.index("time"), rounded)
        return type(self)(self.items, rows)

    def stamped(self, time: int) -> Self:
        """Give this time to the rows that have none."""
        known = pl.col("time") if "time" in self.rows.columns else pl.lit(None, pl.Int64)
        return type(self)(self.items, self.rows.with_columns(time=known.fill_null(time)))

    def merged(self) -> Self:
        """Sum equal rows, to store fewer. Rows with an id stay as they are."""
        if "id" in self.rows.columns:
            return self
        weight = pl.col("weight").sum() if "weight" in self.rows.columns else pl.len()
        all_sided = "sided" in self.rows.columns and self.rows["sided"].all(ignore_nulls=False)
        keys = pl.exclude("weight", "sided") if all_sided else pl.exclude("weight")
        rows = self.rows.group_by(keys, maintain_order=True).agg(weight=weight.cast(pl.Float64))
        # polars keeps a constant column as one value.
        return type(self)(self.items, rows.with_columns(sided=True) if all_sided else rows)
