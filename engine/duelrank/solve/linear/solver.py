"""Solve a run of similar systems on one graph, by whichever way suits its shape."""

import math
from typing import Protocol

import numpy as np

from duelrank.arrays.compiled import Floats, dot
from duelrank.solve.groups import Groups
from duelrank.solve.linear.banded import Banded, Levels
from duelrank.solve.linear.krylov import Answer, bicgstab, conjugate_gradients
from duelrank.solve.linear.laplacian import Laplacian

PATIENCE = 24  # steps of plain iteration before a direct factorization is tried
FIRM = 2e-3  # A ridge with this share of the diagonal bounds iteration to about 10 times that.
MOST_STEPS = 3_000


class System(Protocol):
    """A matrix over the effects, if any, and then the scores."""

    @property
    def diagonal(self) -> Floats: ...

    @property
    def block(self) -> Laplacian:
        """The scores' block, or a Laplacian near enough to precondition it."""

    def __call__(self, vector: Floats, /) -> Floats: ...


class LinearSolver:
    """Iterates with the diagonal while that is quick, then with a banded factorization."""

    def __init__(self) -> None:
        self.condition = 1.0  # the worst that plain iteration has seen, judged by its steps
        self.softness = 1.0  # the most by which a solution has outgrown the diagonal's guess
        self._banded: Banded | None = None
        self._too_wide_at = 0  # the number of edges when the graph was last found too wide
        self._groups: Groups | None = None

    def solve(self, system: System, groups: Groups, target: Floats, tolerance: float) -> Answer:
        block = system.block
        k = len(target) - len(block.ridge)
        krylov = conjugate_gradients if block.at_a is block.at_b else bicgstab

        def precondition(vector: Floats) -> Floats:
            items = (self._banded.solve if self._banded else block.jacobi)(vector[k:])
            return np.concatenate([vector[:k] / system.diagonal[:k], items]) if k else items

        if self._banded and groups is not self._groups:
            self._factor(block, groups)
        may_factor = len(block.a) > 2 * self._too_wide_at
        firm = block.ridge.sum() > FIRM * block.diagonal.sum()
        most = PATIENCE * (10 if firm else 1) + 2 * k if may_factor else MOST_STEPS
        answer = krylov(system, precondition, target, tolerance, most)
        if not self._banded:
            self.condition = max(self.condition, (2 * answer.steps / math.log(2 / tolerance)) ** 2)
        if may_factor and not answer.solved:
            self._factor(block, groups)
            answer = krylov(system, precondition, target, tolerance, MOST_STEPS)

        guess, moved = block.jacobi(target[k:]), groups.center(answer.solution[k:])
        if (expected := dot(guess, guess)) > 1e-20:
            self.softness = max(self.softness, math.sqrt(dot(moved, moved) / expected))
        return answer

    def _factor(self, block: Laplacian, groups: Groups) -> None:
        self._banded, self._groups = None, groups
        if levels := Levels.of(block, groups):
            self._banded = Banded(block, groups, levels)
        else:
            self._too_wide_at = len(block.a)
