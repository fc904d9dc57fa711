"""The frames that make up an edition."""

from typing import TYPE_CHECKING

import polars as pl

from duelrank.publishing import history

if TYPE_CHECKING:
    from duelrank.views.rankings.ranking import Ranking
    from duelrank.views.view import View


class Contents:
    """Made on the board's thread, right after a refit. The slow work is left to any thread."""

    def __init__(self, ranking: "Ranking", view: "View", time: float) -> None:
        from duelrank.views.reports.capture import (
            capture,  # Readers import this package, and need no solver.
        )

        self.ranking, self._time, self._capture = ranking, time, capture(view)

    def frames(self, past: pl.DataFrame | None) -> dict[str, pl.DataFrame]:
        table = self.ranking.table
        return {
            "table": table["item", "score"],  # for the next scheduler to start from
            "opponents": self._capture.opponents(),
            "voters": self._capture.voters(),
            "history": history.extended(past, table, self._time),
        }
