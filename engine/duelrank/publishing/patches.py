"""A large table in the store: a base, and a numbered patch for each refit since.

Both hold cells by the ledger's item number. A base is the patch that an empty table needs.
"""

from collections.abc import Mapping
from typing import Any, Self

import msgspec
import numpy as np
import zstandard
from numpy.typing import NDArray

from duelrank.certainty.crowd import Contest
from duelrank.storage.format import understood

ABSENT = -1  # the tier of an item that has no row

Array = NDArray[Any]
Columns = dict[str, Array]

# Each column's type, the shape of a cell, and what an item without a row has.
COLUMNS: dict[str, tuple[str, tuple[int, ...], float]] = {
    "tier": ("<i4", (), ABSENT),
    "score": ("<f8", (), 0),  # in the main group, less the chain's `shift`
    "record": ("<f8", (4,), 0),
    "spread": ("<f8", (), 0),  # the rough error, about the group's mean
    "se": ("<f8", (), 0),
}


class Chain(msgspec.Struct, frozen=True):
    """Where a head's table is, and what its rows have in common."""

    id: int  # the version of its first head
    first: int  # the oldest patch that is kept
    base: int  # the last patch that the base includes
    last: int
    shift: float  # Centring moves every score at each refit, so no patch holds that.
    origins: dict[int, float]  # by group, the rating for a score of 0, where it has anchors
    errors: bool  # whether `spread` and `se` are of this fit
    contest: Contest | None

    def patch_blob(self, number: int) -> str:
        return f"patch:{self.id}:{number}"

    @property
    def base_blob(self) -> str:
        return f"base:{self.id}:{self.base}"

    @property
    def newest_blob(self) -> str:
        return self.patch_blob(self.last) if self.last > self.base else self.base_blob

    def blobs(self) -> list[str]:
        return [self.base_blob, *map(self.patch_blob, range(self.first, self.last + 1))]


class Patch(msgspec.Struct, frozen=True):
    size: int  # of every column
    cells: dict[str, tuple[bytes, bytes]]  # for each column, items and their values
    named: bytes  # the items that have just got a row
    names: list[str]

    @classmethod
    def of(
        cls, columns: Columns, changed: Mapping[str, Array], named: Array, names: list[str]
    ) -> Self:
        cells = {
            name: (_pack_items(items), columns[name].take(items, axis=0).tobytes())
            for name, items in changed.items()
            if len(items)
        }
        return cls(len(columns["tier"]), cells, _pack_items(named), names)

    def encode(self) -> bytes:
        return zstandard.compress(msgspec.msgpack.encode(self), 1)

    @classmethod
    def decode(cls, blob: bytes) -> Self:
        with understood("a published table"):
            return msgspec.msgpack.decode(zstandard.decompress(blob), type=cls)

    @property
    def newcomers(self) -> Array:
        return _unpack_items(self.named)


def blank(size: int) -> Columns:
    return {
        name: np.full((size, *shape), value, kind) for name, (kind, shape, value) in COLUMNS.items()
    }


def widened(columns: Columns, size: int) -> Columns:
    more = blank(size - len(columns["tier"]))
    return {name: np.concatenate([column, more[name]]) for name, column in columns.items()}


def patched(columns: Columns, patches: list[Patch]) -> Columns:
    """Those given stay as they are, for whoever still reads them."""
    if patches[-1].size > len(columns["tier"]):
        columns = widened(columns, patches[-1].size)
    else:
        touched = {name for patch in patches for name in patch.cells}
        columns = {name: each.copy() if name in touched else each for name, each in columns.items()}
    for patch in patches:
        for name, (items, values) in patch.cells.items():
            kind, shape, _ = COLUMNS[name]
            columns[name][_unpack_items(items)] = np.frombuffer(values, kind).reshape(-1, *shape)
    return columns


def _pack_items(items: Array) -> bytes:
    """As steps, so that a list of nearly all items compresses to nothing."""
    return np.diff(items, prepend=0).astype("<i4").tobytes()


def _unpack_items(steps: bytes) -> Array:
    return np.frombuffer(steps, "<i4").cumsum()
