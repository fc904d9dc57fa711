"""A shortcut for NDJSON that holds only items and winners: no Python code runs for an event.

Cut at its quotes, such a body repeats the pieces of its first line, except for the values. So only
that line and the distinct values need decoding. The shortcut takes only what `events.Batch` would
accept and read the same way; on any doubt it gives up, and leaves each line's verdict to that.
"""

import re

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from duelrank.arrays.compiled import Ints, Keys, kernel
from duelrank.arrays.index import SEED, Index
from duelrank.errors import InputError
from duelrank.events.tallies import Tallies, with_sides
from duelrank.events.values import LABELS, Outcome, parse_name

_SIDES = ("a", "b"), ("winner", "loser"), ("model_a", "model_b"), ("left", "right")
_FIELD = rb' ?"(\w+)" ?: ?"[^"]*" ?'
_FIRST_LINE = re.compile(rb"\{%s,%s(?:,%s)?\}\r?\n" % (_FIELD, _FIELD, _FIELD))
_NAME = len(Outcome)  # what a value is if not a label
_strings = msgspec.json.Decoder(list[str]).decode


def read(body: bytes) -> Tallies | None:
    """The events of a body whose every line ends in a line break; or None."""
    first = _FIRST_LINE.match(body)
    if not first or not body.endswith(b"\n") or (b"\\" in body and b'\\"' in body):
        return None
    fields = [field.decode() for field in first.groups() if field]
    sides = next((each for each in _SIDES if sorted({*each, "winner"}) == sorted(fields)), None)
    if sides is None:
        return None
    # With the first line's opening again at the end, every line has the same pieces.
    text = np.frombuffer(body + body[: body.index(b'"') + 1], np.uint8)
    hashes, spans = _cut(text, len(fields), np.uint64(SEED))
    if not len(hashes):
        return None
    numbers, firsts = Index().add(hashes)
    try:
        values = _strings(b"[%b]" % _gather(text, spans, firsts).tobytes())
        a, b, winner = (numbers[fields.index(name) :: len(fields)] for name in (*sides, "winner"))
        tallies = _tallies(values, a, b, winner)
    except (InputError, msgspec.DecodeError, UnicodeDecodeError):
        return None
    return tallies if "loser" in sides else Tallies(tallies.items, with_sides(tallies.rows))


def _tallies(values: list[str], a: Ints, b: Ints, winner: Ints) -> Tallies:
    if not (text := "".join(values)).isascii() or " " in text or not text.isprintable():
        values = [parse_name(value, "item") for value in values]
    for extreme in (min(values, key=len), max(values, key=len)):
        parse_name(extreme, "item")
    number = dict(zip(values, range(len(values)), strict=True))
    labels = np.full(len(values), _NAME, np.uint8)
    for label in LABELS.keys() & number.keys():
        labels[number[label]] = LABELS[label]
    *columns, clear = _settle(labels, a, b, winner)
    if not clear or len(number) < len(values):
        raise InputError("these events need a closer look")
    for position in np.flatnonzero(labels != _NAME)[::-1]:
        del values[position]
    rows = pl.DataFrame(dict(zip(("a", "b", "outcome"), columns, strict=True)))
    return Tallies(pl.Series("item", values, pl.String), rows)


@kernel
def _cut(text: NDArray[np.uint8], fields: int, seed: np.uint64) -> tuple[Keys, Ints]:
    """Each value's hash and span; nothing unless all other pieces repeat the first line's."""
    pieces, most = 4 * fields, len(text) // 6
    hashes, spans = np.empty(most, np.uint64), np.empty((most, 2), np.int32)
    pattern, count, piece, start, mixed = np.empty(pieces, np.uint64), 0, -1, 0, seed
    for at in range(len(text)):
        if text[at] != 34:
            mixed = (mixed ^ text[at]) * np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(32)
            continue
        if piece & 3 == 2:
            hashes[count], spans[count, 0], spans[count, 1] = mixed, start, at + 1
            count += 1
        elif count < fields or (count == fields and piece == pieces - 1):
            pattern[piece] = mixed
        elif pattern[piece] != mixed:
            return hashes[:0], spans
        piece, start, mixed = 0 if piece == pieces - 1 else piece + 1, at, seed
    return hashes[: count if piece == 0 else 0], spans


@kernel
def _gather(text: NDArray[np.uint8], spans: Ints, chosen: Ints) -> NDArray[np.uint8]:
    """These spans of the text, with commas between."""
    joined, length = np.empty(len(text), np.uint8), 0
    for value in chosen:
        for at in range(spans[value, 0], spans[value, 1]):
            joined[length] = text[at]
            length += 1
        joined[length] = 44
        length += 1
    return joined[: length - 1]


@kernel
def _settle(
    labels: NDArray[np.uint8], a: Ints, b: Ints, winner: Ints
) -> tuple[NDArray[np.uint32], NDArray[np.uint32], NDArray[np.uint8], bool]:
    """Items numbered without the labels, outcomes, and whether every event is beyond doubt."""
    item, count = np.empty(len(labels), np.uint32), 0
    for value in range(len(labels)):
        item[value] = count
        count += labels[value] == _NAME
    first, second = np.empty(len(a), np.uint32), np.empty(len(a), np.uint32)
    outcome, clear = np.empty(len(a), np.uint8), True
    for row in range(len(a)):
        i, j, won = a[row], b[row], winner[row]
        first[row], second[row] = item[i], item[j]
        outcome[row] = won == j if labels[won] == _NAME else labels[won]
        clear &= (i != j) & (labels[i] == _NAME) & (labels[j] == _NAME)
        clear &= (labels[won] != _NAME) | (won == i) | (won == j)
    return first, second, outcome, clear
