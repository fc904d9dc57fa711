"""Which of a view's events depend on one another, and what that does to its errors."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Self

import numpy as np

from duelrank.arrays.compiled import Floats, Keys, Mask, ramp
from duelrank.arrays.index import combined, pair_keys, present, row_hashes
from duelrank.certainty.clusters import EVIDENCE, Cells, Correlation, Votes, correlation
from duelrank.certainty.errors import Inflation
from duelrank.certainty.ranks import Z95
from duelrank.events.tallies import TAG
from duelrank.ledger.entries import Entries
from duelrank.options import UNITS
from duelrank.views.audits.residuals import Members, Residuals
from duelrank.views.lineups import lineups_of, sizes

FEWEST = 5  # clusters. Fewer voters or contexts are the panel itself, and not a sample of one.

Units = tuple[str, ...]  # A cluster's events share all of these.
Measured = tuple[Cells, Correlation | None]


@dataclass(frozen=True)
class Clustering:
    units: Units
    cells: Cells
    correlation: Correlation
    weight: float  # in the sum over clusterings; negative for one that corrects a double count


@dataclass(frozen=True)
class Sample:
    """Events to measure dependence on."""

    residuals: Residuals
    totals: Floats  # (n, 2) each item's excess and its variance, over all of its events
    dispersion: float
    auto: bool  # A unit counts only as far as the data show it.
    repeating: float = 0.0  # how sure it is already that a pair's results repeat

    def belief(self, unit: str, found: Correlation) -> float:
        shown = ramp(found.evidence, *EVIDENCE) if self.auto else 1.0
        return max(shown, self.repeating * (unit == "pair"))

    def of_items(self, units: Units) -> Measured:
        members = self.residuals.members
        keys, rows = _clusters(self.residuals.entries, units)
        if not rows.all():
            members = Members._make(each[rows[members.entry]] for each in members)
        return self._measure(keys[members.entry], Votes(*members[1:]), self.totals)

    def of_feature(self, x: Floats, units: Units) -> Measured:
        residuals = self.residuals
        keys, rows = _clusters(residuals.entries, units)
        variance, excess = x * x * residuals.variance, x * residuals.excess
        sums = residuals.games * (x != 0), variance, excess, x * x * residuals.squares
        votes = Votes(np.zeros(rows.sum(), np.int32), *(each[rows] for each in sums))
        return self._measure(keys[rows], votes, np.array([[excess.sum(), variance.sum()]]))

    def _measure(self, keys: Keys, votes: Votes, totals: Floats) -> Measured:
        cells, others = Cells(), keys
        for _ in range(FEWEST - 1 if self.auto else 1):  # quicker than counting them all
            others = others[others != others[:1]]
        if not len(others):
            return cells, None
        cell = cells.add(keys, votes.owner, votes.games)
        return cells, correlation(votes, cell, totals, self.dispersion)


@dataclass(frozen=True)
class Dependence:
    """Measured at one fit. After that, `add` keeps the clusters' sizes up to date."""

    _clusterings: Sequence[Clustering] = ()
    _effects: Sequence[float] = ()
    misfit: Floats | None = None  # (n,) how much more each item's places vary than they should

    @classmethod
    def of(cls, sample: Sample, units: Units) -> Self:
        effects = []
        for x in sample.residuals.x.T:
            found = list(_clusterings(units, sample, partial(sample.of_feature, x)))
            games = np.array([sample.residuals.games[x != 0].sum()])
            effects.append(float(_inflation(found, games)[0]))
        return cls(list(_clusterings(units, sample, sample.of_items)), effects)

    @property
    def correlations(self) -> dict[str, float]:
        """For each unit that is allowed for, the correlation between events that share it."""
        single = (each for each in self._clusterings if len(each.units) == 1)
        pairs = ((each.units[0], each.weight * each.correlation.pooled) for each in single)
        return {unit: value for unit, value in pairs if value}

    def add(self, entries: Entries, counts: Floats) -> None:
        for clustering in self._clusterings:
            keys, rows = _clusters(entries, clustering.units)
            lineups = lineups_of(entries.filter(rows))
            keys, games = (np.repeat(v[rows], sizes(lineups)) for v in (keys, counts.sum(axis=1)))
            clustering.cells.add(keys, lineups.members, games)

    def inflation(self, games: Floats) -> Inflation:
        items = _inflation(self._clusterings, games) if self._clusterings else None
        if self.misfit is not None:
            misfit = np.pad(self.misfit, (0, len(games) - len(self.misfit)), constant_values=1)
            items = misfit if items is None else misfit * items
        return Inflation(items, np.array(self._effects))


def _clusterings(
    units: Units, sample: Sample, measure: Callable[[Units], Measured]
) -> Iterator[Clustering]:
    """Events that share two units are counted under each, so by inclusion and exclusion."""
    belief: dict[str, float] = {}
    for size in range(1, len(units) + 1):
        for shared in combinations(units if size == 1 else tuple(belief), size):
            cells, found = measure(shared)
            if found is None:
                continue
            if size == 1 and (weight := sample.belief(shared[0], found)):
                belief[shared[0]] = weight
            if weight := math.prod(belief.get(unit, 0.0) for unit in shared):
                yield Clustering(shared, cells, found, weight if size % 2 else -weight)


def _inflation(clusterings: Sequence[Clustering], games: Floats) -> Floats:
    total, most, variance = np.zeros((3, len(games)))
    for each in clusterings:
        excess, doubt = each.correlation.excess(each.cells.others(games))
        total += each.weight * excess
        if len(each.units) == 1:
            most = np.maximum(most, each.weight * excess)
            variance += each.weight**2 * doubt
    inflation = 1 + np.maximum(total, most)
    # From few clusters it is itself unsure, so widen it as Student's t would a normal interval.
    one_over_freedom = np.minimum(variance / (2 * inflation**2), 1)
    return np.asarray(inflation * (1 + (Z95**2 + 1) / 2 * one_over_freedom))


def _clusters(entries: Entries, units: Units) -> tuple[Keys, Mask]:
    """A key for each entry, and which entries have all of these units."""
    columns = [unit if unit in UNITS else TAG + unit for unit in units if unit != "pair"]
    rows = np.full(len(entries), set(columns) <= set(entries.details.columns))
    keys = np.zeros(len(entries), np.uint64)
    if columns and rows.any():
        keys = row_hashes(map(entries.details.get_column, columns), len(entries))
        for column in columns:
            rows &= present(entries.details[column])
    if "pair" in units:
        a, b = entries.a, entries.b
        if entries.lineups is not None:  # An order's line-up is its result, so it always repeats.
            rows &= (a >= 0) | (np.diff(entries.lineups.first_side)[(~a).clip(0)] == 2)
        keys = combined(keys, pair_keys(np.minimum(a, b), np.maximum(a, b)))
    return keys, rows
