"""Look at a board from the terminal: its ranking, and what it turned down."""

import json
import sys
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
import typer

from duelrank import limits
from duelrank.errors import FitError, quote
from duelrank_service.cli.store import BoardFlag, ConfigFlag, StoreFlag, TrustRedisFlag
from duelrank_service.process import stop_on_signals
from duelrank_service.settings import SettingsFile

if TYPE_CHECKING:
    from rich.console import RenderableType

    from duelrank.storage.base import Store

WATCH_SECONDS = 0.5


def top(
    board: BoardFlag,
    store: StoreFlag = "",
    trust_redis: TrustRedisFlag = False,
    config: ConfigFlag = None,
    view: Annotated[str, typer.Option(metavar="NAME", help="A view, or VIEW:VALUE.")] = "default",
    limit: Annotated[
        int | None, typer.Option(min=0, max=limits.TOP, help="The rows to show; K unless given.")
    ] = None,
    format: Annotated[Literal["table", "json"], typer.Option(help="How to print it.")] = "table",
    watch: Annotated[bool, typer.Option("--watch", help="Keep it up to date.")] = False,
) -> None:
    """Show a board's ranking. If no scheduler holds the board, fit it here."""
    from rich.console import Console

    from duelrank.display.terminal import table
    from duelrank.storage.catalogue import check_name

    with SettingsFile.read(config).open_store(store, trust_redis, create=False) as opened:

        def read() -> dict[str, Any]:
            return _document(opened, check_name(board, "board"), view, limit)

        if format == "json":
            _print_documents(read, watch)
        elif watch:
            _watch(lambda: table(read()))
        else:
            Console().print(table(read()))


def dead_letters(
    board: BoardFlag,
    store: StoreFlag = "",
    trust_redis: TrustRedisFlag = False,
    config: ConfigFlag = None,
) -> None:
    """Print a board's newest rejected events as JSON lines, oldest first."""
    from duelrank.storage.catalogue import check_name

    with SettingsFile.read(config).open_store(store, trust_redis, create=False) as opened:
        letters, overflowed = opened.dead_letters(check_name(board, "board"))
    for letter in letters:
        print(
            json.dumps(msgspec.to_builtins(letter))
        )  # In ASCII, so no payload acts on a terminal.
    if overflowed:
        print(f"{overflowed:,} older dead letters are no longer kept.", file=sys.stderr)


def _document(store: "Store", board: str, view: str, limit: int | None) -> dict[str, Any]:
    from duelrank.publishing import Reader

    store.config(board)
    if store.staleness(board) is not None:
        reader = Reader(store, board, view, operator=True)
        if reader.version:
            return reader.page(limit)
    status = store.status(board)
    return _fit(store, board, view, limit, (status.revision, status.last))


@lru_cache(maxsize=1)
def _fit(store: "Store", board: str, view: str, limit: int | None, state: object) -> dict[str, Any]:
    """`state` tells the cache when the board has changed."""
    from duelrank.publishing.mirrors import options_of
    from duelrank.storage.errors import NotFound
    from duelrank.storage.replica import read_ledger
    from duelrank.views.view import View

    options = options_of(store.config(board), view)
    fitted = View(read_ledger(store, board), options)
    if ":" in view:
        parts, value = fitted.parts(), view.partition(":")[2]
        if value not in parts:
            raise NotFound(f"this board has no view {quote(view)}")
        fitted = parts[value]
    document = fitted.refit().document(options.top if limit is None else limit)
    return {"board": board, "view": view, **document}


def _print_documents(read: Callable[[], dict[str, Any]], watch: bool) -> None:
    last = None
    with stop_on_signals() as stop:
        while last is None or (watch and not stop.wait(WATCH_SECONDS)):
            if (document := read()) != last:
                print(json.dumps(last := document), flush=True)


def _watch(draw: Callable[[], "RenderableType"]) -> None:
    from rich.live import Live
    from rich.text import Text

    from duelrank.storage.errors import Unavailable

    with stop_on_signals() as stop, Live(auto_refresh=False) as live:
        while not stop.is_set():
            try:
                live.update(draw(), refresh=True)
            except (FitError, Unavailable) as error:
                live.update(Text(f"error: {error}"), refresh=True)
            stop.wait(WATCH_SECONDS)
