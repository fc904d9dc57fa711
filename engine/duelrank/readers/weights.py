"""How much each row counts: its weight, its counts of results, and its id."""

from functools import partial

import numpy as np
import polars as pl

from duelrank import limits
from duelrank.events import values
from duelrank.events.values import Outcome
from duelrank.readers.account import UNPLAYED, Sieve
from duelrank.readers.names import as_text
from duelrank.readers.numbers import Numbers, flags

_COUNTS = dict(zip(("a_wins", "b_wins", "ties", "both_bad"), Outcome, strict=True))


def weigh(frame: pl.DataFrame, numbers: Numbers, sieve: Sieve) -> dict[str, pl.Series]:
    """The columns weight and id, and those that `by_outcome` spreads, where the table has any."""
    factors = _factors(frame, numbers, sieve)
    counts = {name: _count(frame[name], numbers, sieve) for name in _COUNTS if name in frame}
    if counts or "count" in frame:
        largest = pl.DataFrame(counts).to_numpy().max(axis=1) if counts else 1.0
        total = np.abs(largest * np.asarray(factors.get("weight", 1.0)))
        sieve.skip(total == 0, UNPLAYED)
        sieve.refuse(total > limits.MAX_WEIGHT, lambda _: "weight times count is over 1e9")
    return factors | counts


def by_outcome(rows: pl.DataFrame) -> pl.DataFrame:
    """Make a row for each count above zero. They stay in the table's order, which `load` needs."""
    names = [name for name in _COUNTS if name in rows]
    if not names:
        return rows
    counts = rows[names].to_numpy()
    row, kind = np.nonzero(counts)
    outcome = pl.Series(np.array([_COUNTS[name] for name in names], np.uint8)[kind])
    rows = rows.drop(names)[row]
    weight = pl.Series(counts[row, kind])
    if "weight" in rows:
        weight *= rows["weight"]
    if "id" in rows:  # Otherwise a row's losses would be dropped as a repeat of its wins.
        rows = rows.with_columns(pl.col("id") ^ outcome.cast(pl.UInt64))
    return rows.with_columns(outcome=outcome, weight=weight)


def _factors(frame: pl.DataFrame, numbers: Numbers, sieve: Sieve) -> dict[str, pl.Series]:
    """The signed weights and the ids, where the table has any."""
    columns: dict[str, pl.Series] = {}
    factors, retract = [], None
    if "weight" in frame:
        given = numbers.read(frame["weight"], sieve, values.parse_weight, optional=False)
        factors.append(given.fill_null(1.0))
    if "count" in frame:
        factors.append(_count(frame["count"], numbers, sieve))
    if "retract" in frame:
        retract = flags(frame["retract"], sieve)
        factors.append(1.0 - 2.0 * retract.cast(pl.Float64))
    for factor in factors:
        columns["weight"] = columns["weight"] * factor if columns else factor
    if "event_id" in frame:

        def hashes(retracted: bool) -> pl.Series:
            return sieve.apply(
                lambda cell: values.hash_id(values.parse_name(cell, "event_id"), retracted),
                as_text(frame["event_id"]),
                pl.UInt64,
            )

        columns["id"] = hashes(False)
        if retract is not None and retract.any():
            columns["id"] = hashes(True).zip_with(retract, columns["id"])
    return columns


def _count(column: pl.Series, numbers: Numbers, sieve: Sieve) -> pl.Series:
    rule = partial(values.parse_number, field=column.name, low=0, high=limits.MAX_WEIGHT)
    counts = numbers.read(column, sieve, rule, whole=True)
    # NaN keeps a row with an unreadable count from passing for one without results.
    return counts.fill_null(pl.Series(np.where(sieve.refused_values, np.nan, 0.0)))
