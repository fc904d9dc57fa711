"""The regularized MLE of the general model."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from duelrank.arrays.compiled import ALL, Floats, Rows, dot
from duelrank.models.drift import Springs
from duelrank.models.likelihood import dispersion
from duelrank.models.orders import SIDE, whole
from duelrank.solve.equations import Point
from duelrank.solve.groups import Groups
from duelrank.solve.joint.design import Teams
from duelrank.solve.joint.hessian import Hessian, Local
from duelrank.solve.joint.outcomes import Outcomes
from duelrank.solve.joint.readout import SIZE, TIE, Readout
from duelrank.solve.joint.timeline import Timeline
from duelrank.solve.linear.solver import LinearSolver
from duelrank.solve.objective import Maximum


@dataclass(frozen=True)
class Joint(Maximum):
    """θ holds the features' effects, the `extras`, and then the nodes."""

    design: Teams
    outcomes: Outcomes
    precision: Floats
    groups: Groups
    extras: tuple[str, ...]
    timeline: Timeline | None
    springs: Springs | None

    @property
    def width(self) -> int:
        return self.outcomes.width

    @property
    def k(self) -> int:
        return int(self.design.x.shape[1])

    @cached_property
    def readout(self) -> Readout:
        return Readout(self.k, self.extras, self.groups, self.timeline)

    def whole(self, rows: slice) -> slice:
        return whole(self.outcomes.contests.marks, rows)

    def value(self, theta: Floats) -> float:
        penalty = dot(theta, self.precision * theta)
        if self.springs:
            penalty += dot(self.springs.stiffness, self.springs.stretch(theta[self.k :]) ** 2)
        return (
            self.outcomes.value(self.design.predict(theta), self._tie(theta)) - float(penalty) / 2
        )

    def terms(self, theta: Floats, rows: Rows) -> tuple[Floats, ...]:
        return self.outcomes.terms(self.design.predict(theta, rows), self._tie(theta), rows)

    def accumulate(self, rows: Rows, terms: tuple[Floats, ...], totals: Floats) -> None:
        self.design.accumulate(rows, terms[0], terms[1], totals)
        if TIE in self.extras:
            totals[self.readout.place(TIE)] += terms[-3].sum(), terms[-2].sum()

    def residual(self, point: Point, which: Rows) -> tuple[Floats, Floats]:
        """Under drift, only for all parameters at once; and the diagonal leaves out the springs."""
        if not self.springs:
            return super().residual(point, which)
        p = len(self.precision)
        theta, (slope, diagonal) = point.theta[:p], point.totals[:p].T
        pull = self.precision * theta
        self.springs.add_product(theta[self.k :, None], pull[self.k :, None])
        return slope - pull, diagonal + self.precision

    def relax(self, residual: Floats, diagonal: Floats) -> Floats:
        return Local(diagonal, self.springs).solve(residual)

    def information(self, theta: Floats, diagonal: Floats) -> Floats:
        return 1 / Local(diagonal, self.springs).variance

    def hessian(self, point: Point) -> Hessian:
        design, ridge, contests = self.design, self.precision, self.outcomes.contests
        terms = tuple(each[: len(design)] for each in point.terms)
        if TIE in self.extras:  # Completing the square makes the tie parameter a feature.
            x, ridge, tie = design.x.copy(), ridge.copy(), self.readout.place(TIE)
            x[:, tie] = terms[-1] / (terms[1] + 1e-300)
            ridge[tie] += max(terms[-2].sum() - float(dot(x[:, tie], terms[-1])), 0)
            design = replace(design, x=x)
        weights = self.outcomes.curvature(terms), ridge, self.residual(point, ALL)[1]
        return Hessian(
            design, contests.marks, *weights, contests.design, self.timeline, self.springs
        )

    def direction(
        self, point: Point, residual: Floats, accuracy: float, linear: LinearSolver
    ) -> tuple[Floats, bool]:
        if SIZE not in self.extras:
            return super().direction(point, residual, accuracy, linear)
        # With unequal sides, shifting a group does change the odds.
        step, _, solved = linear.solve(self.hessian(point), self.groups, residual, accuracy)
        return step, solved

    @cached_property
    def floating(self) -> Groups:
        return self.timeline.groups(self.groups) if self.timeline else self.groups

    def scores(self, theta: Floats) -> Floats:
        return self.readout.scores(theta)

    def dispersion(self, point: Point) -> float:
        """Of the results. Where ties are modelled, they are as noisy as the model says."""
        outcomes, contests = self.outcomes, self.outcomes.contests
        if outcomes.davidson or not contests.tied:
            return 1.0
        bend = point.terms[1][: contests.m] / (1.0 if outcomes.flat is None else outcomes.flat)
        information = float(np.sum(bend / (1 + (contests.marks & SIDE > 0))))
        if outcomes.margins:
            scored = dot(np.isfinite(contests.margin), contests.won + contests.lost)
            information -= outcomes.margins.information * float(scored)
        return dispersion(contests.tied, information / outcomes.link.steepness**2)

    def _tie(self, theta: Floats) -> float:
        return float(theta[self.readout.place(TIE)]) if TIE in self.extras else 0.0
