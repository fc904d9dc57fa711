"""The pairs to compare next."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from duelrank import limits
from duelrank.certainty.pairs import Goal
from duelrank_service.api import shapes
from duelrank_service.api.access import may_read
from duelrank_service.api.errors import json_response
from duelrank_service.api.messages import ROWS, ViewName, reader_of
from duelrank_service.api.openapi import route

CALLERS = 10_000  # whose latest pairs one process remembers

router = APIRouter(prefix="/v1/boards/{board}", tags=["rankings"])


@router.get("/pairs", **route(may_read, shapes.Pairs))
def get_pairs(
    request: Request,
    board: str,
    view: ViewName = "default",
    count: Annotated[int, Query(ge=0, le=10 * ROWS)] = 1,
    goal: Goal = "top",
    voter: Annotated[str, Query(max_length=limits.NAME_LENGTH)] = "",
) -> Response:
    """Pairs to compare next, other than those that this voter, or else this address, just had."""
    reader, address = reader_of(request, board, view), request.client and request.client.host
    recent = request.app.state.recent_pairs(board, voter, None if voter else address)
    pairs = reader.pairs(count, goal, recent)
    details = reader.details([name for pair in pairs for name in pair])
    answer = {"pairs": [shapes.Pair(a, b) for a, b in pairs]}
    return json_response(
        answer | ({"details": details} if details else {}), headers={"Cache-Control": "no-store"}
    )
