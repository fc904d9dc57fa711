"""Routes for a board's rankings, items and voters."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.convertors import PathConvertor, register_url_convertor

from duelrank.ledger.erasure import Kind
from duelrank.publishing.contents import LEADERS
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
from duelrank_service.api.stream import Audience, Hub


class _AnyName(PathConvertor):
    regex = "(?s:.*)"  # An item's name may hold slashes, and line breaks too.


register_url_convertor("name", _AnyName())

router = APIRouter(prefix="/v1/boards/{board}", tags=["rankings"])


@router.get("/ranking", **route(may_read, shapes.Ranking))
def get_ranking(
    request: Request,
    board: str,
    view: ViewName = "default",
    limit: Annotated[int | None, Query(ge=0, le=ROWS, description="K unless given.")] = None,
    offset: Offset = 0,
    search: Annotated[str, Query(description="Part of a name, in any case.")] = "",
) -> Response:
    """The ranking document, with one page of its items."""
    return tagged(request, reader_of(request, board, view).page(limit, offset, search))


@router.get(
    "/stream", response_class=Response, **route(may_read, str, media_type="text/event-stream")
)
async def stream_rankings(request: Request, board: str, view: ViewName = "default") -> Response:
    """Server-sent events: `ranking` at once and on each new one, `ping`, and `problem`."""
    hub: Hub = request.app.state.hub
    audience = Audience(board_of(board), view or "default", is_operator(request))
    await run_in_threadpool(hub.check, audience)
    return hub.respond(audience)


@router.get("/items/{item:name}", **route(may_read, shapes.Item))
def get_item(request: Request, board: str, item: str, view: ViewName = "default") -> Response:
    """One item, with its record against each opponent and its history."""
    return tagged(request, reader_of(request, board, view).item(item))


@router.delete("/items/{item:name}", **route(may_manage, None))
def erase_item(request: Request, board: str, item: str) -> Response:
    """Erase an item's name for good. Its results stay, so no other rating moves."""
    return _erase(request, board, "item", item)


@router.get("/matchups", **route(may_read, shapes.Matchups))
def get_matchups(
    request: Request,
    board: str,
    view: ViewName = "default",
    count: Annotated[int, Query(ge=2, le=LEADERS)] = 10,
) -> Response:
    """The chances and records among the leaders."""
    return tagged(request, reader_of(request, board, view).matchups(count))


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


def _erase(request: Request, board: str, kind: Kind, name: str) -> Response:
    store_of(request).check_durable()
    store_of(request).erase(board_of(board), kind, name)
    return Response(status_code=204)
