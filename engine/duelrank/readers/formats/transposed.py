"""JSON Lines of one shape, rewritten as a JSON array for each value, so no line becomes a dict.

Every line must repeat the first one's text between its values, which may be any scalars. On any
doubt this gives up, and msgspec decodes line by line.
"""

import re
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from duelrank.arrays.compiled import Ints, kernel
from duelrank.events.columns import Column, Objects
from duelrank.events.paths import gather
from duelrank.readers.formats.uniform import Bytes

# With these, no line reaches the limit on an event's size.
FIRST_LINE_BYTES, MOST_VALUES, LONGEST_VALUE = 10_000, 64, 10_000

_TOKEN = re.compile(rb'(?P<key>"(?:[^"\\]|\\.)*+"\s*:)|"(?:[^"\\]|\\.)*+"|[-+.\w]+')
_shape = msgspec.json.Decoder(dict[str, Any]).decode
_arrays = msgspec.json.Decoder(list[list[Any]]).decode


def columns(bodies: Sequence[bytes], paths: Sequence[str]) -> dict[str, Column] | None:
    """The columns at these paths, of bodies whose every line ends in a line break; or None."""
    first = bodies[0][: bodies[0].find(b"\n", 0, FIRST_LINE_BYTES) + 1]
    edges = [at for token in _TOKEN.finditer(first) if not token["key"] for at in token.span()]
    gaps = [first[i:j] for i, j in zip([0, *edges[1::2]], [*edges[::2], None], strict=True)]
    if not 1 < len(gaps) <= MOST_VALUES or not all(gaps):
        return None
    # A dotted key and a nested one may spell one path, and then each line's nulls choose.
    if re.search(rb"[.\\]", b"".join(gaps)):
        return None
    text, pattern = (np.frombuffer(b"".join(each), np.uint8) for each in (bodies, gaps))
    try:
        # The first line with each value's number in its place says where a path leads.
        shape = _shape(b"".join(b"%b%d" % (gap, k) for k, gap in enumerate(gaps[:-1])) + gaps[-1])
        values = _arrays(_transpose(text, pattern, np.cumsum([0, *map(len, gaps)])).data)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    found: dict[str, Column] = {}
    for path, [place] in gather([[shape]], paths).items():
        if type(place) is int:
            found[path] = values[place]
        elif type(place) is dict and set(map(type, place.values())) == {int}:
            found[path] = Objects({name: values[k] for name, k in place.items()})
        else:
            return None
    return found


@kernel
def _transpose(text: Bytes, pattern: Bytes, ends: Ints) -> Bytes:
    """The arrays' JSON; empty unless the text before each value is the pattern's, by `ends`."""
    one, size, values = np.uint64(1), np.uint64(len(text)), len(ends) - 2
    spans = np.empty((len(text) // (len(pattern) + values) + 1, values, 2), np.uint64)
    out, line, at = np.empty(len(text) + 3 * values + 2, np.uint8), 0, np.uint64(0)
    while at < size:
        for value in range(values + 1):
            gap, end, differs = np.uint64(ends[value]), np.uint64(ends[value + 1]), 0
            if at + end - gap > size:
                return out[:0]
            while gap < end:
                differs |= text[at] ^ pattern[gap]
                at, gap = at + one, gap + one
            if differs:
                return out[:0]
            if value == values:
                break
            start = at
            if at < size and text[at] == 34:
                at += one
                while at < size and text[at] != 34:
                    at += one + np.uint64(text[at] == 92)
                at += one
            else:  # A number, true, false or null: up to a space, quote, comma or bracket.
                while (
                    at < size and 42 < text[at] < 123 and text[at] != 44 and not 90 < text[at] < 94
                ):
                    at += one
            if at == start or at - start > LONGEST_VALUE:
                return out[:0]
            spans[line, value, 0], spans[line, value, 1] = start, at
        line += 1
    out[0], length = 91, one
    for value in range(values):
        out[length] = 91
        for row in range(line):
            for k in range(spans[row, value, 0], spans[row, value, 1]):
                length += one
                out[length] = text[k]
            length += one
            out[length] = 44
        out[length], out[length + one] = 93, 44
        length += np.uint64(2)
    out[length - one] = 93
    return out[:length]
