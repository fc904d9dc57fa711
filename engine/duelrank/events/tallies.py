"""Tallies in columns: what readers and consumers make, stores keep and boards add up."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from duelrank import limits
from duelrank.options import BoardSettings, Dimension, seconds

TAG = "tag:"
FEATURE = "feature:"
SCORES = ("a_score", "b_score")
TURN = "turn"  # in both frames of joined deltas, to say which came first; never stored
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
    "a_score": pl.Float64(),
    "b_score": pl.Float64(),
    "teams": pl.List(pl.List(pl.UInt32)),
    "places": pl.List(pl.UInt32),
    "scores": pl.List(pl.Float64),
    "both_bad": pl.Boolean(),
}
_DIMENSIONS: dict[str, Dimension] = {"time": "time", "voter": "voter", "context": "context"}
_DIMENSIONS |= dict.fromkeys((*SCORES, "scores"), "scores")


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

    `items` holds distinct, clean names. A batch without results declares its items.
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
    a_score       Float64  or null
    b_score       Float64  null where `a_score` is

    `lineups` has the duels with a team, and the orders of three or more sides. They count after
    `rows`. It has the columns from `sided` to the features too, and requires only the first two:

    teams         List(List(UInt32))  each side's members; no item is there twice
    places        List(UInt32)        from 1; equal for a tie, and null for an unplaced side
    scores        List(Float64)       each side's, or null
    both_bad      Boolean             for two tied sides; null is false

    `details` has the columns of `items.DETAILS`. An item's last row replaces what it had.
    """

    items: pl.Series
    rows: pl.DataFrame
    lineups: pl.DataFrame | None = None
    details: pl.DataFrame | None = None

    @classmethod
    def of_items(cls, names: Sequence[str] = ()) -> Self:
        """Declare items, given as clean names, without any results."""
        schema = {column: _TYPES[column] for column in ("a", "b", "outcome")}
        items = pl.Series("item", list(dict.fromkeys(names)), pl.String)
        return cls(items, pl.DataFrame(schema=schema))

    @property
    def frames(self) -> list[pl.DataFrame]:
        """`rows`, and `lineups` if there are any."""
        return [self.rows] if self.lineups is None else [self.rows, self.lineups]

    @property
    def size(self) -> int:
        """How many results it has in both frames: its events, unless it was merged."""
        return sum(map(len, self.frames))

    @property
    def columns(self) -> list[str]:
        """Those of either frame."""
        return list(dict.fromkeys(name for frame in self.frames for name in frame.columns))

    def changed(self, change: Callable[[pl.DataFrame], pl.DataFrame]) -> Self:
        """With the same change to both frames."""
        lineups = None if self.lineups is None else change(self.lineups)
        return replace(self, rows=change(self.rows), lineups=lineups)

    def keeping(self, settings: BoardSettings) -> Self:
        """Drop the dimensions that a board does not keep, and round times down to its grain."""
        return self.changed(lambda rows: _keeping(rows, settings))

    def stamped(self, time: int) -> Self:
        """Give this time to the results that have none."""
        return self.changed(lambda rows: _stamped(rows, time))

    def merged(self) -> Self:
        """Sum equal results, to store fewer. A frame with ids stays as it is."""
        return self.changed(_merged)


def _keeping(rows: pl.DataFrame, settings: BoardSettings) -> pl.DataFrame:
    kept = [name for name in rows.columns if dimension_of(name) in (None, *settings.keep)]
    if len(kept) < rows.width:
        rows = rows[kept]
    if "time" not in kept:
        return rows
    grain = seconds(settings.time_grain)
    if (times := rows["time"]).has_nulls():
        return rows.with_columns(times // grain * grain)
    # An expression's fixed cost would be a tenth of reading a post.
    rounded = pl.Series("time", times.to_numpy() // grain * grain)
    return rows.clone().replace_column(kept.index("time"), rounded)


def _stamped(rows: pl.DataFrame, time: int) -> pl.DataFrame:
    known = pl.col("time") if "time" in rows.columns else pl.lit(None, pl.Int64)
    return rows.with_columns(time=known.fill_null(time))


def _merged(rows: pl.DataFrame) -> pl.DataFrame:
    if "id" in rows.columns:
        return rows
    weight = pl.col("weight").sum() if "weight" in rows.columns else pl.len()
    all_sided = "sided" in rows.columns and rows["sided"].all(ignore_nulls=False)
    keys = pl.exclude("weight", "sided") if all_sided else pl.exclude("weight")
    rows = rows.group_by(keys, maintain_order=True).agg(weight=weight.cast(pl.Float64))
    # polars keeps a constant column as one value.
    return rows.with_columns(sided=True) if all_sided else rows
