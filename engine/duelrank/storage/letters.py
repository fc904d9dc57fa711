"""Dead letters: the events that a board turned down."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from duelrank.storage.format import understood

DEAD_LETTERS = 10_000  # kept for each board
DEAD_LETTER_CHARACTERS = 2_000  # kept of a payload


class DeadLetter(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    source: str  # such as "kafka:votes:3", "http" or "file:votes.csv"
    position: str  # such as "offset 81, line 2"
    reason: str
    payload: str  # the start of what was sent
    time: float


def pack_letters(letters: Sequence[DeadLetter]) -> list[bytes]:
    """As many of the newest as a board keeps."""
    return [
        msgspec.json.encode(replace(letter, payload=letter.payload[:DEAD_LETTER_CHARACTERS]))
        for letter in letters[-DEAD_LETTERS:]
    ]


def unpack_letters(packed: Sequence[bytes], total: int) -> tuple[list[DeadLetter], int]:
    with understood("the board's dead letters"):
        return [msgspec.json.decode(each, type=DeadLetter) for each in packed], total - len(packed)
