"""Routes that feed a board, and list what it turned down."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from msgspec import Meta
from starlette.concurrency import run_in_threadpool

from duelrank.errors import InputError
from duelrank_consumers.http import LINES
from duelrank_service.api import shapes
from duelrank_service.api.access import is_operator, may_manage, may_vote
from duelrank_service.api.errors import json_response, problem
from duelrank_service.api.messages import (
    EVENTS_BYTES,
    ROWS,
    board_of,
    decode,
    intake_of,
    read_body,
    store_of,
    tagged,
)
from duelrank_service.api.openapi import route

router = APIRouter(prefix="/v1/boards/{board}", tags=["events"])

_ONE = Annotated[shapes.Event, Meta(examples=[{"a": "oak", "b": "elm", "winner": "a"}])]
_EVENTS = _ONE, list[shapes.Event]


@router.post("/events", **route(may_vote, shapes.Answer, _EVENTS, refusal=shapes.Refusal))
async def post_events(request: Request, board: str) -> Response:
    """Store one JSON event, an array, or NDJSON. Creates the board, and answers once durable."""
    board, body = board_of(board), await read_body(request, EVENTS_BYTES)
    posted = intake_of(request).submit(board, body, votes_only=not is_operator(request))
    receipt = await asyncio.wrap_future(posted)
    answer: dict[str, Any] = {"accepted": receipt.accepted, "rejected": receipt.rejected[:ROWS]}
    if len(receipt.rejected) > ROWS:
        answer["more_rejected"] = len(receipt.rejected) - ROWS
    if receipt.accepted:
        return json_response(answer)
    cause = receipt.rejected[0].reason if receipt.rejected else "the body holds none"
    return json_response({**problem("invalid", f"no event was accepted: {cause}"), **answer}, 422)


@router.post("/items", **route(may_manage, shapes.Added, (shapes.Items, list[shapes.Name])))
async def add_items(request: Request, board: str) -> Response:
    """Name items that have no events yet, so that pairs include them. Creates the board."""
    board, body = board_of(board), await read_body(request, EVENTS_BYTES)

    def add() -> Response:
        given = decode(body, shapes.Items | list[Any])
        items = given if isinstance(given, list) else given.items
        if not 1 <= len(items) <= LINES:
            raise InputError(f"give from 1 to {LINES:,} items")
        return json_response({"accepted": intake_of(request).add_items(board, items)})

    return await run_in_threadpool(add)


@router.get("/dead-letters", **route(may_manage, shapes.DeadLetters))
def get_dead_letters(request: Request, board: str) -> Response:
    """The newest rejected events from all sources, oldest first."""
    return tagged(request, shapes.DeadLetters(*store_of(request).dead_letters(board_of(board))))
