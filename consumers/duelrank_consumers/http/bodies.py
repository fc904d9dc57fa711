"""Turn bodies into one delta, its dead letters and a receipt for each."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import msgspec
import numpy as np

from duelrank import limits
from duelrank.errors import InputError
from duelrank.events.fields import FORMS, SIDES
from duelrank.events.tallies import SCORES, Tallies
from duelrank.options import BoardSettings, Dimension, StreamOptions
from duelrank.readers.formats.messages import parse
from duelrank.readers.stream import Stream
from duelrank.storage.base import DEAD_LETTERS, DeadLetter
from duelrank.storage.format import pack_tallies
from duelrank_consumers.http.lines import Line, split
from duelrank_consumers.http.pieces import pieces, rejoined
from duelrank_consumers.http.votes import STANDARD, Booth

PAYLOAD_BYTES = 1_000  # of a rejected event, in its dead letter
LISTED = 1_000  # rejections in a receipt

_NO_LINEUP = "a vote compares two single items; teams and orders need the write token"


class Rejection(msgspec.Struct, frozen=True, gc=False):
    line: int  # from 1; in an array, the element's place
    reason: str


class Receipt(msgspec.Struct, omit_defaults=True):
    accepted: int
    rejected: list[Rejection]
    more_rejected: int = 0
    passed_over: int = 0  # records that the board's `reading` leaves out
    unmatched: int = 0  # accepted undos that found no vote

    def reject(self, line: int, reason: str) -> None:
        if len(self.rejected) < LISTED:
            self.rejected.append(Rejection(line, reason))
        else:
            self.more_rejected += 1


class Body(NamedTuple):
    text: bytes
    votes_only: bool
    sees_hidden: bool = False  # whether its votes may name hidden items


class Read(NamedTuple):
    delta: bytes | None
    accepted: int
    rejected: int
    letters: list[DeadLetter]
    receipts: list[Receipt]
    crowded: bool  # with so many tag or feature names that the batch may have left some out


def read_events(bodies: Sequence[bytes], settings: BoardSettings, arrival: float) -> Read:
    reader = _stream(msgspec.json.encode(settings.reading), settings.keep)
    stamp = int(arrival) if settings.stamp_time else None
    receipts, parts = [Receipt(0, []) for _ in bodies], []
    letters = deque[DeadLetter](maxlen=DEAD_LETTERS)
    for messages, places, arrays in pieces(bodies):
        taken = reader.read(messages, arrival, stamps=stamp, arrays=arrays)
        parts.append(taken.tallies)
        counts = (np.bincount(of, minlength=len(places)) for of in (taken.messages, taken.passed))
        for (body, _), accepted, passed in zip(
            places, *map(np.ndarray.tolist, counts), strict=True
        ):
            receipts[body].accepted += accepted
            receipts[body].passed_over += passed
        for message, line, cause, record in taken.rejections:
            body, before = places[message]
            receipts[body].reject(before + line, cause)
            payload = bytes(record).strip()[:PAYLOAD_BYTES].decode(errors="replace")
            letters.append(DeadLetter("http", f"line {before + line}", cause, payload, arrival))
        del taken
    return _packed(rejoined(parts).keeping(settings), receipts, list(letters))


def read_votes(
    bodies: Sequence[Body], settings: BoardSettings, arrival: float, booth: Booth
) -> Read:
    """Leaves no dead letter: voters could push out the operator's, or store erased names."""
    events, receipts = [], []
    for body in bodies:
        lines = split(body.text)
        receipts.append(receipt := Receipt(0, []))
        listed = list(map(_has_lineup, lines))
        pairs = [line for line, lineup in zip(lines, listed, strict=True) if not lineup]
        votes = booth.read(pairs, body.sees_hidden)
        for number, lineup in enumerate(listed, 1):
            vote = InputError(_NO_LINEUP) if lineup else next(votes)
            if isinstance(vote, InputError):
                if bytes(lines[number - 1]).strip():
                    receipt.reject(number, str(vote))
                continue
            receipt.accepted += 1
            receipt.unmatched += vote.unmatched
            if vote.event is not None:
                events.append(vote.event)
    # Under `margins`, a score would let one vote count as many.
    tallies = STANDARD.read(events, arrival).tallies.keeping(settings)
    return _packed(tallies.changed(lambda rows: rows.drop(SCORES, strict=False)), receipts, [])


def _has_lineup(line: Line) -> bool:
    with suppress(InputError):
        fields = parse(line) if len(line) <= limits.EVENT_BYTES and b"[" in bytes(line) else {}
        return any(type(fields.get(side)) is list for side in chain(SIDES, *FORMS))
    return False


@lru_cache(limits.BOARDS)
def _stream(reading: bytes, keep: tuple[Dimension, ...]) -> Stream:
    """The options come as JSON, since they cannot be hashed."""
    return Stream(msgspec.json.decode(reading, type=StreamOptions | None), keep)


def _packed(tallies: Tallies, receipts: list[Receipt], letters: list[DeadLetter]) -> Read:
    accepted, crowded = tallies.size, len(tallies.columns) > 2 * limits.BOARD_DIMENSIONS
    if (
        accepted > 50_000 and accepted > len(tallies.items) ** 2
    ):  # Else merging costs more than it saves.
        tallies = tallies.merged()
    delta = pack_tallies(tallies) if accepted else None
    rejected = sum(len(receipt.rejected) + receipt.more_rejected for receipt in receipts)
    if letters:  # The store only counts those that it has no room for, so any letter will do.
        letters = letters[:1] * (rejected - len(letters)) + letters
    return Read(delta, accepted, rejected, letters, receipts, crowded)
