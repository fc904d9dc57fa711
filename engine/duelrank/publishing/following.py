"""Follow a view from the store: each new head, with the ratings that it changed."""

from collections.abc import Iterator
from contextlib import suppress
from threading import Event
from typing import NamedTuple

import polars as pl

from duelrank.errors import FitError
from duelrank.publishing.editions import Missing
from duelrank.publishing.heads import Document
from duelrank.publishing.mirrors import Mirrors
from duelrank.publishing.ratings import TOLERANCE
from duelrank.publishing.reader import Reader
from duelrank.storage.base import Store

POLL_SECONDS = 0.05
_FIGURES = "wins", "losses", "ties"  # Any change in these is news, as is having a rank or not.


class Update(NamedTuple):
    version: int  # It grows, so whoever keeps the highest for each item can take an update twice.
    head: Document  # the ranking document, with the top K and its contenders
    changed: pl.DataFrame  # rows of the table; in the first update, all of them
    removed: list[str]  # items that had a row and have none now


def follow(
    store: Store, board: str, view: str = "default", stop: Event | None = None
) -> Iterator[Update]:
    """Yield what the public may see, until `stop`. A slow caller skips versions and misses no move.

    A row comes again when its record changes, its rating is off by TOLERANCE, or it gains or loses
    its rank. A rank that only others' moves have changed is no news. Raises StoreError.
    """
    stop, mirrors, version = stop or Event(), Mirrors(), 0
    told: pl.DataFrame | None = None
    while not stop.is_set():
        with suppress(FitError, Missing):  # A later version will come.
            reader = Reader(store, board, view, operator=False, mirrors=mirrors)
            if reader.version > version:
                table, version_read = pl.concat(reader.frames()), reader.version
                head = reader.head()
                if head["version"] == version_read:
                    version, (changed, removed, told) = version_read, _changes(table, told)
                    yield Update(version, head, changed, removed)
                continue
        stop.wait(POLL_SECONDS)


def _changes(
    table: pl.DataFrame, told: pl.DataFrame | None
) -> tuple[pl.DataFrame, list[str], pl.DataFrame]:
    """The rows that are news, the items that have gone, and what the caller will then know."""
    now = table.select("item", "rating", *_FIGURES, ranked=pl.col("rank").is_not_null())
    if told is None:
        return table, [], now
    both = now.join(told, on="item", how="left", suffix="_told", maintain_order="left")
    news = pl.any_horizontal(
        (pl.col("rating") - pl.col("rating_told")).abs() > TOLERANCE,
        *(pl.col(name).ne_missing(pl.col(f"{name}_told")) for name in (*_FIGURES, "ranked")),
    )
    both = both.with_columns(news=news)
    rating = pl.when("news").then("rating").otherwise("rating_told")
    removed = told.join(now, on="item", how="anti")["item"].to_list()
    return table.filter(both["news"]), removed, both.with_columns(rating=rating)[now.columns]
