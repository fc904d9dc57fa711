"""A bounded history of ratings and ranks, which thins out with age."""

from collections.abc import Collection
from hashlib import sha256
from typing import Self

import msgspec
import numpy as np
import polars as pl

from duelrank.options import ViewOptions

POINTS = 100  # for each item
FEWEST = 4
BUDGET = 500_000  # points in a view; a large one keeps fewer for each item

# Options that change no rating. What `hidden` changes, `without` takes out of the past too.
_HARMLESS = {
    "top",
    "intervals",
    "cluster",
    "split",
    "hidden",
    "min_games",
    "active_within",
    "sorted_set",
}
_NAMING = {"anchor", "aliases", "exclude_voters"}


class Basis(msgspec.Struct, frozen=True):
    """Digests of the options behind a history. Across a change in them, ratings do not compare."""

    plain: str
    naming: str  # An erasure changes this one, and moves no rating.

    @classmethod
    def of(cls, options: ViewOptions) -> Self:
        defaults = ViewOptions()
        given = {
            name: sorted(value) if isinstance(value, tuple) else value
            for name, value in msgspec.structs.asdict(options).items()
            if name not in _HARMLESS and value != getattr(defaults, name)
        }
        parts = (
            {k: v for k, v in given.items() if (k in _NAMING) == each} for each in (False, True)
        )
        encoded = (msgspec.json.encode(part, enc_hook=repr, order="sorted") for part in parts)
        return cls(*(sha256(each).hexdigest()[:20] for each in encoded))

    def continues(self, before: "Basis | None", erasure: bool = False) -> bool:
        """Earlier releases did not note their basis."""
        return before is None or before == self or (erasure and before.plain == self.plain)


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


def without(history: pl.DataFrame, hidden: Collection[str], centre: float | None) -> pl.DataFrame:
    """As if these items had always been hidden, so that no old sum or gap in rank gives theirs.

    `centre` is the mean of the ratings, or None where anchors that are shown set the scale.
    """
    history = history.filter(~pl.col("item").is_in(list(hidden)))
    rating = pl.col("rating")
    if centre is not None:  # Which unranked items shared a mean is not known, so their points go.
        history = history.drop_nulls("rank").with_columns(
            rating - rating.mean().over("time") + centre
        )
    return history.with_columns(pl.col("rank").rank("min").over("time").cast(history["rank"].dtype))


def _thinned(times: np.ndarray, most: int) -> np.ndarray:
    """Drop the points that leave the smallest gaps for their age. The ends always stay."""
    while len(times) > most:
        gap, age = times[2:] - times[:-2], times[-1] - times[1:-1]
        times = np.delete(times, 1 + np.argmin(gap / np.sqrt(age)))
    return times
