"""The service's settings: flags, then DUELRANK_ variables, then a TOML file."""

import logging
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeVar

import msgspec
from msgspec import Meta

from duelrank.errors import OptionError, quote
from duelrank.options import BoardSettings, Declared, ViewOptions

if TYPE_CHECKING:  # Storage loads polars, which `--help` should not wait for.
    from duelrank.storage.applied import BoardEntries
    from duelrank.storage.base import BoardConfig, Store

log = logging.getLogger(__name__)

Kind = TypeVar("Kind", bound=Declared)

DEFAULT_PORT = 8000
DEFAULT_STORE = "duelrank.db"


class ProcessSettings(Declared, frozen=True, kw_only=True):
    """What every role takes."""

    host: Annotated[str, Meta(description="The address to listen on.")] = "127.0.0.1"
    port: Annotated[
        Annotated[int, Meta(ge=0, le=65_535)] | None,
        Meta(description=f"The port; {DEFAULT_PORT} for the API, and 0 for any that is free."),
    ] = None
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], Meta(description="The least that is logged.")
    ] = "info"


class ApiSettings(Declared, frozen=True, kw_only=True):
    """Who may use the API."""

    token: Annotated[
        str | None, Meta(description="The token for writes; best given as DUELRANK_TOKEN.")
    ] = None
    vote_token: Annotated[
        str | None, Meta(description="A token that can only vote; best as DUELRANK_VOTE_TOKEN.")
    ] = None
    private: Annotated[bool, Meta(description="Require the token for reads too.")] = False
    max_streams: Annotated[int, Meta(ge=0, description="The most stream clients at once.")] = 500

    def __post_init__(self) -> None:
        for token in (self.token, self.vote_token):
            if token is not None and not re.fullmatch(r"[!-~]+", token):
                raise OptionError("a token must be printable ASCII without spaces, and not empty")
        if self.token is None and (self.vote_token or self.private):
            raise OptionError("vote_token and private need the main token; set DUELRANK_TOKEN")
        if self.token is not None and self.token == self.vote_token:
            raise OptionError("vote_token must differ from token, or every voter is an operator")

    def __repr__(self) -> str:
        return f"ApiSettings(private={self.private}, ...)"


class ScheduleSettings(Declared, frozen=True, kw_only=True):
    """How a scheduler runs."""

    interval: Annotated[
        float, Meta(ge=0.001, le=3_600, description="Seconds from one refit to the next.")
    ] = 0.1
    workers: Annotated[
        Annotated[int, Meta(ge=0, le=256)] | None,
        Meta(description="The most processes that refit; by the cores unless given. 0: this one."),
    ] = None


class OutputSettings(Declared, frozen=True, kw_only=True):
    """Where a board's rankings are sent."""

    output_topic: Annotated[
        str | None, Meta(description="A Kafka topic for the board's heads and changed ratings.")
    ] = None


class _Layout(msgspec.Struct):
    """The keys of a settings file that no `Declared` above holds."""

    store: str | None = None
    trust_redis: bool = False
    kafka: dict[str, Any] = {}
    boards: dict[str, dict[str, Any]] = {}


@dataclass(frozen=True)
class SettingsFile:
    """A checked file. Every role reads the same one, and takes what it needs."""

    values: Mapping[str, Any]
    store: str | None
    trust_redis: bool
    kafka: Mapping[str, Any]
    boards: Mapping[str, "BoardEntries"]

    @classmethod
    def read(cls, path: Path | None) -> Self:
        try:
            values = tomllib.loads(path.read_text("utf-8-sig")) if path else {}
            kinds = _Layout, ProcessSettings, ApiSettings, ScheduleSettings, OutputSettings
            known = [name for kind in kinds for name in kind.__struct_fields__]
            for name in values:
                if name not in known:
                    raise OptionError(f"{quote(name)} is not a setting; use {', '.join(known)}")
            layout = msgspec.convert(values, _Layout)
            boards = {name: _read_board(name, table) for name, table in layout.boards.items()}
        except OSError as error:
            raise OptionError(f"cannot read the settings file {path}: {error.strerror}") from None
        except (ValueError, OptionError) as error:
            raise OptionError(f"{path}: {error}".replace("`$.", "`")) from None
        return cls(values, layout.store, layout.trust_redis, layout.kafka, boards)

    def under(self, given: Mapping[str, Any], kind: type[Kind]) -> Kind:
        """The settings of this kind: those given as flags or variables, over the file's."""
        own = {name: value for name, value in self.values.items() if name in kind.__struct_fields__}
        return kind.parse({**own, **given})

    def place(self, given: str, trust_redis: bool) -> tuple[str, bool]:
        """The store's location, and whether it is vouched for."""
        return given or self.store or DEFAULT_STORE, trust_redis or self.trust_redis

    def open_store(self, given: str, trust_redis: bool, *, create: bool = True) -> "Store":
        location, trusted = self.place(given, trust_redis)
        if not create and ":" not in location and not Path(location).exists():
            raise OptionError(f"there is no store at {quote(location)}; name one with --store")
        from duelrank.storage import open_store

        return open_store(location, trust_redis=trusted)

    def supply(self, store: "Store") -> None:
        """Create what the store lacks, and apply the entries that have changed since last time."""
        from duelrank.storage.format import FormatError

        for board, entries in self.boards.items():
            try:
                config = _apply(store, board, entries)
            except FormatError as error:
                log.error("cannot use a board", extra={"board": board, "cause": str(error)})
                continue
            except OptionError as error:
                raise OptionError(f"the settings file's [boards.{board}]: {error}") from None
            # Only the options' names are logged: their values may name voters and hidden items.
            for view, names in entries.differences(config).items():
                place = {"board": board, "view": view} if view else {"board": board}
                message = "the store differs from the settings file, and is kept until that changes"
                log.warning(message, extra={**place, "options": names})


def _apply(store: "Store", board: str, entries: "BoardEntries") -> "BoardConfig":
    from duelrank.storage.discarding import refuse_loss

    def change(old: "BoardConfig") -> "BoardConfig":
        new = entries.applied_to(old)
        if not entries.discard:
            remedy = "To go ahead, put discard = true in that table for one start."
            refuse_loss(store, board, old.settings, new.settings, remedy)
        return new

    store.create(board, BoardSettings.parse(entries.settings))
    return store.edit(board, change)


def _read_board(name: str, table: dict[str, Any]) -> "BoardEntries":
    from duelrank.storage.applied import BoardEntries, entries_of
    from duelrank.storage.catalogue import check_name

    place, views = f"boards.{check_name(name, 'board')}", {}
    try:
        given = msgspec.convert(table.pop("views", {}), dict[str, dict[str, Any]])
        if not isinstance(discard := table.pop("discard", False), bool):
            raise OptionError("discard must be true or false")
        settings = BoardSettings.parse(table)
        for view, entries in given.items():
            place = f"boards.{name}.views.{check_name(view, 'view')}"
            settings.admit(options := ViewOptions.parse(entries))
            views[view] = entries_of(options, entries)
    except (msgspec.ValidationError, OptionError) as error:
        raise OptionError(f"[{place}]: {error}") from None
    return BoardEntries(entries_of(settings, table), views, discard)
