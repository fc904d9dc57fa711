"""The metrics as text, and those that the public may see.

A board's counts of events, tallies or commits, less what its rankings show, would be the number of
its hidden items' games.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

from prometheus_client import Metric, generate_latest

from duelrank.publishing.audiences import hidden_in
from duelrank.storage.catalogue import Catalogue
from duelrank.storage.errors import StoreError
from duelrank.storage.format import FormatError
from duelrank_service.metrics import gather

STORE_SECONDS = 3.0  # A scrape goes on without the store after this.
HARMLESS = {  # on any board
    "duelrank_consumer_lag_messages",
    "duelrank_fit_converged",
    "duelrank_last_publish_timestamp_seconds",
    "duelrank_output_up",
    "duelrank_refit_iterations",
    "duelrank_top_churn",
    "duelrank_top_probability",
}

_SCRAPER = ThreadPoolExecutor(1, "scrape")  # While the store is down, every other may be waiting.


@dataclass(frozen=True)
class Collected:
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


async def exposition(store: Catalogue | None) -> bytes:
    """Given a store, less the counts of its boards that hide items."""
    loop = asyncio.get_running_loop()
    families = await loop.run_in_executor(_SCRAPER, gather)
    if store is not None:
        await _keep_public(families, store)
    return await loop.run_in_executor(_SCRAPER, generate_latest, Collected(families))


async def _keep_public(families: list[Metric], store: Catalogue) -> None:
    """Options are read after the figures: an item may be hidden just before its first event."""
    public = {""}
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
