"""JSON Lines that differ only in the texts of their values, without a Python object for each.

Cut at its quotes, such text repeats the pieces of its first line, except for the values. So only
that line and the distinct values need decoding. On any doubt this gives up, and msgspec decodes.
"""

import re
from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from duelrank.arrays.compiled import Ints, kernel
from duelrank.arrays.index import SEED
from duelrank.events.columns import Coded

MOST_FIELDS, LONGEST_VALUE = 8, 1_000  # So no line comes near the limit on an event's size.

SLOTS = 1 << 13  # of the first hash table; a larger one is tried if it fills

Bytes = NDArray[np.uint8]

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
    slots = SLOTS
    while not (cut := _cut(bytes_, start, pattern, ends, slots, np.uint64(SEED)))[2]:
        slots *= 16
    codes, values, _ = cut
    try:
        texts = _strings(b"[%b]" % values.tobytes())
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
    if not texts or (b"\\" in text and len(set(texts)) < len(texts)):  # An escape is a respelling.
        return None
    return {name: Coded(codes[k], texts) for k, name in enumerate(fields)}


@kernel
def _cut(
    text: Bytes, start: int, pattern: Bytes, ends: Ints, slots: int, seed: np.uint64
) -> tuple[Ints, Bytes, bool]:
    """Each value's number by field and line, the distinct values as JSON, and whether they fit.

    There are no values unless the text after each is the pattern's, from `ends[field]` on.
    """
    one, fields, size = np.uint64(1), len(ends) - 1, np.uint64(len(text))
    codes = np.empty((fields, len(text) // len(pattern) + 1), np.int32)
    values, length = np.empty(len(text), np.uint8), 0
    hashes, numbers, count = np.zeros(slots, np.uint64), np.empty(slots, np.int32), 0
    line, at, mask = 0, np.uint64(start), np.uint64(slots - 1)
    while at < size:
        for field in range(fields):
            first, mixed = at, seed
            while at < size and text[at] != 34:
                mixed = (mixed ^ text[at]) * np.uint64(0x9E3779B97F4A7C15)
                mixed ^= mixed >> np.uint64(32)
                at += one
            end, after, differs = at, np.uint64(ends[field]), 0
            if at + np.uint64(ends[field + 1]) - after > size or at - first > LONGEST_VALUE:
                return codes, values[:0], True
            while after < ends[field + 1]:
                differs |= text[at] ^ pattern[after]
                at, after = at + one, after + one
            if differs:
                return codes, values[:0], True
            mixed |= np.uint64(1 << 63)  # 0 is a free slot.
            slot = mixed & mask
            while hashes[slot] and hashes[slot] != mixed:
                slot = (slot + one) & mask
            if not hashes[slot]:
                hashes[slot], numbers[slot] = mixed, count
                count += 1
                if 2 * count > slots:
                    return codes, values[:0], False
                for k in range(first - one, end + one):
                    values[length] = text[k]
                    length += 1
                values[length] = 44
                length += 1
            codes[field, line] = numbers[slot]
        line += 1
    return codes[:, :line], values[: length - 1], True
