"""What a broker carries beside each message, as the paths that start with `message:`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from duelrank.errors import InputError
from duelrank.events.paths import Nested
from duelrank.readers.formats.messages import parse

MESSAGE = "message:"


@dataclass(frozen=True)
class Envelopes:
    """One entry for each message, any of which may be None."""

    keys: Sequence[Any] = ()  # bytes, or already decoded
    headers: Sequence[Any] = ()  # a mapping, or pairs of a name and a value
    timestamps: Sequence[float | None] = ()  # a Unix time; below 0 is none

    def at(self, path: str) -> list[Any] | None:
        """After `message:`, the path is key, key.PATH, headers.NAME or timestamp."""
        part, _, rest = path.removeprefix(MESSAGE).partition(".")
        if part == "timestamp":
            return [None if each is None or each < 0 else each for each in self.timestamps] or None
        if part == "headers":
            return [_text(dict(each or ()).get(rest)) for each in self.headers] or None
        if rest:
            return Nested(list(map(_json, self.keys))).at(rest)
        return list(map(_text, self.keys)) or None


def _text(value: Any) -> Any:
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else value


def _json(value: Any) -> Any:
    try:
        return parse(value) if isinstance(value, bytes) else value
    except InputError:
        return None
