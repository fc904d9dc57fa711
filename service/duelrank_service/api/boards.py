"""Routes for boards, their settings and their views."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from msgspec import Meta, Raw, Struct
from msgspec.json import encode
from msgspec.structs import asdict
from starlette.concurrency import run_in_threadpool

from duelrank.errors import InputError, quote
from duelrank.ledger.erasure import without_tokens
from duelrank.options import BoardSettings, ViewOptions
from duelrank.publishing.reader import options_of, view_names
from duelrank.storage.catalogue import check_name
from duelrank.storage.config import BoardConfig
from duelrank.storage.discarding import refuse_loss
from duelrank.storage.errors import NotFound
from duelrank.storage.format import FormatError
from duelrank.storage.founding import name_for, start_board
from duelrank_consumers.http import TooLarge
from duelrank_consumers.http.roster import items_in
from duelrank_service.api.access import is_operator, may_manage, may_read
from duelrank_service.api.errors import json_response, problem
from duelrank_service.api.messages import (
    EVENTS_BYTES,
    OPTIONS_BYTES,
    board_of,
    decode,
    intake_of,
    read_body,
    store_of,
    tagged,
)
from duelrank_service.api.openapi import route

router = APIRouter(prefix="/v1/boards", tags=["boards"])


async def _given(request: Request) -> Any:
    return decode(await read_body(request, OPTIONS_BYTES), dict[str, Any])


Given = Annotated[dict[str, Any], Depends(_given)]
Discard = Annotated[bool, Query(description="Go ahead even if detail is lost for good.")]


class Listing(Struct, omit_defaults=True):
    name: str
    views: list[str]
    title: str | None = None


class Boards(Struct):
    boards: list[Listing]


class NewBoard(Struct, forbid_unknown_fields=True):
    """A title or a name is required."""

    title: str | None = None
    name: Annotated[str | None, Meta(description="Made from the title, unless given.")] = None
    settings: dict[str, Any] = {}
    view: Annotated[dict[str, Any], Meta(description="The default view's options.")] = {}
    items: Annotated[list[Any], Meta(description="Names or objects, as for POST …/items.")] = []


class Views(Struct):
    views: dict[str, ViewOptions]


@router.get("", **route(may_read, Boards))
def list_boards(request: Request) -> Response:
    """Every board, with its title, its views and their parts."""
    store, boards = store_of(request), []
    for name in sorted(store.boards()):
        try:
            title = store.config(name).settings.title
            views = view_names(store, name, operator=is_operator(request))
        except NotFound:
            continue  # It was deleted meanwhile.
        except FormatError:
            title, views = None, ["default"]  # Reading this view gives the cause.
        boards.append(Listing(name, views, title))
    return tagged(request, Boards(boards))


@router.post("", **route(may_manage, Listing, NewBoard))
async def create_board(request: Request) -> Response:
    """Create a board whole, with its default view and items. A name that is taken is a 409."""
    return await run_in_threadpool(_create, request, await read_body(request, EVENTS_BYTES))


def _create(request: Request, body: bytes) -> Response:
    new = decode(body, dict[str, Raw])  # Nothing is built before its size is known.
    items = items_in(bytes(new.pop("items", b"[]")), optional=True)
    if sum(map(len, new.values())) > OPTIONS_BYTES:
        raise TooLarge(f"the settings and options may take at most {OPTIONS_BYTES >> 20} MiB")
    given = decode(encode(new), NewBoard)
    settings = BoardSettings.parse(given.settings | ({"title": given.title} if given.title else {}))
    if not (name := given.name or (settings.title and name_for(settings.title))):
        raise InputError("give the board a title or a name")
    store_of(request).check_durable()
    if not start_board(store_of(request), name, settings, ViewOptions.parse(given.view), items):
        cause = f"there is already a board {quote(name)}; choose another title or name"
        return json_response(problem("exists", cause), 409)
    return json_response(Listing(name, ["default"], settings.title))


@router.get("/{board}", **route(may_manage, BoardSettings))
def get_settings(request: Request, board: str) -> Response:
    """The board's settings."""
    settings = store_of(request).config(board_of(board)).settings
    return tagged(request, asdict(without_tokens(settings)))


