"""Serve an application on a port."""

import asyncio
import errno
import ipaddress
import logging
import socket
from functools import partial
from threading import Event
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from duelrank.errors import OptionError, quote
from duelrank_service.connections import Connection, capacity

log = logging.getLogger(__name__)

DRAIN_SECONDS = 10


class Listener:
    """Takes its port at once, so that a mistake shows before anything else has started."""

    def __init__(self, host: str, port: int, *, loopback_only: bool) -> None:
        try:
            found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
            family, *_, address = min(found, key=lambda each: each[0])  # IPv4 first
            if loopback_only and not ipaddress.ip_address(address[0]).is_loopback:
                raise OptionError(
                    f"without a token the API listens on loopback only, not on {quote(host)}; "
                    "set DUELRANK_TOKEN to a long random string"
                )
            self._socket = socket.create_server(address, family=family, backlog=2048)
        except (OSError, UnicodeError) as error:
            if getattr(error, "errno", None) == errno.EADDRINUSE:
                raise OptionError(f"port {port} is in use; choose another with --port") from None
            raise OptionError(f"cannot listen on {quote(host)}, port {port}: {error}") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        name, port = self._socket.getsockname()[:2]
        self.url = (
            f"http://[{name}]:{port}" if family == socket.AF_INET6 else f"http://{name}:{port}"
        )

    def serve(self, app: ASGIApp, stop: Event, streams: int = 0) -> None:
        """`streams` is how many connections the application may keep open for long."""
        connection: Any = partial(Connection, most=capacity(streams), awaited={})
        config = uvicorn.Config(
            app,
            http=connection,
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
        server = uvicorn.Server(config)

        async def until_stopped() -> None:
            serving = asyncio.create_task(server.serve([self._socket]))
            while not serving.done():
                server.should_exit = stop.is_set()
                await asyncio.wait([serving], timeout=0.05)
            serving.result()

        log.info("listening", extra={"url": self.url})
        with asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
            runner.run(until_stopped())

    def close(self) -> None:
        self._socket.close()
