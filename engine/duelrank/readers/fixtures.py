"""The rows of two sides that are yet to be played, for a forecast."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from duelrank.events.columns import Mask
from duelrank.events.sieve import UNPLAYED, Sieve, Verdict
from duelrank.events.tallies import FEATURE, TAG
from duelrank.events.validator import Checked

_SCHEMA = pl.Schema({"a": pl.List(pl.String), "b": pl.List(pl.String), "time": pl.Int64()})


class Fixtures:
    """Gathers them from every source that `read` is given."""

    def __init__(self) -> None:
        self._frames: list[pl.DataFrame] = []

    def frame(self) -> pl.DataFrame:
        """In the order of their sources.

        a, b          List(String)  each side's members; one, unless it is a team
        time          Int64         Unix seconds, however far ahead; or null
        tag:NAME      String        or null
        feature:NAME  Float64       a's value minus b's, such as `advantage` at home; never null
        """
        whole = pl.concat([pl.DataFrame(schema=_SCHEMA), *self._frames], how="diagonal")
        return whole.with_columns(pl.selectors.starts_with(FEATURE).fill_null(0.0))

    def add(self, checked: Checked, rows: Mask) -> None:
        weights = replace(checked.weights, weight=None, ids=None)
        tallies, whence = replace(checked, weights=weights).tallies(rows)
        names = pl.element().replace_strict(
            pl.int_range(len(tallies.items), eager=True), tallies.items
        )
        sides = [tallies.rows.with_columns(pl.concat_list(side) for side in "ab")]
        if tallies.lineups is not None:
            teams = pl.col("teams").list
            sides.append(tallies.lineups.with_columns(a=teams.first(), b=teams.last()))
        times = np.full(len(rows), np.nan) if checked.times is None else checked.times
        frame = pl.concat(sides, how="diagonal").select(
            pl.col("a", "b").list.eval(names).cast(_SCHEMA["a"]),
            pl.Series("time", times[whence], nan_to_null=True).cast(pl.Int64),
            pl.selectors.starts_with(TAG, FEATURE),
        )
        self._frames.append(frame[np.arange(len(rows))[whence].argsort()])


def unplayed(checked: Checked, verdicts: Sequence[Verdict]) -> Mask:
    """The rows without a result whose sides are known."""
    items, lineups = checked.comparisons.items, checked.comparisons.lineups
    (a, b), unknown = items.columns, [items.blank, *items.causes]
    rows = np.zeros(len(a), np.bool_)
    for verdict in verdicts:
        if verdict.idle == UNPLAYED and not checked.weights.counts:
            rows |= verdict.rows
    rows &= (a != b) & ~np.isin(a, unknown) & ~np.isin(b, unknown)
    if checked.weights.weight is not None:
        rows &= checked.weights.weight > 0
    if lineups:
        rows[lineups.rows[np.isin(items.members, unknown)]] = False
        lineups.refuse_repeats(items, twice := Sieve(len(a)))
        rows &= ~twice.refused()
    return rows
