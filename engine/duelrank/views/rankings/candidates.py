"""What is published of a ranking for choosing the next pairs."""

from typing import NamedTuple

import numpy as np
import polars as pl

from duelrank.arrays.compiled import Floats, Ints
from duelrank.certainty.ranks import independent_chances
from duelrank.solve.graph import GAMES
from duelrank.views.rankings.table import Table

CANDIDATES = 5_000
RIDGES = (0.1, 4.0)  # A ridge beyond these says little of how far apart groups may be.
STALE = 0.7  # A pair whose next game has more news than this is not worth listing.


class Meetings(NamedTuple):
    """The games on each edge, on a board where a pair's results repeat one another."""

    a: Ints
    b: Ints
    games: Floats
    correlation: float


def candidates(table: Table, meetings: Meetings | None, ridge: float) -> pl.DataFrame:
    """Every item; on a large board, the contenders and a sample.

    item, score, games
    p_top   its chance of the top K among all items, even those that nothing compares to the top
    main    whether it is in the ranked group
    met     with `meetings`: a list of `opponent`, and the `news` in one more game against it
    second  with `meetings`: the news in any pair's second game
    """
    standings, groups = table.standings, table.standings.groups
    main, games = standings.main, standings.record[:, GAMES].clip(0)
    items = np.flatnonzero(standings.shown | standings.waiting).astype(np.int32)
    scores = groups.center(standings.scores)
    se = 1 / np.sqrt(ridge + games / 4 + 0.1) if table.spread is None else table.spread
    # Only the prior says where another group lies, and only about as well as for one item each.
    se = np.sqrt(se**2 + ~main / (np.clip(ridge, *RIDGES) * groups.own_size))
    p_top = np.zeros(len(scores))
    if table.ranks and len(standings.ranked) == len(items):
        p_top[standings.ranked] = table.ranks.p_top(table.places(standings.ranked))
    else:
        p_top[items] = independent_chances(scores[items], se[items], standings.top)
    if len(items) > CANDIDATES:
        luck = np.random.default_rng(int(standings.events)).random(len(items))
        keys = np.abs(p_top[items] - 0.5), luck * (1 + games[items]), luck
        items = np.unique(
            [items[key.argpartition(CANDIDATES // 3)[: CANDIDATES // 3]] for key in keys]
        )
    columns = {"score": scores, "p_top": p_top, "games": games, "main": main}
    frame = pl.DataFrame(
        {"item": standings.names.gather(items), **{k: each[items] for k, each in columns.items()}}
    )
    if meetings is None:
        return frame
    met = _met(meetings, items, standings.names)
    frame = frame.join(met, on="item", how="left", maintain_order="left")
    return frame.with_columns(second=_news(pl.lit(1.0), meetings.correlation))


def _news(games: pl.Expr, rho: float) -> pl.Expr:
    """With correlation ρ, n results of a pair are worth n / (1 + (n − 1)ρ) independent ones."""
    return (1 - rho) / ((1 + games * rho) * (1 + (games - 1).clip(0) * rho))


def _met(meetings: Meetings, items: Ints, names: pl.Series) -> pl.DataFrame:
    among = np.isin(meetings.a, items) & np.isin(meetings.b, items) & (meetings.games > 0)
    a, b = meetings.a[among], meetings.b[among]
    ends = {"item": names.gather(np.minimum(a, b)), "opponent": names.gather(np.maximum(a, b))}
    news = _news(pl.col("games"), meetings.correlation)
    pairs = pl.DataFrame({**ends, "games": meetings.games[among]}).group_by(*ends).sum()
    known = pairs.with_columns(news=news).filter(pl.col("news") < STALE)
    return known.group_by("item").agg(met=pl.struct("opponent", "news"))
