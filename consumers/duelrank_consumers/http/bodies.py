"""Turn bodies into one delta, its dead letters and a receipt for each."""

import codecs
import re
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from duelrank.errors import InputError
from duelrank.events.batch import Batch
from duelrank.events.tallies import Tallies
from duelrank.options import BoardSettings
from duelrank.storage.base import DeadLetter
from duelrank.storage.format import pack_tallies

LINES = 500_000  # in one body
PLAIN_BYTES = 4_000  # Below this, the shortcut costs more than it saves.
PAYLOAD_BYTES = 1_000  # of a rejected event, in its dead letter

_TOO_MANY = f"a body may hold at most {LINES:,} lines or events; send several smaller ones"
_whole = msgspec.json.Decoder(msgspec.Raw).decode
_elements = msgspec.json.Decoder(list[msgspec.Raw]).decode


class TooLarge(InputError):
    """A body that is over a limit. None of it was stored."""


class Rejection(msgspec.Struct, frozen=True, gc=False):
    line: int  # from 1; in an array, the element's place
    reason: str


class Receipt(msgspec.Struct, frozen=True):
    accepted: int
    rejected: list[Rejection]


class Body(NamedTuple):
    text: bytes
    votes_only: bool


class Read(NamedTuple):
    delta: bytes | None
    accepted: int
    letters: list[DeadLetter]
    receipts: list[Receipt]


def check_size(body: bytes) -> None:
    if len(body) > LINES and body.count(b"\n", 0, -1) >= LINES:
        raise TooLarge(_TOO_MANY)


def read_bodies(bodies: Sequence[Body], settings: BoardSettings, arrival: float) -> Read:
    stamp = int(arrival) if settings.stamp_time else None
    letters: list[DeadLetter] = []
    if shortcut := _read_plain([body.text for body in bodies]):
        tallies, counts = shortcut
        receipts = [Receipt(count, []) for count in counts]
        tallies = tallies if stamp is None else tallies.stamped(stamp)
    else:
        batch = Batch(arrival)
        batch.stamp = stamp
        receipts = [_read(body, batch, letters) for body in bodies]
        tallies = batch.tallies()
    tallies, accepted = tallies.keeping(settings), len(tallies.rows)
    if accepted > max(50_000, len(tallies.items) ** 2):  # Else merging costs more than it saves.
        tallies = tallies.merged()
    return Read(pack_tallies(tallies) if accepted else None, accepted, letters, receipts)


def _read_plain(bodies: list[bytes]) -> tuple[Tallies, list[int]] | None:
    """The events of all the bodies and how many each held, if they are many and all plain."""
    if sum(map(len, bodies)) < PLAIN_BYTES:
        return None
    from duelrank_consumers.http import plain  # It loads numba, which small posts never need.

    bodies = [body if body.endswith(b"\n") else body + b"\n" for body in bodies]
    tallies = plain.read(b"".join(bodies))
    return None if tallies is None else (tallies, [body.count(b"\n") for body in bodies])


def _read(body: Body, batch: Batch, letters: list[DeadLetter]) -> Receipt:
    """Add a body's good events to the batch, and its others to the dead letters."""
    lines = _split(body.text.removeprefix(codecs.BOM_UTF8))
    if len(lines) > LINES + 1:
        return Receipt(0, [Rejection(1, _TOO_MANY)])  # An array's length shows only now.
    before, add, rejected = len(batch), batch.add_json, []
    batch.votes_only = body.votes_only
    for number, line in enumerate(lines, 1):
        try:
            add(line)
        except InputError as error:
            if text := bytes(line).strip():
                payload = text[:PAYLOAD_BYTES].decode(errors="replace")
                rejected.append(Rejection(number, str(error)))
                letter = DeadLetter("http", f"line {number}", str(error), payload, batch.arrival)
                letters.append(letter)
    return Receipt(len(batch) - before, rejected)


def _split(body: bytes) -> Sequence[bytes | msgspec.Raw]:
    """A body is one JSON value, which may be an array of events, or else one event a line."""
    try:
        if not re.match(rb"\s*\[", body):
            return [_whole(body)]
        return _elements(body)
    except (msgspec.DecodeError, RecursionError):
        if re.match(rb"\s*\[\s*\{", body):
            return [body]  # A broken array: some of its lines would pass for events.
        return body.split(b"\n")
