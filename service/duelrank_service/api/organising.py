"""Routes with which an organiser starts, shares and runs a board from the page."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from msgspec import Meta, Struct
from starlette.concurrency import run_in_threadpool

from duelrank.errors import quote
from duelrank.events.tallies import Tallies
from duelrank.events.values import parse_name
from duelrank.options import BoardSettings, ViewOptions
from duelrank.readers.options import ReadOptions
from duelrank.storage.founding import name_for, start_board
from duelrank_service.api.access import may_manage, may_read, settings_of
from duelrank_service.api.errors import json_response, problem
from duelrank_service.api.messages import EVENTS_BYTES, board_of, decode, store_of
from duelrank_service.api.openapi import route
from duelrank_service.api.previews import Preview
from duelrank_service.api.stream import STALE_SECONDS
from duelrank_service.api.uploads import Upload

router = APIRouter(prefix="/v1", tags=["organising"])

_FILE = {"content": {"application/octet-stream": {}}, "required": True}
_UNSTORED = {"Cache-Control": "no-store"}


class Loaded(Struct):
    board: str
    added: Annotated[int, Meta(description="The rows that the board did not have yet.")]


class Invitation(Struct):
    token: Annotated[str | None, Meta(description="The vote token, if the server has one.")]
    guarded: Annotated[bool, Meta(description="Whether a vote needs a token.")]


class Ping(Struct):
    stale: bool


def _reading(
    reading: Annotated[str, Query(description="The reading options, as a JSON object.")] = "{}",
) -> ReadOptions:
    return ReadOptions.parse(decode(reading.encode(), dict[str, Any]))


def _view(
    options: Annotated[str, Query(description="The default view's, as a JSON object.")] = "{}",
) -> ViewOptions:
    return ViewOptions.parse(decode(options.encode(), dict[str, Any]))


Reading = Annotated[ReadOptions, Depends(_reading)]
DefaultView = Annotated[ViewOptions, Depends(_view)]


def _taking_a_file(answer: type) -> dict[str, Any]:
    arguments = route(may_manage, answer)
    arguments["openapi_extra"]["requestBody"] = _FILE
    return arguments


@router.post("/files/preview", **_taking_a_file(Preview))
async def preview_file(request: Request, reading: Reading, board: str | None = None) -> Response:
    """How the body, a results file, would be read for this board or a new one. Stores nothing."""
    store, body = store_of(request), await _file_of(request)

    def look() -> Preview:
        from duelrank_service.api import files

        settings = store.config(board_of(board)).settings if board else BoardSettings()
        return files.preview(body, reading, settings)

    return json_response(await run_in_threadpool(look))


@router.post("/files", **_taking_a_file(Loaded))
async def start_from_file(
    request: Request, reading: Reading, title: str, view: DefaultView
) -> Response:
    """Create a board from a results file, once every row is read. A name that is taken is a 409."""
    store, body = store_of(request), await _file_of(request)
    settings = BoardSettings.parse({"title": parse_name(title, "title")})
    board = name_for(title.strip())

    def start() -> Response:
        from duelrank_service.api import files

        store.check_durable()
        files.check(body, reading, settings)
        if start_board(store, board, settings, view, Tallies.of_items()):
            return json_response(Loaded(board, files.load(store, board, body, reading)))
        cause = f"there is already a board {quote(board)}; choose another title"
        return json_response(problem("exists", cause), 409)

    return await run_in_threadpool(start)


@router.post("/boards/{board}/files", **_taking_a_file(Loaded))
async def add_file(request: Request, board: str, reading: Reading) -> Response:
    """Add the rows of a results file that the board does not have yet, as `duelrank load` does."""
    store, board, body = store_of(request), board_of(board), await _file_of(request)

    def add() -> Response:
        from duelrank_service.api import files

        store.check_durable()
        files.check(body, reading, store.config(board).settings)
        return json_response(Loaded(board, files.load(store, board, body, reading)))

    return await run_in_threadpool(add)


@router.get("/boards/{board}/invitation", **route(may_manage, Invitation))
def get_invitation(request: Request, board: str) -> Response:
    """What a voter needs to vote on this board."""
    store_of(request).config(board_of(board))
    settings = settings_of(request)
    guarded = settings.token is not None
    return json_response(Invitation(settings.vote_token, guarded), headers=_UNSTORED)


@router.get("/boards/{board}/ping", **route(may_read, Ping))
def get_ping(request: Request, board: str) -> Response:
    """The stream's `ping`, for an embed, which holds no stream."""
    waited = store_of(request).staleness(board_of(board))
    return json_response(Ping(waited is None or waited > STALE_SECONDS), headers=_UNSTORED)


async def _file_of(request: Request) -> bytes:
    upload: Upload = request.scope["upload"]
    return await upload.read_file(request, EVENTS_BYTES)
