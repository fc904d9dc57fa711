"""Routes for a board's rankings, items and voters."""

from collections.abc import Iterator
from operator import methodcaller
from typing import Annotated, Literal

import polars as pl
from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.responses import StreamingResponse

from duelrank.display import spreadsheet
from duelrank.errors import InputError
from duelrank.ledger.erasure import Kind
from duelrank.publishing.reports import LEADERS
from duelrank_service.api import shapes
from duelrank_service.api.access import is_operator, may_manage, may_read
from duelrank_service.api.messages import (
    ROWS,
    Offset,
    ViewName,
    board_of,
    reader_of,
    store_of,
    tagged,
)
from duelrank_service.api.openapi import route
from duelrank_service.api.readings import After, read
from duelrank_service.api.stream import Audience, Hub


class _AnyName(PathConvertor):
    regex = "(?s:.*)"  # An item's name may hold slashes, and line breaks too.


register_url_convertor("name", _AnyName())

router = APIRouter(prefix="/v1/boards/{board}", tags=["rankings"])


Search = Annotated[str, Query(description="Part of a name, whatever its case and accents.")]
Attributes = Annotated[
    tuple[str, ...],
    Query(description="NAME:VALUE. Items must match each name, with any value given for it."),
]


@router.get("/ranking", **route(may_read, shapes.Ranking))
async def get_ranking(
    request: Request,
    board: str,
    view: ViewName = "default",
    limit: Annotated[int | None, Query(ge=0, le=ROWS, description="K unless given.")] = None,
    offset: Offset = 0,
    search: Search = "",
    around: Annotated[str | None, Query(description="The item in the page's middle.")] = None,
    item: Annotated[tuple[str, ...], Query(max_length=ROWS, description="Only these.")] = (),
    attribute: Attributes = (),
    format: Annotated[Literal["json", "csv"], Query(description="CSV has every row.")] = "json",
    version: Annotated[int | None, Query(ge=0, description="The version to stay on.")] = None,
    after: After = None,
) -> Response:
    """The ranking document, with one page of its items."""
    if around is not None and offset:
        raise InputError("around and offset each say where the page starts; give one of them")
    if version is not None and after is not None:
        raise InputError(
            "version asks for an old ranking and after for a new one; give one of them"
        )
    method, slow = "frames" if format == "csv" else "page", bool(search or attribute)
    work = methodcaller(
        method, limit, offset, search, items=item, attributes=attribute, around=around
    )
    answer = await read(request, board, view, after, work, hold=version, slow=slow)
    return _download(board, answer) if format == "csv" else tagged(request, answer)


@router.get(
    "/stream", response_class=Response, **route(may_read, str, media_type="text/event-stream")
)
async def stream_rankings(request: Request, board: str, view: ViewName = "default") -> Response:
    """Server-sent events: `ranking` at once and on each new one, `ping`, and `problem`."""
    hub: Hub = request.app.state.hub
    audience = Audience(board_of(board), view or "default", is_operator(request))
    await run_in_threadpool(hub.check, audience)
    return hub.respond(audience)


@router.get("/items", **route(may_read, shapes.ItemList))
async def list_items(
    request: Request,
    board: str,
    view: ViewName = "default",
    limit: Annotated[int, Query(ge=0, le=ROWS)] = ROWS,
    offset: Offset = 0,
    search: Search = "",
    attribute: Attributes = (),
    after: After = None,
) -> Response:
    """The table's items, and then those without a result. An operator also gets hidden ones."""
    work = methodcaller("items", limit, offset, search, attribute)
    return tagged(request, await read(request, board, view, after, work, slow=True))


@router.get("/items/{item:name}", **route(may_read, shapes.Item))
async def get_item(
    request: Request, board: str, item: str, view: ViewName = "default", after: After = None
) -> Response:
    """One item, with its record against each opponent and its history."""
    return tagged(request, await read(request, board, view, after, methodcaller("item", item)))


@router.delete("/items/{item:name}", **route(may_manage, None))
def erase_item(request: Request, board: str, item: str) -> Response:
    """Erase an item's name for good. Its results stay, so no other rating moves."""
    return _erase(request, board, "item", item)


@router.get("/matchups", **route(may_read, shapes.Matchups))
async def get_matchups(
    request: Request,
    board: str,
    view: ViewName = "default",
    count: Annotated[int, Query(ge=2, le=LEADERS)] = 10,
    after: After = None,
) -> Response:
    """The chances and records among the leaders."""
    work = methodcaller("matchups", count)
    return tagged(request, await read(request, board, view, after, work, slow=True))


@router.get("/voters", **route(may_manage, shapes.Voters))
def get_voters(
    request: Request,
    board: str,
    view: ViewName = "default",
    limit: Annotated[int, Query(ge=0, le=ROWS)] = ROWS,
    offset: Offset = 0,
) -> Response:
    """The report on voters, most suspicious first."""
    return tagged(request, reader_of(request, board, view).voters(limit, offset))


@router.delete("/voters/{voter:name}", **route(may_manage, None))
def erase_voter(request: Request, board: str, voter: str) -> Response:
    """Erase a voter's name for good. Their votes count as before, or stay banned."""
    return _erase(request, board, "voter", voter)


def _download(board: str, frames: Iterator[pl.DataFrame]) -> Response:
    pieces = (spreadsheet.csv(frame, header=not k) for k, frame in enumerate(frames))
    headers = {"Content-Disposition": f'attachment; filename="{board}.csv"'}
    return StreamingResponse(pieces, 200, headers | {"Cache-Control": "no-store"}, "text/csv")


def _erase(request: Request, board: str, kind: Kind, name: str) -> Response:
    store_of(request).check_durable()
    store_of(request).erase(board_of(board), kind, name)
    return Response(status_code=204)
