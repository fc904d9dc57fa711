"""The frames that make up an edition."""

from typing import TYPE_CHECKING

import polars as pl

from duelrank.publishing import history

if TYPE_CHECKING:
    from duelrank.views.ranking import Ranking
    from duelrank.views.view import View

LEADERS = 30  # in the table of matchups


class Contents:
    """Made on the board's thread, right after a refit. The slow work is left to any thread."""

    def __init__(self, ranking: "Ranking", view: "View", time: float) -> None:
        from duelrank.views import reports  # Readers import this package, and need no solver.

        self._ranking, self._link, self._time = ranking, view.link, time
        self._capture = reports.capture(view)

    def frames(self, past: pl.DataFrame | None) -> dict[str, pl.DataFrame]:
        table, opponents = self._ranking.table, self._capture.opponents()
        return {
            "table": table,
            "names": table.select("item").with_row_index("position").sort("item"),
            "opponents": opponents,
            "matchups": self._matchups(table, opponents),
            "voters": self._capture.voters(),
            "history": history.extended(past, table, self._time),
        }

    def _matchups(self, table: pl.DataFrame, opponents: pl.DataFrame) -> pl.DataFrame:
        leaders = table.head(LEADERS).drop_nulls("rank").select("item", "score")
        rivals = leaders.select(opponent="item", against="score")
        cells = leaders.join(rivals, how="cross").filter(pl.col("item") != pl.col("opponent"))
        chance = self._link.probability((cells["score"] - cells["against"]).to_numpy(writable=True))
        met = opponents.filter(pl.col("item").is_in(leaders["item"].to_list()))
        return (
            cells.select("item", "opponent", probability=pl.Series(chance))
            .join(met, on=["item", "opponent"], how="left")
            .fill_null(0.0)
            .sort("item", "opponent")
        )
