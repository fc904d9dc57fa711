"""What a ledger would lose for good under other settings."""

import math
from typing import TYPE_CHECKING

import polars as pl

from duelrank.events.tallies import dimension_of
from duelrank.ledger import rollup
from duelrank.options import BoardSettings, seconds

if TYPE_CHECKING:  # The API imports this module, and rarely needs a ledger.
    from duelrank.ledger.ledger import Ledger


def narrowed(old: BoardSettings, new: BoardSettings) -> list[str]:
    """The settings that keep less than they did."""
    spans = [seconds(each.detail_for) if each.detail_for else math.inf for each in (old, new)]
    narrower = {
        "keep": set(old.keep) - set(new.keep),
        "time_grain": seconds(old.time_grain) % seconds(new.time_grain),
        "detail_for": spans[1] < spans[0],
        "dedupe_window": new.dedupe_window < old.dedupe_window,
    }
    return [name for name, less in narrower.items() if less]


def losses(ledger: "Ledger", settings: BoardSettings) -> list[str]:
    """A phrase for each kind of detail that would go, with its amount."""
    from duelrank.ledger.batch import Batch  # which needs the compiler

    before = ledger.snapshot()
    after, rows = type(ledger).restore(before, settings), Batch.of(before.tallies).rows
    lost: dict[str, pl.Expr] = {}
    for kind in (kind for kind in ledger.settings.keep if kind not in settings.keep):
        if names := [name for name in rows.columns if dimension_of(name) == kind]:
            has = pl.any_horizontal(pl.col(name).is_not_null() for name in names)
            lost[f"keep would drop the {kind}"] = has
    if "time" in rows.columns and "time" in settings.keep:
        dated, grain = pl.col("time") > rollup.NO_HORIZON, settings.time_grain
        rounded = dated & (pl.col("time") % seconds(grain) != 0)
        lost[f"time_grain {grain} would round the time"] = rounded
        old = dated & (pl.col("time") < after.cutoff)
        lost[f"detail_for {settings.detail_for} would drop the time, voter and context"] = old
    events = {what: rows.filter(which)["weight"].abs().sum() for what, which in lost.items()}
    found = [f"{what} of {count:,.10g} events" for what, count in events.items() if count]
    if (ids := len(before.ids) - len(after.snapshot().ids)) > 0:
        found.append(f"dedupe_window {settings.dedupe_window:,} would forget {ids:,} event ids")
    return found
