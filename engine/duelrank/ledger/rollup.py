"""Under `detail_for`, old tallies lose their time, voter and context, and so add up to fewer."""

import polars as pl

from duelrank.options import BoardSettings, seconds

# The time of a tally that was rolled up. Anything below half of it counts too.
ROLLED_UP = -(2**62)
NO_HORIZON = ROLLED_UP // 2


def advanced(horizon: int, rows: pl.DataFrame, settings: BoardSettings) -> int:
    """The time before which detail is rolled up, once these rows have arrived."""
    if settings.detail_for is None or "time" not in rows.columns:
        return horizon
    newest = rows["time"].max()
    if not isinstance(newest, int):
        return horizon
    return max(horizon, newest - seconds(settings.detail_for) + 1)


def overdue(details: pl.DataFrame, horizon: int) -> bool:
    """Whether any of these tallies has yet to be rolled up."""
    if "time" not in details.columns:
        return False
    return details["time"].is_between(NO_HORIZON, horizon, closed="left").any()


def rolled_up(details: pl.DataFrame, horizon: int) -> pl.DataFrame:
    if "time" not in details.columns or not (details["time"] < horizon).any():
        return details
    old = (pl.col("time") < horizon).fill_null(False)
    return details.with_columns(
        pl.when(~old).then(pl.col("^(voter|context)$")).name.keep(),
        time=pl.when(old).then(ROLLED_UP).otherwise("time"),
    )
