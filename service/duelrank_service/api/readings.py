"""Read rankings for the routes: requests that come together share one look at the store."""

import asyncio
import time
from collections.abc import Callable, Hashable
from functools import partial
from typing import Annotated, Any, TypeVar

from fastapi import Query, Request
from starlette.concurrency import run_in_threadpool

from duelrank.errors import InputError
from duelrank.publishing import Reader
from duelrank.publishing.audiences import hidden_in
from duelrank.storage.errors import Unavailable
from duelrank_service.api.access import is_operator
from duelrank_service.api.messages import board_of, reader_of, store_of

Shared = TypeVar("Shared")
Result = TypeVar("Result")

AFTER_SECONDS = 5.0  # that a read waits for a post
POLL_SECONDS = 0.01

After = Annotated[
    int | None, Query(ge=0, description="A post's `position`: wait for a ranking that includes it.")
]

_Job = tuple[Callable[[Any], Any], asyncio.Future[Any]]


class Rounds:
    """Belongs to the event loop. A request joins the next round, so what it sees is never older."""

    def __init__(self) -> None:
        self._waiting: dict[Hashable, list[_Job]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def join(
        self, key: Hashable, look: Callable[[], Shared], work: Callable[[Shared], Result]
    ) -> Result:
        """Call `work(look())` in a thread. All with one key must have the same `look`."""
        if key not in self._waiting:
            self._waiting[key] = []
            self._tasks.add(task := asyncio.create_task(self._serve(key, look)))
            task.add_done_callback(self._tasks.discard)
        answer: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting[key].append((work, answer))
        return await answer

    async def _serve(self, key: Hashable, look: Callable[[], Any]) -> None:
        while jobs := self._waiting[key]:
            self._waiting[key] = []
            outcomes = await run_in_threadpool(_run, look, [work for work, _ in jobs])
            for (_, answer), outcome in zip(jobs, outcomes, strict=True):
                if not answer.cancelled():
                    failed = isinstance(outcome, Exception)
                    (answer.set_exception if failed else answer.set_result)(outcome)
        del self._waiting[key]


async def read(
    request: Request,
    board: str,
    view: str,
    after: int | None,
    work: Callable[[Reader], Result],
    *,
    hold: int | None = None,
    slow: bool = False,
) -> Result:
    """Work that may be `slow` keeps no other request waiting."""
    if after is not None:
        await _wait_for(request, board_of(board), after)
    look = partial(reader_of, request, board, view, hold)
    if slow:
        return await run_in_threadpool(lambda: work(look()))
    rounds: Rounds = request.app.state.rounds
    return await rounds.join((board, view, is_operator(request), hold), look, work)


async def _wait_for(request: Request, board: str, position: int) -> None:
    """Until the heads reflect the log up to there, whether or not that changed this view's."""
    store, deadline = store_of(request), time.monotonic() + AFTER_SECONDS
    rounds: Rounds = request.app.state.rounds
    poll = partial(rounds.join, board, partial(store.progress, board), lambda progress: progress)
    progress = await poll()
    if not is_operator(request):
        config = await run_in_threadpool(store.config, board)
        if hidden_in(config.views.values()):  # The log's length would count the hidden games.
            position = progress.last
    if position > progress.last:
        raise InputError(f"after: this board has given no position {position}")
    while progress.shown < position:
        if time.monotonic() > deadline:
            raise Unavailable(
                f"the post is stored, but no ranking has included it within {AFTER_SECONDS:g} s; "
                "try again"
            )
        await asyncio.sleep(POLL_SECONDS)
        progress = await poll()


def _run(look: Callable[[], Any], works: list[Callable[[Any], Any]]) -> list[Any]:
    """Each result, or what was raised in its place."""

    def outcome(call: Callable[..., Any], *given: Any) -> Any:
        try:
            return call(*given)
        except Exception as error:
            return error

    shared = outcome(look)
    return [shared if isinstance(shared, Exception) else outcome(work, shared) for work in works]
