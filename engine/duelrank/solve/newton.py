"""The global solver: Newton's method on the balance of forces, for every model and link."""

from collections.abc import Callable

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, kernel
from duelrank.solve.balance import Balance
from duelrank.solve.laplacian import dot
from duelrank.solve.linear import LinearSolver
from duelrank.solve.models import margins

MOST_STEPS = 200
STRIDE = 4.0  # the most that one step may change the margin of any edge
RANGE = 25.0  # between spectral scores; past it, rounding hides the flows of the weakest items


class TooFarApart(Exception):
    """The scores are beyond what a stationary vector of floats can resolve."""


class Newton:
    def __init__(self, balance: Balance) -> None:
        self.balance = balance
        self.linear = LinearSolver()
        self.steps = 0
        # How much farther scores have had to move than each item's own force suggested.
        self.softness = 1.0

    def solve(
        self, tolerance: float, *, relative: bool = False, retune: Callable[[], None] | None = None
    ) -> bool:
        """Move scores to within `tolerance` of the balance, in standard errors if `relative`.

        The balance must be evaluated, and is left so. `retune` may change the prior between steps.
        """
        for _ in range(MOST_STEPS):
            if retune:
                retune()
            force, stiffness = self.forces()
            unit = self._unit(stiffness, relative)
            local = np.abs(force / stiffness * unit).max(initial=0)
            if not np.isfinite(local):
                return False
            error = local * max(self.softness, self.linear.condition)
            if self.steps and error < tolerance:
                return True
            # Far away, a rough step is as good as any; near, precision saves whole steps.
            accuracy = np.clip(max(local / 4, tolerance / (4 * error + 1e-300)), 1e-4, 0.1)
            # On a soft graph, a rough solve would miss the slow modes altogether.
            step = self.direction(force, min(accuracy, 1 / self.softness if self.steps else 0.03))
            if self._spread_after(step) > RANGE / 2:
                step = self.direction(force, 1e-9)  # A rough one can drive π towards 0 for ever.
            if local < 10 * tolerance and np.abs(step * unit).max(initial=0) < tolerance / 2:
                return True
            self._advance(step, force)
        return False

    def forces(self) -> tuple[Floats, Floats]:
        """Force and stiffness on the items, followed by those on the effects."""
        parts = zip(self.balance.on_items(), self.balance.on_effects(), strict=True)
        force, stiffness = (np.concatenate(pair) if len(pair[1]) else pair[0] for pair in parts)
        return force, stiffness

    def direction(self, force: Floats, accuracy: float) -> Floats:
        """The step that cancels `force`, to first order."""
        balance, graph = self.balance, self.balance.graph
        system, n, groups = balance.system(), graph.n, graph.groups

        def with_features(vector: Floats) -> Floats:
            product = np.concatenate([system.ridge, balance.effect_ridge]) * vector
            _multiply(graph.a, graph.b, graph.x, system.at_a, vector, product, n)
            return product

        # Shifting a whole group changes no margin, so any net force on it is rounding.
        floating = balance.model.symmetric or not balance.prior
        if floating:
            force = force.copy()
            shares = system.diagonal / groups.means(system.diagonal)
            force[:n] -= groups.means(force[:n]) * shares
        border = (with_features, balance.on_effects()[1]) if len(balance.effects) else None
        step = self.linear.solve(system, groups, force, accuracy, border)
        step[:n] = balance.model.move(step[:n])
        moved = groups.center(step[:n])
        own = dot(force[:n] / system.diagonal, force[:n] / system.diagonal)
        if own > 1e-20:
            self.softness = max(self.softness, float(np.sqrt(dot(moved, moved) / own)))
        if floating:
            step[:n] = moved - groups.means(balance.scores)
        return step

    def _advance(self, step: Floats, force: Floats) -> None:
        balance, graph, n = self.balance, self.balance.graph, self.balance.graph.n
        self.steps += 1
        if not balance.model.symmetric:
            if self._spread_after(step) > RANGE:
                balance.scores[:] = 0  # A later refit starts afresh.
                raise TooFarApart
            balance.scores += step
            balance.evaluate()
            return
        if len(balance.effects) or np.abs(step).max() > STRIDE / 2:
            shift = np.einsum("ek,k->e", graph.x, step[n:]) if graph.x.size else step[:0]
            step *= STRIDE / np.abs(margins(step[:n], shift, graph.a, graph.b)).max(initial=STRIDE)
        # The objective is concave along the step: back off while its slope has turned steeply down.
        uphill = dot(force, step)
        for attempt in range(20):
            sign = -1 if attempt else 1
            balance.scores += sign * step[:n]
            balance.effects += sign * step[n:]
            balance.evaluate()
            if uphill < 1e-9 or dot(self.forces()[0], step) > -0.5 * uphill:
                return
            step, uphill = step / 2, uphill / 2

    def _spread_after(self, step: Floats) -> float:
        """How far apart a chain's scores would be. Those of the MLE have no limit, and give 0."""
        balance = self.balance
        if balance.model.symmetric:
            return 0.0
        return float(np.ptp((balance.scores + step)[balance.graph.groups.active]))

    def _unit(self, stiffness: Floats, relative: bool) -> Floats:
        """What turns a change in each unknown into the units of the tolerance."""
        balance, n = self.balance, self.balance.graph.n
        if relative:
            items = balance.model.information(balance.scores, stiffness[:n])
            return np.asarray(np.sqrt(np.concatenate([items, stiffness[n:]])))
        reach = np.sqrt(balance.on_effects()[1] / max(balance.graph.weight / 4, 1e-300))
        return np.concatenate([np.ones(n), reach])


@kernel
def _multiply(
    a: Ints, b: Ints, x: Floats, stiffness: Floats, vector: Floats, product: Floats, n: int
) -> None:
    for e in range(len(a)):
        i, j = np.uint32(a[e]), np.uint32(b[e])
        margin = vector[i] - vector[j]
        for k in range(x.shape[1]):
            margin += x[e, k] * vector[n + k]
        flow = stiffness[e] * margin
        product[i] += flow
        product[j] -= flow
        for k in range(x.shape[1]):
            product[n + k] += x[e, k] * flow
