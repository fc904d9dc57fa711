"""Number names and keys in order of first appearance, at a cost that follows each batch."""

import secrets
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from duelrank.arrays.compiled import Ints, Keys, Mask, kernel

# Hashes never leave the process, so a secret seed keeps anyone from making names collide.
SEED = secrets.randbits(62)
_SCRAMBLE = np.uint64(secrets.randbits(64) | 1)
BLOCK = 1 << 20  # names hashed at a time


def grown(array: NDArray[Any], length: int, order: Literal["C", "F"] = "C") -> NDArray[Any]:
    """`array` with at least `length` rows; new ones are zero, and spare ones make growth cheap."""
    if length <= len(array):
        return array
    larger = np.zeros((length + length // 2 + 16, *array.shape[1:]), array.dtype, order)
    larger[: len(array)] = array
    return larger


def pair_keys(a: Ints, b: Ints) -> Keys:
    keys = a.astype(np.uint64)
    keys <<= np.uint64(32)
    keys |= b.view(np.uint32)
    return keys


def filled(column: pl.Series, value: float) -> NDArray[Any]:
    """With `value` for its nulls. Most have none, and then skip the fixed cost of a polars call."""
    return (column.fill_null(value) if column.has_nulls() else column).to_numpy()


def present(column: pl.Series) -> Mask:
    return column.is_not_null().to_numpy() if column.has_nulls() else np.ones(len(column), np.bool_)


def row_hashes(columns: Iterable[pl.Series], rows: int) -> Keys:
    """Hash each row. Nulls and zero features add nothing, so a new column changes no old hash."""
    total = np.zeros(rows, np.uint64)
    for column in columns:
        values = filled(column if column.dtype.is_numeric() else column.to_physical(), 0)
        if values.dtype.kind == "f":
            bits, counts = values.view(np.uint64), values != 0
        else:
            bits, counts = values.astype(np.uint64), present(column)
        bits = bits + np.uint64(xxh3_64_intdigest(column.name.encode(), SEED))
        total += _mix(_mix(_mix(bits))) * counts
    return total


def combined(hashes: Keys, keys: Keys) -> Keys:
    """A hash of both. Mixed only once, sums of these would not tell small keys that swap."""
    return _mix(_mix(_mix(_mix(hashes) + keys)))


def _mix(hashes: Keys) -> Keys:
    """Break any linear pattern, which a sum of hashes would turn into collisions."""
    return (hashes ^ (hashes >> np.uint64(31))) * _SCRAMBLE


class Index:
    """A hash table from 64-bit keys to the numbers 0, 1, 2, …"""

    def __init__(self) -> None:
        self.size = 0
        self._keys = np.zeros(0, np.uint64)
        # The low bits hold a key's number plus one, and the rest hold more of its hash, which
        # saves looking at most keys that only share its slot. 0 is free.
        self._slots = np.zeros(0, np.uint32)

    @property
    def keys(self) -> Keys:
        return self._keys[: self.size]

    def add(self, keys: Keys) -> tuple[Ints, Ints]:
        """Each key's number, and the positions in `keys` at which new ones first appear."""
        numbers, firsts = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
        before, done = self.size, 0
        while done < len(keys):
            if self.size == len(self._keys):
                self.reserve(self.size + min(len(keys) - done, 4 * self.size + 4096))
            done, self.size = _insert(
                self._slots, self._keys, self.size, keys, done, numbers, firsts, before, _SCRAMBLE
            )
        return numbers, firsts[: self.size - before]

    def find(self, keys: Keys) -> Ints:
        """Each key's number, or -1."""
        numbers = np.full(len(keys), -1, np.int32)
        if self.size:
            _insert(self._slots, self._keys, self.size, keys, 0, numbers, numbers, -1, _SCRAMBLE)
        return numbers

    def reserve(self, size: int) -> None:
        """Make room for this many keys in all."""
        if size > len(self._keys):
            known = self.keys
            self._slots = np.zeros(1 << (size * 2).bit_length(), np.uint32)
            self._keys = np.empty(len(self._slots) // 2 + len(self._slots) // 16, np.uint64)
            spare = np.empty(len(known), np.int32)
            _insert(self._slots, self._keys, 0, known, 0, spare, spare, 0, _SCRAMBLE)


@kernel
def _insert(
    slots: NDArray[np.uint32],
    known: Keys,
    size: int,
    keys: Keys,
    start: int,
    numbers: Ints,
    firsts: Ints,
    before: int,
    scramble: np.uint64,
) -> tuple[int, int]:
    """Probe linearly until the keys end or the table is full. With `before` < 0, only look."""
    mask, one = np.uint64(len(slots) - 1), np.uint64(1)
    hashes, warmth = np.empty(256, np.uint64), np.uint32(0)
    for block in range(start, len(keys), 256):
        some = keys[block : block + 256]
        for k in range(len(some)):
            mixed = some[k] * scramble
            hashes[k] = (mixed ^ (mixed >> np.uint64(29))) * scramble >> np.uint64(32)
        if len(slots) > 1 << 16:
            for k in range(len(some)):  # Without branches, these cache misses overlap.
                warmth |= slots[hashes[k] & mask]
        for k in range(len(some)):
            slot, tag = hashes[k] & mask, hashes[k] & ~mask
            entry = np.uint64(slots[slot])
            while entry and (entry & ~mask != tag or known[(entry & mask) - one] != some[k]):
                slot = (slot + one) & mask
                entry = np.uint64(slots[slot])
            if not entry and before >= 0:
                if size == len(known):
                    return block + k, size
                known[size], firsts[size - before] = some[k], block + k
                size += 1
                entry = slots[slot] = tag | np.uint64(size)
            numbers[np.uint64(block + k)] = np.int64(entry & mask) - 1
    return len(keys) + int(warmth & 1), size  # `warmth` is used, or its reads would be dropped.


class Names:
    """Distinct strings, numbered in order of first appearance."""

    def __init__(self) -> None:
        self.values = pl.Series("item", [], pl.String)  # replaced, never changed in place
        self._index = Index()

    def __len__(self) -> int:
        return self._index.size

    def add(self, names: pl.Series) -> Ints:
        return self.add_columns(names.to_frame())[0]

    def add_columns(self, columns: pl.DataFrame) -> list[Ints]:
        """Number the names in each column, none of which may be null."""
        numbered, new = np.empty((columns.width, len(columns)), np.int32), []
        for start in range(0, len(columns), BLOCK):
            block = columns.slice(start, BLOCK)
            for k, hashes in enumerate(block.select(pl.all().hash(SEED))):
                numbered[k, start : start + BLOCK], firsts = self._index.add(hashes.to_numpy())
                if len(firsts):
                    new.append(block.to_series(k).gather(firsts))
        if new:
            crowded = self.values.n_chunks() + len(new) > 64 or not len(self.values)
            self.values = pl.concat([self.values, *new], rechunk=crowded)
        return list(numbered)

    def renamed(self, old: str, new: str) -> "Names":
        """A copy with the same numbers. `new` must not be among the names."""
        names = Names()
        names.add(self.values.replace(old, new))
        return names

    def find(self, names: pl.Series) -> Ints:
        """Each name's number, or -1."""
        return self._index.find(names.hash(SEED).to_numpy())
