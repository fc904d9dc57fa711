"""The scripts' arguments and replies."""

from collections.abc import Collection, Sequence

from duelrank.storage.letters import DEAD_LETTERS, DeadLetter, pack_letters
from duelrank.storage.log import Manifest, Mark, Status


def texts_of(values: Collection[bytes]) -> list[str]:
    return sorted(value.decode() for value in values)


def pairs_of(flat: Sequence[bytes]) -> dict[str, str]:
    return {a.decode(): b.decode() for a, b in zip(flat[::2], flat[1::2], strict=True)}


def letter_arguments(letters: Sequence[DeadLetter], overflowed: int = 0) -> list[object]:
    return [len(letters) + overflowed, DEAD_LETTERS, *pack_letters(letters)]


def status_of(fields: Sequence[bytes]) -> Status:
    revision, token, publishes, *marks, generation, chunks, size = (f.decode() for f in fields)
    last, base = (Mark(int(marks[k]), marks[k + 1], int(marks[k + 2])) for k in (0, 3))
    manifest = Manifest(base, generation, int(chunks), int(size))
    return Status(revision, token, int(publishes), manifest, last)
