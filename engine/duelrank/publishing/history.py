"""A bounded history of ratings and ranks, which thins out with age."""

import numpy as np
import polars as pl

POINTS = 100  # for each item
FEWEST = 4
BUDGET = 500_000  # points in a view; a large one keeps fewer for each item


def extended(history: pl.DataFrame | None, table: pl.DataFrame, time: float) -> pl.DataFrame:
    """Add the table as the newest point. Items that have left the table leave the history."""
    point = table.select("item", time=pl.lit(time), rating="rating", rank="rank")
    if history is None or history.is_empty():
        return point.sort("item")
    times = history["time"].unique().sort().to_numpy()
    most = min(POINTS, max(FEWEST, BUDGET // max(len(table), 1)))
    kept = _thinned(np.append(times[times < time], time), most)[:-1]
    history = history.filter(pl.col("time").is_in(kept.tolist())).join(
        point, on="item", how="semi", maintain_order="left"
    )
    return pl.concat([history, point], how="vertical_relaxed").sort("item", maintain_order=True)


def _thinned(times: np.ndarray, most: int) -> np.ndarray:
    """Drop the points that leave the smallest gaps for their age. The ends always stay."""
    while len(times) > most:
        gap, age = times[2:] - times[:-2], times[-1] - times[1:-1]
        times = np.delete(times, 1 + np.argmin(gap / np.sqrt(age)))
    return times
