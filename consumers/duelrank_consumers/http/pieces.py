"""Read bodies a piece at a time, since decoded JSON can take 200 times the room of its text."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import msgspec

from duelrank.events.joining import narrowed
from duelrank.events.tallies import TURN, Tallies
from duelrank_consumers.http.lines import values

PIECE_BYTES = 1 << 19  # A post of 10,000 plain events is one piece.


class Piece(NamedTuple):
    """Messages for one reading."""

    messages: Sequence[bytes | msgspec.Raw]
    places: Sequence[tuple[int, int]]  # for each, its body and the lines that come before it there
    arrays: bool  # Only a whole body may be an array.


def pieces(bodies: Sequence[bytes]) -> Iterator[Piece]:
    """Small bodies together and large ones in parts, in order."""
    for span in _spans(bodies):
        if len(bodies[span.start]) > PIECE_BYTES:
            yield from _parts(bodies[span.start], span.start)
        else:
            yield Piece(bodies[span.start : span.stop], [(k, 0) for k in span], arrays=True)


def rejoined(parts: list[Tallies]) -> Tallies:
    """The tallies of all pieces, with no more columns than one batch may have."""
    if len(parts) == 1:
        return parts[0]
    if len(parts := [each for each in parts if each.size]) < 2:
        return parts[0] if parts else Tallies.of_items()
    from duelrank.storage.joining import join  # It loads numba, which small posts never need.

    return join(narrowed(parts)).changed(lambda rows: rows.drop(TURN, strict=False))


def _parts(body: bytes, index: int) -> Iterator[Piece]:
    if (whole := values(body)) is not None:
        for span in _spans(whole):
            yield Piece(whole[span.start : span.stop], [(index, k) for k in span], arrays=False)
        return
    start = before = 0
    while start < len(body):
        end = body.find(b"\n", start + PIECE_BYTES) + 1 or len(body)
        text = body[start:end].lstrip()
        before += body.count(b"\n", start, end - len(text))
        if text:
            yield Piece([text], [(index, before)], arrays=False)
        start, before = end, before + text.count(b"\n")


def _spans(texts: Sequence[bytes | msgspec.Raw]) -> Iterator[range]:
    """Runs of texts that fit in a piece; one that does not stands alone."""
    start, ends = 0, [0, *accumulate(map(len, texts))]
    while start < len(texts):
        stop = max(start + 1, bisect(ends, ends[start] + PIECE_BYTES) - 1)
        yield range(start, stop)
        start = stop
