"""One publication's versions in a reader's memory, each made from the last and a few patches."""

from functools import cached_property
from threading import Lock

import numpy as np
import polars as pl

from duelrank.publishing.details import DETAILS, Details
from duelrank.publishing.editions import Missing
from duelrank.publishing.heads import Latest, stamp_of, unpack_rows
from duelrank.publishing.memory import Memory
from duelrank.publishing.names import Names
from duelrank.publishing.patches import Array, Chain, Patch, blank, patched
from duelrank.publishing.sheets import PatchedSheet, Sheet
from duelrank.storage.publications import Publications
from duelrank.views.rankings.rows import Row

# What stays for readers who page through one version: so many rows, in so many versions at most.
HELD_ROWS, HELD = 2_000_000, 50


class Version:
    """A head. The rest is fetched when it is first needed, which may raise Missing."""

    def __init__(self, latest: Latest, source: "Versions") -> None:
        self.latest, self._source = latest, source
        self.number: int = latest.summary["version"]
        self.count: int = latest.summary.get("item_count", 0)
        self._sheet: Sheet | None = None

    @cached_property
    def frame(self) -> pl.DataFrame:
        """The rows that came with the head."""
        return self.latest.rows()

    @cached_property
    def leaders(self) -> list[Row]:
        return self.frame.head(self.latest.leaders).to_dicts()

    @cached_property
    def head_names(self) -> frozenset[str]:
        return frozenset(self.frame["item"])

    @cached_property
    def details(self) -> Details:
        return self._source.details(self.latest.details)

    @property
    def sheet(self) -> Sheet:
        if self._sheet is None:
            with self._source.lock:
                self._sheet = self._sheet or self._source.sheet(self)
        return self._sheet


class Versions:
    """Safe to share between threads. It only moves forward, so an older version is Missing."""

    def __init__(self, store: Publications, board: str, name: str) -> None:
        self._store, self._board, self._name, self.lock = store, board, name, Lock()
        self._newest: tuple[bytes, Version] | None = None
        self._details = 0, Details()
        self._held = Memory[Version](HELD_ROWS)
        self._at, self._columns, self._names = (0, 0), blank(0), Names()  # a chain, and a patch
        self._by_score: Array = np.zeros(0, np.int32)

    def of(self, head: bytes) -> Version:
        if (newest := self._newest) is None or newest[0] != head:
            newest = self._newest = head, Version(Latest.decode(head), self)
        return newest[1]

    def held(self, number: int, newest: Version) -> Version:
        """That version if it is here and may still be shown, and else the newest. It will stay."""
        version = self._held.get(number)
        if version is None or version.latest.seal != newest.latest.seal:
            version = newest
            _ = version.sheet, version.details  # The store will not keep them.
            self._held.put(version.number, version, max(version.count, HELD_ROWS // HELD))
        return version

    def details(self, written: int) -> Details:
        if not written:
            return Details()
        if (held := self._details)[0] != written:
            [blob], stamp = self._blobs([DETAILS]), stamp_of(written)
            if not blob.startswith(stamp):
                raise Missing
            held = self._details = written, Details(unpack_rows(blob[len(stamp) :]))
        return held[1]

    def sheet(self, version: Version) -> Sheet:
        """Call this with the lock."""
        if len(version.frame) == version.count:
            return Sheet(version.frame)
        if (chain := version.latest.chain) is None:
            raise Missing
        self._advance(chain)
        sheet = PatchedSheet(version.frame, chain, self._columns, self._names, self._by_score)
        self._by_score = sheet.by_score
        return sheet

    def _advance(self, chain: Chain) -> None:
        same, number = self._at[0] == chain.id, self._at[1]
        if same and number > chain.last:
            raise Missing
        onward = same and number >= chain.first - 1
        wanted = map(
            chain.patch_blob, range((number if onward else chain.base) + 1, chain.last + 1)
        )
        blobs = self._blobs([*wanted] if onward else [chain.base_blob, *wanted])
        patches = [Patch.decode(blob) for blob in blobs]
        if not onward:
            self._columns, self._names, self._by_score = blank(0), Names(), self._by_score[:0]
        for patch in patches:
            self._names.add(patch.newcomers, patch.names)
        if patches:
            self._columns, self._at = patched(self._columns, patches), (chain.id, chain.last)

    def _blobs(self, names: list[str]) -> list[bytes]:
        found = [blob for blob in self._store.blobs(self._board, self._name, names) if blob]
        if len(found) < len(names):
            raise Missing
        return found
