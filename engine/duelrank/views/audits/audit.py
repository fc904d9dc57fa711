"""Checks of a fit against all of its events, repeated only as often as they can have changed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np
import polars as pl

from duelrank.arrays.compiled import DUST, Floats, dot, ramp
from duelrank.certainty.joint import JointSampling
from duelrank.certainty.misfit import misfit
from duelrank.certainty.sampling import Sampling
from duelrank.ledger.entries import Entries
from duelrank.models.likelihood import dispersion
from duelrank.models.orders import OPENS
from duelrank.options import UNITS
from duelrank.solve.estimate import Fit
from duelrank.solve.graph import Graph
from duelrank.solve.groups import sum_by
from duelrank.solve.joint.contests import Contests
from duelrank.solve.joint.objective import Joint
from duelrank.solve.policy import SMALL
from duelrank.solve.unbeaten import has_circle
from duelrank.views.audits.dependence import Dependence, Sample
from duelrank.views.audits.residuals import Residuals
from duelrank.views.forecaster import Forecaster
from duelrank.views.selection import Selection

FEW = 1_000  # tallies; up to here, every refit has an audit
# Shares of the weight: on a board of up to SMALL tallies, and on a larger one. So on average,
# audits cost a fixed multiple of what changed.
AFTER = (0.05, 0.2)
SAMPLE = 25_000  # pairs or tallies, which show any dependence or advantage large enough to matter
UNWAVERING = (15, 35)  # repeats that all agree; a judge who errs once in ten passes 20% and 3%
SIDE_Z = 3.5  # Chance gives this on one board in 2,000.


@dataclass
class Audit:
    dependence: Dependence
    side_a: float  # the points a game by which it beats the fit's forecasts; 0 unless that is clear
    lag: float = 0.0  # the share of the weight that has changed since

    @classmethod
    def of(
        cls,
        selection: Selection,
        read: Callable[[], Entries],
        graph: Graph | Contests,
        fit: Fit,
        forecaster: Forecaster,
        sampling: Sampling | JointSampling,
    ) -> Self:
        """`read` gives all of the graph's entries. It is called only where they are needed."""
        units, auto = selection.options.units, selection.options.cluster == "auto"
        spread = sampling.dispersion
        repeating = _repeating(graph) if auto and isinstance(graph, Graph) else 0.0
        if auto:
            units = tuple(unit for unit in UNITS if unit in selection.ledger.columns)
            if repeating or _may_repeat(graph, selection, forecaster, spread):
                units = (*units, "pair")
        audit = cls(Dependence(), 0.0)
        entries = read() if units or selection.ledger.sided else None
        if entries is not None and entries.sides is not None:
            some = entries.filter(np.arange(len(entries)) % (len(entries) // SAMPLE + 1) == 0)
            audit.side_a = _side_a(Residuals.of(selection, some, forecaster), spread)
        if entries is not None and units:
            residuals = Residuals.of(selection, entries, forecaster)
            members = residuals.members
            totals = sum_by(members.item, np.stack([members.excess, members.variance], 1), graph.n)
            if forecaster.log_tie is not None:  # Residuals are in points, which ties steady.
                spread = dispersion(graph.tied, float(members.variance.sum()) / 2)
            sample = Sample(residuals, totals, spread, auto, repeating)
            audit.dependence = Dependence.of(sample, units)
        if auto and isinstance(graph, Contests) and graph.kinds.orders:
            if isinstance(sampling, JointSampling):
                found = misfit(
                    graph, cast(Joint, fit.equations).design.predict(fit.theta), sampling
                )
            else:
                found = misfit(graph, graph.design.predict(fit.scores), None)
            audit.dependence = replace(audit.dependence, misfit=found)
        return audit

    def follow(self, selection: Selection, entries: list[Entries], share: float) -> bool:
        """Take in a change, and say whether this audit still stands. With none, it must be new."""
        self.lag, tallies = self.lag + share, len(selection.ledger)
        if self.lag and (not share or self.lag > AFTER[tallies > SMALL] or tallies <= FEW):
            return False
        for each in entries:
            self.dependence.add(each, selection.weighted(each))
        return True


def _repeating(graph: Graph) -> float:
    """How sure it is that the judge errs, as a circle of results shows, and yet never wavers.

    A fit can stretch until it expects such verdicts, and then its residuals show nothing.
    """
    split = np.flatnonzero((graph.won > 0) & (graph.lost > 0))
    if np.any(graph.ties[split] < graph.won[split] + graph.lost[split] - DUST):
        return 0.0
    sure = ramp(float(np.maximum(graph.won + graph.lost - 1, 0).sum()), *UNWAVERING)
    return sure if sure and has_circle(graph) else 0.0


def _may_repeat(
    graph: Graph | Contests, selection: Selection, forecaster: Forecaster, spread: float
) -> bool:
    """Whether repeats of a pair need a closer look."""
    if isinstance(graph, Contests):
        met = graph.count if not len(graph.time) + len(graph.margin) + graph.x.size else None
        return graph.kinds.duels and (met is None or bool((met[graph.marks == OPENS] > 1).any()))
    if graph.m <= SAMPLE or selection.features:  # With features, an edge is not a pair.
        return True
    return _repeats_show(graph, forecaster, spread)


def _repeats_show(graph: Graph, forecaster: Forecaster, spread: float) -> bool:
    """A quick look at the pairs that met most often."""
    games = graph.won + graph.lost
    edges = np.flatnonzero(games > 1)
    if len(edges) > SAMPLE:
        edges = edges[np.argpartition(games[edges], -SAMPLE)[-SAMPLE:]]
    a, b, ties = graph.a[edges], graph.b[edges], graph.ties[edges]
    counts = np.stack([graph.won[edges] - ties / 2, graph.lost[edges] - ties / 2, ties, 0 * ties]).T
    p = forecaster.link.probability(forecaster.scores[a] - forecaster.scores[b])
    residuals = Residuals(Entries(edges, a, b, counts, pl.DataFrame()), counts, graph.x[edges], p)
    totals: Floats = np.zeros((graph.n, 2))
    totals[:, 1] = graph.games * residuals.variance.sum() / max(residuals.games.sum(), 1)
    sample = Sample(residuals, totals, spread, auto=True)
    return bool(Dependence.of(sample, ("pair",)).correlations)


def _side_a(residuals: Residuals, spread: float) -> float:
    games, _, excess = residuals.side_a()
    variance = spread * dot(games, residuals.p * (1 - residuals.p)) + 1
    return float(excess.sum() / games.sum()) if excess.sum() ** 2 > SIDE_Z**2 * variance else 0.0
