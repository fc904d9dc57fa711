"""Routes for questions that only the board's scheduler can answer, since it has the fit.

A question passes through the store, so it never carries a name without a row: that may be erased.
"""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager
from datetime import datetime
from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter, FastAPI, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from duelrank.errors import InputError, quote
from duelrank.events.values import parse_feature, parse_name
from duelrank.limits import BOARD_DIMENSIONS
from duelrank.questions import kinds
from duelrank.questions.asker import Asker
from duelrank.questions.wire import Answer, Question
from duelrank_service.api.access import is_operator, may_read
from duelrank_service.api.messages import ViewName, reader_of, tagged
from duelrank_service.api.openapi import route
from duelrank_service.api.readings import read

TEAM, LOBBY, CURVES = 50, 200, 20  # the most names in a side, a lobby and a history
STAND_IN = "\U0010fffd unrated {:03}"  # for a player without a row, in a private-use character

Side = Annotated[list[str], Query(max_length=TEAM, description="An item; repeat it for a team.")]
Entrant = str | list[str]  # an item, or a team
Features = Annotated[
    tuple[str, ...],
    Query(max_length=BOARD_DIMENSIONS, description="NAME=VALUE: a's value less b's. May repeat."),
]


class _About(msgspec.Struct):
    board: str
    view: str
    version: int


class Comparison(_About):
    a: list[str]
    b: list[str]
    difference: float
    se: float
    p_better: float
    p_win: float
    p_tie: float
    p_loss: float


class Balance(_About):
    teams: list[list[str]]
    difference: float
    p_win: float
    unrated: list[str]


class RatingAt(msgspec.Struct):
    item: str
    time: datetime
    rating: float
    rating_low: float | None
    rating_high: float | None


class History(_About):
    history: list[RatingAt]


class Removal(msgspec.Struct):
    """A result of two sides, or a finishing order."""

    weight: float
    a: Entrant = ""
    b: Entrant = ""
    winner: Literal["a", "b", "tie", "both_bad"] | None = None
    order: list[Entrant] = []
    places: list[int] = []
    unplaced: list[Entrant] = []


class Fragility(_About):
    events: int | None
    leaves: str | None
    enters: str | None
    results: list[Removal]


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    app.state.asker = Asker(app.state.store, app.state.stop)
    yield
    await asyncio.to_thread(app.state.asker.close)


router = APIRouter(prefix="/v1/boards/{board}", tags=["rankings"], lifespan=_lifespan)


@router.get("/compare", **route(may_read, Comparison))
async def compare(
    request: Request,
    board: str,
    a: Side,
    b: Side,
    view: ViewName = "default",
    feature: Features = (),
) -> Response:
    """Two items or teams: which is better, and how their next game will go."""
    values = tuple(sorted(dict(map(_feature, feature)).items()))
    kind = kinds.Compare(_names(a, "a"), _names(b, "b"), values)
    return tagged(request, await _ask(request, board, view, kind))


@router.get("/balance", **route(may_read, Balance))
async def balance(
    request: Request,
    board: str,
    item: Annotated[list[str], Query(max_length=LOBBY, description="A player; repeat it.")],
    teams: Annotated[int, Query(ge=2, le=LOBBY)] = 2,
    view: ViewName = "default",
) -> Response:
    """The fairest split of these players into teams, the strongest first."""
    players = sorted(_names(item, "item"))
    unrated = await read(request, board, view, None, lambda reader: reader.absent(players))
    stand_ins = {name: STAND_IN.format(k) for k, name in enumerate(unrated)}
    kind = kinds.Balance(tuple(stand_ins.get(name, name) for name in players), teams)
    split = msgspec.json.decode(await _ask(request, board, view, kind), type=Balance)
    real = {stand_in: name for name, stand_in in stand_ins.items()}
    for names in (*split.teams, split.unrated):
        names[:] = sorted(real.get(name, name) for name in names)
    return tagged(request, split)


@router.get("/history", **route(may_read, History))
async def get_history(
    request: Request,
    board: str,
    item: Annotated[list[str], Query(max_length=CURVES, description="An item; it may repeat.")],
    view: ViewName = "default",
) -> Response:
    """These items' ratings by the time of the events, with their intervals."""
    return tagged(request, await _ask(request, board, view, kinds.History(_names(item, "item"))))


@router.get("/fragility", **route(may_read, Fragility))
async def get_fragility(request: Request, board: str, view: ViewName = "default") -> Response:
    """A small number of events whose removal changes the top K, and who would leave and enter."""
    return tagged(request, await _ask(request, board, view, kinds.Fragility()))


async def _ask(request: Request, board: str, view: str, kind: kinds.Kind) -> msgspec.Raw:
    def send() -> Future[Answer]:
        reader = reader_of(request, board, view)  # It refuses what may not be seen.
        if kind.named:
            reader.require(kind.named)
        asker: Asker = request.app.state.asker
        question = Question(board, view or "default", is_operator(request), kind)
        return asker.ask(question, reader.version)

    # Others may share the question, so a client that leaves does not cancel it.
    answer = await asyncio.shield(asyncio.wrap_future(await run_in_threadpool(send)))
    return answer.document()


def _names(given: list[str], parameter: str) -> tuple[str, ...]:
    return tuple(parse_name(name, parameter) for name in given)


def _feature(given: str) -> tuple[str, float]:
    try:
        name, value = given.rsplit("=", 1)
        return parse_name(name, "feature"), parse_feature(float(value), name)
    except ValueError:
        raise InputError(f"feature takes NAME=VALUE with a number, not {quote(given)}") from None
