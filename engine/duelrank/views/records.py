"""Every item's record, frozen at each refit at a cost that follows what changed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from duelrank.arrays.compiled import Floats, Ints

SHARE = 25  # Once more than one item in so many has played, a whole copy is quicker to keep.


@dataclass(frozen=True)
class Records:
    """An earlier copy of the (n, 4) array in `Graph`, and the rows that have changed since."""

    n: int
    copy: Floats
    changed: Ints  # ascending
    rows: Floats

    @classmethod
    def of(cls, record: Floats) -> Self:
        return cls(len(record), record.copy(), np.zeros(0, np.intp), record[:0])

    def after(self, record: Floats, played: Ints) -> Self:
        """`record` differs from this one only at the items that have `played`."""
        if (len(self.changed) + len(played)) * SHARE > len(record):
            return self.of(record)
        new = np.arange(self.n, len(record))
        changed = np.sort(np.concatenate([self.changed, played, new]))
        changed = changed[np.diff(changed, prepend=-1) > 0]
        return type(self)(len(record), self.copy, changed, record.take(changed, axis=0))

    def __getitem__(self, items: Ints) -> Floats:
        rows = self.copy.take(items, axis=0, mode="clip")
        if len(self.changed):
            place = np.minimum(self.changed.searchsorted(items), len(self.changed) - 1)
            newer = self.changed[place] == items
            rows[newer] = self.rows[place[newer]]
        return rows

    @cached_property
    def whole(self) -> Floats:
        if not len(self.changed):
            return self.copy
        whole = np.concatenate([self.copy, np.empty((self.n - len(self.copy), 4))])
        whole[self.changed] = self.rows
        return whole
