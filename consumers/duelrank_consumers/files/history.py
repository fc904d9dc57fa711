"""What a board remembers of each file, and which of them a file continues."""

from collections.abc import Mapping

import msgspec

from duelrank.errors import InputError
from duelrank_consumers.files.content import Content

PREFIX = "file:"
REMEMBERED = 50  # versions and paths of one file


class Loaded(msgspec.Struct, frozen=True):
    """A file's position. Its key is PREFIX and the digest of its first version."""

    rows: int = 0
    digest: str = ""  # of those rows
    weight: float = 0.0  # of those that counted
    paths: list[str] = []
    versions: list[str] = []  # the digests of the shorter exports that it grew from
    landmarks: list[int] = []

    def __str__(self) -> str:
        return self.paths[-1] if self.paths else "standard input or an upload"


class Changed(InputError):
    """A file has some of the rows that were loaded before, but does not start with them all."""


class History:
    def __init__(self, positions: Mapping[str, str]) -> None:
        self.files = {
            key: msgspec.json.decode(position, type=Loaded)
            for key, position in positions.items()
            if key.startswith(PREFIX)
        }

    def holds(self, content: Content) -> bool:
        return any(content.digest in (each.digest, *each.versions) for each in self.files.values())

    def continued_by(self, content: Content) -> list[str]:
        """The keys of the files whose rows all open this one, longest first."""
        digests = content.digests({each.rows for each in self.files.values()})
        keys = [key for key, each in self.files.items() if digests.get(each.rows) == each.digest]
        return sorted(keys, key=lambda key: -self.files[key].rows)

    def related_to(self, content: Content) -> list[str]:
        """The keys of the files that had this one's path, or share a run of rows with it."""
        shared = content.shared(mark for each in self.files.values() for mark in each.landmarks)
        return [
            key
            for key, each in self.files.items()
            if content.path in each.paths or shared.intersection(each.landmarks)
        ]

    def key_for(self, content: Content, separate: bool) -> str:
        """The position that this file moves. Raises Changed."""
        own = PREFIX + content.digest
        if separate or own in self.files:
            return own
        continued = self.continued_by(content)
        # Files that are joined into one would all be counted again but the first.
        related = [key for key in self.related_to(content) if key not in continued]
        if continued and content.path in self.files[continued[0]].paths:
            return continued[0]
        if not related:
            return continued[0] if continued else own
        earlier = self.files[related[0]]
        source = "it" if content.path == str(earlier) else earlier
        raise Changed(
            f"{content.name} does not start with the {earlier.rows:,} rows "
            f"that were loaded from {source}: earlier rows changed, or other columns are "
            "read. To count this version instead, load it with --replace, together with the "
            "board's other files. If all its rows are new, load it with --separate"
        )
