"""Solve a run of similar systems on one graph, by whichever way suits its shape."""

import math
from typing import Protocol

from duelrank.arrays.compiled import Floats, dot
from duelrank.solve.groups import Groups
from duelrank.solve.linear.banded import Banded, Levels
from duelrank.solve.linear.krylov import Answer, Operator, bicgstab, conjugate_gradients
from duelrank.solve.linear.laplacian import Laplacian

PATIENCE = 24  # steps of plain iteration before a direct factorization is tried
FIRM = 2e-3  # A ridge with this share of the diagonal bounds iteration to about 10 times that.
MOST_STEPS = 3_000
MOST_EFFECTS = 32  # Each parameter beyond the items may cost two more steps, up to so many.


class System(Protocol):
    """A matrix over the effects, if any, and then the scores."""

    @property
    def diagonal(self) -> Floats: ...

    @property
    def ridge(self) -> Floats:
        """The prior's part of the diagonal."""

    @property
    def symmetric(self) -> bool: ...

    @property
    def edges(self) -> int: ...

    @property
    def block(self) -> Laplacian:
        """The scores' block, or a Laplacian over the items near enough to precondition it."""

    def precondition(self, vector: Floats, exact: Operator | None = None, /) -> Floats:
        """A guess at the solution, helped by any `exact` solver of `block`."""

    def by_item(self, vector: Floats, /) -> Floats:
        """One value for each item."""

    def __call__(self, vector: Floats, /) -> Floats: ...


class LinearSolver:
    """Iterates with the diagonal while that is quick, then with a banded factorization."""

    def __init__(self) -> None:
        self.condition = 1.0  # the worst that plain iteration has seen, judged by its steps
        self.softness = 1.0  # the most by which a solution has outgrown the diagonal's guess
        self._banded: Banded | None = None
        self._too_wide_at = 0  # the number of edges when the graph was last found too wide
        self._parts = 0  # the groups that it was made for

    def solve(self, system: System, groups: Groups, target: Floats, tolerance: float) -> Answer:
        krylov = conjugate_gradients if system.symmetric else bicgstab

        def precondition(vector: Floats) -> Floats:
            return system.precondition(vector, self.exact)

        if self._banded and len(groups.roots) != self._parts:
            self._factor(system, groups)  # Otherwise old factors serve, until they are too slow.
        may_factor = system.edges > 2 * self._too_wide_at
        firm = system.by_item(system.ridge).sum() > FIRM * system.by_item(system.diagonal).sum()
        effects = min(len(target) - len(groups.label), MOST_EFFECTS)
        most = PATIENCE * (10 if firm else 1) + 2 * effects if may_factor else MOST_STEPS
        answer = krylov(system, precondition, target, tolerance, most)
        if not self._banded:
            self.condition = max(self.condition, (2 * answer.steps / math.log(2 / tolerance)) ** 2)
        if may_factor and not answer.solved:
            self._factor(system, groups)
            answer = krylov(system, precondition, target, tolerance, MOST_STEPS)

        guess = system.by_item(system.precondition(target))
        moved = groups.center(system.by_item(answer.solution))
        if (expected := dot(guess, guess)) > 1e-20:
            self.softness = max(self.softness, math.sqrt(dot(moved, moved) / expected))
        return answer

    @property
    def exact(self) -> Operator | None:
        """The factorization's solver, if there is one."""
        return self._banded.solve if self._banded else None

    def _factor(self, system: System, groups: Groups) -> None:
        self._banded, self._parts, block = None, len(groups.roots), system.block
        if levels := Levels.of(block, groups):
            self._banded = Banded(block, groups, levels)
        else:
            self._too_wide_at = system.edges
