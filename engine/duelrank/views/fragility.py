"""How few events would change the top K.

An event's influence on the gap between items i and j is (e_i − e_j)ᵀH⁻¹ times its gradient: the
leave-one-out argument of Chen, Fan, Ma and Wang, computed. That says which events to drop first,
and refits say how many. Broderick, Giordano and Meager (2020) call it the most influential set.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from duelrank.arrays.compiled import Floats, Ints
from duelrank.events.values import Outcome
from duelrank.solve.estimate import Start, first_fit
from duelrank.solve.linear.laplacian import Laplacian
from duelrank.solve.linear.solver import LinearSolver
from duelrank.solve.spectral import TooFarApart
from duelrank.solve.unbeaten import Unbounded
from duelrank.views.residuals import Residuals
from duelrank.views.standings import Standings
from duelrank.views.view import View

NEAREST = 3  # items on each side of the cut that are paired up
TRIED = 2  # of those pairs, the most promising
PRECISION = 0.02  # of the count, to which refits narrow it down

_POINTS = np.array([1.0, 0.0, 0.5, 0.5])  # of `a`, by outcome


class Plan(NamedTuple):
    cells: Ints  # entry · 4 + outcome, most influential first
    guess: float  # the events that close the gap, to first order


def fragility(view: View) -> dict[str, Any]:
    """For a view that has just been refitted. The values are None where no removal was found."""
    trial = _Trial(view)
    best: tuple[int, Plan] | None = None
    for plan in sorted(trial.plans(), key=lambda plan: plan.guess)[:TRIED]:
        most = best[0] - 1 if best else trial.available(plan)
        if best and plan.guess > 2 * most:
            break
        count = _fewest(lambda count: bool(trial.swap(plan, count)), plan.guess, most)  # noqa: B023
        best = (count, plan) if count else best
    if best is None:
        return {"events": None, "leaves": None, "enters": None, "results": []}
    count, plan = best
    return {"events": count, **trial.swap(plan, count), "results": trial.results(plan, count)}


def _fewest(enough: Callable[[int], bool], guess: float, most: int) -> int | None:
    """Search outwards from the guess, and then by halves."""
    low, high, stride = 0, None, max(1, int(PRECISION * min(guess, most)))
    count = max(1, int(min(guess, most)))
    while low < count <= most:
        low, high = (low, count) if enough(count) else (count, high)
        if high is None:
            count = min(low + stride, most)
        elif high - low <= max(1, PRECISION * high):
            break
        else:
            count = (low + high) // 2 if low else max(high - stride, high // 2)
        stride *= 2
    return high


class _Trial:
    def __init__(self, view: View) -> None:
        self._view, selection = view, view.live.selection
        self._standings = Standings.of(view.live, view.forecaster.scores)
        self._residuals = Residuals.of(selection, view.live.entries(), view.forecaster)
        entries, listed = self._residuals.entries, self._standings.listed
        # A hidden item's results stay, since the answer would name it.
        self._counts = (entries.counts * (listed[entries.a] & listed[entries.b])[:, None]).ravel()
        self._swaps: dict[tuple[int, int], dict[str, str]] = {}

    def plans(self) -> list[Plan]:
        standings, residuals, fit = self._standings, self._residuals, self._view.fitter.fit
        k, entries, graph = standings.top, residuals.entries, self._view.live.graph
        if fit is None or len(standings.ranked) <= k:
            return []
        rivals = standings.head[k : min(k + NEAREST, len(standings.ranked))]
        leaders = standings.head[max(k - NEAREST, 0) : k]
        steepness = self._view.link.steepness
        ridge = fit.prior.precision(graph.games) / steepness**2
        hessian = Laplacian.symmetric(entries.a, entries.b, residuals.variance, ridge)
        linear, influence = LinearSolver(), {}
        for item in (*leaders, *rivals):
            target = graph.groups.center((np.arange(graph.n) == item).astype(np.float64))
            column = linear.solve(hessian, graph.groups, target, 1e-3).solution / steepness
            influence[item] = (column[entries.a] - column[entries.b]) * residuals.fade
        cells = np.flatnonzero(self._counts > 0)
        gradient = _POINTS[cells % 4] - residuals.p[cells // 4]
        return [
            self._plan(
                cells,
                gradient * (influence[leader] - influence[rival])[cells // 4],
                standings.scores[leader] - standings.scores[rival],
            )
            for leader, rival in product(leaders, rivals)
        ]

    def available(self, plan: Plan) -> int:
        return int(np.ceil(self._counts[plan.cells]).sum())

    def swap(self, plan: Plan, count: int) -> dict[str, str]:
        """Who leaves the top and who enters without these events; empty if nobody does."""
        if (id(plan), count) not in self._swaps:
            self._swaps[id(plan), count] = self._refit(*self._removed(plan, count))
        return self._swaps[id(plan), count]

    def results(self, plan: Plan, count: int) -> list[dict[str, Any]]:
        cells, weights = self._removed(plan, count)
        entries, names = self._residuals.entries, self._standings.names
        results = pl.DataFrame(
            {
                "a": names.gather(entries.a[cells // 4]),
                "b": names.gather(entries.b[cells // 4]),
                "winner": [Outcome(cell % 4).name.lower() for cell in cells],
                "weight": weights,
            }
        )
        return results.group_by("a", "b", "winner", maintain_order=True).sum().to_dicts()

    def _plan(self, cells: Ints, influence: Floats, gap: float) -> Plan:
        helpful = np.flatnonzero(influence > 0)
        order = helpful[np.argsort(-influence[helpful])]
        counts = self._counts[cells[order]]
        closed = np.append(0, np.cumsum(influence[order] * counts))
        events = np.append(0, np.cumsum(np.ceil(counts)))
        beyond = events[-1] * gap / (closed[-1] + 1e-300)
        return Plan(cells[order], float(np.interp(gap, closed, events, right=beyond)) + 1)

    def _removed(self, plan: Plan, count: int) -> tuple[Ints, Floats]:
        counts = self._counts[plan.cells]
        whole = np.ceil(counts)
        weights = np.clip(count - (whole.cumsum() - whole), 0, counts)
        return plan.cells[weights > 0], weights[weights > 0]

    def _refit(self, cells: Ints, weights: Floats) -> dict[str, str]:
        view, before, entries = self._view, self._standings, self._residuals.entries
        counts = np.zeros((len(entries), 4))
        counts.flat[cells] = -weights
        changes = replace(entries, counts=counts, sides=None).filter(np.asarray(counts.any(axis=1)))
        graph, start = view.live.graph_with(changes), Start(view.forecaster.scores)
        if not len(graph.groups.roots) or graph.games.max() <= 0:
            return {}  # No result is left, or only some that have faded below rounding.
        try:
            fit = first_fit(graph, view.fitter.method, view.options.prior, start)
        except (Unbounded, TooFarApart):
            return {}
        after = replace(before, scores=fit.scores, record=graph.record, groups=graph.groups)
        old, new = (list(each.head[: min(each.top, len(each.ranked))]) for each in (before, after))
        leaves, enters = [i for i in old if i not in new], [i for i in new if i not in old]
        if not (leaves and enters):
            return {}
        return {"leaves": before.names[int(leaves[-1])], "enters": before.names[int(enters[0])]}
