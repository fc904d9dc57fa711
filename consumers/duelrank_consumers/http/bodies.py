"""Turn bodies into one delta, its dead letters and a receipt for each."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from duelrank import limits
from duelrank.errors import InputError
from duelrank.events.batch import Batch
from duelrank.events.tallies import Tallies
from duelrank.options import BoardSettings
from duelrank.storage.base import DEAD_LETTERS, DeadLetter
from duelrank.storage.format import pack_tallies
from duelrank_consumers.http.lines import split
from duelrank_consumers.http.votes import Booth

PLAIN_BYTES = 4_000  # Below this, the shortcut costs more than it saves.
PAYLOAD_BYTES = 1_000  # of a rejected event, in its dead letter
LISTED = 1_000  # rejections in a receipt


class Rejection(msgspec.Struct, frozen=True, gc=False):
    line: int  # from 1; in an array, the element's place
    reason: str


class Receipt(msgspec.Struct, omit_defaults=True):
    accepted: int
    rejected: list[Rejection]
    more_rejected: int = 0
    unmatched: int = 0  # accepted undos that found no vote

    def reject(self, line: int, error: InputError) -> None:
        if len(self.rejected) < LISTED:
            self.rejected.append(Rejection(line, str(error)))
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


def read_bodies(
    bodies: Sequence[Body], settings: BoardSettings, arrival: float, booth: Booth | None = None
) -> Read:
    """It takes a booth if any body is `votes_only`."""
    stamp = int(arrival) if settings.stamp_time else None
    reading = _Reading(arrival, stamp)
    if booth is None and (shortcut := _read_plain([body.text for body in bodies])):
        tallies, counts = shortcut
        receipts = [Receipt(count, []) for count in counts]
        tallies = tallies if stamp is None else tallies.stamped(stamp)
    else:
        receipts = [
            reading.votes(body, booth) if booth and body.votes_only else reading.events(body)
            for body in bodies
        ]
        tallies = reading.batch.tallies()
    tallies, accepted = tallies.keeping(settings), len(tallies.rows)
    crowded = tallies.rows.width > 2 * limits.BOARD_DIMENSIONS
    if accepted > max(50_000, len(tallies.items) ** 2):  # Else merging costs more than it saves.
        tallies = tallies.merged()
    delta = pack_tallies(tallies) if accepted else None
    rejected = sum(len(receipt.rejected) + receipt.more_rejected for receipt in receipts)
    return Read(delta, accepted, rejected, reading.letters, receipts, crowded)


def _read_plain(bodies: list[bytes]) -> tuple[Tallies, list[int]] | None:
    """The events of all the bodies and how many each held, if they are many and all plain."""
    if sum(map(len, bodies)) < PLAIN_BYTES:
        return None
    from duelrank_consumers.http import plain  # It loads numba, which small posts never need.

    bodies = [body if body.endswith(b"\n") else body + b"\n" for body in bodies]
    tallies = plain.read(b"".join(bodies))
    return None if tallies is None else (tallies, [body.count(b"\n") for body in bodies])


class _Reading:
    """Adds each body's good events to one batch, and its others to the dead letters."""

    def __init__(self, arrival: float, stamp: int | None) -> None:
        self.batch, self._arrival = Batch(arrival), arrival
        self.batch.stamp = stamp
        self.letters: list[DeadLetter] = []

    def events(self, body: Body) -> Receipt:
        before, add, receipt = len(self.batch), self.batch.add_json, Receipt(0, [])
        for number, line in enumerate(split(body.text), 1):
            try:
                add(line)
            except InputError as error:
                if text := bytes(line).strip():
                    receipt.reject(number, error)
                    self._keep_letter(number, text, error)
        receipt.accepted = len(self.batch) - before
        return receipt

    def votes(self, body: Body, booth: Booth) -> Receipt:
        """Leaves no dead letter: voters could push out the operator's, or store erased names."""
        lines, receipt = split(body.text), Receipt(0, [])
        for number, vote in enumerate(booth.read(lines, body.sees_hidden), 1):
            if isinstance(vote, InputError):
                if bytes(lines[number - 1]).strip():
                    receipt.reject(number, vote)
                continue
            receipt.accepted += 1
            receipt.unmatched += vote.unmatched
            if vote.event is not None:
                self.batch.add_mapping(vote.event)
        return receipt

    def _keep_letter(self, number: int, text: bytes, error: InputError) -> None:
        payload, letters = text[:PAYLOAD_BYTES].decode(errors="replace"), self.letters
        letters.append(DeadLetter("http", f"line {number}", str(error), payload, self._arrival))
        if len(letters) > DEAD_LETTERS:  # The store only counts the older, so they can share one.
            letters[-DEAD_LETTERS - 1] = letters[0]
