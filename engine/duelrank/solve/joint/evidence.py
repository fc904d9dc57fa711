"""How widely scores are spread and how fast they drift, by a normal stand-in for the posterior.

Each round takes a Newton step for the means, with the likelihood averaged over each predictor's
variance. It then moves the two variances up the evidence by Fisher's scoring. That needs the
number of scores, and of steps in time, which the results determine. Teammates confound one
another, so it comes from the whole Hessian: exactly on a small board, and otherwise from probes
whose signs follow the items' names. The start is fixed, so arrival order changes nothing.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from duelrank.arrays.compiled import ALL, Floats, dot, kernel
from duelrank.models.orders import SIDE, Orders
from duelrank.models.prior import Prior
from duelrank.solve.equations import Point, evaluate
from duelrank.solve.evidence import BELIEF, WIDEST
from duelrank.solve.features import Features
from duelrank.solve.joint.contests import Contests
from duelrank.solve.joint.hessian import Hessian
from duelrank.solve.joint.model import Model
from duelrank.solve.joint.objective import Joint
from duelrank.solve.joint.timeline import Timeline, period_for
from duelrank.solve.linear.krylov import conjugate_gradients

MOST_ROUNDS = 40
STILL = 0.02  # It stops once a round moves the means and both variances by less than this share.
LEAST = 0.2  # That share counts only as far as the prior decides the scores, and at least this far.
FARTHEST = 2.0  # that a round may move a score; it may multiply a variance by e to as much
EXACT = (200, 2_000_000)  # parameters, and parameters times members, up to which nothing is probed
PROBED = 10_000  # scores in all probes together, which puts their noise well under the results'
MOST_PROBES = 8
ROUGH, MOST_STEPS = 0.1, 60  # of a round's solve, which the next round carries on


@dataclass(frozen=True)
class Posterior:
    model: Model
    ridge: float
    objective: Joint  # with the flattened likelihood
    point: Point  # at the means
    doubt: Floats  # (m,) the variance of each row's predictor

    @property
    def theta(self) -> Floats:
        return self.point.theta[: self.objective.shape[1]]


def learn(contests: Contests, features: Features, model: Model, grain: int | None) -> Posterior:
    """With the `grain` of times, the drift is learnt too, and the model's is the one believed."""
    steep, believed = model.link.steepness**2, model.drift
    spread = 1 / steep
    stage = _Stage(model.objective(contests, Prior(steep), features), model, None)
    for _ in range(MOST_ROUNDS):
        prior = Prior(model.noise / spread)
        if stage.objective.timeline is not model.timeline:
            stage = _Stage(model.objective(contests, prior, features), model, stage)
        moved, hessian = stage.step(model.under(stage.objective, prior), model)
        first, steps = stage.moments(hessian, prior.ridge, model.noise)
        wider = _scoring(*first, BELIEF[0], BELIEF[1] / steep / spread)
        wider = min(wider, WIDEST**2 / steep / spread)
        faster = _scoring(*steps, 1.0, believed / model.drift) if grain else 1.0
        spread, model = spread * wider, replace(model, drift=model.drift * faster)
        model = replace(model, noise=stage.objective.dispersion(stage.point))
        matters = (
            max(1 - stage.determined / contests.groups.active.sum(), LEAST)
            if not model.timeline
            else 1
        )
        if max(moved, abs(wider - 1), abs(faster - 1)) * matters < STILL:
            break
        if grain and model.timeline and period_for(model.drift, grain) < model.timeline.period:
            model = replace(model, timeline=Timeline.of(contests, period_for(model.drift, grain)))
    model, prior = replace(model, timeline=stage.objective.timeline), Prior(model.noise / spread)
    objective = model.under(stage.objective, prior)
    point = evaluate(objective, stage.theta, stage.point)
    return Posterior(model, prior.ridge, objective, point, stage.doubt)


def _scoring(squares: float, determined: float, information: float, *belief: float) -> float:
    """The factor on a variance. `belief` is a number of values and their sum of squares."""
    count, believed = belief
    change = (squares + believed - determined - count) / (information + count)
    return float(np.clip(1 + change, np.exp(-FARTHEST / 2), np.exp(FARTHEST)))


@kernel
def _flat(variance: Floats, steepness: float) -> Floats:
    return 1 / np.sqrt(1 + np.pi / 8 * steepness**2 * variance)


