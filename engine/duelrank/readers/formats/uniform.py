"""JSON Lines that differ only in the texts of their values, without a Python object for each.

Cut at its quotes, such text repeats the pieces of its first line, except for the values. So only
that line and the distinct values need decoding. On any doubt this gives up, and msgspec decodes.
"""

import re
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from duelrank.arrays.compiled import Ints, Keys, kernel
from duelrank.arrays.index import SEED
from duelrank.events.columns import Coded

MOST_FIELDS, LONGEST_VALUE = 8, 1_000  # So no line comes near the limit on an event's size.

_FIELD = rb' ?"\w{1,64}" ?: ?"[^"]*" ?'
_FIRST_LINE = re.compile(rb"\{%s(?:,%s){1,%d}\}\r?\n" % (_FIELD, _FIELD, MOST_FIELDS - 1))
_strings = msgspec.json.Decoder(list[str]).decode


def columns(bodies: Sequence[bytes]) -> dict[str, Coded] | None:
    """The columns of bodies whose every line ends in a line break; or None."""
    if not (first := _FIRST_LINE.match(bodies[0])):
        return None
    pieces = first[0].split(b'"')
    fields = [name.decode() for name in pieces[1::4]]
    # With the first line's opening again at the end, every value has the same text after it.
    text = b"".join([*bodies, b'"'.join(pieces[:3]), b'"'])
    if len(set(fields)) < len(fields) or len(text) >> 31 or (b"\\" in text and b'\\"' in text):
        return None
    gaps = [b'"%b"' % b'"'.join(pieces[k : k + 3]) for k in range(4, len(pieces) - 1, 4)]
    gaps.append(b'"%b%b"' % (pieces[-1], b'"'.join(pieces[:3])))
    ends = np.cumsum([0, *map(len, gaps)])
    start = sum(map(len, pieces[:3])) + 3
    bytes_, pattern = np.frombuffer(text, np.uint8), np.frombuffer(b"".join(gaps), np.uint8)
    codes, values = _cut(bytes_, start, pattern, ends, np.uint64(SEED))
    try:
        texts = _strings(b"[%b]" % values.tobytes())
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
    if not texts or (b"\\" in text and len(set(texts)) < len(texts)):  # An escape is a respelling.
        return None
    return {name: Coded(codes[k], texts) for k, name in enumerate(fields)}


@kernel
def _cut(
    text: NDArray[np.uint8], at: int, pattern: NDArray[np.uint8], ends: Ints, seed: np.uint64
) -> tuple[Ints, NDArray[np.uint8]]:
    """Each value's number by field and line, and the distinct values, quoted and with commas.

    There are no values unless the text between them is the pattern's, from `ends[field]` on.
    """
    fields, size = len(ends) - 1, len(text)
    codes = np.empty((fields, size // len(pattern) + 1), np.int32)
    values, length = np.empty(size, np.uint8), 0
    hashes, numbers, count = np.zeros(4096, np.uint64), np.empty(4096, np.int32), 0
    line = 0
    while at < size:
        for field in range(fields):
            start, mixed = at, seed
            while at < size and text[np.uint64(at)] != 34:
                mixed = (mixed ^ text[np.uint64(at)]) * np.uint64(0x9E3779B97F4A7C15)
                mixed ^= mixed >> np.uint64(32)
                at += 1
            gap, differs = ends[field + 1] - ends[field], 0
            if at + gap > size or at - start > LONGEST_VALUE:
                return codes, values[:0]
            for k in range(gap):
                differs |= text[np.uint64(at + k)] ^ pattern[np.uint64(ends[field] + k)]
            if differs:
                return codes, values[:0]
            mixed |= np.uint64(1 << 63)  # 0 is a free slot.
            slot = _slot(hashes, mixed)
            if not hashes[slot]:
                hashes[slot], numbers[slot] = mixed, count
                count += 1
                for k in range(start - 1, at + 1):
                    values[length] = text[k]
                    length += 1
                values[length] = 44
                length += 1
            codes[field, line] = numbers[slot]
            if 2 * count > len(hashes):
                hashes, numbers = _grown(hashes, numbers)
            at += gap
        line += 1
    return codes[:, :line], values[: length - 1]


@kernel
def _slot(hashes: Keys, key: np.uint64) -> np.uint64:
    mask = np.uint64(len(hashes) - 1)
    slot = key & mask
    while hashes[slot] and hashes[slot] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def _grown(hashes: Keys, numbers: Ints) -> tuple[Any, Any]:
    more, moved = np.zeros(4 * len(hashes), np.uint64), np.empty(4 * len(hashes), np.int32)
    for old in np.flatnonzero(hashes):
        slot = _slot(more, hashes[old])
        more[slot], moved[slot] = hashes[old], numbers[old]
    return more, moved
