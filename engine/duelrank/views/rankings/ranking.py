"""The frozen result of one fit of one view."""

import pickle
import time
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from duelrank.errors import OptionError
from duelrank.options import ViewOptions
from duelrank.views.forecaster import Forecaster
from duelrank.views.rankings.candidates import Meetings, candidates
from duelrank.views.rankings.comparison import Comparer, Side
from duelrank.views.rankings.table import Table

WHOLE = 100  # rows, up to which the whole table costs little more than its head
SETTLED = 0.99  # stricter than 95%, because people look after every refit and stop at the first yes


class Ranking:
    """Scores, ranks and how certain they are. It never changes, and any thread may read it.

    The head is worked out at once, and the rest of the table when it is first asked for.
    """

    def __init__(
        self,
        table: Table,
        forecaster: Forecaster,
        meetings: Meetings | None,
        options: ViewOptions,
        about: Mapping[str, Any],
        started: float,
    ) -> None:
        """`about` has the document's `span`, `fit` and `notes`."""
        self.options = options
        self.parts: dict[str, Ranking] = {}  # with `split`, the ranking for each of its values
        self.source, self._standings, self._meetings = table, table.standings, meetings
        self.comparer = Comparer(table, forecaster, options.aliases)
        head = self._standings.head
        #: The top K and its nearest contenders: the first rows of `table`.
        self.head = self._table.head(len(head)) if len(self) <= WHOLE else table.rows(head)
        events = self._standings.events
        self._summary: dict[str, Any] = {
            "events": int(events) if events == int(events) else events,
            "item_count": self._standings.count,
            "top": self._describe_top(about["fit"]["converged"]),
            "covers": options.covers,
            **about,
            "fit": {**about["fit"], "seconds": time.perf_counter() - started},
        }

    @property
    def summary(self) -> dict[str, Any]:
        """The ranking document, less its items."""
        return dict(pickle.loads(pickle.dumps(self._summary)))  # a quick deep copy

    @property
    def table(self) -> pl.DataFrame:
        """Every item, best first."""
        return self._table.clone()

    def top(self, count: int | None = None) -> pl.DataFrame:
        """The first `count` rows of the table; K unless given."""
        count = self.options.top if count is None else count
        if count < 0:
            raise OptionError("the number of rows cannot be negative")
        if count <= len(self.head):
            return self.head.head(count)
        return self.source.rows(self._standings.order[:count])

    def document(self, limit: int | None = None) -> dict[str, Any]:
        """The ranking as plain data for JSON, with all items or the first `limit`."""
        rows = self.table if limit is None else self.top(limit)
        return {**self.summary, "items": rows.to_dicts()}

    def win_probability(
        self, a: str | int, b: str | int, features: Mapping[str, float] | None = None
    ) -> float:
        """The chance that `a` beats `b`, with a tie as half. Features are 0 unless given."""
        return self.comparer.win_probability(a, b, features or {})

    def compare(
        self, a: Side, b: Side, features: Mapping[str, float] | None = None
    ) -> dict[str, float]:
        """Two items or teams: which is better, and how their next game will go.

        `difference`, `se` and `p_better` are of their scores. `p_win`, `p_tie` and `p_loss` allow
        for that uncertainty, and for the features, which are 0 unless given.
        """
        return self.comparer.compare(a, b, features or {})

    def balance(self, players: Iterable[str | int], teams: int = 2) -> dict[str, Any]:
        """The fairest split of a lobby into `teams`, strongest first.

        `difference` and `p_win` are of the strongest against the weakest. Players without results
        count as newcomers, and are listed in `unrated`.
        """
        return self.comparer.balance(players, teams)

    @cached_property
    def candidates(self) -> pl.DataFrame:
        """What `pairs.suggest` draws from."""
        return candidates(self.source, self._meetings, self._summary["fit"]["prior"])

    def plot(self, path: str | Path) -> None:
        """Draw the top K with its intervals, as SVG or PNG. Needs the extra `plot`."""
        from duelrank.display import plot

        plot.save(self.document(min(self.options.top, plot.ROWS)), Path(path))

    def __repr__(self) -> str:
        from duelrank.display import notebook

        return notebook.text(self.document(self.options.top))

    def _repr_html_(self) -> str:
        from duelrank.display import notebook

        return notebook.html(self.document(self.options.top))

    def __len__(self) -> int:
        return self._standings.count

    @cached_property
    def _table(self) -> pl.DataFrame:
        return self.source.rows(self._standings.order)

    def _describe_top(self, converged: bool) -> dict[str, Any]:
        standings, k, ranks = self._standings, self.options.top, self.source.ranks
        probability = ranks.probability if ranks else None
        contested, separation = len(standings.ranked) > k, None
        if contested:
            strength = np.exp(
                standings.scores[standings.head] - standings.scores[standings.head[0]]
            )
            separation = float(strength[k - 1] - strength[k]) + 0.0
        settled = contested and standings.complete and converged and (probability or 0) >= SETTLED
        return {"k": k, "probability": probability, "settled": settled, "separation": separation}
