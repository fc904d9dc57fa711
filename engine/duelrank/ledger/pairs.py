"""Bring rows of one pair together, whichever way round they name it."""

import numpy as np
import polars as pl

from duelrank.arrays.compiled import Ints, Keys, Mask, kernel
from duelrank.events.tallies import FEATURE
from duelrank.ledger.counts import ON_B, UNSIDED

_PLAIN = {"a", "b", "outcome", "sided"}
_NOWHERE = np.zeros(0, np.bool_)


def counted(rows: pl.DataFrame, items: int) -> pl.DataFrame:
    """Merge many plain events among few items, for which a table of all pairs beats hashing."""
    if len(rows) <= 8 * items**2 or not _PLAIN.issuperset(rows.columns):
        return rows
    sided = _sided(rows)
    table = np.zeros((1 + bool(len(sided)), 4, items, items), np.uint32)
    _count_into(
        table, rows["a"].to_numpy(), rows["b"].to_numpy(), rows["outcome"].to_numpy(), sided
    )
    cells = np.flatnonzero(table > 0)
    plane, outcome, a, b = np.unravel_index(cells, table.shape)
    return _rows(a, b, outcome).with_columns(
        weight=table.take(cells).astype(np.float64), sided=plane > 0
    )


def oriented(
    items: Ints, rows: pl.DataFrame, details: pl.DataFrame, keys: Keys
) -> tuple[Ints, Ints, Ints, Ints]:
    """Each row's a, b, outcome and side as its tally has them. Adds the pair to each key."""
    a, b, outcome = (rows[name].to_numpy() for name in ("a", "b", "outcome"))
    return _orient(items, a, b, outcome, _sided(rows), _fixed(details), keys)


def as_sent(a: Ints, b: Ints, outcome: Ints, side: Ints) -> pl.DataFrame:
    """The rows of `Tallies` that `oriented` turns into these."""
    if not len(side):
        return _rows(a, b, outcome)
    flip = side == ON_B
    rows = _rows(np.where(flip, b, a), np.where(flip, a, b), outcome ^ (flip & (outcome < 2)))
    return rows.with_columns(sided=side != UNSIDED)


def _rows(a: Ints, b: Ints, outcome: Ints) -> pl.DataFrame:
    return pl.DataFrame(
        {"a": a.astype(np.uint32), "b": b.astype(np.uint32), "outcome": outcome.astype(np.uint8)}
    )


def _sided(rows: pl.DataFrame) -> Mask:
    """Empty if no row is sided."""
    if "sided" not in rows.columns or not rows["sided"].any():
        return _NOWHERE
    return rows["sided"].fill_null(False).to_numpy(writable=True)


def _fixed(details: pl.DataFrame) -> Mask:
    """Where it matters which item was `a`: a feature has a sign."""
    marks = [pl.col(name) != 0 for name in details.columns if name.startswith(FEATURE)]
    if not marks:
        return _NOWHERE
    return details.select(pl.any_horizontal(marks).fill_null(False)).to_series().to_numpy()


@kernel
def _count_into(table: Ints, a: Ints, b: Ints, outcome: Ints, sided: Mask) -> None:
    for row in range(len(a)):
        table[np.uint8(len(sided) > 0 and sided[row]), outcome[row], a[row], b[row]] += 1


@kernel
def _orient(
    items: Ints, a: Ints, b: Ints, outcome: Ints, sided: Mask, fixed: Mask, keys: Keys
) -> tuple[Ints, Ints, Ints, Ints]:
    """Renumber items, and put the lower one first so that a pair has one tally, not two."""
    first, second = np.empty(len(a), np.int32), np.empty(len(a), np.int32)
    result, side = outcome.copy(), np.empty(len(sided), np.uint8)
    for row in range(len(a)):
        i, j = items[a[row]], items[b[row]]
        flip = (i > j) & (len(fixed) == 0 or not fixed[row])
        i, j = i + flip * (j - i), j + flip * (i - j)  # A branch here would be a coin toss.
        first[row], second[row] = i, j
        result[row] ^= flip & (outcome[row] < 2)
        keys[row] += np.uint64(i << 32 | j)
        if len(sided):
            side[row] = flip * ON_B if sided[row] else UNSIDED
    return first, second, result, side
