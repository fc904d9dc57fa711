"""An erased item or voter lives on under a token, so that others' ratings stay as they were."""

import secrets
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from msgspec.structs import replace

from duelrank.options import BoardSettings, ViewOptions, is_token

Kind = Literal["item", "voter"]
Options = TypeVar("Options", BoardSettings, ViewOptions)

_NAMING: dict[str, Kind] = {  # the options that hold names
    "hidden": "item",
    "anchor": "item",
    "aliases": "item",
    "exclude_voters": "voter",
    "banned_voters": "voter",
}


@dataclass(frozen=True)
class Erasure:
    kind: Kind
    name: str
    token: str = field(default_factory=lambda: " " + secrets.token_hex(10))

    def applied_to(self, options: Options) -> Options:
        def renamed(value: Any) -> Any:
            if isinstance(value, dict):
                return {renamed(key): renamed(each) for key, each in value.items()}
            if isinstance(value, tuple):
                return tuple(map(renamed, value))
            return self.token if value == self.name else value

        named = _naming(options)
        if new := named.get("aliases", {}).get(self.name):
            # Under a token, an old name would hide the new one with no way to show it again.
            named["hidden"] = tuple(new if name == self.name else name for name in named["hidden"])
        values = {k: renamed(v) for k, v in named.items() if _NAMING[k] == self.kind}
        if "aliases" in values:
            values["aliases"] = _in_order(renamed(_as_merged(named["aliases"])))
        return _with(options, values)


def tokens_in(options: BoardSettings | ViewOptions) -> set[str]:
    names: list[object] = []
    for value in _naming(options).values():
        names += [*value, *value.values()] if isinstance(value, dict) else value
    return {str(name) for name in names if is_token(name)}


def without_tokens(options: Options) -> Options:
    """The options as their user sees and edits them."""
    return _with(options, {name: _entries(v, False) for name, v in _naming(options).items()})


def with_tokens_of(held: Options, edited: Options) -> Options:
    """Nobody can name a token, so an edit must not drop one. Only new anchors replace them."""
    values = _naming(without_tokens(edited))
    for name, value in _naming(held).items():
        tokens = _entries(value, True)
        if isinstance(value, tuple):
            values[name] += tokens
        elif name == "aliases":
            values[name] = _in_order(_entries(_as_merged(value), True) | values[name])
        elif name != "anchor" or values[name] == _entries(value, False):
            values[name] = tokens | values[name]
    return _with(edited, values)


def _in_order(aliases: dict[str, str]) -> dict[str, str]:
    """Each token right after the name that it was merged into, or first if that has no alias.

    Options point every old name at its final one. Nobody can edit a token's alias, so this order
    says which name it must stay with when that name is renamed again, or back.
    """
    places = {old: place for place, old in enumerate(aliases) if not is_token(old)}

    def place(old: str) -> tuple[int, bool]:
        return places.get(aliases[old] if is_token(old) else old, -1), is_token(old)

    return {old: aliases[old] for old in sorted(aliases, key=place)}


def _as_merged(aliases: dict[str, str]) -> dict[str, str]:
    """From aliases `_in_order`, with each token pointing at the name that it was merged into."""
    merged, before = dict(aliases), None
    for old, new in aliases.items():
        if not is_token(old):
            before = old
        elif before is not None and aliases[before] == new:
            merged[old] = before
    return merged


def _naming(options: BoardSettings | ViewOptions) -> dict[str, Any]:
    return {name: getattr(options, name) for name in options.__struct_fields__ if name in _NAMING}


def _entries(value: Any, erased: bool) -> Any:
    if isinstance(value, dict):
        return {k: v for k, v in value.items() if (is_token(k) or is_token(v)) == erased}
    return tuple(name for name in value if is_token(name) == erased)


def _with(options: Options, values: dict[str, Any]) -> Options:
    changed = {name: value for name, value in values.items() if value != getattr(options, name)}
    return replace(options, **changed) if changed else options
