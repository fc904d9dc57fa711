"""Routes with which an organiser starts, shares and runs a board from the page."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from msgspec import Meta, Struct
from starlette.concurrency import run_in_threadpool

from duelrank.errors import InputError
from duelrank.options import BoardSettings
from duelrank.readers.options import ReadOptions
from duelrank.storage.base import Store
from duelrank.storage.errors import NotFound
from duelrank_service.api.access import may_manage, may_read, settings_of
from duelrank_service.api.errors import json_response
from duelrank_service.api.messages import EVENTS_BYTES, board_of, decode, store_of
from duelrank_service.api.openapi import route
from duelrank_service.api.previews import Preview, preview
from duelrank_service.api.stream import STALE_SECONDS
from duelrank_service.api.uploads import Upload

router = APIRouter(prefix="/v1/boards/{board}", tags=["organising"])

_FILE = {"content": {"application/octet-stream": {}}, "required": True}
_UNSTORED = {"Cache-Control": "no-store"}


class Loaded(Struct):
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


Reading = Annotated[ReadOptions, Depends(_reading)]


def _taking_a_file(answer: type) -> dict[str, Any]:
    arguments = route(may_manage, answer)
    arguments["openapi_extra"]["requestBody"] = _FILE
    return arguments


@router.post("/files/preview", **_taking_a_file(Preview))
async def preview_file(request: Request, board: str, reading: Reading) -> Response:
    """How the body, a results file, would be read. Stores nothing, and the board may be new."""
    store, board, body = store_of(request), board_of(board), await _file_of(request)

    def look() -> Preview:
        with _on_disk(body) as path:
            return preview(path, reading, _settings(store, board))

    return json_response(await run_in_threadpool(look))


@router.post("/files", **_taking_a_file(Loaded))
async def load_file(request: Request, board: str, reading: Reading) -> Response:
    """Add a results file, as `duelrank load` does. Creates the board, once every row is read."""
    store, board, body = store_of(request), board_of(board), await _file_of(request)

    def load() -> Loaded:
        from duelrank_consumers import files  # An API that takes no file need not import it.

        store.check_durable()
        with _on_disk(body) as path:
            if problem := preview(path, reading, _settings(store, board)).problem:
                raise InputError(problem)
            try:
                return Loaded(files.load(store, board, [str(path)], reading))
            except InputError as error:
                raise InputError(str(error).replace(str(path), "the file")) from None

    return json_response(await run_in_threadpool(load))


@router.get("/invitation", **route(may_manage, Invitation))
def get_invitation(request: Request, board: str) -> Response:
    """What a voter needs to vote on this board."""
    store_of(request).config(board_of(board))
    settings = settings_of(request)
    guarded = settings.token is not None
    return json_response(Invitation(settings.vote_token, guarded), headers=_UNSTORED)


@router.get("/ping", **route(may_read, Ping))
def get_ping(request: Request, board: str) -> Response:
    """The stream's `ping`, for an embed, which holds no stream."""
    waited = store_of(request).staleness(board_of(board))
    return json_response(Ping(waited is None or waited > STALE_SECONDS), headers=_UNSTORED)


async def _file_of(request: Request) -> bytes:
    upload: Upload = request.scope["upload"]
    return await upload.read_file(request, EVENTS_BYTES)


@contextmanager
def _on_disk(body: bytes) -> Iterator[Path]:
    with TemporaryDirectory(prefix="duelrank-") as folder:
        path = Path(folder).resolve() / "upload"
        path.write_bytes(body)
        yield path


def _settings(store: Store, board: str) -> BoardSettings:
    with suppress(NotFound):
        return store.config(board).settings
    return BoardSettings()
