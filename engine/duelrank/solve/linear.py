"""Solve a run of similar systems on one graph, by whichever way suits its shape."""

import math

import numpy as np

from duelrank.arrays.compiled import Floats
from duelrank.solve.banded import Banded, Levels
from duelrank.solve.graph import Groups
from duelrank.solve.laplacian import Laplacian, Operator, bicgstab, conjugate_gradients

PATIENCE = 24  # steps of plain iteration before a direct factorization is tried
MOST_STEPS = 3_000


class LinearSolver:
    """Iterates with the diagonal while that is quick, then with a banded factorization."""

    def __init__(self) -> None:
        self.condition = 1.0  # the worst that plain iteration has seen, judged by its steps
        self._banded: Banded | None = None
        self._too_wide_at = 0  # the number of edges when the graph was last found too wide
        self._groups: Groups | None = None

    def solve(
        self,
        system: Laplacian,
        groups: Groups,
        target: Floats,
        tolerance: float,
        border: tuple[Operator, Floats] | None = None,
    ) -> Floats:
        """Solve `system`, or a larger one around it, given by its product and further diagonal."""
        n = len(system.ridge)
        multiply, corner = border or (system, np.zeros(0))
        krylov = conjugate_gradients if system.at_a is system.at_b else bicgstab

        def precondition(vector: Floats) -> Floats:
            items = (self._banded.solve if self._banded else system.jacobi)(vector[:n])
            return np.concatenate([items, vector[n:] / corner]) if len(corner) else items

        if self._banded and groups is not self._groups:
            self._factor(system, groups)
        may_factor = len(system.a) > 2 * self._too_wide_at
        # A firm ridge bounds the condition number, so iteration is then sure to finish soon.
        firm = system.ridge.sum() > 2e-3 * system.diagonal.sum()
        most = PATIENCE * (10 if firm else 1) + 2 * len(corner) if may_factor else MOST_STEPS
        solution, steps = krylov(multiply, precondition, target, tolerance, most)
        if not self._banded:
            self.condition = max(self.condition, (2 * steps / math.log(2 / tolerance)) ** 2)
        if steps < most or not may_factor:
            return solution

        self._factor(system, groups)
        return krylov(multiply, precondition, target, tolerance, MOST_STEPS)[0]

    def _factor(self, system: Laplacian, groups: Groups) -> None:
        self._banded, self._groups = None, groups
        if levels := Levels.of(system, groups):
            self._banded = Banded(system, groups, levels)
        else:
            self._too_wide_at = len(system.a)
