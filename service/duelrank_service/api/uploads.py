"""Read request bodies within a size, a deadline, and one budget of memory for them all."""

import asyncio
import gzip
import io
import zlib

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from duelrank.errors import InputError, quote
from duelrank.storage.errors import Backlog
from duelrank_consumers.http import TooLarge
from duelrank_service.api.errors import TooSlow, UnknownEncoding

BUDGET_BYTES = 128 << 20  # of bodies, from their first byte until they are answered
SILENCE_SECONDS = 10.0
SLOWEST = 10_000  # bytes a second, on average, after a start of SILENCE_SECONDS
STEP_BYTES = 1 << 20  # decompressed at once

_GZIP = b"\x1f\x8b"


class Budget:
    """Gives each request an `Upload`. Belongs to the event loop.

    When the budget is spent, the largest body that is still arriving gives way. So stalled bodies
    cannot starve small ones, and of several large ones some always finish.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self.spent = 0
        self.arriving: set[Upload] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        upload = scope["upload"] = Upload(self)
        try:
            await self._app(scope, receive, send)
        finally:
            upload.release()


class Upload:
    def __init__(self, budget: Budget) -> None:
        self._budget, self._held, self._displaced = budget, 0, False
        self._data = io.BytesIO()

    async def read_file(self, request: Request, most: int) -> bytes:
        """A file may be a gzip without saying so, and is then held to the same size."""
        body = await self.read(request, most, maybe_zipped=True)
        if body.startswith(_GZIP):
            raise InputError("this file is compressed twice; unpack it first")
        return body

    async def read(self, request: Request, most: int, *, maybe_zipped: bool = False) -> bytes:
        encoding = request.headers.get("content-encoding", "").strip().lower()
        zipped = encoding in ("gzip", "x-gzip")
        if not zipped and encoding not in ("", "identity"):
            raise UnknownEncoding(f"send the body as it is or with gzip, not {quote(encoding)}")
        _check_size(int(request.headers.get("content-length", 0)), most)
        try:
            async with asyncio.timeout(SILENCE_SECONDS) as self._deadline:
                self._budget.arriving.add(self)
                await self._receive(request, most)
                if zipped or (maybe_zipped and self._data.getvalue().startswith(_GZIP)):
                    self._deadline.reschedule(None)
                    await self._unzip(most)
        except TimeoutError:
            if self._displaced:
                raise _crowded() from None
            raise TooSlow(
                f"a body may pause for {SILENCE_SECONDS:g} s, and must average {SLOWEST:,} bytes "
                "a second; nothing was stored"
            ) from None
        finally:
            self._budget.arriving.discard(self)
        return self._data.getvalue()

    def release(self) -> None:
        self._budget.arriving.discard(self)
        self._budget.spent -= self._held
        self._held, self._data = 0, io.BytesIO()

    async def _receive(self, request: Request, most: int) -> None:
        clock = asyncio.get_running_loop().time
        start = clock()
        async for chunk in request.stream():
            self._add(chunk, most)
            self._deadline.reschedule(min(clock(), start + self._held / SLOWEST) + SILENCE_SECONDS)

    async def _unzip(self, most: int) -> None:
        zipped, self._data = self._data, io.BytesIO()
        zipped.seek(0)
        file = gzip.GzipFile(fileobj=zipped)
        try:
            while chunk := await run_in_threadpool(file.read, STEP_BYTES):
                self._add(chunk, most)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"the body is not valid gzip ({error}); nothing was stored") from None

    def _add(self, chunk: bytes, most: int) -> None:
        _check_size(self._data.tell() + len(chunk), most)
        budget = self._budget
        while not self._displaced and budget.spent + len(chunk) > BUDGET_BYTES:
            largest = max(budget.arriving, key=lambda each: each._held)
            (largest if largest._held > self._held else self)._displace()
        if self._displaced:
            raise _crowded()
        budget.spent += len(chunk)
        self._held += self._data.write(chunk)

    def _displace(self) -> None:
        self._displaced = True
        self.release()
        if not self._deadline.expired():
            self._deadline.reschedule(0)


def _check_size(size: int, most: int) -> None:
    if size > most:
        raise TooLarge(
            f"this body may be at most {most >> 20} MiB, also once unzipped; nothing was stored"
        )


def _crowded() -> Backlog:
    return Backlog("the server holds too many other bodies; nothing was stored, so send it again")
