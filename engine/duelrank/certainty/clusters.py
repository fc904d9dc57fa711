"""How far the events that share a voter, a context or a pair repeat one another.

A cell holds one parameter's events in one cluster. With correlation ρ inside cells, the noise in
the parameter's gradient grows by 1 + ρ·(m − 1), where m is the size of the cell that its average
event is in. That is the diagonal of the sandwich's middle.

ρ comes from an analysis of variance: cells' gradients against the scatter inside them. A judge who
always repeats a verdict leaves no scatter, so ρ is 1 however closely the fit follows the verdicts.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, Keys, dot, kernel
from duelrank.arrays.index import Index, combined, grown

# Standard errors of evidence, from ignored to fully believed. Independent votes pass the first in
# under 1% of boards, and then barely widen the errors (`benchmarks.dependence`).
EVIDENCE = (2.0, 3.0)


class Votes(NamedTuple):
    """Events as one parameter sees them. A row may be the sum of many."""

    owner: Ints  # the parameter
    games: Floats
    information: Floats
    gradient: Floats
    squares: Floats  # the sum of each event's gradient squared


class Cells:
    """The sizes of cells, kept at a cost that follows what changes."""

    def __init__(self) -> None:
        self._index, self._sizes = Index(), np.zeros(0)
        self._company = np.zeros(0)  # by owner: the sum over its events of their cell's other ones

    def add(self, clusters: Keys, owner: Ints, count: Floats) -> Ints:
        """Add signed counts, and return each row's cell."""
        cell, _ = self._index.add(combined(clusters, owner.astype(np.uint64)))
        self._sizes = grown(self._sizes, self._index.size)
        self._company = grown(self._company, int(owner.max(initial=-1)) + 1)
        _resize(self._sizes, self._company, cell, owner, count)
        return cell

    def others(self, games: Floats) -> Floats:
        """m − 1 for each owner, given its number of events."""
        company = grown(self._company, len(games))[: len(games)]
        return np.asarray(np.maximum(company, 0) / np.maximum(games, 1))


@dataclass(frozen=True)
class Correlation:
    evidence: float  # that ρ is above 0, in standard errors
    pooled: float
    each: Floats  # by owner: its own ρ, drawn towards the pooled one as far as it is unsure
    variance: Floats  # of those

    def excess(self, others: Floats) -> tuple[Floats, Floats]:
        """ρ·(m − 1) for each owner, and its variance. Owners that are new get the pooled ρ."""
        new = (0, len(others) - len(self.each))
        each = np.pad(self.each, new, constant_values=self.pooled)
        return each * others, np.pad(self.variance, new) * others**2


def correlation(votes: Votes, cell: Ints, totals: Floats, dispersion: float) -> Correlation | None:
    """`totals` (n, 2) has each owner's gradient and information over all of its events.

    None where no owner has both repeats within a cell and events outside it.
    """
    sums = _sum_cells(cell, *votes)
    owner, count, information, gradient, squares = sums[sums[:, 1] > 1 + 1e-9].T
    owner, n = owner.astype(np.intp), len(totals)
    share = np.minimum(information / (totals[owner, 1] + 1e-300), 1)
    weight = 1 - 1 / count  # A cell of one event says nothing.

    # The fit has absorbed a share of each cell's gradient, so expect less of what is left.
    between = (gradient - share * totals[owner, 0]) ** 2
    within = np.maximum(squares - gradient**2 / count, 0)
    alone, repeats = information * (1 - share), information * (count - 1)
    everyone = np.bincount(owner, repeats, n)[owner]
    together = np.maximum(alone + repeats * (1 - 2 * share) + share**2 * everyone, 0)
    seen, reach = weight * between - (1 - share) * within, weight * together
    if reach.sum() <= 1e-6 * repeats.sum():
        return None

    own = float(within.sum() / dot(weight, information))
    shared = max(float(seen.sum() / reach.sum()), 0)
    noise = 2 * weight * (own * alone + shared * together) ** 2
    by_owner = (np.bincount(owner, each, n).astype(np.float64) for each in (seen, reach, noise))
    each, variance = moderated(shared, *by_owner)
    total = own + shared + 1e-9
    evidence = _evidence(float(seen.sum()), dispersion * weight * alone, weight)
    return Correlation(evidence, shared / total, np.clip(each / total, 0, 1), variance / total**2)


def normal_score(ratio: float, variance: float) -> float:
    """Wilson and Hilferty's root makes a χ² over its mean normal."""
    return float((np.cbrt(ratio) - 1 + variance / 9) / np.sqrt(variance / 9))


def _evidence(seen: float, expected: Floats, weight: Floats) -> float:
    """By chance, `seen` is a weighted χ² less its mean.

    Each event is in two owners' cells, which at worst halves the degrees of freedom.
    """
    mean = float(expected.sum()) + 1e-100
    return normal_score(
        1 + seen / mean, 4 * float(dot(expected, expected / weight)) / mean**2 + 1e-100
    )


def moderated(pooled: float, seen: Floats, reach: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """Empirical Bayes for each owner's seen / reach, of which `noise` is the variance of `seen`."""
    off = seen - pooled * reach
    spread = max(float((dot(off, off) - noise.sum()) / dot(reach, reach)), 0)
    trust = spread * reach / (spread * reach**2 + noise + 1e-300)
    return pooled + trust * off, spread * (1 - trust * reach) + noise.sum() / reach.sum() ** 2


@kernel
def _resize(sizes: Floats, company: Floats, cell: Ints, owner: Ints, count: Floats) -> None:
    for row in range(len(cell)):
        old = sizes[np.uint32(cell[row])]
        new = sizes[np.uint32(cell[row])] = old + count[row]
        company[np.uint32(owner[row])] += new * max(new - 1, 0.0) - old * max(old - 1, 0.0)


@kernel
def _sum_cells(
    cell: Ints, owner: Ints, count: Floats, information: Floats, gradient: Floats, squares: Floats
) -> Floats:
    sums = np.zeros((cell.max() + 1 if len(cell) else 0, 5))
    for row in range(len(cell)):
        into = sums[np.uint32(cell[row])]
        into[0] = owner[row]
        into[1] += count[row]
        into[2] += information[row]
        into[3] += gradient[row]
        into[4] += squares[row]
    return sums
