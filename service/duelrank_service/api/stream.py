"""Server-sent events. A ranking is read and encoded once, however many clients get it.

A client holds at most one unsent message of each kind, so a slow one skips rankings, and costs
the others nothing.
"""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import NamedTuple

import msgspec
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from duelrank.errors import Error, FitError
from duelrank.publishing import Mirrors, Reader
from duelrank.storage.base import Store
from duelrank.storage.errors import StoreError, Unavailable
from duelrank_service.api.errors import describe
from duelrank_service.metrics import STREAM_CLIENTS

log = logging.getLogger(__name__)

PING_SECONDS = 5.0
POLL_SECONDS = 0.5  # Announcements can be lost, and a change of options makes none.
STALE_SECONDS = 10.0


class Audience(NamedTuple):
    """Clients that get the same messages."""

    board: str
    view: str
    operator: bool


class _Client:
    def __init__(self) -> None:
        self.unsent: dict[str, bytes] = {}
        self.wake = asyncio.Event()
        self.ranking: bytes | None = None  # the last that it was given

    def give(self, kind: str, message: bytes) -> None:
        self.unsent[kind] = message
        self.wake.set()


class _Channel:
    def __init__(self) -> None:
        self.clients: set[_Client] = set()
        self.changed = asyncio.Event()
        self.task: asyncio.Task[None] | None = None


class Hub:
    """Belongs to the event loop. Streams end when `stop` is set."""

    def __init__(self, store: Store, most: int, stop: threading.Event) -> None:
        self._store, self._most, self._stop = store, most, stop
        self._channels: dict[Audience, _Channel] = {}
        self._watches: dict[str, threading.Event] = {}  # by board; setting one ends its thread
        self._count, self._mirrors = 0, Mirrors()  # of heads alone, which are small

    def check(self, audience: Audience) -> None:
        """Raise what should be an HTTP error and not a stream. Blocks."""
        with suppress(FitError):
            self._reader(audience)

    def respond(self, audience: Audience) -> Response:
        return _Stream(self, audience)

    def join(self, audience: Audience) -> _Client:
        if self._count >= self._most:
            raise Unavailable(
                f"this server streams to at most {self._most} clients; "
                "poll the ranking, raise max_streams or add a replica"
            )
        if audience not in self._channels:
            channel = self._channels[audience] = _Channel()
            channel.task = asyncio.create_task(self._broadcast(audience, channel))
        if audience.board not in self._watches:
            done = self._watches[audience.board] = threading.Event()
            arguments = audience.board, done, asyncio.get_running_loop()
            threading.Thread(target=self._watch, args=arguments, daemon=True).start()
        client, channel = _Client(), self._channels[audience]
        channel.clients.add(client)
        channel.changed.set()
        self._count += 1
        STREAM_CLIENTS.inc()
        return client

    def leave(self, audience: Audience, client: _Client) -> None:
        channel = self._channels[audience]
        channel.clients.remove(client)
        self._count -= 1
        STREAM_CLIENTS.dec()
        if not channel.clients and channel.task:
            channel.task.cancel()
            del self._channels[audience]
            if all(other.board != audience.board for other in self._channels):
                self._watches.pop(audience.board).set()

    async def messages(self, client: _Client) -> AsyncIterator[bytes]:
        while True:
            await client.wake.wait()
            client.wake.clear()
            unsent, client.unsent = client.unsent, {}
            for message in unsent.values():
                yield message

    async def stopped(self) -> None:
        while not self._stop.is_set():
            await asyncio.sleep(POLL_SECONDS)

    async def _broadcast(self, audience: Audience, channel: _Channel) -> None:
        last, ping_at = b"", time.monotonic() + 1
        while True:
            channel.changed.clear()
            clients = list(channel.clients)  # Any that joins later must get a later read.
            message = await asyncio.to_thread(self._ranking, audience)
            last = last if message == last else message
            for client in clients:
                if client.ranking is not last:
                    client.ranking = last
                    client.give("ranking", last)
            if time.monotonic() >= ping_at:
                ping_at = time.monotonic() + PING_SECONDS
                ping = await asyncio.to_thread(self._ping, audience.board)
                for client in channel.clients:
                    client.give("ping", ping)
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await channel.changed.wait()

    def _reader(self, audience: Audience) -> Reader:
        board, view, operator = audience
        return Reader(self._store, board, view, operator=operator, mirrors=self._mirrors)

    def _ranking(self, audience: Audience) -> bytes:
        try:
            return _event("ranking", self._reader(audience).head())
        except Exception as error:
            if not isinstance(error, Error):
                log.exception("could not read a ranking", extra={"board": audience.board})
            return _event("problem", describe(error)[1])

    def _ping(self, board: str) -> bytes:
        waited = None
        with suppress(StoreError):
            waited = self._store.staleness(board)
        return _event("ping", {"stale": waited is None or waited > STALE_SECONDS})

    def _watch(self, board: str, done: threading.Event, loop: asyncio.AbstractEventLoop) -> None:
        def announce(view: str) -> None:
            for operator in (False, True):
                if channel := self._channels.get(Audience(board, view, operator)):
                    channel.changed.set()

        while not done.is_set():
            # A failing store is reported by the next read. A closed loop is the end.
            with suppress(StoreError, RuntimeError):
                for view in self._store.updates(board, done):
                    loop.call_soon_threadsafe(announce, view)
            done.wait(POLL_SECONDS)


class _Stream(StreamingResponse):
    def __init__(self, hub: Hub, audience: Audience) -> None:
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        super().__init__((), headers=headers, media_type="text/event-stream")
        self._hub, self._audience = hub, audience

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        client = self._hub.join(self._audience)
        self.body_iterator = self._hub.messages(client)
        endings = self.stream_response(send), self.listen_for_disconnect(receive)
        tasks = [asyncio.create_task(each) for each in (*endings, self._hub.stopped())]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            self._hub.leave(self._audience, client)
        with suppress(TimeoutError, OSError):  # A client that reads nothing gets no goodbye.
            async with asyncio.timeout(POLL_SECONDS):
                await send({"type": "http.response.body"})


def _event(kind: str, data: object) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (kind.encode(), msgspec.json.encode(data))
