"""The metrics that the public may see.

A board's counts of events, tallies or commits, less what its rankings show, would be the number of
its hidden items' games.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from prometheus_client import REGISTRY, Metric

from duelrank.publishing.audiences import hidden_in
from duelrank.storage.catalogue import Catalogue
from duelrank.storage.errors import StoreError
from duelrank.storage.format import FormatError

STORE_SECONDS = 3.0  # A scrape goes on without the store after this.
HARMLESS = {  # on any board
    "duelrank_consumer_lag_messages",
    "duelrank_fit_converged",
    "duelrank_last_publish_timestamp_seconds",
    "duelrank_refit_iterations",
    "duelrank_top_churn",
    "duelrank_top_probability",
}


@dataclass(frozen=True)
class Collected:
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


async def public_metrics(store: Catalogue) -> Collected:
    """Options are read after the figures: an item may be hidden just before its first event."""
    families, public = list(REGISTRY.collect()), {""}
    telling = [family for family in families if family.name not in HARMLESS]
    boards = {sample.labels.get("board", "") for family in telling for sample in family.samples}

    def look_up() -> None:
        for board in sorted(boards - public):
            with suppress(StoreError, FormatError):
                if not hidden_in(store.config(board).views.values()):
                    public.add(board)

    with suppress(TimeoutError):
        await asyncio.wait_for(asyncio.to_thread(look_up), STORE_SECONDS)
    for family in telling:
        family.samples = [each for each in family.samples if each.labels.get("board", "") in public]
    return Collected(families)
