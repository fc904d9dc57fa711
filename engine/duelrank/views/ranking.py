"""The frozen result of one fit of one view."""

import math
import time
from collections.abc import Mapping
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import polars as pl

from duelrank.arrays.compiled import Floats, Ints
from duelrank.certainty.errors import Errors
from duelrank.certainty.ranks import Z95, Ranks
from duelrank.errors import FitError, OptionError, quote
from duelrank.events.values import parse_name
from duelrank.models.links import Link
from duelrank.options import ViewOptions
from duelrank.solve.graph import GAMES, LOSSES, TIES, WINS
from duelrank.views.standings import DIGITS, Standings

POINTS = 400 / math.log(10)  # of rating, for one unit of score
CENTER = 1000.0
PROVISIONAL = 10  # games
SETTLED = 0.99  # stricter than 95%, because people look after every refit and stop at the first yes
CANDIDATES = 5_000


class Ranking:
    """Scores, ranks and how certain they are. It never changes, and any thread may read it.

    The head is worked out at once, and the rest of the table when it is first asked for.
    """

    def __init__(
        self,
        standings: Standings,
        errors: Errors | None,
        link: Link,
        options: ViewOptions,
        fit: Mapping[str, Any],
        notes: list[str],
        started: float,
    ) -> None:
        self.options = options
        self.parts: dict[str, Ranking] = {}  # with `split`, the ranking for each of its values
        self._standings, self._errors, self._link = standings, errors, link
        self._lock = Lock()
        self._ranks: Ranks | None = None
        ranked = standings.ranked
        if errors is not None and len(ranked):
            self._spread = errors.about_mean()
            self._ranks = Ranks(
                standings.scores[ranked],
                self._spread[ranked],
                self._places(standings.head[: min(options.top, len(ranked))]),
                lambda places: errors.covariance(ranked[places]),
                lambda places: self._places(standings.in_order(ranked[places])),
            )
        #: The top K and its nearest contenders: the first rows of `table`.
        self.head = self._rows(standings.head)
        events = standings.events
        self._summary: dict[str, Any] = {
            "events": int(events) if events == int(events) else events,
            "item_count": standings.count,
            "top": self._describe_top(fit["converged"]),
            "fit": {**fit, "seconds": time.perf_counter() - started},
            "notes": notes,
        }

    @property
    def summary(self) -> dict[str, Any]:
        """The ranking document, less its items."""
        return deepcopy(self._summary)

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
        return self._rows(self._standings.order[:count])

    def document(self, limit: int | None = None) -> dict[str, Any]:
        """The ranking as plain data for JSON, with all items or the first `limit`."""
        rows = self.table if limit is None else self.top(limit)
        return {**self.summary, "items": rows.to_dicts()}

    def win_probability(
        self, a: str | int, b: str | int, features: Mapping[str, float] | None = None
    ) -> float:
        """The chance that `a` beats `b`, with a tie as half. Features are 0 unless given."""
        standings, effects = self._standings, self._summary["fit"]["effects"]
        i, j = self._find(a), self._find(b)
        if standings.groups.label[i] != standings.groups.label[j]:
            raise FitError(f"no chain of comparisons joins {quote(a)} and {quote(b)}")
        margin = standings.scores[i] - standings.scores[j]
        for name, value in (features or {}).items():
            if name not in effects:
                raise OptionError(f"the feature {quote(name)} is not among {list(effects)}")
            margin += value * effects[name]["value"]
        return float(self._link.probability(np.array([margin]))[0])

    @cached_property
    def candidates(self) -> pl.DataFrame:
        """What `pairs.suggest` draws from. On a large board: the contenders and a sample."""
        standings = self._standings
        main, games = standings.main, standings.record[:, GAMES].clip(0)
        items = np.flatnonzero(standings.shown | standings.waiting).astype(np.int32)
        se = self._spread if self._ranks else 2 / np.sqrt(1 + games)
        if len(items) > CANDIDATES:
            bar = standings.scores[standings.head[: self.options.top]].min(initial=np.inf)
            luck = np.random.default_rng(int(standings.events)).random(len(items))
            distance = np.abs(standings.scores - bar)[items] / (se[items] + 1e-300)
            keys = np.where(main[items], distance, np.inf), luck * (1 + games[items]), luck
            items = np.unique(
                [items[key.argpartition(CANDIDATES // 3)[: CANDIDATES // 3]] for key in keys]
            )
        p_top, inside = np.zeros(len(items)), main[items]
        if self._ranks:
            p_top[inside] = self._ranks.p_top(self._places(items[inside]))
        return pl.DataFrame(
            {
                "item": standings.names.gather(items),
                "score": standings.scores[items],
                "se": se[items],
                "p_top": p_top,
                "games": games[items],
                "main": inside,
            }
        )

    def plot(self, path: str | Path) -> None:
        """Draw the top K with its intervals, as SVG or PNG. Needs the extra `plot`."""
        from duelrank.display import plot

        plot.save(self, Path(path))

    def __repr__(self) -> str:
        from duelrank.display import notebook

        return notebook.text(self)

    def _repr_html_(self) -> str:
        from duelrank.display import notebook

        return notebook.html(self)

    def __len__(self) -> int:
        return self._standings.count

    @cached_property
    def _table(self) -> pl.DataFrame:
        return self.head if len(self) == len(self.head) else self._rows(self._standings.order)

    def _find(self, item: str | int) -> int:
        name = parse_name(item, "item")
        found = self._standings.names.index_of(self.options.aliases.get(name, name))
        if found is None or not self._standings.shown[found]:
            raise FitError(f"{quote(item)} is not an item of this ranking")
        return found

    def _places(self, items: Ints) -> Ints:
        """Where ranked items stand in `Standings.ranked`."""
        ranked = self._standings.ranked
        if len(ranked) == len(self._standings.scores):
            return items
        return np.searchsorted(ranked, items).astype(np.int32)

    def _rows(self, items: Ints) -> pl.DataFrame:
        """The first rows of the table, given their items."""
        standings = self._standings
        score = standings.scores[items].round(DIGITS) + 0.0
        group, record = standings.group(items), standings.record[items].clip(0)
        ranked = int(np.count_nonzero(group == 0))
        rank = 1 + np.searchsorted(-score[:ranked], -score[:ranked])
        rating = CENTER + POINTS * score
        if standings.anchor is not None:
            labels, [anchored] = standings.groups.label, self.options.anchor.values()
            rating += (anchored - CENTER) * (labels[items] == labels[standings.anchor])

        def of_ranked(values: Floats | Ints) -> pl.Series:
            column = pl.Series(values)
            return (
                column.append(column.clear(len(items) - ranked)) if ranked < len(items) else column
            )

        columns: dict[str, Any] = {
            "rank": of_ranked(rank),
            "item": standings.names.gather(items),
            "score": score,
        }
        if self.options.intervals:
            se: Floats = np.zeros(0)
            p_top: Floats = np.zeros(0)
            best: Ints = rank
            worst: Ints = rank
            if self._errors:
                with self._lock:
                    se = self._errors.shown(items)
            if self._ranks:
                places = self._places(items[:ranked])
                p_top, (best, worst) = self._ranks.p_top(places), self._ranks.ranges(places)
            columns |= {
                "se": se,
                "rating": rating,
                "rating_low": rating - Z95 * POINTS * se,
                "rating_high": rating + Z95 * POINTS * se,
                "best_rank": of_ranked(np.minimum(best, rank)),
                "worst_rank": of_ranked(np.maximum(worst, rank)),
                "p_top": of_ranked(p_top),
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

    def _describe_top(self, converged: bool) -> dict[str, Any]:
        standings, k = self._standings, self.options.top
        probability = self._ranks.probability if self._ranks else None
        contested, separation = len(standings.ranked) > k, None
        if contested:
            strength = np.exp(
                standings.scores[standings.head] - standings.scores[standings.head[0]]
            )
            separation = float(strength[k - 1] - strength[k]) + 0.0
        # Nothing compares the other groups, or items that await their first result, to the top.
        complete = standings.count == len(standings.ranked) and not standings.waiting.any()
        settled = contested and complete and converged and (probability or 0) >= SETTLED
        return {"k": k, "probability": probability, "settled": settled, "separation": separation}
