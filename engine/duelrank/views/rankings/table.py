"""A ranking's rows, worked out as they are asked for."""

from contextlib import suppress
from threading import Lock
from typing import Any

import numpy as np
import polars as pl

from duelrank.arrays.compiled import Floats, Ints
from duelrank.certainty.errors import Errors
from duelrank.certainty.probed import Unsolved
from duelrank.certainty.ranks import Ranks
from duelrank.certainty.reliability import reliability
from duelrank.views.rankings.rows import RANKED, Cells, Certainty, first_equals
from duelrank.views.rankings.standings import Standings

ENOUGH = 20_000  # items to find the reliability from, to within 0.01


class Table:
    """Any thread may use it."""

    def __init__(self, standings: Standings, errors: Errors | None, intervals: bool) -> None:
        self.standings, self.errors, self._intervals = standings, errors, intervals
        self._lock = Lock()  # Reading an error may refine it.
        self.ranks: Ranks | None = None
        self.reliability: float | None = None
        #: Every item's rough error, about its group's mean.
        self.spread: Floats | None = None if errors is None else errors.about_mean()
        ranked = standings.ranked
        if errors is not None and self.spread is not None and len(ranked):
            scores, spread = standings.scores, self.spread
            if len(ranked) < len(scores):
                scores, spread = scores[ranked], spread[ranked]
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
        score, tier, certainty = standings.scores[items], standings.tier(items), None
        if self._intervals:
            places = self.places(items[tier == RANKED])
            certainty = Certainty(self._errors_of(items), self.ranks, places)
        first, names = first_equals(score), standings.names[items]
        origin, record = standings.origin(items), standings.records[items]
        return Cells(names, first, score[first], origin, tier, record, certainty).frame()

    def _errors_of(self, items: Ints) -> Floats:
        if self.errors is not None:
            with self._lock, suppress(Unsolved):
                return self.errors.shown(items)
        return np.zeros(0)
