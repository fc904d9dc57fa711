"""What a view reads of a ledger: its tallies, or the changes to them."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from duelrank.arrays.compiled import Floats, Ints, Mask
from duelrank.arrays.lineups import Lineups


@dataclass(frozen=True)
class Entries:
    """Tallies as a view sees them, clamped at zero; or changes to those.

    Of `counts`, `sides[:, 0]` were sent with this entry's `a` on side a, and `sides[:, 1]` with it
    on side b. The rest named no sides. In all of them, outcomes are seen from this entry's `a`.

    Where `a` is negative, `b` equals it and the entry is line-up `~a`. A duel's outcomes are seen
    from its first side, and an order's count is under `Outcome.A`.
    """

    tally: Ints  # (m,) the ledger's number for each
    a: Ints  # (m,)
    b: Ints  # (m,)
    counts: Floats  # (m, 4), by `Outcome`
    details: pl.DataFrame  # m rows of the ledger's columns, if it has any
    sides: Floats | None = None  # (m, 2, 4); None if no event on the board named its sides
    lineups: Lineups | None = None  # the ledger's; None if the board has only single items

    def __len__(self) -> int:
        return len(self.a)

    def filter(self, keep: Mask) -> Self:
        if keep.all():
            return self
        details = self.details.filter(keep) if self.details.width else self.details
        sides = None if self.sides is None else self.sides[keep]
        tally, a, b, counts = self.tally[keep], self.a[keep], self.b[keep], self.counts[keep]
        return type(self)(tally, a, b, counts, details, sides, self.lineups)


class Inbox:
    """What changed since a view last looked. With `changes` None, it must read everything."""

    def __init__(self) -> None:
        self.changes: list[Entries] | None = None
        self.size = 0

    def take(self) -> list[Entries] | None:
        changes, self.changes, self.size = self.changes, [], 0
        return changes
