"""A ranking's rows, worked out as they are asked for."""

from contextlib import suppress
from threading import Lock
from typing import Any

import numpy as np
import polars as pl

from duelrank.arrays.compiled import Floats, Ints
from duelrank.certainty.errors import Errors
from duelrank.certainty.probed import Unsolved
from duelrank.certainty.ranks import Z95, Ranks
from duelrank.certainty.reliability import reliability
from duelrank.options import POINTS
from duelrank.solve.graph import GAMES, LOSSES, TIES, WINS
from duelrank.views.standings import DIGITS, EQUAL, Standings

PROVISIONAL = 10  # games
ENOUGH = 20_000  # items to find the reliability from, to within 0.01


class Table:
    """Any thread may use it."""

    def __init__(self, standings: Standings, errors: Errors | None, intervals: bool) -> None:
        self.standings, self.errors, self._intervals = standings, errors, intervals
        self._lock = Lock()  # Reading an error may refine it.
        self.ranks: Ranks | None = None
        self.reliability: float | None = None
        self.spread: Floats | None = None  # every item's rough error, about its group's mean
        ranked = standings.ranked
        if errors is not None and len(ranked):
            self.spread = errors.about_mean()
            scores, spread = standings.scores[ranked], self.spread[ranked]
            some = slice(None, None, len(ranked) // ENOUGH + 1)
            from_data = errors.from_data(ranked[some])
            self.reliability = reliability(scores[some], spread[some], from_data)
            self.ranks = Ranks(
                scores,
                spread,
                self.places(standings.head[: min(standings.top, len(ranked))]),
                lambda places: errors.covariance(ranked[places]),
                lambda places: self.places(standings.in_order(ranked[places])),
            )

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=Lock())

    def places(self, items: Ints) -> Ints:
        """Where ranked items stand in `Standings.ranked`."""
        ranked = self.standings.ranked
        if len(ranked) == len(self.standings.scores):
            return items
        return np.searchsorted(ranked, items).astype(np.int32)

    def rows(self, items: Ints) -> pl.DataFrame:
        """The first rows of the table, given their items."""
        standings = self.standings
        score = standings.scores[items]
        lower = np.abs(np.diff(score, prepend=np.inf)) >= EQUAL
        first = np.maximum.accumulate(lower * np.arange(len(items)))  # of each row's equals
        score = score[first].round(DIGITS) + 0.0
        group, record = standings.group(items), standings.record[items].clip(0)
        ranked = int(np.count_nonzero(group == 0))
        rank = 1 + first[:ranked]
        rating = standings.origin(items) + POINTS * score

        def column(values: Floats | Ints) -> pl.Series:
            """Rows past the given values are null."""
            series, missing = pl.Series(values), len(items) - len(values)
            return series.append(series.clear(missing)) if missing else series

        columns: dict[str, Any] = {
            "rank": column(rank),
            "item": standings.names.gather(items),
            "score": score,
        }
        if self._intervals:
            se = self._errors_of(items)
            p_top, best, worst = self._chances(items[:ranked], rank)
            centre, reach = rating[: len(se)], Z95 * POINTS * se
            columns |= {
                "se": column(se),
                "rating": rating,
                "rating_low": column(centre - reach),
                "rating_high": column(centre + reach),
                "best_rank": column(best),
                "worst_rank": column(worst),
                "p_top": column(p_top),
            }
        columns |= {
            "rating": rating,
            "wins": record[:, WINS].round(9),
            "losses": record[:, LOSSES].round(9),
            "ties": record[:, TIES].round(9),
            "provisional": record[:, GAMES] < PROVISIONAL - 1e-9,
            "group": group.astype(np.int64),
        }
        return pl.DataFrame(columns)

    def _errors_of(self, items: Ints) -> Floats:
        """Empty where they cannot be found: no error is better than a wrong one."""
        if self.errors is not None:
            with self._lock, suppress(Unsolved):
                return self.errors.shown(items)
        return np.zeros(0)

    def _chances(self, items: Ints, rank: Ints) -> tuple[Floats, Ints, Ints]:
        if self.ranks is None:
            return np.zeros(0), rank[:0], rank[:0]
        places = self.places(items)
        best, worst = self.ranks.ranges(places)
        return self.ranks.p_top(places), np.minimum(best, rank), np.maximum(worst, rank)
