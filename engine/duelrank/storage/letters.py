"""Dead letters: the events that a board turned down."""

import json
import re
import unicodedata
from collections.abc import Callable, Sequence

import msgspec
from msgspec.structs import replace

from duelrank.storage.format import understood

DEAD_LETTERS = 10_000  # kept for each board
DEAD_LETTER_CHARACTERS = 2_000  # kept of a payload
QUOTED = 30  # characters at the start of a name, which outlast its shortening in a reason

_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')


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


def mentioning(name: str) -> Callable[[bytes], bool]:
    """Tells whether a packed letter holds this name as a word, plainly or with JSON's escapes."""
    end = "" if len(name) > QUOTED else r"(?![^\W_])"
    word = re.compile(r"(?<![^\W_])" + re.escape(name[:QUOTED]) + end)

    def mentions(packed: bytes) -> bool:
        [letter], _ = unpack_letters([packed], 1)
        text = f"{letter.reason}\n{letter.payload}"
        plain = _ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"'), text)
        spellings = "\n".join([text, plain, text.replace('""', '"')])  # The last is CSV's.
        return word.search(unicodedata.normalize("NFC", spellings)) is not None

    return mentions
