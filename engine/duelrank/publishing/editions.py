"""Frames of one version, stored in chunks so that a reader fetches only what it needs.

An edition is written into whichever of two slots is free, and then the manifest switches to it.
So a crash leaves the last one whole, and the next writer overwrites what the crash left behind.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import msgspec
import polars as pl

from duelrank.publishing.audiences import Seal
from duelrank.publishing.heads import Document, pack_rows, stamp_of, unpack_rows
from duelrank.publishing.history import Basis
from duelrank.publishing.memory import Memory
from duelrank.storage.errors import Unavailable
from duelrank.storage.publications import Publications

MANIFEST = "edition"
ROWS = {"table": 100_000, "voters": 2_000}  # in a chunk; these frames are read by position
KEYED_ROWS = 20_000  # Other frames are sorted by item, and read by name.
WRITE_BYTES = 1 << 20  # A write of about this size keeps the store free for heads and commits.

Blobs = dict[str, bytes | None]


class Missing(Unavailable):
    """Something is not out yet, or a newer version replaced it in the middle of a read."""

    def __init__(self, what: str = "the full table of this ranking") -> None:
        super().__init__(f"{what} is still being published; try again")


class Layout(msgspec.Struct, frozen=True):
    length: int
    spans: list[tuple[str, str]]  # for each chunk, the first and last value of its `item`


class Manifest(msgspec.Struct, frozen=True):
    summary: Document
    slot: int
    frames: dict[str, Layout]
    seal: Seal = Seal()
    basis: Basis | None = None  # of its history

    @property
    def stamp(self) -> bytes:
        """What each of its chunks starts with."""
        return stamp_of(self.summary["version"])

    def blob(self, frame: str, chunk: int) -> str:
        return f"{self.slot}:{frame}:{chunk}"

    def blobs(self) -> list[str]:
        frames = self.frames.items()
        return [self.blob(name, k) for name, layout in frames for k in range(len(layout.spans))]


def writes(
    summary: Document,
    frames: Mapping[str, pl.DataFrame],
    before: Manifest | None,
    seal: Seal,
    basis: Basis,
) -> Iterator[Blobs]:
    """The writes that replace an edition. Readers see no change until the last."""
    manifest = Manifest(summary, 1 - before.slot if before else 0, {}, seal, basis)
    blobs: Blobs = {}
    size = 0
    for name, frame in frames.items():
        layout = manifest.frames[name] = Layout(len(frame), [])
        # An empty frame has one chunk too, which carries its columns.
        for chunk in list(frame.iter_slices(ROWS.get(name, KEYED_ROWS))) or [frame]:
            blob = manifest.stamp + pack_rows(chunk)
            blobs[manifest.blob(name, len(layout.spans))] = blob
            keyed = name not in ROWS and len(chunk)
            layout.spans.append((chunk["item"][0], chunk["item"][-1]) if keyed else ("", ""))
            if (size := size + len(blob)) > WRITE_BYTES:
                yield blobs
                blobs, size = {}, 0
    old = dict.fromkeys(before.blobs() if before else ())
    yield {**blobs, **old, MANIFEST: msgspec.msgpack.encode(manifest)}


class Chunk(NamedTuple):
    stamp: bytes
    rows: pl.DataFrame  # without the column item
    spans: dict[str, tuple[int, int]]  # each item's first row, and how many it has


class Edition:
    """Reads one edition. Any method raises Missing rather than return another version's rows."""

    def __init__(
        self,
        store: Publications,
        board: str,
        view: str,
        manifest: bytes,
        chunks: Memory[Chunk] | None = None,
    ) -> None:
        self._store, self._board, self._view = store, board, view
        self.manifest = msgspec.msgpack.decode(manifest, type=Manifest)
        self.summary, self._held = self.manifest.summary, chunks or Memory(0)

    @classmethod
    def open(cls, store: Publications, board: str, view: str) -> Self | None:
        [blob] = store.blobs(board, view, [MANIFEST])
        return None if blob is None else cls(store, board, view, blob)

    def length(self, frame: str) -> int:
        return self.manifest.frames[frame].length

    def whole(self, frame: str) -> pl.DataFrame:
        return self._chunks(frame, range(len(self.manifest.frames[frame].spans)))

    def at(self, frame: str, positions: Sequence[int]) -> pl.DataFrame:
        """The rows at these positions, which ascend."""
        size = ROWS[frame]
        chunks = list(dict.fromkeys(position // size for position in positions))
        start = {chunk: k * size for k, chunk in enumerate(chunks)}
        rows = pl.Series([start[each // size] + each % size for each in positions], dtype=pl.Int64)
        return self._chunks(frame, chunks)[rows]

    def of(self, frame: str, item: str) -> pl.DataFrame:
        """An item's rows, less that column."""
        spans = self.manifest.frames[frame].spans
        first = min(bisect_left(spans, item, key=lambda span: span[1]), len(spans) - 1)
        end = max(bisect_right(spans, item, key=lambda span: span[0]), first + 1)
        chunks = [self._keyed(frame, number) for number in range(first, end)]
        rows = [chunk.rows.slice(*chunk.spans.get(item, (0, 0))) for chunk in chunks]
        return pl.concat(rows) if rows[1:] else rows[0]

    def _keyed(self, frame: str, number: int) -> Chunk:
        key, stamp = (self._board, self._view, frame, number), self.manifest.stamp
        if (chunk := self._held.get(key)) is None or chunk.stamp != stamp:
            rows = self._chunks(frame, [number])
            counts, items = rows.drop_in_place("item").rle().struct.unnest()
            spans = zip(counts.cum_sum() - counts, counts, strict=True)
            chunk = Chunk(stamp, rows, dict(zip(items, spans, strict=True)))
            self._held.put(
                key, chunk, 16 * len(rows) + int(rows.estimated_size()) + 200 * len(items)
            )
        return chunk

    def _chunks(self, frame: str, numbers: Iterable[int]) -> pl.DataFrame:
        names = [self.manifest.blob(frame, number) for number in list(numbers) or [0]]
        chunks, stamp = [], self.manifest.stamp
        for blob in self._store.blobs(self._board, self._view, names):
            if blob is None or not blob.startswith(stamp):
                raise Missing
            chunks.append(unpack_rows(blob[len(stamp) :]))
        return pl.concat(chunks)
