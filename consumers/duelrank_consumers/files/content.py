"""A file's checked rows, set aside on disk, and the fingerprints by which they are known again.

Fingerprints are of what was counted, not of bytes, so they survive another name, format or
encoding. They are stored, so they use only xxHash and integer arithmetic, and must never change.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest, xxh3_128

from duelrank.arrays.compiled import Keys
from duelrank.events.lists import as_lists, sums
from duelrank.events.tallies import Tallies
from duelrank.storage.format import pack_tallies, unpack_tallies

COMMIT_ROWS = 250_000
LINEUPS = " (teams and orders)"  # after a path, in what a board remembers of a file
RUN = 32  # rows that no two unrelated files have in the same order


class Content:
    def __init__(self, path: str | None, name: str, spool: IO[bytes]) -> None:
        self.path, self.name = path, name  # The path is None for standard input and uploads.
        self.rows, self.has_ids = 0, False
        self._spool, self._pieces = spool, list[tuple[int, int]]()
        self._whole = xxh3_128()

    @property
    def digest(self) -> str:
        return self._whole.hexdigest()

    def add(self, batch: Tallies) -> None:
        """The batch has `rows` or `lineups`, and not both."""
        self.has_ids |= batch.size > 0 and "id" in batch.columns
        for start in range(0, batch.size, COMMIT_ROWS):
            tallies = batch.changed(partial(pl.DataFrame.slice, offset=start, length=COMMIT_ROWS))
            hashes = row_hashes(tallies)
            packed = pack_tallies(tallies, hashes=pl.DataFrame({"hash": hashes}))
            self._pieces.append((self._spool.seek(0, 2), self._spool.write(packed)))
            self.rows += tallies.size
            self._whole.update(_bytes(hashes))

    def after(self, done: int) -> Iterator[tuple[Tallies, str]]:
        """The later rows in batches, each with the digest of all rows so far."""
        digest = xxh3_128()
        for tallies, hashes in self._batches():
            digest.update(_bytes(hashes))
            if done < len(hashes):
                yield tallies.changed(partial(pl.DataFrame.slice, offset=done)), digest.hexdigest()
            done = max(done - len(hashes), 0)

    def digests(self, lengths: set[int]) -> dict[int, str]:
        """The digest of the first n rows, for each n of these that the file reaches."""
        found, digest, start = {}, xxh3_128(), 0
        for _, hashes in self._batches() if lengths else ():
            for length in (n for n in lengths if start < n <= start + len(hashes)):
                prefix = digest.copy()
                prefix.update(_bytes(hashes[: length - start]))
                found[length] = prefix.hexdigest()
            digest.update(_bytes(hashes))
            start += len(hashes)
        return found

    def shared(self, landmarks: Iterable[int]) -> set[int]:
        """Those of the landmarks that are anywhere in the file."""
        wanted = np.array(list(landmarks), np.uint64)
        found: set[int] = set()
        hashes = wanted[:0]
        for tallies, _ in self._batches() if len(wanted) else ():
            hashes = np.concatenate([hashes[-RUN:], _results(tallies)])
            runs = _runs(hashes)
            found.update(runs[np.isin(runs, wanted)].tolist())
        return found

    def _batches(self) -> Iterator[tuple[Tallies, Keys]]:
        for start, size in self._pieces:
            self._spool.seek(start)
            tallies, more = unpack_tallies(self._spool.read(size))
            yield tallies, more["hashes"]["hash"].to_numpy()


def contents_of(
    path: str | None, name: str, batches: Iterable[Tallies], spool: IO[bytes]
) -> list[Content]:
    """A file's pairs and its line-ups. Tallies keep each in order, so each is known on its own."""
    pairs = Content(path, name, spool)
    lineups = Content(path and path + LINEUPS, name + LINEUPS, spool)
    for batch in batches:
        pairs.add(Tallies(batch.items, batch.rows))
        if batch.lineups is not None:
            lineups.add(Tallies(batch.items, Tallies.of_items().rows, batch.lineups))
    if not lineups.rows:
        return [pairs]
    return [pairs, lineups] if pairs.rows else [lineups]


def landmarks(tallies: Tallies) -> list[int]:
    """The hashes of a few varied runs of results. An edited copy of the file still has some."""
    hashes = _results(tallies)
    starts = np.unique(np.linspace(0, len(hashes) - RUN, 4).astype(int))
    runs = (hashes[start : start + RUN] for start in starts if len(hashes) >= RUN)
    return [int(_runs(run)[0]) for run in runs if len(set(run)) >= RUN // 4]


def row_hashes(tallies: Tallies) -> Keys:
    """An absent column and one that holds its default give the same hashes.

    `sided` is left out: it tells how a result was written, and stored fingerprints lack it.
    """
    total = np.zeros(tallies.size, np.uint64)
    items = _hash_texts(tallies.items)
    for column in tallies.frames[-1].drop("sided", strict=False):
        present = column.fill_null(False) if column.dtype == pl.Boolean else column.is_not_null()
        if column.name in ("a", "b"):
            values = items[column.to_numpy()]
        elif column.dtype == pl.List:
            values = _hash_lists(column, items if column.name == "teams" else None)
        elif column.dtype == pl.String:
            distinct = (column := column.fill_null("")).unique()
            values = column.replace_strict(distinct, pl.Series(_hash_texts(distinct))).to_numpy()
        elif column.dtype.is_float():
            present = (column != float(column.name == "weight")).fill_null(False)
            values = column.to_numpy().view(np.uint64)
        else:
            values = column.fill_null(0).to_numpy().astype(np.uint64)
        salt = np.uint64(xxh3_64_intdigest(column.name.encode()))
        total += _mix(values ^ salt) * present.to_numpy()
    return total


def _results(tallies: Tallies) -> Keys:
    result = ("a", "b", "outcome", "teams", "places")
    return row_hashes(tallies.changed(lambda rows: rows[[n for n in rows.columns if n in result]]))


def _hash_lists(column: pl.Series, items: Keys | None) -> Keys:
    """Of each list's values in their order. They are lists, positions in `items`, or numbers."""
    lists, _ = as_lists(column)
    inner, sizes = lists.values, lists.sizes
    assert isinstance(inner, pl.Series)
    if inner.dtype == pl.List:
        values = _hash_lists(inner, items)
    elif items is not None:
        values = items[inner.to_numpy()]
    else:
        values = inner.fill_null(0).cast(pl.Float64).to_numpy().view(np.uint64)
    position = np.arange(len(values)) - (sizes.cumsum() - sizes).repeat(sizes)
    return sums(_mix(_mix(values) + position.astype(np.uint64)), sizes)


def _runs(hashes: Keys) -> Keys:
    """A hash of each RUN consecutive rows. Mixing neighbours makes it depend on their order."""
    sums = np.zeros(len(hashes), np.uint64)
    np.cumsum(_mix(hashes[:-1] * np.uint64(3) + hashes[1:]), out=sums[1:])
    return sums[RUN - 1 :] - sums[: 1 - RUN]


def _hash_texts(texts: pl.Series) -> Keys:
    return np.array([xxh3_64_intdigest(text.encode()) for text in texts.to_list()], np.uint64)


def _mix(values: Keys) -> Keys:
    """The finalizer of SplitMix64."""
    values = (values ^ values >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ values >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return values ^ values >> np.uint64(31)


def _bytes(hashes: Keys) -> bytes:
    return hashes.astype("<u8").tobytes()
