"""Number names and keys in order of first appearance, at a cost that follows each batch."""

import secrets
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from duelrank.compiled import Ints, Keys, kernel

# Hashes never leave the process, so a secret seed keeps anyone from making names collide.
SEED = secrets.randbits(62)
_SCRAMBLE = np.uint64(secrets.randbits(64) | 1)


def grown(array: NDArray[Any], length: int) -> NDArray[Any]:
    """`array` with at least `length` rows; new ones are zero, and spare ones make growth cheap."""
    if length <= len(array):
        return array
    larger = np.zeros((length + length // 2 + 16, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


def pair_keys(a: Ints, b: Ints) -> Keys:
    keys = a.astype(np.uint64)
    keys <<= np.uint64(32)
    keys |= b.view(np.uint32)
    return keys


def row_hashes(frame: pl.DataFrame) -> Keys:
    """Hash each row. Nulls and zero features add nothing, so a new column changes no old hash."""
    total = np.zeros(len(frame), np.uint64)
    for column in frame:
        hashes = column.to_physical().hash(xxh3_64_intdigest(column.name.encode(), SEED))
        present = column != 0 if column.dtype.is_float() else column.is_not_null()
        total += _mix(hashes.to_numpy()) * present.fill_null(False).to_numpy()
    return total


def _mix(hashes: Keys) -> Keys:
    """Break any linear pattern, which a sum of hashes would turn into collisions."""
    return (hashes ^ (hashes >> np.uint64(31))) * _SCRAMBLE


class Index:
    """A hash table from 64-bit keys to the numbers 0, 1, 2, …"""

    def __init__(self) -> None:
        self.size = 0
        self._keys = np.zeros(0, np.uint64)
        self._slots = np.zeros(0, np.int32)  # a key's number plus one; 0 is free

    @property
    def keys(self) -> Keys:
        return self._keys[: self.size]

    def add(self, keys: Keys) -> tuple[Ints, Ints]:
        """Each key's number, and the positions in `keys` at which new ones first appear."""
        numbers, firsts = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
        before, done = self.size, 0
        while done < len(keys):
            if self.size == len(self._keys):
                # Few new keys so far in this batch mean that a small, cached table will do.
                expected = (len(keys) - done) * (self.size - before) // max(done, 1)
                self._resize(self.size + min(expected, 16 * self.size))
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

    def _resize(self, wanted: int) -> None:
        known = self.keys
        self._slots = np.zeros(1 << max(12, (wanted * 7 // 4).bit_length()), np.int32)
        self._keys = np.empty(len(self._slots) * 5 // 8, np.uint64)
        spare = np.empty(len(known), np.int32)
        _insert(self._slots, self._keys, 0, known, 0, spare, spare, 0, _SCRAMBLE)


@kernel
def _insert(
    slots: Ints,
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
    mask = np.uint64(len(slots) - 1)
    for position in range(start, len(keys)):
        key = keys[position]
        mixed = key * scramble
        slot = ((mixed ^ (mixed >> np.uint64(29))) * scramble >> np.uint64(32)) & mask
        while slots[slot] and known[np.uint32(slots[slot] - 1)] != key:
            slot = (slot + np.uint64(1)) & mask
        if not slots[slot] and before >= 0:
            if size == len(known):
                return position, size
            known[size] = key
            firsts[size - before] = position
            size += 1
            slots[slot] = size
        numbers[position] = slots[slot] - 1
    return len(keys), size


class Names:
    """Distinct strings, numbered in order of first appearance."""

    def __init__(self) -> None:
        self.values = pl.Series("item", [], pl.String)  # replaced, never changed in place
        self._index = Index()

    def __len__(self) -> int:
        return self._index.size

    def add(self, names: pl.Series) -> Ints:
        numbers, firsts = self._index.add(names.hash(SEED).to_numpy())
        if len(firsts):
            crowded = self.values.n_chunks() > 64
            self.values = pl.concat([self.values, names.gather(firsts)], rechunk=crowded)
        return numbers

    def find(self, names: pl.Series) -> Ints:
        """Each name's number, or -1."""
        return self._index.find(names.hash(SEED).to_numpy())