@router.put("/{board}", **route(may_manage, BoardSettings, BoardSettings))
def put_settings(request: Request, board: str, given: Given, discard: Discard = False) -> Response:
    """Create the board, or replace its settings. Those left out return to their defaults."""
    store, settings = store_of(request), BoardSettings.parse(given)
    store.check_durable()
    store.create(board_of(board), settings)
    return _change_settings(request, board, lambda _: settings, discard)


@router.patch("/{board}", **route(may_manage, BoardSettings, BoardSettings))
def patch_settings(
    request: Request, board: str, given: Given, discard: Discard = False
) -> Response:
    """Change the settings that are given, and keep the rest. null returns one to its default."""
    store_of(request).check_durable()
    return _change_settings(request, board_of(board), lambda held: held.patched(given), discard)


def _change_settings(
    request: Request, board: str, wanted: Callable[[BoardSettings], BoardSettings], discard: bool
) -> Response:
    def change(old: BoardConfig) -> BoardConfig:
        new = old.changed(wanted(without_tokens(old.settings)), {})
        if not discard:
            remedy = "PATCH changes only the fields given. To go ahead, add ?discard=true."
            refuse_loss(store_of(request), board, old.settings, new.settings, remedy)
        return new

    return json_response(asdict(without_tokens(store_of(request).edit(board, change).settings)))


@router.delete("/{board}", **route(may_manage, None))
def delete_board(request: Request, board: str) -> Response:
    """Delete the board, with its tallies, views and rankings."""
    store_of(request).check_durable()
    store_of(request).delete(board_of(board))
    intake_of(request).forget(board)
    return Response(status_code=204)


@router.get("/{board}/views", **route(may_manage, Views))
def list_views(request: Request, board: str) -> Response:
    """Every view's options, by its name."""
    views = store_of(request).config(board_of(board)).views
    return tagged(request, {"views": {k: asdict(without_tokens(v)) for k, v in views.items()}})


@router.get("/{board}/views/{view}", **route(may_manage, ViewOptions))
def get_view(request: Request, board: str, view: str) -> Response:
    """The view's options."""
    config = store_of(request).config(board_of(board))
    return tagged(request, asdict(without_tokens(options_of(config, check_name(view, "view")))))


@router.put("/{board}/views/{view}", **route(may_manage, ViewOptions, ViewOptions))
def put_view(request: Request, board: str, view: str, given: Given) -> Response:
    """Create the view, or replace its options. Those left out return to their defaults."""
    store, options = store_of(request), ViewOptions.parse(given)
    check_name(view, "view")
    store.check_durable()
    store.create(board_of(board), BoardSettings())
    store.put_view(board, view, options)
    return json_response(asdict(options))


@router.patch("/{board}/views/{view}", **route(may_manage, ViewOptions, ViewOptions))
def patch_view(request: Request, board: str, view: str, given: Given) -> Response:
    """Change the options that are given, and keep the rest. null returns one to its default."""

    def change(config: BoardConfig) -> BoardConfig:
        held = without_tokens(options_of(config, check_name(view, "view")))
        return config.changed(config.settings, {view: held.patched(given)})

    store_of(request).check_durable()
    config = store_of(request).edit(board_of(board), change)
    return json_response(asdict(without_tokens(config.views[view])))


@router.delete("/{board}/views/{view}", **route(may_manage, None))
def delete_view(request: Request, board: str, view: str) -> Response:
    """Delete the view. The tallies stay."""
    store_of(request).check_durable()
    store_of(request).delete_view(board_of(board), view)
    return Response(status_code=204)
