"""The one validator: columns of fields in, tallies and a verdict on every other row out."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import polars as pl

from duelrank import limits
from duelrank.errors import InputError, quote
from duelrank.events.columns import Column, Floats, Ints, Mask
from duelrank.events.comparisons import Comparisons, check_selves, compare
from duelrank.events.details import FEATURE_BOUNDS, Entries, contexts, entries
from duelrank.events.fields import ADVANTAGE, dimension, key
from duelrank.events.mapping import FieldMap
from duelrank.events.names import Numbered, labels
from duelrank.events.numbers import Numbers, flags
from duelrank.events.sieve import Sieve
from duelrank.events.tallies import FEATURE, SCORES, Tallies, affordable
from duelrank.events.times import Times
from duelrank.events.weights import Weights, by_outcome, weigh
from duelrank.events.winners import Winners

SHARED_ROWS = 10_000  # up to which batches share a column of one byte that has one value


@dataclass
class Checked:
    """Every row of a batch as it was read, whatever the sieve holds against it."""

    comparisons: Comparisons
    weights: Weights
    times: Floats | None = None  # also those in the future, which are refused
    details: dict[str, pl.Series] = field(default_factory=dict)
    objects: list[Entries] = field(default_factory=list)
    #: For each optional field that some rows count without, why they do.
    unread: dict[str, Sieve] = field(default_factory=dict)

    def tallies(
        self, keep: Mask | None, known: Collection[str] = ()
    ) -> tuple[Tallies, Ints | slice]:
        """The rows that count, and whence they came: first `rows`, then `lineups`.

        See `affordable` for `known`.
        """
        found, weights = self.comparisons, self.weights
        kept: Ints | slice = slice(None) if keep is None else np.flatnonzero(keep)
        items, lineups = found.items, found.lineups
        if keep is not None:
            members = items.members
            if lineups:
                lineups, members = lineups.take(np.flatnonzero(keep), members)
            items = items.of_sides(items.columns[0][kept], items.columns[1][kept], members)
        a, b = (side.view(np.uint32) for side in items.columns)
        columns = [pl.Series("a", a), pl.Series("b", b), _series("outcome", found.outcome[kept])]
        if (sided := found.sided[kept]).any():
            columns.append(_series("sided", sided))
        if weights.weight is not None:
            columns.append(pl.Series("weight", weights.weight[kept]))
        for name, column in self._details(keep, known).items():
            named = column if column.name == name else column.alias(name)
            columns.append(named if isinstance(kept, slice) else named.gather(kept))
        rows = pl.DataFrame(columns)
        whence = None
        if weights.counts:
            rows, whence = by_outcome(rows, {k: each[kept] for k, each in weights.counts.items()})
        frame = None
        if lineups and len(items.members):
            whence = np.arange(len(rows)) if whence is None else whence
            listed = lineups.sides[whence] > 0
            lineups, members = lineups.take(whence[listed], items.members)
            frame, rows = lineups.frame(members, rows.filter(listed)), rows.filter(~listed)
            whence = np.concatenate([whence[~listed], whence[listed]])
        if whence is not None:
            kept = whence if isinstance(kept, slice) else kept[whence]
        return Tallies(items.series, rows, frame), kept

    def _details(self, keep: Mask | None, known: Collection[str]) -> dict[str, pl.Series]:
        details = ({} if self.weights.ids is None else {"id": self.weights.ids}) | self.details
        for each in self.objects:
            for name in affordable(each.uses(keep), each.size, known):
                column = each.column(name)
                details[name] = details[name].fill_null(column) if name in details else column
        return details


@dataclass(frozen=True)
class Validator:
    """`numbers`, `times` and `winners` may learn how one file writes things; a stream's never do.

    `respell` may merge items. A row counts without an `optional` field that cannot be read.
    """

    fields: FieldMap
    numbers: Numbers
    times: Times
    winners: Winners
    respell: Callable[[Numbered], Numbered] = lambda items: items
    optional: Callable[[str], bool] = lambda field: False

    def check(self, columns: Mapping[str, Column], sieve: Sieve, now: float) -> Checked:
        found = compare(columns, self.fields, self.winners, self.numbers, sieve)
        found.items = self.respell(found.items)
        check_selves(found, sieve)
        checked = Checked(found, weigh(columns, self.numbers, sieve))
        if self.fields.scores and found.scores and not np.isnan(found.scores[0]).all():
            for name, scores in zip(SCORES, found.scores, strict=True):
                checked.details[name] = pl.Series(name, scores + 0.0, nan_to_null=True)  # -0 is 0.
        if self.fields.advantage:
            neutral = "neutral" in columns and flags(columns["neutral"], "neutral", sieve)
            checked.details[ADVANTAGE] = pl.Series(np.ones(sieve.size) - neutral)
        for name in (each for each in columns if dimension(each) not in (None, "scores")):
            if not self.optional(name):
                self._read_detail(name, columns[name], checked, sieve, now)
                continue
            own = Sieve(sieve.size)
            try:
                self._read_detail(name, columns[name], checked, own, now)
            except (InputError, pl.exceptions.PolarsError) as error:
                own.refuse(np.ones(sieve.size, np.bool_), lambda _, why=str(error): why)  # type: ignore[misc]
            if own:
                checked.unread[name] = own
                if name in checked.details:
                    refused = np.flatnonzero(own.refused())
                    checked.details[name] = checked.details[name].clone().scatter(refused, None)
        if found.lineups:
            _refuse_features(checked, found.lineups.sides > 2, sieve)
        return checked

    def _read_detail(
        self, name: str, column: Column, checked: Checked, sieve: Sieve, now: float
    ) -> None:
        if name in ("tags", "features"):
            checked.objects.append(entries(column, name, self.numbers, sieve))
        elif name == "time":
            calendar = key(self.fields.column(name)).endswith("date")
            checked.times = times = self.times.read(column, sieve, now, calendar)
            sieve.refuse(
                future := times > now + limits.FUTURE_SECONDS,
                lambda row: f"time {quote(column[row])} is more than a day in the future",
            )
            if (blank := future | np.isnan(times)).any():
                known = pl.Series(np.where(blank, 0, times).astype(np.int64))
                checked.details[name] = known.set(pl.Series(blank), None)
            else:
                checked.details[name] = pl.Series(name, times.astype(np.int64))
        elif name == "context":
            checked.details[name] = contexts(column)
        elif name.startswith(FEATURE):
            shown = f"feature {name.removeprefix(FEATURE)!r}"
            numbers = self.numbers.read(column, sieve, shown, FEATURE_BOUNDS)
            checked.details[name] = pl.Series(numbers, nan_to_null=True)
        else:
            checked.details[name] = labels(column, name, sieve, flags=name != "voter")


def _series(name: str, values: np.ndarray) -> pl.Series:
    """Making a series costs more than all the checks on a few events, and most are alike."""
    if 0 < len(values) <= SHARED_ROWS and (raw := values.tobytes()).count(raw[0]) == len(raw):
        return _constant(name, values[0], len(values))
    return pl.Series(name, values)


@lru_cache(256)
def _constant(name: str, value: np.generic, size: int) -> pl.Series:
    return pl.Series(name, np.full(size, value))


def _refuse_features(checked: Checked, orders: Mask, sieve: Sieve) -> None:
    """A feature is one side's value minus the other's, which a longer order does not have."""
    featured = np.zeros(sieve.size, np.bool_)
    for name, column in checked.details.items():
        if name.startswith(FEATURE):
            featured |= (column.fill_null(0) != 0).to_numpy()
    for each in checked.objects:
        if each.names and each.names[0].startswith(FEATURE):
            featured[each.row[(each.value != 0).to_numpy()]] = True
    sieve.refuse(featured & orders, lambda _: "features are for two sides, and this order has more")
