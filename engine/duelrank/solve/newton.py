"""The global solver: Newton's method, with each linear system solved no better than it repays."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from duelrank.arrays.compiled import ALL, Floats
from duelrank.solve.equations import Equations, Point
from duelrank.solve.linear.solver import LinearSolver

MOST_STEPS = 200
MOST_FAILURES = 5  # of linear solves in a row
ROUGHEST, FINEST = 0.1, 1e-4  # the tolerances of a linear solve
FIRST = 0.03  # the same before any solve has shown how soft the graph is


class Solution(NamedTuple):
    point: Point
    steps: int
    converged: bool


@dataclass(frozen=True)
class Tolerance:
    size: float
    units: Floats | None = None  # (p,) what a change in each parameter counts for; else 1 / its se


def newton(
    equations: Equations, point: Point, tolerance: Tolerance, linear: LinearSolver
) -> Solution:
    """Stops when the next step would be within the tolerance, or is sure to be.

    It has not converged if the steps run out, or if the linear solve for the last one failed.
    """
    goal, solved, failures = tolerance.size, False, 0
    for steps in range(MOST_STEPS):
        residual, diagonal = equations.residual(point, ALL)
        units = tolerance.units
        if units is None:
            units = np.sqrt(equations.information(point.theta[: len(diagonal)], diagonal))
        local = np.abs(equations.relax(residual, diagonal) * units).max(initial=0)
        if not np.isfinite(local) or failures == MOST_FAILURES:
            break
        bound = local * max(linear.softness, linear.condition)
        if solved and bound < goal:
            return Solution(point, steps, True)

        # Far away, a rough step is as good as any; near, precision saves whole steps.
        accuracy = np.clip(max(local / 4, goal / (4 * bound + 1e-300)), FINEST, ROUGHEST)
        # On a soft graph, a rough solve would miss the slow modes altogether.
        accuracy = min(accuracy, 1 / linear.softness if steps or linear.softness > 1 else FIRST)
        step, solved = equations.direction(point, residual, accuracy, linear)
        failures = 0 if solved else failures + 1
        if local < 10 * goal and np.abs(step * units).max(initial=0) < goal / 2:
            return Solution(point, steps, solved)
        point = equations.advance(point, step, residual)
    return Solution(point, steps + 1, False)
