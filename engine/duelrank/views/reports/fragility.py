"""How few events would change the top K.

An event's influence on the gap between items i and j is (e_i − e_j)ᵀH⁻¹ times its gradient: the
leave-one-out argument of Chen, Fan, Ma and Wang, computed. That says which events to drop first,
and refits say how many. Broderick, Giordano and Meager (2020) call it the most influential set.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import msgspec
import numpy as np

from duelrank.arrays.compiled import ALL, Floats, Ints
from duelrank.arrays.lineups import UNPLACED
from duelrank.errors import FitError
from duelrank.events.values import Outcome
from duelrank.solve.estimate import Fit, Start
from duelrank.solve.graph import Graph
from duelrank.solve.joint.objective import Joint
from duelrank.solve.linear.laplacian import Laplacian
from duelrank.solve.linear.solver import LinearSolver, System
from duelrank.views.audits.residuals import Residuals
from duelrank.views.forecaster import Forecaster
from duelrank.views.lineups import lineups_of, sides_among, sides_without
from duelrank.views.records import Records
from duelrank.views.view import View

NEAREST = 3  # items on each side of the cut that are paired up
TRIED = 2  # of those pairs, the most promising
PRECISION = 0.02  # of the count, to which refits narrow it down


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
        self._standings = view.table.standings
        self._residuals = Residuals.of(selection, view.live.entries(), view.forecaster)
        entries, self._lineups = self._residuals.entries, lineups_of(self._residuals.entries)
        # A hidden item's results stay, since the answer would name it.
        unlisted = ~sides_without(self._lineups, np.flatnonzero(~self._standings.listed))
        self._counts = (
            entries.counts * (sides_among(self._lineups, unlisted) == 0)[:, None]
        ).ravel()
        self._swaps: dict[tuple[int, int], dict[str, str]] = {}

    def plans(self) -> list[Plan]:
        standings, fit, k = self._standings, self._view.fitter.fit, self._standings.top
        if fit is None or len(standings.ranked) <= k:
            return []
        rivals = standings.head[k : min(k + NEAREST, len(standings.ranked))]
        leaders = standings.head[max(k - NEAREST, 0) : k]
        cells, response = np.flatnonzero(self._counts > 0), self._response(fit)
        influence = {
            item: self._residuals.influence(response(item)).ravel()[cells]
            for item in (*leaders, *rivals)
        }
        return [
            self._plan(
                cells,
                influence[leader] - influence[rival],
                standings.scores[leader] - standings.scores[rival],
            )
            for leader, rival in product(leaders, rivals)
        ]

    def _response(self, fit: Fit) -> Callable[[int], Forecaster]:
        """An item's column of H⁻¹, in units of a slope in points."""
        view, graph, equations, linear = self._view, fit.graph, fit.equations, LinearSolver()
        link, groups = view.link, graph.groups
        hessian: System
        if isinstance(equations, Joint):
            hessian = equations.hessian(fit.point)
        else:
            assert isinstance(graph, Graph)
            p = link.probability(graph.design.predict(view.forecaster.scores, ALL))
            weight = (graph.won + graph.lost) * p * (1 - p) * link.steepness**2
            hessian = Laplacian.of(graph.a, graph.b, weight, fit.prior.precision(graph.games))

        def response(item: int) -> Forecaster:
            target = groups.contrasts(np.array([item])) * link.steepness
            if not isinstance(equations, Joint):
                return Forecaster(link, linear.solve(hessian, groups, target[:, 0], 1e-3).solution)
            column = linear.solve(hessian, groups, equations.readout.transposed(target)[:, 0], 1e-3)
            return Forecaster.of(fit, column.solution, link, groups, view.live.selection.features)

        return response

    def available(self, plan: Plan) -> int:
        return int(np.ceil(self._counts[plan.cells]).sum())

    def swap(self, plan: Plan, count: int) -> dict[str, str]:
        """Who leaves the top and who enters without these events; empty if nobody does."""
        if (id(plan), count) not in self._swaps:
            self._swaps[id(plan), count] = self._refit(*self._removed(plan, count))
        return self._swaps[id(plan), count]

    def results(self, plan: Plan, count: int) -> list[dict[str, Any]]:
        totals: dict[bytes, float] = defaultdict(float)
        for cell, weight in zip(*self._removed(plan, count), strict=True):
            totals[msgspec.json.encode(self._event(*divmod(int(cell), 4)))] += float(weight)
        return [
            {**msgspec.json.decode(event), "weight": weight} for event, weight in totals.items()
        ]

    def _event(self, entry: int, outcome: int) -> dict[str, Any]:
        lineup, names = self._lineups.take(np.array([entry], np.int32)), self._standings.names
        teams = [
            sorted(names.gather(side))
            for side in np.split(lineup.members, lineup.first_member[1:-1])
        ]
        sides, placed = (
            [team if len(team) > 1 else team[0] for team in teams],
            lineup.places != UNPLACED,
        )
        if len(sides) == 2:
            return {"a": sides[0], "b": sides[1], "winner": Outcome(outcome).name.lower()}
        event = {"order": sides[: placed.sum()], "places": lineup.places[placed].tolist()}
        return event if placed.all() else {**event, "unplaced": sides[placed.sum() :]}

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
            fit = view.fitter.first_fit(view.live.selection, graph, start)
        except FitError:
            return {}
        after = replace(
            before, scores=fit.scores, records=Records.of(graph.record), groups=graph.groups
        )
        old, new = (list(each.head[: min(each.top, len(each.ranked))]) for each in (before, after))
        leaves, enters = [i for i in old if i not in new], [i for i in new if i not in old]
        if not (leaves and enters):
            return {}
        return {"leaves": before.names[int(leaves[-1])], "enters": before.names[int(enters[0])]}
