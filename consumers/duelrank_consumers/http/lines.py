"""Cut a body into its events, and refuse one that holds too many before it costs any memory."""

import codecs
import re
from collections.abc import Sequence

import msgspec
import numpy as np

from duelrank.errors import InputError

LINES = 500_000  # in one body
VOTES = 10_000  # in one body of votes, each of which costs far more than an operator's event
BLOCK_BYTES = 1 << 18

Line = bytes | msgspec.Raw

_whole = msgspec.json.Decoder(msgspec.Raw).decode
_elements = msgspec.json.Decoder(list[msgspec.Raw]).decode
_is_array = re.compile(rb"(?:\xef\xbb\xbf)?\s*\[").match
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'",[]{}'))
_NESTING = np.zeros(256, np.int8)
_NESTING[list(b"[{")], _NESTING[list(b"]}")] = 1, -1


class TooLarge(InputError):
    """A body that is over a limit. None of it was stored."""


def check_size(body: bytes, most: int) -> None:
    if len(body) > most and (body.count(b"\n", 0, -1) >= most or _is_long_array(body, most)):
        raise TooLarge(f"a body may hold at most {most:,} lines or elements; send several smaller")


def split(body: bytes) -> Sequence[Line]:
    """A body is one JSON value, which may be an array of events, or else one event a line."""
    whole = values(body)
    return body.removeprefix(codecs.BOM_UTF8).split(b"\n") if whole is None else whole


def values(body: bytes) -> Sequence[msgspec.Raw] | None:
    """The events of a body that is one JSON value; None if it has one a line."""
    body = body.removeprefix(codecs.BOM_UTF8)
    try:
        return _elements(body) if _is_array(body) else [_whole(body)]
    except (msgspec.DecodeError, RecursionError):
        # Some lines of a broken array would pass for events.
        return [msgspec.Raw(body)] if re.match(rb"\s*\[\s*\{", body) else None


def _is_long_array(body: bytes, most: int) -> bool:
    """Counts the array's own commas, since a decoder builds every element before it counts."""
    if not _is_array(body) or body.count(b",") < most:
        return False
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    commas, depth, in_string = 0, 0, False
    for start in range(0, len(unescaped), BLOCK_BYTES):
        block = unescaped[start : start + BLOCK_BYTES].translate(None, _NOT_STRUCTURE)
        marks = np.frombuffer(block, np.uint8)
        if not len(marks):
            continue
        quoted = np.logical_xor.accumulate(marks == ord('"')) ^ in_string
        depths = depth + np.cumsum(_NESTING[marks] * ~quoted)
        inside = np.logical_and.accumulate(depths > 0)
        commas += int(np.count_nonzero((marks == ord(",")) & (depths == 1) & inside & ~quoted))
        if commas >= most or not inside[-1]:
            break
        depth, in_string = depths[-1], quoted[-1]
    return commas >= most
