"""What every set of options shares: how it checks itself, and how values are spelled."""

import math
import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, Literal, Self

import msgspec

from duelrank.errors import InputError, OptionError, quote
from duelrank.events.values import parse_name

POINTS = 400 / math.log(10)  # of rating, for one unit of score
DAY = 86_400
YEAR = 365 * DAY
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": DAY, "w": 7 * DAY, "y": YEAR}

Dimension = Literal["time", "voter", "context", "tags", "features", "scores"]


def seconds(duration: str) -> int:
    """Read a duration such as `90d`."""
    found = re.fullmatch(r"\s*(\d{1,9}(?:\.\d+)?)\s*([smhdwy])\s*", duration)
    length = round(float(found[1]) * _SECONDS[found[2]]) if found else 0
    if length < 1:
        raise OptionError(
            f"{quote(duration)} is not a duration: write a positive number and one of "
            "s, m, h, d, w or y, such as 90d"
        )
    return length


def is_token(name: object) -> bool:
    """Whether this stands for an erased name. Names are trimmed, so no event can have one."""
    return isinstance(name, str) and re.fullmatch(r" [0-9a-f]{20}", name) is not None


class Declared(
    msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True
):
    """A set of options that checks itself."""

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Check what a user wrote. Raises OptionError."""
        for name in given:
            if name not in cls.__struct_fields__:
                known = get_close_matches(name, cls.__struct_fields__) or cls.__struct_fields__
                raise OptionError(f"{quote(name)} is not an option; use {', '.join(known)}")
        try:
            return msgspec.convert(given, cls, strict=False)
        except (msgspec.ValidationError, InputError) as error:
            raise OptionError(f"bad option: {error}".replace("`$.", "`")) from None

    def patched(self, given: Mapping[str, Any]) -> Self:
        """With these options changed, where None is the default. Raises OptionError."""
        defaults = msgspec.structs.asdict(type(self)())
        changes = {name: defaults.get(name) if v is None else v for name, v in given.items()}
        return self.parse(msgspec.structs.asdict(self) | changes)

    def _set(self, **values: object) -> None:
        for name, value in values.items():
            msgspec.structs.force_setattr(self, name, value)


def name_or_token(name: object, field: str) -> str:
    return str(name) if is_token(name) else parse_name(name, field)
