"""Routes that feed a board, and list what it turned down."""

import asyncio
from functools import partial
from typing import Annotated

import msgspec
from fastapi import APIRouter, Header, Request, Response
from msgspec import Meta
from starlette.concurrency import run_in_threadpool

from duelrank_service.api import shapes
from duelrank_service.api.access import is_operator, may_manage, may_vote
from duelrank_service.api.errors import json_response, problem
from duelrank_service.api.messages import (
    EVENTS_BYTES,
    VOTES_BYTES,
    board_of,
    intake_of,
    read_body,
    store_of,
    tagged,
)
from duelrank_service.api.openapi import route

router = APIRouter(prefix="/v1/boards/{board}", tags=["events"])

QUICK_BYTES = 1 << 20  # A smaller body is measured on the event loop.

AsVotes = Annotated[bool, Header(description="Treat the events as votes, as the vote token's are.")]
_ONE = Annotated[shapes.Event, Meta(examples=[{"a": "oak", "b": "elm", "winner": "a"}])]
_EVENTS = _ONE, list[shapes.Event]


@router.post("/events", **route(may_vote, shapes.Answer, _EVENTS, refusal=shapes.Refusal))
async def post_events(request: Request, board: str, duelrank_vote: AsVotes = False) -> Response:
    """Store one JSON event, an array, or NDJSON. Creates the board, and answers once durable."""
    operator = is_operator(request)
    votes = duelrank_vote or not operator
    board, body = board_of(board), await read_body(request, VOTES_BYTES if votes else EVENTS_BYTES)
    submit = partial(intake_of(request).submit, board, body, votes_only=votes, sees_hidden=operator)
    posted = submit() if len(body) < QUICK_BYTES else await run_in_threadpool(submit)
    receipt = await asyncio.wrap_future(posted)
    answer = msgspec.to_builtins(receipt)
    if receipt.accepted or (receipt.passed_over and not receipt.rejected):
        return json_response(answer | {"position": posted.position})
    cause = receipt.rejected[0].reason if receipt.rejected else "the body holds none"
    return json_response({**problem("invalid", f"no event was accepted: {cause}"), **answer}, 422)


@router.post(
    "/items",
    **route(may_manage, shapes.Added, (shapes.Items, list[shapes.Name | shapes.Described])),
)
async def add_items(request: Request, board: str) -> Response:
    """Name items, so that pairs include them, and give their details. Creates the board."""
    board, body = board_of(board), await read_body(request, EVENTS_BYTES)
    accepted = await run_in_threadpool(intake_of(request).add_items, board, body)
    return json_response({"accepted": accepted})


@router.get("/dead-letters", **route(may_manage, shapes.DeadLetters))
def get_dead_letters(request: Request, board: str) -> Response:
    """The newest rejected events from all sources, oldest first."""
    return tagged(request, shapes.DeadLetters(*store_of(request).dead_letters(board_of(board))))
