"""What the routes share in reading a request and writing its answer."""

from typing import Annotated, Any

import msgspec
from fastapi import Query, Request, Response
from xxhash import xxh3_128_hexdigest

from duelrank.errors import InputError
from duelrank.publishing import Reader
from duelrank.storage.base import Store
from duelrank.storage.catalogue import check_name
from duelrank_consumers.http import Intake
from duelrank_service.api.access import is_operator
from duelrank_service.api.uploads import Upload

EVENTS_BYTES = 16 << 20  # in a body of events or items
VOTES_BYTES = 4 << 20  # in a body of votes, which are decoded all at once
OPTIONS_BYTES = 1 << 20  # in a body of options or settings
ROWS = 1_000  # in one answer

ViewName = Annotated[str, Query(description="A view, or a part of a split view as VIEW:VALUE.")]
Offset = Annotated[int, Query(ge=0, le=2**31)]


def store_of(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


def intake_of(request: Request) -> Intake:
    intake: Intake = request.app.state.intake
    return intake


def board_of(board: str) -> str:
    return check_name(board, "board")


def reader_of(request: Request, board: str, view: str, hold: int | None = None) -> Reader:
    """Blocks."""
    where = store_of(request), board_of(board), view or "default"
    return Reader(
        *where, operator=is_operator(request), mirrors=request.app.state.mirrors, hold=hold
    )


async def read_body(request: Request, most: int) -> bytes:
    upload: Upload = request.scope["upload"]
    return await upload.read(request, most)


def decode(body: bytes, kind: Any) -> Any:
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"cannot use this body: {error}") from None
    except RecursionError:
        raise InputError("cannot use this body: it is nested too deeply") from None


def tagged(request: Request, content: object) -> Response:
    """Answer with an ETag. It is of the content, which differs by caller within one version."""
    body = msgspec.json.encode(content)
    tag = f'"{xxh3_128_hexdigest(body)}"'
    headers = {"ETag": tag, "Cache-Control": "private, no-cache", "Vary": "Authorization"}
    held = request.headers.get("if-none-match", "")
    if tag in held or held == "*":
        return Response(status_code=304, headers=headers)
    return Response(body, headers=headers, media_type="application/json")