class _Stage:
    """The means, and the solves for the probes, on one set of nodes."""

    def __init__(self, objective: Joint, model: Model, coarser: "_Stage | None") -> None:
        self.objective, self.theta = objective, model.start(objective)
        if coarser and (old := coarser.objective.timeline) and objective.timeline:
            k, nodes = objective.k, old.covering(objective.timeline)
            self.theta = np.append(coarser.theta[:k], coarser.theta[k:][nodes])
        self.point = evaluate(objective, self.theta)
        self._exact = len(self.theta) <= min(EXACT[0], EXACT[1] // len(objective.design.members))
        self._noise = self._signs()
        self._answers: Floats = np.zeros((len(self.theta), self._noise.shape[1]))
        self.doubt: Floats = np.zeros(0)
        self.determined = 0.0  # as of the last round

    def step(self, objective: Joint, model: Model) -> tuple[float, Hessian]:
        """Also says by what share the means moved."""
        self.objective = objective = self._flattened(objective, model)
        self.point = evaluate(objective, self.theta, self.point)
        residual, hessian = objective.residual(self.point, ALL)[0], objective.hessian(self.point)
        k, kicks = objective.k, np.zeros_like(self._answers)
        kicks[k:] = self._noise * np.sqrt(objective.precision[k:, None])
        if springs := objective.springs:
            springs.add_kicks(self._noise[springs.later], kicks[k:])
        if self._exact:
            solved = np.linalg.solve(
                hessian(np.eye(len(kicks))), np.column_stack([residual, kicks])
            )
            self._answers = solved[:, 1:]
        else:
            left = kicks - hessian(self._answers) if self._answers.any() else kicks
            targets = np.column_stack([residual, left])
            answer = conjugate_gradients(hessian, hessian.precondition, targets, ROUGH, MOST_STEPS)
            solved = answer.solution
            self._answers += solved[:, 1:]
        step = solved[:, 0] * FARTHEST / max(np.abs(solved[k:, 0]).max(), FARTHEST)
        self.theta = self.theta + step
        moved, means = objective.floating.center(step[k:]), self.theta[k:]
        return float(np.sqrt(dot(moved, moved) / (dot(means, means) + 1))), hessian

    def moments(self, hessian: Hessian, ridge: float, noise: float) -> list[tuple[float, ...]]:
        """For first scores, and then for steps in time, each in units of its prior: the means'
        sum of squares, the number that is determined, and twice the evidence's curvature.
        """
        objective, timeline, springs = self.objective, hessian.timeline, hessian.springs
        means, answers = self.theta[objective.k :], self._answers[objective.k :]
        first = timeline.first[timeline.first >= 0] if timeline else objective.groups.active
        starts = means[timeline.first] * (timeline.first >= 0) if timeline else means
        centered = objective.groups.center(starts)
        parts = [(ridge * dot(centered, centered), self._noise[first], ridge**0.5 * answers[first])]
        if springs:
            stiff, root = springs.stiffness, np.sqrt(springs.stiffness)[:, None]
            squares = dot(stiff, springs.stretch(means) ** 2)
            parts.append((squares, self._noise[springs.later], root * springs.stretch(answers)))
        lanes = 1 if self._exact else self._noise.shape[1]
        found: list[Any] = [
            (squares / noise, np.vdot(e, e - seen) / lanes, np.vdot(e - seen, e - seen) / lanes)
            for squares, e, seen in parts
        ]
        self.determined = max(sum(each[1] for each in found), 0.0)
        return [*found, (0.0, 0.0, 0.0)][:2]

    def _flattened(self, objective: Joint, model: Model) -> Joint:
        """Averaged over a normal margin, a logistic link is flatter (MacKay, 1992)."""
        variance = 1 / objective.information(self.theta, objective.residual(self.point, ALL)[1])
        contests, design = objective.outcomes.contests, objective.design
        bend, doubt = (
            self.point.terms[1][: contests.m],
            design.over_members(variance[objective.k :]),
        )
        # A game's own result ties its members' errors together. What else does shows in the total,
        # since the rows' curvatures times their variances add up to the number determined.
        if contests.kinds.duels or contests.kinds.teams:
            doubt /= 1 + bend / (contests.count + 1e-300) * doubt * (
                1 - 1 / (design.stop - design.start)
            )
        if self.determined:
            doubt *= self.determined / float(dot(bend, doubt))
        self.doubt = doubt
        if contests.kinds.orders:
            doubt = Orders(contests.marks).means(doubt) * self._against_a_field
        flat = _flat(doubt, model.link.steepness)
        return replace(objective, outcomes=replace(objective.outcomes, flat=flat))

    @cached_property
    def _against_a_field(self) -> Floats:
        """A side's variance counts twice against one other, and once against many."""
        marks = self.objective.outcomes.contests.marks
        return np.asarray(1 + (marks & SIDE > 0) * 2 * Orders(marks).shares)

    def _signs(self) -> Floats:
        """(nodes, s). Nothing determines a group's mean, so first scores' signs leave it out."""
        timeline, groups = self.objective.timeline, self.objective.groups
        seeds, nodes = self.objective.outcomes.contests.seeds, len(self.theta) - self.objective.k
        if self._exact:
            signs = np.eye(nodes)
        else:
            bits = seeds[timeline.item] ^ timeline.slot.view(np.uint64) if timeline else seeds
            bits = bits * np.uint64(0x9E3779B97F4A7C15)
            bits = (bits ^ bits >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93) >> np.uint64(56)
            lanes = min(
                -(-PROBED // (nodes if timeline else int(groups.active.sum()))), MOST_PROBES
            )
            signs = 2.0 * np.unpackbits(bits.astype(np.uint8)[:, None], axis=1)[:, :lanes] - 1
        if not timeline:
            return groups.center(signs)
        played = timeline.first >= 0
        signs[timeline.first[played]] = groups.center(signs[timeline.first])[played]
        return signs
