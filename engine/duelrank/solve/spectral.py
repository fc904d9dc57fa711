"""The spectral methods: a walk moves from loser to winner, and π = exp(θ) is stationary.

Chen, Fan, Ma and Wang, "Spectral method and regularized MLE are both optimal for top-K ranking",
arXiv:1707.09971.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from duelrank.arrays.compiled import ALL, Floats, Rows, pick
from duelrank.models.likelihood import Results
from duelrank.models.links import Logit
from duelrank.solve.design import Pairs, add_to_ends
from duelrank.solve.equations import Point, Sandwich, evaluate
from duelrank.solve.graph import Graph
from duelrank.solve.groups import Groups
from duelrank.solve.linear.laplacian import Laplacian
from duelrank.solve.linear.solver import LinearSolver

RANGE = 25.0  # between scores; past it, rounding hides the flows of the weakest items
SWEEPS = 2  # of a rough estimate; the polish does not repay more


class TooFarApart(Exception):
    """The scores are beyond what a stationary vector of floats can resolve."""


def rate(games: Floats, fractions: bool) -> Floats:
    """What one of a pair's games adds to the walk's rate.

    Rank Centrality takes win `fractions`, not counts. A pair with under one game's weight keeps
    its counts, so that a half-life fades it.
    """
    return 1 / np.maximum(games, 1) if fractions else np.ones(1)


@dataclass(frozen=True)
class Walk:
    """As `Equations`, its residuals are the net flows into each item.

    They are linear in π, so a step δ means π·(1 + δ). Working in θ keeps the smallest entries of
    π as accurate as the largest. The prior is a virtual opponent with π = 1, whom each item has
    beaten and lost to twice its precision times.
    """

    pairs: Pairs
    results: Results
    precision: Floats  # (n,)
    groups: Groups
    fractions: bool
    width: ClassVar[int] = 3  # the net flow into a, and the flows out of a and out of b

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.pairs), len(self.precision)

    def whole(self, rows: slice) -> slice:
        return rows

    def scores(self, theta: Floats) -> Floats:
        return theta

    def relax(self, residual: Floats, diagonal: Floats) -> Floats:
        return residual / diagonal

    def terms(self, theta: Floats, rows: Rows) -> tuple[Floats, ...]:
        won, lost = self.results(rows)
        each = rate(won + lost, self.fractions)
        from_a = each * lost * np.exp(theta[pick(self.pairs.a, rows)])
        from_b = each * won * np.exp(theta[pick(self.pairs.b, rows)])
        return from_b - from_a, from_a, from_b

    def accumulate(self, rows: Rows, terms: tuple[Floats, ...], totals: Floats) -> None:
        net, from_a, from_b = terms
        add_to_ends(pick(self.pairs.a, rows), pick(self.pairs.b, rows), net, from_a, from_b, totals)

    def residual(self, point: Point, which: Rows) -> tuple[Floats, Floats]:
        n, inflow = len(self.precision), 2 * pick(self.precision, which)
        totals = pick(point.totals[:n], which)
        outflow = inflow * np.exp(pick(point.theta[:n], which))
        diagonal = totals[:, 1] + outflow
        diagonal[diagonal <= 0] = 1
        return totals[:, 0] + inflow - outflow, diagonal

    def information(self, theta: Floats, diagonal: Floats) -> Floats:
        return diagonal * np.exp(-theta)

    def move(self, step: Floats) -> Floats:
        return np.log(np.clip(1 + step, 1e-3, 1e3))

    def direction(
        self, point: Point, residual: Floats, accuracy: float, linear: LinearSolver
    ) -> tuple[Floats, bool]:
        (m, n), groups = self.shape, self.groups
        theta, (_, from_a, from_b) = point.theta[:n], point.terms
        ridge, diagonal = 2 * self.precision * np.exp(theta), self.residual(point, ALL)[1]
        system = Laplacian(self.pairs.a, self.pairs.b, from_a[:m], from_b[:m], ridge, diagonal)
        floating = not self.precision.any()  # Then a group's net flow is rounding.
        if floating:
            residual = residual - groups.means(residual) * groups.shares(diagonal)
        for tolerance in (accuracy, 1e-9):  # A rough step can drive a small π towards 0 for ever.
            answer = linear.solve(system, groups, residual, tolerance)
            step = self.move(answer.solution)
            if floating:
                step -= groups.means(theta + step)
            if self._spread(theta + step) <= RANGE / 2:
                break
        return step, answer.solved

    def advance(self, point: Point, step: Floats, residual: Floats) -> Point:
        theta = point.theta[: len(step)] + step
        if self._spread(theta) > RANGE:
            raise TooFarApart
        return evaluate(self, theta, point)

    def sandwich(self, point: Point) -> Sandwich:
        """An edge's net flow is its likelihood's slope times (π_a + π_b), and so is noisier."""
        a, b, theta = self.pairs.a, self.pairs.b, point.theta[: len(self.precision)]
        won, lost = self.results(ALL)
        information = Logit().terms(self.pairs.predict(theta, ALL), won, lost)[1]
        stationary, games = np.exp(theta), won + lost
        lever = (stationary[a] + stationary[b]) * rate(games, self.fractions)
        virtual = 4 * self.precision * stationary
        typical = rate(np.mean(games, where=games > 0, keepdims=True), self.fractions)
        return Sandwich(
            Laplacian.of(a, b, lever * information, virtual / (1 + stationary)),
            Laplacian.of(a, b, lever * (lever * information), virtual * typical),
            float(information.sum()),
        )

    def _spread(self, theta: Floats) -> float:
        return float(np.ptp(theta[self.groups.active]))


def rough_spectral(graph: Graph, ridge: float) -> Floats:
    """A few sweeps of π ← inflow / out-rate, for the MLE to start from."""
    virtual = np.full(graph.n, max(2 * ridge, 1.0))
    wins, losses, ties, games = graph.record.T
    out_rate = games * (losses + ties / 2) / np.maximum(wins + losses + ties, 1e-300)
    walk = Laplacian(graph.a, graph.b, graph.lost, graph.won, 0 * virtual, out_rate + virtual)
    stationary = np.ones(graph.n)
    for _ in range(SWEEPS):
        stationary += walk.jacobi(virtual * (1 - stationary) - walk(stationary))
        np.maximum(stationary, 1e-12, out=stationary)
    return np.log(stationary)
