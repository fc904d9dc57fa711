"""What sampling error does to an estimator, to first order, frozen at one fit."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, cast

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, dot, kernel
from duelrank.certainty.direct import Aged, Direct
from duelrank.certainty.effects import Effects
from duelrank.certainty.joint import JointSampling
from duelrank.certainty.probed import BLOCK, SINGLE, Known, Probed, Unsolved
from duelrank.models.likelihood import dispersion
from duelrank.models.links import Link
from duelrank.solve.estimate import Fit
from duelrank.solve.groups import Groups
from duelrank.solve.joint.objective import Joint
from duelrank.solve.linear.banded import WIDEST, Levels
from duelrank.solve.linear.krylov import conjugate_gradients
from duelrank.solve.linear.laplacian import Laplacian
from duelrank.solve.linear.solver import MOST_STEPS
from duelrank.solve.objective import Objective
from duelrank.solve.spectral import Walk

DEEP = 12  # levels; a graph with more is long and thin
RESIDUAL = 0.3  # of one item's share of a target: what a solve may leave, on a well-mixed graph


def sampling_of(fit: Fit, link: Link) -> "Sampling | JointSampling":
    graph, equations, real = fit.graph, fit.equations, fit.prior.real_share(fit.graph.games)
    if not isinstance(equations, Joint):
        response, noise, information = cast(Objective | Walk, equations).sandwich(fit.point)
        spread = dispersion(graph.tied, information / link.steepness**2)
        x = fit.features.values(graph.x)
        return Sampling(response, noise, spread, graph.groups, x, fit.features.precision, real)
    spread, kinds = equations.dispersion(fit.point), equations.outcomes.contests.kinds
    if kinds.teams or kinds.orders or equations.timeline:
        return JointSampling(fit, equations, spread)
    # Ties and margins leave the Hessian of single items a Laplacian.
    hessian, (a, b) = equations.hessian(fit.point), equations.design.members.reshape(-1, 2).T.copy()
    k, weight = hessian.k, hessian.curvature.weight.copy()
    response = Laplacian(a, b, weight, weight, hessian.ridge[k:], hessian.diagonal[k:])
    return Sampling(response, None, spread, graph.groups, hessian.design.x, hessian.ridge[:k], real)


@dataclass(frozen=True)
class Sampling:
    """Independent results give scores the covariance  dispersion · response⁻¹ · noise · response⁻¹.

    For the MLE both are the Hessian, and `noise` is None.
    """

    response: Laplacian
    noise: Laplacian | None
    dispersion: float
    groups: Groups
    x: Floats  # (m, k)
    effect_precision: Floats  # (k,)
    real: Floats | float  # (n,) the share of each item's games that is not virtual
    deviations: ClassVar[float] = 5.0  # so that one variance in a million is past its doubt
    most_probes: ClassVar[float] = np.inf

    @property
    def ridge(self) -> Floats:
        return self.response.ridge

    @property
    def diagonal(self) -> Floats:
        return self.response.diagonal

    @property
    def sandwiched(self) -> bool:
        return self.noise is not None

    def inverse(self, soft: bool, known: Known | Direct | None) -> Direct | Aged | Probed:
        """Before features. Raises Unsolved."""
        if isinstance(known, Direct):
            if len(self.ridge) > WIDEST and (aged := Aged.of(known, self.response, self.groups)):
                return aged
            known = None
        levels = Levels.of(self.response, self.groups) if known is None else None
        if levels and not soft and len(levels.order) > WIDEST and len(levels.bounds) < DEEP:
            levels = None  # Probes are as good here, and the next refit can reuse them.
        if levels:
            return Direct(self.response, self.noise, self.groups, levels)
        return Probed(self, soft, known)

    def effects(self, inverse: Any) -> Effects:
        """By the Schur complement."""
        system, x = self.response, self.x
        if not x.size:
            return Effects.none(len(system.ridge))
        weighted = x * system.at_a[:, None]
        border = system.spread(weighted)
        response = inverse.multiply(self.groups.center(border))
        schur = x.T @ weighted + np.diag(self.effect_precision) - border.T @ response
        scale = 1 / np.sqrt(np.abs(schur.diagonal()))
        values, vectors = np.linalg.eigh(scale[:, None] * schur * scale)
        root = scale[:, None] * vectors / np.sqrt(np.maximum(values, 1e-14))
        return Effects(root @ root.T, -response @ root @ root.T, response @ root)

    @cached_property
    def own(self) -> Floats:
        return self._lever**2 * (self.noise or self.response).diagonal + 1e-300

    def multiply(self, contrasts: Floats) -> Floats:
        product = self._solve(contrasts, self._accuracy / 10)
        if self.noise:
            product = self._solve(self.noise(product), self._accuracy / 10)
        return self.groups.center(product)

    def measure(self, items: Ints) -> Floats:
        columns = self.groups.contrasts(items)
        response = self._solve(columns, self._accuracy)
        return dot(self.noise(response) if self.noise else columns, response)

    def probe(self, random: np.random.Generator) -> tuple[Floats, Floats]:
        noise, groups = self.noise or self.response, self.groups
        # Probes wait on memory, so single precision halves their time where it is enough.
        precision: Any = np.float32 if self._condition < SINGLE and not self.noise else np.float64
        kicks = random.standard_normal((len(noise.ridge), BLOCK), precision)
        kicks *= np.sqrt(noise.ridge)[:, None]
        signs = random.integers(1 << BLOCK, size=len(noise.a), dtype=np.uint16)
        _shake(noise.a, noise.b, noise.at_a, signs, kicks)
        target: Floats = kicks
        if not self.noise:  # A target in proportion to the ridge only shifts a whole group.
            net = groups.means(kicks) * groups.shares(noise.ridge).astype(precision)[:, None]
            target = np.subtract(kicks, net, out=net).astype(precision, copy=False)
        own = self._lever[:, None] * kicks
        return own, groups.center(self._solve(target, self._accuracy)) - own

    @cached_property
    def _lever(self) -> Floats:
        return (1 - 1 / self.groups.own_size) / self.diagonal

    @cached_property
    def _condition(self) -> float:
        total = self.diagonal.sum()
        return float(total / (self.ridge.sum() + 1e-4 * total))

    @property
    def _accuracy(self) -> float:
        """A loosely attached cluster has a large variance, and shows this faintly in a residual."""
        return RESIDUAL / math.sqrt(len(self.ridge) * self._condition)

    def _solve(self, targets: Floats, accuracy: float) -> Floats:
        system = self.response
        columns = targets[:, 0] if targets.shape[1] == 1 else targets
        answer = conjugate_gradients(system, system.jacobi, columns, accuracy, MOST_STEPS)
        if not answer.solved:
            raise Unsolved
        return answer.solution.reshape(targets.shape)


@kernel
def _shake(a: Ints, b: Ints, variance: Floats, signs: Ints, kicks: Floats) -> None:
    """Add noise along each edge, with one bit of `signs` for each probe."""
    for e in range(len(a)):
        size = np.sqrt(variance[e])
        for s in range(BLOCK):
            kick = size * (2 * (signs[e] >> s & 1) - 1)
            kicks[np.uint32(a[e]), s] += kick
            kicks[np.uint32(b[e]), s] -= kick
