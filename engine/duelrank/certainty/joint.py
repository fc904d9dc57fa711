"""What sampling error does to a fit of the general model, frozen at that fit."""

from functools import cached_property
from typing import Any

import numpy as np

from duelrank.arrays.compiled import SHARE, Floats, Ints, dot, in_shares
from duelrank.certainty.effects import Effects
from duelrank.certainty.probed import BLOCK, SINGLE, Known, Probed, Unsolved
from duelrank.solve.estimate import Fit
from duelrank.solve.joint.objective import Joint
from duelrank.solve.linear.krylov import conjugate_gradients
from duelrank.solve.linear.solver import MOST_STEPS

DENSE = (1_000, 20_000_000)  # parameters, and those times the members, up to which H is inverted
FIRMER = 1e-8  # of the diagonal, added so that rounding cannot swamp a score that no prior holds
# Curves take as many probes as come to so many values. Where nodes are many, so are opponents, and
# little of a node's error is not its own.
SAMPLED, CURVE_PROBES = 2_000_000, (4, 64)
# Tolerances. A variance errs by about the square of the first. A probe is mostly noise that each
# item answers alone, so it takes the second for each parameter, or the slow modes would be missed.
TOLERANCE, FOR_EACH = 1e-3, 0.3


class JointSampling:
    """Parameters have the covariance  dispersion · H⁻¹,  and an item's score is linear in them."""

    sandwiched = False
    deviations = 2.0  # Teammates make much of each variance, so five would take 6 times the probes.
    most_probes = 256

    def __init__(self, fit: Fit, objective: Joint, dispersion: float) -> None:
        self.hessian = hessian = objective.hessian(fit.point).frozen()
        self.readout, self.groups, self.dispersion = objective.readout, objective.groups, dispersion
        self.real = fit.prior.real_share(objective.outcomes.contests.games)
        self._exact, timeline = fit.linear.exact, hessian.timeline
        # Many columns wait on memory, so single precision halves their time where it is enough.
        self._single = (
            max(fit.linear.condition, fit.linear.softness) < SINGLE and fit.prior.ridge > 0
        )
        self.diagonal = 1 / np.maximum(hessian.by_item(hessian.local.variance), 1e-12)
        self.ridge = hessian.ridge[hessian.k :]
        if timeline:  # The share of all that is known of an item which its first score's prior has
            total = timeline.totals(hessian.diagonal[hessian.k :]) + 1e-300
            self.ridge = self.diagonal * timeline.totals(self.ridge) / total
        self._lever = 1 - 1 / self.groups.own_size
        self.own: Floats = self._lever**2 / self.diagonal + 1e-300

    def inverse(self, soft: bool, known: object) -> "Dense | Probed":
        if self.dense:
            return Dense(self)
        return Probed(self, soft, known if isinstance(known, Known) else None)

    def effects(self, inverse: object) -> Effects:
        """Its inverse has allowed for them already."""
        if not self.hessian.k:
            return Effects.none(len(self.own))
        functionals = self.readout.of_effects()
        solved = self.solve(functionals)
        cross = self.groups.center(self.readout.scores(solved))
        return Effects(functionals.T @ solved, cross, cross[:, :0])

    def multiply(self, contrasts: Floats) -> Floats:
        solved = self.solve(self.readout.transposed(contrasts))
        return self.groups.center(self.readout.scores(solved))

    def measure(self, items: Ints) -> Floats:
        contrasts = self.groups.contrasts(items)
        return dot(contrasts, self.multiply(contrasts))

    def probe(self, random: np.random.Generator) -> tuple[Floats, Floats]:
        own, whole = self._samples(random, BLOCK)
        own = self._lever[:, None] * self.hessian.by_item(own)
        return own, self.groups.center(self.readout.scores(whole)) - own

    def of_nodes(self) -> tuple[Floats, Floats, Floats]:
        """The variance of each node's own error, and (nodes, s) samples of that and of the whole.

        Over s, the samples' products sum to about their covariance.
        """
        k, p = self.hessian.k, len(self.hessian.ridge)
        if self._inverse is not None:
            values, vectors = np.linalg.eigh(self._inverse)
            whole = self.readout.nodes(vectors * np.sqrt(np.maximum(values, 0)))
            return np.zeros(p - k), 0 * whole, whole
        lanes = int(np.clip(SAMPLED // p, *CURVE_PROBES))
        own, whole = (each / lanes**0.5 for each in self._samples(np.random.default_rng(0), lanes))
        return self.hessian.local.variance[k:], own[k:], self.readout.nodes(whole)

    def _samples(self, random: np.random.Generator, lanes: int) -> tuple[Floats, Floats]:
        """(p, lanes) errors of all parameters: the part that is each item's own, and the whole."""
        kicks = self.hessian.shake(random, lanes)
        return self.hessian.local.solve(kicks), self.solve(kicks, FOR_EACH / np.sqrt(len(kicks)))

    def solve(self, targets: Floats, tolerance: float = TOLERANCE) -> Floats:
        if self._inverse is not None:
            return self._inverse @ targets
        hessian, exact, lanes = self.hessian, self._exact, targets.shape[1]
        precision: Any = np.float32 if self._single and lanes > 2 else np.float64

        def share(columns: slice) -> Floats:
            some = np.ascontiguousarray(targets[:, columns], precision)
            answer = conjugate_gradients(
                hessian, lambda each: hessian.precondition(each, exact), some, tolerance, MOST_STEPS
            )
            if not answer.solved:
                raise Unsolved
            return answer.solution

        rows = len(hessian.design)  # With many, each product has the threads already.
        parts = in_shares(share, lanes, rows if rows < SHARE else 0)
        return np.concatenate(parts, axis=1, dtype=np.float64)

    @property
    def dense(self) -> bool:
        return len(self.hessian.ridge) <= min(DENSE[0], DENSE[1] // self.hessian.edges)

    @cached_property
    def _inverse(self) -> Floats | None:
        if not self.dense:
            return None
        matrix = self.hessian(np.eye(len(self.hessian.ridge)))
        return np.linalg.inv(matrix + np.diag(FIRMER * self.hessian.diagonal))


class Dense:
    """The exact covariance of scores about their group's mean, before dispersion."""

    def __init__(self, sampling: JointSampling) -> None:
        played = np.flatnonzero(sampling.groups.active)
        self._columns = sampling.multiply(sampling.groups.contrasts(played))
        self._played, self.variance = played, np.zeros(len(sampling.own))
        self.variance[played] = self._columns[played, np.arange(len(played))]

    def multiply(self, contrasts: Floats) -> Floats:
        return np.asarray(self._columns @ contrasts[self._played])

    def between(self, items: Ints) -> Floats:
        return self._columns[items][:, self._played.searchsorted(items)]

    def refine(self, items: Ints, offset: Floats) -> None:
        """Nothing to do: every variance is exact."""

    def known(self) -> None:
        """Nothing carries over to the next fit."""
