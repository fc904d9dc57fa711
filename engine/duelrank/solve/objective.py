"""The regularized MLE: the maximum of  log-likelihood(Xθ) − ½·θᵀQθ."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, cast

import numpy as np

from duelrank.arrays.compiled import ALL, Floats, Rows, dot, pick
from duelrank.models.likelihood import Likelihood
from duelrank.solve.design import Design, Pairs
from duelrank.solve.equations import Equations, Point, Sandwich, evaluate
from duelrank.solve.groups import Groups
from duelrank.solve.linear.solver import LinearSolver, System

STRIDE = 4.0  # the most that one step may change any predictor; curvature falls by e in each unit
HALVINGS = 20


class Maximum(ABC):
    """As `Equations`, its residuals are its gradient, and their Jacobian is its Hessian."""

    design: Design
    precision: Floats  # (p,) the diagonal of Q
    groups: Groups  # of the items

    @abstractmethod
    def hessian(self, point: Point) -> System:
        """Of minus the objective. Valid until the point is spent."""

    @property
    def floating(self) -> Groups:
        """The groups of the scores, which come last in θ."""
        return self.groups

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.design), len(self.precision)

    def residual(self, point: Point, which: Rows) -> tuple[Floats, Floats]:
        p, precision = len(self.precision), pick(self.precision, which)
        totals = pick(point.totals[:p], which)
        diagonal = totals[:, 1] + precision
        diagonal[diagonal <= 0] = 1
        return totals[:, 0] - precision * pick(point.theta[:p], which), diagonal

    def move(self, step: Floats) -> Floats:
        return step

    def direction(
        self, point: Point, residual: Floats, accuracy: float, linear: LinearSolver
    ) -> tuple[Floats, bool]:
        # Only the prior holds a whole group in place, too weakly for an iterative solve. So each
        # group is shifted to where the prior would have it; any net gradient is then rounding.
        hessian, groups, scores = self.hessian(point), self.floating, self._scores
        theta, gradient = point.theta[: len(residual)], residual.copy()
        gradient[scores] += self.precision[scores] * self._offset(theta[scores])
        gradient[scores] -= groups.means(gradient[scores]) * groups.shares(hessian.diagonal[scores])
        step, _, solved = linear.solve(hessian, self.groups, gradient, accuracy)
        step[scores] -= self._offset(theta[scores] + step[scores])
        return step, solved

    def advance(self, point: Point, step: Floats, residual: Floats) -> Point:
        if self.design.reach(step) > STRIDE:
            step = step * (STRIDE / np.abs(self.design.predict(step, ALL)).max(initial=STRIDE))
        # The objective is concave along the step: back off while its slope has turned steeply
        # down. Slopes come with each evaluation, and stay exact where values differ by rounding.
        start = point.theta[: len(step)]
        for _ in range(HALVINGS):
            uphill, point = (
                dot(residual, step),
                evaluate(cast(Equations, self), start + step, point),
            )
            if uphill < 1e-9 or dot(self.residual(point, ALL)[0], step) > -uphill / 2:
                break
            step = step / 2
        return point

    @property
    def _scores(self) -> slice:
        return slice(len(self.precision) - len(self.floating.label), None)

    @cached_property
    def _shares(self) -> Floats:
        return self.floating.shares(self.precision[self._scores])

    def _offset(self, scores: Floats) -> Floats:
        return self.floating.means(scores * self._shares)


@dataclass(frozen=True)
class Objective(Maximum):
    """For duels between single items."""

    design: Pairs
    likelihood: Likelihood
    precision: Floats
    groups: Groups
    width: ClassVar[int] = 2  # slope and curvature

    def value(self, theta: Floats) -> float:
        penalty = float(dot(theta, self.precision * theta)) / 2
        return self.likelihood.value(self.design.predict(theta, ALL), ALL) - penalty

    def whole(self, rows: slice) -> slice:
        return rows

    def terms(self, theta: Floats, rows: Rows) -> tuple[Floats, ...]:
        return self.likelihood.derivatives(self.design.predict(theta, rows), rows)

    def accumulate(self, rows: Rows, terms: tuple[Floats, ...], totals: Floats) -> None:
        slope, curvature = terms
        self.design.accumulate(rows, slope, curvature, totals)

    def relax(self, residual: Floats, diagonal: Floats) -> Floats:
        return residual / diagonal

    def information(self, theta: Floats, diagonal: Floats) -> Floats:
        return diagonal

    def hessian(self, point: Point) -> System:
        curvature = point.terms[1][: len(self.design)]
        return self.design.hessian(curvature, self.precision, self.residual(point, ALL)[1])

    def scores(self, theta: Floats) -> Floats:
        return theta[self._scores]

    def sandwich(self, point: Point) -> Sandwich:
        block = self.hessian(point).block
        curvature = block.at_a.copy()
        information = float(point.totals[: self.shape[1]][self._scores, 1].sum() / 2)
        return Sandwich(replace(block, at_a=curvature, at_b=curvature), None, information)
