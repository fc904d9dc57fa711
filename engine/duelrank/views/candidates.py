"""What is published of a ranking for choosing the next pairs."""

from typing import NamedTuple

import numpy as np
import polars as pl

from duelrank.arrays.compiled import Floats, Ints
from duelrank.solve.graph import GAMES
from duelrank.views.table import Table

CANDIDATES = 5_000


class Meetings(NamedTuple):
    """The games on each edge, on a board where a pair's results repeat one another."""

    a: Ints
    b: Ints
    games: Floats
    correlation: float


def candidates(table: Table, meetings: Meetings | None) -> pl.DataFrame:
    """Every item; on a large board, the contenders and a sample."""
    standings = table.standings
    main, games = standings.main, standings.record[:, GAMES].clip(0)
    items = np.flatnonzero(standings.shown | standings.waiting).astype(np.int32)
    se = 2 / np.sqrt(1 + games) if table.spread is None else table.spread
    if len(items) > CANDIDATES:
        bar = standings.scores[standings.head[: standings.top]].min(initial=np.inf)
        luck = np.random.default_rng(int(standings.events)).random(len(items))
        distance = np.abs(standings.scores - bar)[items] / (se[items] + 1e-300)
        keys = np.where(main[items], distance, np.inf), luck * (1 + games[items]), luck
        items = np.unique(
            [items[key.argpartition(CANDIDATES // 3)[: CANDIDATES // 3]] for key in keys]
        )
    p_top, inside = np.zeros(len(items)), main[items]
    if table.ranks:
        p_top[inside] = table.ranks.p_top(table.places(items[inside]))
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
