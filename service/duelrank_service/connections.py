"""Bounds on what a client's connection may hold, which uvicorn leaves open.

Its own `limit_concurrency` counts half-sent requests and never ends them, so they would still
shut out everyone else, probes included.
"""

import asyncio
import sys
from typing import Any

import msgspec
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

CONNECTIONS = 2_048  # at once besides streams, if the process may open so many files
HEAD_SECONDS = 10.0  # for a request's line and headers, from the connection or the last answer
UNREAD_SECONDS = 30.0  # in which a client must take some of its answer
HEAD_BYTES = 32 << 10
HEADERS = 100
PIPELINED = 32  # requests that wait for an earlier one's answer


def capacity(streams: int) -> int:
    """How many connections a server may keep. A quarter of the files is left for the rest."""
    connections = CONNECTIONS + streams
    if sys.platform == "win32":
        return connections
    import resource

    wanted, (files, most) = connections * 4 // 3 + 1, resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= files < wanted:  # No limit is -1.
        files = min(wanted, most) if most >= 0 else wanted
        resource.setrlimit(resource.RLIMIT_NOFILE, (files, most))
        return files * 3 // 4
    return connections


class Connection(HttpToolsProtocol):
    """`awaited` has the server's connections that wait for their client, the longest first."""

    def __init__(self, *, most: int, awaited: dict["Connection", None], **uvicorn: Any) -> None:
        super().__init__(**uvicorn)
        self._most, self._awaited = most, awaited
        self._timer: asyncio.TimerHandle | None = None
        self._head_bytes = 0  # received since the parser last gave out a request or some body
        self._unread, self._refused = 0, False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_client()
        self._set_timer(HEAD_SECONDS)
        if len(self.connections) > self._most:
            next(iter(self._awaited))._refuse(503, "unavailable", "there are too many connections")

    def connection_lost(self, exc: Exception | None) -> None:
        self._awaited.pop(self, None)
        self._set_timer(None)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > HEAD_BYTES:
            self._refuse_head()

    def on_header(self, name: bytes, value: bytes) -> None:
        if len(self.headers) <= HEADERS:
            super().on_header(name, value)

    def on_headers_complete(self) -> None:
        size = len(self.url) + sum(len(name) + len(value) for name, value in self.headers)
        if size > HEAD_BYTES or len(self.headers) > HEADERS:
            self._refuse_head()
        elif len(self.pipeline) >= PIPELINED:
            self._refuse(503, "unavailable", "too many requests await an answer")
        if self.transport.is_closing():
            raise ConnectionAbortedError  # It stops the parser.
        self._head_bytes = 0
        if not self.flow.write_paused:
            self._set_timer(None)  # Whoever reads the body sets its deadline.
        super().on_headers_complete()

    def send_400_response(self, msg: str) -> None:
        self._refuse(400, "bad_request", "this is not valid HTTP")

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        self._await_client()
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not (self.cycle.response_complete or self.flow.write_paused):
            self._awaited.pop(self, None)
        super().on_message_complete()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        if self in self.connections and self.cycle.response_complete:
            self._await_client()
            self._set_timer(UNREAD_SECONDS if self.flow.write_paused else HEAD_SECONDS)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._await_client()
        self._set_timer(UNREAD_SECONDS)

    def resume_writing(self) -> None:
        super().resume_writing()
        if not self.cycle.response_complete:
            self._awaited.pop(self, None)

    def _await_client(self) -> None:
        self._awaited.pop(self, None)
        self._awaited[self] = None

    def _set_timer(self, seconds: float | None) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer = None if seconds is None else self.loop.call_later(seconds, self._expire)
        self._unread = self.transport.get_write_buffer_size() if self._timer else 0

    def _expire(self) -> None:
        unread = self.transport.get_write_buffer_size()
        if unread and unread == self._unread:
            self.transport.abort()
        elif unread:
            self._set_timer(UNREAD_SECONDS)
        elif self.cycle is None or self.cycle.response_complete:
            self._refuse(408, "too_slow", f"a request's headers must come in {HEAD_SECONDS:g} s")

    def _refuse_head(self) -> None:
        message = (
            f"a request may have {HEADERS} headers, and {HEAD_BYTES >> 10} KiB before its body"
        )
        self._refuse(431, "too_large", message)

    def _refuse(self, status: int, code: str, message: str) -> None:
        """Close at once, with the reason unless a client could take it for another answer."""
        self._awaited.pop(self, None)
        if self._refused:
            return
        self._refused, cycle = True, self.cycle
        unanswered = cycle is None or not (cycle.response_started or self.pipeline)
        due = unanswered or (cycle.response_complete and self._head_bytes)
        if not due or self.transport.is_closing() or self.transport.get_write_buffer_size():
            self.transport.abort()
            return
        body = msgspec.json.encode({"error": {"code": code, "message": message}})
        head = b"content-type: application/json\r\ncontent-length: %d\r\nconnection: close"
        self.transport.write(b"%b%b\r\n\r\n%b" % (STATUS_LINE[status], head % len(body), body))
        self.transport.close()
        self._set_timer(HEAD_SECONDS)
