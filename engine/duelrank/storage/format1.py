"""What format 1 left unsaid. Its data is read through this, so nothing here may ever change."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from duelrank.events.tallies import Tallies
from duelrank.events.values import Outcome
from duelrank.storage.format import format_of, unpack_tallies

SETTINGS: dict[str, Any] = {
    "keep": ["time", "voter", "tags", "features"],
    "time_grain": "1d",
    "detail_for": None,
    "stamp_time": False,
    "dedupe_window": 10_000_000,
}
VIEW: dict[str, Any] = {
    "top": 10,
    "method": "mle",
    "link": "logit",
    "prior": "auto",
    "features": None,
    "both_bad": "tie",
    "anchor": {},
    "intervals": True,
    "where": {},
    "split": None,
    "exclude_voters": [],
    "aliases": {},
    "hidden": [],
    "half_life": None,
    "window": None,
    "as_of": None,
}


def voters_chose_sides(blobs: Iterable[bytes]) -> bool:
    """Whether a board's voters named sides in format 1. With winner and loser, b never wins.

    One blob cannot tell: a delta of one vote would be sided only if b won it.
    """
    old = (unpack_tallies(blob)[0].rows for blob in blobs if format_of(blob) == 1)
    return any(
        (rows["voter"].is_not_null() & (rows["outcome"] == Outcome.B)).any()
        for rows in old
        if "voter" in rows.columns
    )


def with_sides(tallies: Tallies) -> Tallies:
    """Only rows with a voter are sure to have stayed the way round that they were sent."""
    if "voter" not in tallies.rows.columns:
        return tallies
    return Tallies(tallies.items, tallies.rows.with_columns(sided=pl.col("voter").is_not_null()))
