"""Under `detail_for`, old tallies lose their time, voter and context, and so add up to fewer."""

from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    from duelrank.arrays.compiled import Ints

# The time of a tally that was rolled up. Anything below half of it counts too.
ROLLED_UP = -(2**62)
NO_HORIZON = ROLLED_UP // 2


def reached(times: pl.Series, results: "Ints", present: int) -> int | None:
    """The latest time, up to the present, that two of the tallies' different results have reached.

    One alone may be misdated and then retracted, which could not undo a roll-up.
    """
    past = pl.DataFrame({"time": times, "results": results}).filter(
        pl.col("time").is_between(NO_HORIZON, present), pl.col("results") > 0
    )
    newest = past.top_k(2, by="time").sort("time", descending=True)
    enough = newest["time"].filter(newest["results"].cum_sum() > 1)
    return int(enough[0]) if len(enough) else None


def next_after(times: pl.Series, present: int) -> float:
    """The first of these times that is yet to come."""
    first = times.filter(times > present).min()
    return first if isinstance(first, int) else float("inf")


def overdue(details: pl.DataFrame, horizon: int) -> bool:
    """Whether any of these tallies has yet to be rolled up."""
    if "time" not in details.columns:
        return False
    return details["time"].is_between(NO_HORIZON, horizon, closed="left").any()


def rolled_up(rows: pl.DataFrame, horizon: int, only: pl.Expr | bool = True) -> pl.DataFrame:
    oldest = rows["time"].min() if "time" in rows.columns else None
    if not isinstance(oldest, int) or oldest >= horizon:
        return rows
    old = ((pl.col("time") < horizon) & only).fill_null(False)
    return rows.with_columns(
        pl.when(~old).then(pl.col("^(voter|context)$")).name.keep(),
        time=pl.when(old).then(ROLLED_UP).otherwise("time"),
    )
