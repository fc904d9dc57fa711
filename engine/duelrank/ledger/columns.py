"""Which dimensions a ledger has columns for, within a board's limit on tags and features."""

import polars as pl

from duelrank import limits
from duelrank.arrays.compiled import DUST
from duelrank.events.tallies import dimension_of


def newcomers(rows: pl.DataFrame, known: list[str]) -> dict[str, int]:
    """The dimensions that these rows bring, and the first row of each."""
    new = (rows[name] for name in rows.columns if dimension_of(name) and name not in known)
    return {
        column.name: int(column.is_not_null().arg_max() or 0)
        for column in new
        if column.null_count() < len(column)
    }


def admitted(new: dict[str, int], known: list[str], overflow: dict[str, float]) -> list[str]:
    """First come, first served, by event and not by batch.

    A name that was turned away stays out, or its events' retractions would not match them.
    """
    kinds, taken = [dimension_of(name) for name in known], set()
    for name in sorted(new.keys() - overflow.keys(), key=lambda name: (new[name], name)):
        if kinds.count(dimension_of(name)) < limits.BOARD_DIMENSIONS:
            kinds.append(dimension_of(name))
            taken.add(name)
    return [name for name in new if name in taken]


def overflowed(
    overflow: dict[str, float], rows: pl.DataFrame, names: list[str]
) -> dict[str, float]:
    """The weight of the events that count without each name, once these rows do too."""
    overflow = dict(overflow)
    for name in names:
        if name in overflow or len(overflow) < limits.BOARD_DIMENSIONS:
            has = rows[name].is_not_null()
            weight = rows["weight"].filter(has).sum() if "weight" in rows.columns else has.sum()
            overflow[name] = overflow.get(name, 0.0) + float(weight)
    return {name: weight for name, weight in overflow.items() if abs(weight) > DUST}


def blank(column: pl.Series, length: int) -> pl.Series:
    """Text gets categories of its own, which are freed with it. polars' shared ones never are."""
    nulls = column.clear(length)
    return nulls.cast(pl.Categorical(pl.Categories.random())) if nulls.dtype == pl.String else nulls


def as_text(details: pl.DataFrame) -> pl.DataFrame:
    coded = (column for column in details if isinstance(column.dtype, pl.Categorical))
    return details.with_columns(column.cast(pl.String) for column in coded)
