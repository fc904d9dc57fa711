"""Items that are named without results, and what is said about them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from duelrank.errors import InputError, quote
from duelrank.events.tallies import Tallies
from duelrank.events.values import parse_name

DESCRIPTION_LENGTH = 20_000  # characters
URL_LENGTH = 2_048  # of a link or an image
ATTRIBUTES = 32  # on one item; a name or value has up to `limits.NAME_LENGTH` characters

DETAILS = pl.Schema(
    {
        "item": pl.UInt32(),
        "description": pl.String(),
        "link": pl.String(),
        "image": pl.String(),
        "attributes": pl.List(pl.Struct({"name": pl.String, "value": pl.String})),
    }
)
_FIELDS = ("name", *DETAILS.names()[1:])
_is_url = re.compile(r"https?://[^/?#\\\s]+([/?#]\S*)?", re.IGNORECASE | re.ASCII).fullmatch


def declared(items: Iterable[object]) -> Tallies:
    """Each item is a name, or an object that also replaces its details. Raises InputError."""
    numbers: dict[str, int] = {}
    details: dict[int, tuple[Any, ...]] = {}
    for place, item in enumerate(items, 1):
        if not isinstance(item, Mapping):
            numbers.setdefault(parse_name(item, "item"), len(numbers))
            continue
        try:
            row = _details(item)
            details[numbers.setdefault(parse_name(item.get("name"), "name"), len(numbers))] = row
        except InputError as error:
            raise InputError(f"item {place:,}: {error}") from None
    rows = [(number, *row) for number, row in details.items()]
    frame = pl.DataFrame(rows, DETAILS, orient="row") if rows else None
    return replace(Tallies.of_items(list(numbers)), details=frame)


def _details(item: Mapping[Any, Any]) -> tuple[Any, ...]:
    for field in item:
        if field not in _FIELDS:
            raise InputError(f"{quote(field)} is not a field of an item; use {', '.join(_FIELDS)}")
    description = _text(item.get("description"), "description", DESCRIPTION_LENGTH)
    link, image = (_url(item.get(field), field) for field in ("link", "image"))
    return description, link, image, _attributes(item.get("attributes"))


def _text(value: object, field: str, length: int) -> str | None:
    if value is None:
        return None
    if not isinstance(value, str):
        raise InputError(f"{field} must be text, not {quote(value)}")
    if len(value := value.strip()) > length:
        raise InputError(f"{field} is over {length:,} characters long")
    try:
        return value.encode().decode() or None
    except UnicodeEncodeError:
        raise InputError(f"{field} is not valid Unicode") from None


def _url(value: object, field: str) -> str | None:
    url = _text(value, field, URL_LENGTH)
    if url and not (_is_url(url) and url.isprintable()):
        raise InputError(
            f"{field} {quote(url)} must start with http:// or https://, and have no spaces"
        )
    return url


def _attributes(given: object) -> list[dict[str, str]]:
    if given is None:
        return []
    if not isinstance(given, Mapping):
        raise InputError(f"attributes must be an object of names and values, not {quote(given)}")
    if len(given) > ATTRIBUTES:
        raise InputError(f"an item has at most {ATTRIBUTES} attributes")
    values = {
        parse_name(name, "an attribute"): parse_name(value, f"attribute {quote(name)}", scalar=True)
        for name, value in given.items()
        if value is not None and value != ""
    }
    return [{"name": name, "value": value} for name, value in values.items()]
