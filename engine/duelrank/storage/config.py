"""A board's settings and views, stored with every option, so that no later default changes them."""

from collections.abc import Mapping
from functools import cache
from typing import Any, Self, TypeVar

import msgspec
from msgspec.structs import asdict, replace

from duelrank import limits
from duelrank.errors import OptionError, quote
from duelrank.ledger.erasure import with_tokens_of
from duelrank.options import BoardSettings, Declared, ViewOptions
from duelrank.storage import format1
from duelrank.storage.format import FORMAT, FormatError, check_format, understood

Options = TypeVar("Options", bound=Declared)


class Applied(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A salted digest of each entry that a settings file last applied."""

    salt: str
    settings: dict[str, str]
    views: dict[str, dict[str, str]]


class BoardConfig(msgspec.Struct, frozen=True):
    settings: BoardSettings
    views: dict[str, ViewOptions]  # always holds "default"
    id: str = ""  # random, so that a board is not taken for an earlier one of its name
    applied: Applied | None = None
    erased: tuple[str, ...] = ()  # the tokens that options name, and last the latest erasure's
    erasing: bool = False  # An erased name may still be stored.

    def changed(self, settings: BoardSettings, views: Mapping[str, ViewOptions]) -> Self:
        """With these settings, and these views put in. Raises OptionError if they do not agree."""
        settings, merged = with_tokens_of(self.settings, settings), dict(self.views)
        for name, options in views.items():
            merged[name] = with_tokens_of(self.views.get(name, ViewOptions()), options)
        if len(merged) > limits.VIEWS:
            raise OptionError(f"a board has at most {limits.VIEWS} views; delete one first")
        for name, options in merged.items():
            try:
                if name in views or settings != self.settings:
                    settings.admit(options)
            except OptionError as error:
                if name in views:
                    raise
                raise OptionError(
                    f"these settings would break the view {quote(name)}: {error}"
                ) from None
        return replace(self, settings=settings, views=merged)


class _Stored(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    settings: dict[str, Any]
    views: dict[str, dict[str, Any]]
    id: str
    format: int = 1  # which did not write its number
    applied: Applied | None = None
    erased: tuple[str, ...] = ()
    erasing: bool = False


def spelled_out(config: BoardConfig) -> object:
    """What is stored of a config, as JSON in a store and as MessagePack in a backup."""
    views = {name: asdict(options) for name, options in config.views.items()}
    more = config.applied, config.erased, config.erasing
    reading = config.settings.reading
    settings = asdict(config.settings) | {"reading": None if reading is None else asdict(reading)}
    return _Stored(settings, views, config.id, FORMAT, *more)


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
    return BoardConfig(settings, views, stored.id, stored.applied, stored.erased, stored.erasing)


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
