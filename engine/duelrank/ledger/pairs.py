"""Bring rows of one pair together, whichever way round they name its items or teams."""

import numpy as np
import polars as pl

from duelrank.arrays.compiled import Ints, Keys, Mask, kernel
from duelrank.arrays.index import filled, row_hashes
from duelrank.events.tallies import FEATURE, SCORES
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
    ends: Ints, rows: pl.DataFrame, details: pl.DataFrame
) -> tuple[Ints, Ints, Ints, Ints, pl.DataFrame, Keys]:
    """Each row's a, b, outcome, side and details as its tally has them, and that tally's key.

    `ends` has the ledger's number for each item, and `ends_of` each line-up.
    """
    a, b, outcome = (rows[name].to_numpy() for name in ("a", "b", "outcome"))
    fixed = _fixed(details)
    directed = SCORES[0] in details.columns or (len(fixed) > 0 and bool((ends < 0).any()))
    flipped = np.zeros(len(rows) * directed, np.bool_)
    at_once = details.width and not directed  # No flip changes the details, or their hashes.
    keys = row_hashes(details, len(details)) if at_once else np.zeros(len(rows), np.uint64)
    a, b, outcome, side = _orient(ends, a, b, outcome, _sided(rows), fixed, keys, flipped)
    if directed:
        details = _turned(details, flipped)
        keys += _hashes(details)
    return a, b, outcome, side, details, keys


def ends_of(lineups: Ints, turned: Mask) -> Ints:
    """Two negative numbers for each line-up, of which its own first side has the lower."""
    return ~np.stack([2 * lineups + ~turned, 2 * lineups + turned], axis=1)


def as_sent(a: Ints, b: Ints, outcome: Ints, side: Ints, details: pl.DataFrame) -> pl.DataFrame:
    """The rows that `oriented` turns into these."""
    if not len(side):
        return _rows(a, b, outcome).hstack(details.get_columns())
    flip = side == ON_B
    rows = _rows(np.where(flip, b, a), np.where(flip, a, b), outcome ^ (flip & (outcome < 2)))
    return rows.with_columns(sided=side != UNSIDED).hstack(_turned(details, flip).get_columns())


def _turned(details: pl.DataFrame, flipped: Mask) -> pl.DataFrame:
    """With these rows seen from their other side."""
    other = {name: 0.0 - pl.col(name) for name in details.columns if name.startswith(FEATURE)}
    if SCORES[0] in details.columns:
        other |= dict(zip(SCORES, map(pl.col, reversed(SCORES)), strict=True))
    if not other or not flipped.any():
        return details
    where = pl.when(pl.Series(flipped))
    return details.with_columns(**{k: where.then(v).otherwise(k) for k, v in other.items()})


def _hashes(details: pl.DataFrame) -> Keys:
    if SCORES[0] in details.columns:  # A hash takes a zero for a null, and 0-0 is a score.
        details = details.with_columns(scored=pl.when(pl.col(SCORES[0]).is_not_null()).then(True))
    return row_hashes(details, len(details))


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
    marks = [filled(column, 0) != 0 for column in details if column.name.startswith(FEATURE)]
    return np.asarray(np.any(marks, axis=0)) if marks else _NOWHERE


@kernel
def _count_into(table: Ints, a: Ints, b: Ints, outcome: Ints, sided: Mask) -> None:
    for row in range(len(a)):
        table[np.uint8(len(sided) > 0 and sided[row]), outcome[row], a[row], b[row]] += 1


@kernel
def _orient(
    ends: Ints, a: Ints, b: Ints, outcome: Ints, sided: Mask, fixed: Mask, keys: Keys, flipped: Mask
) -> tuple[Ints, Ints, Ints, Ints]:
    """Renumber items, and put the lower one first so that a pair has one tally, not two."""
    first, second = np.empty(len(a), np.int32), np.empty(len(a), np.int32)
    result, side = outcome.copy(), np.empty(len(sided), np.uint8)
    for row in range(len(a)):
        i, j = ends[a[row]], ends[b[row]]
        flip = (i > j) & (len(fixed) == 0 or not fixed[row] or i < 0)
        i, j = i + flip * (j - i), j + flip * (i - j)  # A branch here would be a coin toss.
        if i < 0:
            i = j = i >> 1  # from `ends_of` line-up k to ~k
        first[row], second[row] = i, j
        result[row] ^= flip & (outcome[row] < 2)
        keys[row] += np.uint64(i << 32 | j)
        if len(flipped):
            flipped[row] = flip
        if len(sided):
            side[row] = flip * ON_B if sided[row] else UNSIDED
    return first, second, result, side
