"""A board's settings and views, stored with every option, so that no later default changes them."""

from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec.structs import asdict

from duelrank.errors import quote
from duelrank.options import BoardSettings, Declared, ViewOptions
from duelrank.storage import format1
from duelrank.storage.format import FORMAT, FormatError, check_format, understood

Options = TypeVar("Options", bound=Declared)


class BoardConfig(msgspec.Struct, frozen=True):
    settings: BoardSettings
    views: dict[str, ViewOptions]  # always holds "default"
    id: str = ""  # random, so that a board is not taken for an earlier one of its name


class _Stored(msgspec.Struct, forbid_unknown_fields=True):
    settings: dict[str, Any]
    views: dict[str, dict[str, Any]]
    id: str
    format: int = 1  # which did not write its number


def spelled_out(config: BoardConfig) -> object:
    """What is stored of a config, as JSON in a store and as MessagePack in a backup."""
    views = {name: asdict(options) for name, options in config.views.items()}
    return _Stored(asdict(config.settings), views, config.id, FORMAT)


def config_from(fields: dict[str, Any]) -> BoardConfig:
    """Raises FormatError rather than leave anything out."""
    with understood("the board's config"):
        check_format(msgspec.convert(fields.get("format", 1), int))
        stored = msgspec.convert(fields, _Stored)
    if stored.format == 1:
        stored.settings = format1.SETTINGS | stored.settings
        stored.views = {name: format1.VIEW | given for name, given in stored.views.items()}
    settings = _options(BoardSettings, stored.settings, "the board's settings")
    views = {
        name: _options(ViewOptions, given, f"the board's view {quote(name)}")
        for name, given in stored.views.items()
    }
    return BoardConfig(settings, views, stored.id)


def encode_config(config: BoardConfig) -> bytes:
    return msgspec.json.encode(spelled_out(config))


def decode_config(data: bytes) -> BoardConfig:
    with understood("the board's config"):
        fields = msgspec.json.decode(data, type=dict[str, Any])
    return config_from(fields)


def upgraded(data: bytes) -> bytes:
    """A config in this format. One that cannot be read stays as it is, and stops no other board."""
    try:
        return encode_config(decode_config(data))
    except FormatError:
        return data


def _options(kind: type[Options], stored: dict[str, Any], place: str) -> Options:
    # A `Declared` shows only what was given, so give only what differs from today's default.
    defaults = _defaults(kind)
    given = {name: value for name, value in stored.items() if value != defaults.get(name, ...)}
    with understood(place):
        return msgspec.convert(given, kind)


@cache
def _defaults(kind: type[Declared]) -> dict[str, Any]:
    return msgspec.json.decode(msgspec.json.encode(asdict(kind())), type=dict[str, Any])
