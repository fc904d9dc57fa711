"""The order and the cells of a table's rows. Readers of what is published share this: no solver."""

from collections.abc import Callable
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from duelrank.certainty.crowd import Z95, Crowd
from duelrank.options import POINTS

if TYPE_CHECKING:
    from duelrank.arrays.compiled import Floats, Ints

CENTER = 1000.0  # the rating of a group's mean, where it has no anchor
DIGITS = 10  # decimals of a score that are shown
EQUAL = 1e-8  # Nearer scores are equal: a refit may stop a tenth of this from the estimate.
PROVISIONAL = 10  # games

# A table is in order of tier, and then of score. Group g of the others is tier g + 1.
RANKED, UNQUALIFIED = 0, 1  # the tiers of the main group

Row = dict[str, Any]


def equals_by_name(items: "Ints", scores: "Floats", names: Callable[["Ints"], pl.Series]) -> "Ints":
    """Reorder items that come best first, and have these scores, in place."""
    equal = scores[1:] - scores[:-1] > -EQUAL
    if equal.any():
        tied = np.flatnonzero(np.append(equal, False) | np.append(False, equal))
        runs = np.append(0, np.cumsum(~equal[tied[:-1]]))
        frame = pl.DataFrame({"run": runs, "name": names(items[tied])})
        items[tied] = items[tied][frame.select(pl.arg_sort_by("run", "name")).to_series()]
    return items


def first_equals(scores: "Floats") -> "Ints":
    """For each row of a table with these scores, the first row that it equals."""
    first = np.arange(len(scores), dtype=np.int32)
    first[1:] *= np.abs(scores[1:] - scores[:-1]) >= EQUAL
    return np.maximum.accumulate(first)


class Certainty(NamedTuple):
    se: "Floats"  # empty where they cannot be found: no error is better than a wrong one
    crowd: Crowd | None
    places: "Ints"  # in the crowd, of the rows that have a rank


class Cells:
    """Some rows of a table, in its order. Where a column is short, the rows past it are null."""

    def __init__(
        self,
        names: pl.Series | list[str],
        first: "Ints",  # as `first_equals` gives it
        score: "Floats",  # of that row
        origin: "Floats | float",  # the rating that a score of 0 stands for
        tier: "Ints",
        record: "Floats",  # wins, losses, ties and games
        certainty: Certainty | None,
    ) -> None:
        score, record = score.round(DIGITS) + 0.0, np.maximum(record, 0).T
        rank, rating = 1 + first[tier == RANKED].astype(np.int64), origin + POINTS * score
        self._columns: dict[str, Any] = {"rank": rank, "item": names, "score": score}
        if certainty is not None:
            se, crowd, places = certainty
            p_top, best, worst = score[:0], rank[:0], rank[:0]
            if crowd is not None and len(rank):
                p_top, (best, worst) = crowd.p_top(places), crowd.ranges(places)
                best, worst = np.minimum(best, rank), np.maximum(worst, rank)
            centre, reach = rating[: len(se)], Z95 * POINTS * se
            self._columns |= {
                "se": se,
                "rating": rating,
                "rating_low": centre - reach,
                "rating_high": centre + reach,
                "best_rank": best,
                "worst_rank": worst,
                "p_top": p_top,
            }
        wins, losses, ties = record[:3].round(9)
        self._columns |= {
            "rating": rating,
            "wins": wins,
            "losses": losses,
            "ties": ties,
            "provisional": record[3] < PROVISIONAL - 1e-9,
            "group": np.maximum(tier - UNQUALIFIED, 0).astype(np.int64),
        }

    def frame(self) -> pl.DataFrame:
        count = len(self._columns["item"])
        columns = (pl.Series(name, values) for name, values in self._columns.items())
        return pl.DataFrame(
            [
                each.append(each.clear(count - len(each))) if len(each) < count else each
                for each in columns
            ]
        )

    def dicts(self) -> list[Row]:
        """For a few rows, far quicker than by way of a frame."""
        values = (v.tolist() if isinstance(v, np.ndarray) else v for v in self._columns.values())
        return [dict(zip(self._columns, row, strict=True)) for row in zip_longest(*values)]
