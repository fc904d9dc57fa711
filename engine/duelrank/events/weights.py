"""How much each row counts: its weight, its counts of results, and its id."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from duelrank import limits
from duelrank.events.columns import Column, Floats, Ints, Mask, as_text, cells
from duelrank.events.fields import COUNTS
from duelrank.events.names import are_clean, cleaned
from duelrank.events.numbers import Numbers, flags
from duelrank.events.sieve import UNPLAYED, Sieve


@dataclass
class Weights:
    weight: Floats | None = None  # negative for a retraction
    ids: pl.Series | None = None
    counts: dict[int, Floats] = field(default_factory=dict)  # by outcome


def weigh(columns: Mapping[str, Column], numbers: Numbers, sieve: Sieve) -> Weights:
    found, factors, retract = Weights(), [], None
    own = Sieve(sieve.size)

    def count(field: str, blank: float) -> Floats:
        given = numbers.read(columns[field], own, field, (0, limits.MAX_WEIGHT), whole=True)
        return np.where(np.isnan(given), blank, given)

    if "weight" in columns:
        bounds = limits.MIN_WEIGHT, limits.MAX_WEIGHT
        given = numbers.read(columns["weight"], sieve, "weight", bounds, optional=False)
        factors.append(np.where(np.isnan(given), 1.0, given))
    if "count" in columns:
        factors.append(count("count", 1.0))
    for flag in ("retract", "previous"):
        if flag in columns:
            retract = flags(columns[flag], flag, sieve) ^ (False if retract is None else retract)
    if retract is not None:
        factors.append(1.0 - 2.0 * retract)
    for factor in factors:
        found.weight = factor if found.weight is None else found.weight * factor
    found.counts = {k: count(name, 0.0) for k, name in enumerate(COUNTS) if name in columns}
    if found.counts or "count" in columns:
        largest = np.max(list(found.counts.values()), axis=0) if found.counts else 1.0
        total = np.abs(largest * np.asarray(1.0 if found.weight is None else found.weight))
        sieve.adopt(own)
        sieve.skip((total == 0) & ~own.refused(), UNPLAYED, lambda _: "the count is 0")
        sieve.refuse(total > limits.MAX_WEIGHT, lambda _: "weight times count is over 1e9")
    if "event_id" in columns:
        found.ids = _ids(columns["event_id"], retract, sieve)
    return found


def by_outcome(rows: pl.DataFrame, counts: Mapping[int, Floats]) -> tuple[pl.DataFrame, Ints]:
    """A row for each count above zero, and whence it came. `load` needs the order to stay."""
    table = np.column_stack(list(counts.values()))
    row, kind = np.nonzero(table)
    outcome = pl.Series(np.array(list(counts), np.uint8)[kind])
    rows, weight = rows[row], pl.Series(table[row, kind])
    if "weight" in rows:
        weight *= rows["weight"]
    if "id" in rows:  # Otherwise a row's losses would be dropped as a repeat of its wins.
        rows = rows.with_columns(pl.col("id") ^ outcome.cast(pl.UInt64))
    return rows.with_columns(outcome=outcome, weight=weight), row


def _ids(column: Column, retract: Mask | None, sieve: Sieve) -> pl.Series:
    """`values.hash_id` of each."""
    ids, causes = column, dict[int, str]()
    if not (isinstance(ids, list) and are_clean(ids)):
        ids, causes = cleaned(cells(as_text(column, flags=False)))
    assert isinstance(ids, list)
    if causes:
        sieve.refuse_codes(np.arange(len(ids)), causes, "event_id")
    seeds = [] if retract is None else [retract.tolist()]
    hashes = map(xxh3_64_intdigest, map(str.encode, ids), *seeds)
    found = pl.Series("id", np.fromiter(hashes, np.uint64, len(ids)))
    return found if all(ids) else found.scatter([k for k, id in enumerate(ids) if not id], None)
