"""The rules for each value of an event. Each raises InputError with the cause."""

import json
import math
import unicodedata
from collections.abc import Mapping, Set
from datetime import UTC, date, datetime
from enum import IntEnum
from numbers import Integral, Real

from xxhash import xxh3_64_intdigest

from duelrank import limits
from duelrank.errors import InputError, quote

EARLIEST = -62_135_596_800  # the start of year 1


class Outcome(IntEnum):
    A = 0
    B = 1
    TIE = 2
    BOTH_BAD = 3


LABELS = {
    **dict.fromkeys(("a", "model_a", "left"), Outcome.A),
    **dict.fromkeys(("b", "model_b", "right"), Outcome.B),
    **dict.fromkeys(("tie", "draw"), Outcome.TIE),
    **dict.fromkeys(("both_bad", "tie (bothbad)"), Outcome.BOTH_BAD),
}


def parse_name(value: object, field: str, *, scalar: bool = False) -> str:
    """Trim and normalize a name. With `scalar`, booleans and fractions are names too."""
    if isinstance(value, str):
        name = unicodedata.normalize("NFC", value.strip())
    elif isinstance(value, Integral) and not isinstance(value, bool):
        name = str(value)
    elif scalar and isinstance(value, bool | float):
        name = str(value).lower().removesuffix(".0")
    elif value is None:
        raise InputError(f"{field} is missing")
    else:
        raise InputError(f"{field} must be text or an integer, not {quote(value)}")
    if not name:
        raise InputError(f"{field} is empty")
    if len(name) > limits.NAME_LENGTH:
        raise InputError(f"{field} {quote(name)} is over {limits.NAME_LENGTH} characters long")
    try:
        name.encode()
    except UnicodeEncodeError:
        raise InputError(f"{field} {quote(name)} is not valid Unicode") from None
    return str(name)


def parse_number(value: object, field: str, low: float, high: float) -> float:
    if not isinstance(value, float | int | Real) or isinstance(value, bool):
        raise InputError(f"{field} must be a number, not {quote(value)}")
    if not (value >= low and value <= high):  # type: ignore[operator]
        raise InputError(f"{field} must be from {low:g} to {high:g}, not {quote(value)}")
    return float(value)


def parse_feature(value: object, name: str) -> float:
    return parse_number(value, f"feature {name!r}", -limits.MAX_FEATURE, limits.MAX_FEATURE)


def parse_time(value: object, field: str = "time") -> int:
    """Read ISO 8601 or Unix seconds as Unix seconds. A time without a zone is UTC."""
    moment = value
    try:
        if isinstance(moment, str | date):
            moment = datetime.fromisoformat(str(moment).strip())
            moment = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return math.floor(parse_number(moment, field, EARLIEST, 1e18))
    except (ValueError, InputError):
        raise InputError(f"{field} {quote(value)} is not ISO 8601 or Unix seconds") from None


def hash_id(event_id: str, retract: bool) -> int:
    """What de-duplication compares. Stored, so it must never change."""
    return xxh3_64_intdigest(event_id.encode(), seed=retract)


def hash_context(value: object) -> int | None:
    """The number by which a context is known. Stored, so it must never change."""
    text = context_text(value)
    return xxh3_64_intdigest(text.encode()) if text else None


def context_text(value: object) -> str:
    """Any value as clean text, a list or an object as canonical JSON. Nothing is refused."""
    if not isinstance(value, str):
        try:
            plain = _as_json(value)
            if isinstance(plain, float) and plain.is_integer():
                plain = int(plain)  # A blank cell makes floats of a column of ids.
            if plain in (None, [], {}) or plain != plain:
                return ""
            value = plain if isinstance(plain, str) else _canonical(plain)
        except (TypeError, ValueError, RecursionError):  # such as a list that holds itself
            return ""
    return unicodedata.normalize("NFC", value.strip()).encode(errors="backslashreplace").decode()


def _as_json(value: object) -> object:
    if hasattr(value, "tolist"):  # numpy's types. The command line must not import numpy early.
        value = value.tolist()
    if value is None or isinstance(value, int | float | list | tuple):
        return value
    if isinstance(value, Mapping):
        return dict(value)
    return sorted(value) if isinstance(value, Set) else str(value)


_canonical = json.JSONEncoder(
    ensure_ascii=False, sort_keys=True, separators=(",", ":"), default=_as_json
).encode
