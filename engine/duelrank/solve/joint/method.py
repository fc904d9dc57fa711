"""The general MLE as a `Method`: at a review it learns its prior, its drift and its margins."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, Self

import numpy as np

from duelrank.arrays.compiled import ALL, Floats, dot, ramp
from duelrank.models.margins import Margins
from duelrank.models.orders import SIDE, Orders
from duelrank.models.prior import Prior
from duelrank.solve import tuning
from duelrank.solve.equations import evaluate
from duelrank.solve.features import Features
from duelrank.solve.joint.contests import Contests
from duelrank.solve.joint.evidence import Posterior, learn
from duelrank.solve.joint.model import Model
from duelrank.solve.joint.objective import Joint
from duelrank.solve.joint.readout import EXPERIENCE
from duelrank.solve.joint.timeline import Timeline, period_for
from duelrank.solve.linear.solver import LinearSolver
from duelrank.solve.methods import Choice

WANDER = 0.25  # the variance that a score is believed to gain over the span of the results
SHOWN = (1.5, 3.0)  # standard errors of the effect of experience, from ignored to believed


@dataclass(frozen=True)
class JointMle:
    model: Model
    margins: bool
    drift: float | Literal["auto"] | None  # a variance for each second
    grain: int  # of times

    def choose(self, graph: Contests, features: Features, option: str | float) -> Choice[Self]:
        model, auto = Model(self.model.link, self.model.davidson), self.drift == "auto"
        if self.drift:
            drift = self._believed(graph) if self.drift == "auto" else self.drift
            timeline = Timeline.of(graph, period_for(drift, self.grain))
            model = replace(model, experience=1.0 if auto else None, timeline=timeline, drift=drift)
        if option != "auto" and not (self.margins or auto or (self.drift and graph.tied)):
            return Choice(replace(self, model=model), tuning.fixed_prior(graph, option), True)

        posterior = learn(graph, features, model, self.grain if auto else None)
        model, solved = posterior.model, True
        if auto:
            model = replace(model, experience=_belief_in_experience(posterior))
            posterior = replace(posterior, model=model)
        if option == "auto":
            prior, solved = _auto_prior(graph, features, posterior)
        else:
            prior = tuning.fixed_prior(graph, option)
        if self.margins and len(graph.margin):
            eta, results = (
                posterior.objective.design.predict(posterior.theta),
                (graph.won, graph.lost),
            )
            line = Margins.of(graph.margin, *results, eta, posterior.doubt, model.noise)
            model = replace(model, margins=line)
        return Choice(replace(self, model=model), prior, solved, posterior.theta)

    def following(self, graph: Contests, theta: Floats) -> tuple[Self, Floats]:
        model, old = self.model.following(graph), self.model.timeline
        if old and model.timeline:
            k = len(theta) - len(old.item)
            theta = np.append(theta[:k], model.timeline.padded(theta[k:]))
        return replace(self, model=model), theta

    def equations(self, graph: Contests, prior: Prior, features: Features) -> Joint:
        return self.model.objective(graph, prior, features)

    def start(
        self, graph: Contests, equations: Joint, prior: Prior, scores: Floats | None
    ) -> Floats:
        theta, timeline = self.model.start(equations), self.model.timeline
        if scores is not None and not timeline:
            theta[equations.k :] = graph.groups.center(scores)
        return theta

    def _believed(self, graph: Contests) -> float:
        early, late = np.quantile(graph.time[graph.count > 0], [0.02, 0.98])
        return WANDER / self.model.link.steepness**2 / max(float(late - early), self.grain)


def _belief_in_experience(posterior: Posterior) -> float:
    """Where all items start together, nothing shows it, and chance would move the newcomers."""
    objective, place = posterior.objective, posterior.objective.readout.place(EXPERIENCE)
    unit, hessian = (
        1.0 * (np.arange(len(posterior.theta)) == place),
        objective.hessian(posterior.point),
    )
    variance = LinearSolver().solve(hessian, objective.groups, unit, 0.01).solution[place]
    from_data = variance * max(1 - variance * objective.precision[place], 0) * posterior.model.noise
    return ramp(abs(posterior.theta[place]) / math.sqrt(from_data + 1e-12), *SHOWN)


def _auto_prior(graph: Contests, features: Features, posterior: Posterior) -> tuple[Prior, bool]:
    objective, theta, steep = posterior.objective, posterior.theta, posterior.model.link.steepness
    means = graph.groups.center(objective.scores(theta))
    plain = posterior.ridge
    if not objective.timeline:
        sharp = replace(objective, outcomes=replace(objective.outcomes, flat=None))
        outwards = dot(means, sharp.residual(evaluate(sharp, theta), ALL)[0][objective.k :])
        plain = tuning.ridge_for_mode(plain / steep**2, float(outwards), means * steep) * steep**2
    meetings = 2 * float(np.maximum(graph.count, graph.count > 0).sum())  # A team shares its games.
    lift = partial(_lift, graph, features, posterior)
    prior, solved = tuning.blend(
        graph, plain / steep**2, means, meetings, lift, posterior.model.experience or 0.0
    )
    return prior.scaled(steep**2), solved


def _lift(
    graph: Contests, features: Features, posterior: Posterior, loose: Prior, tolerance: float
) -> tuple[float, bool]:
    model, theta, k = posterior.model, posterior.theta, posterior.objective.k
    lifted = model.objective(graph, loose.scaled(model.link.steepness**2), features)
    lifted = replace(
        lifted, outcomes=replace(lifted.outcomes, flat=posterior.objective.outcomes.flat)
    )
    point = evaluate(lifted, theta)
    step, solved = lifted.direction(
        point, lifted.residual(point, ALL)[0], tolerance, LinearSolver()
    )
    design, orders = replace(lifted.design, x=graph.x[:, :0]), Orders(graph.marks)
    games = model.timeline.games if model.timeline else graph.games

    side, weight = graph.marks & SIDE > 0, graph.count
    if graph.kinds.orders:  # About its order's mean, a side varies by 1 − 1/sides as much.
        weight = weight / (1 - side * orders.shares)

    def roughness(scores: Floats) -> float:
        """Of whole sides, since partners may differ widely while their team does not."""
        scores = tuning.centered(lifted.floating, games, scores)
        apart, both = design.predict(scores), design.over_members(scores)
        about_mean = sum(float(np.einsum("e,e,e", graph.count, v, v)) for v in (apart, both)) / 2
        if graph.kinds.orders:
            apart -= side * orders.means(apart)
        return tuning.roughness(
            float(np.einsum("e,e,e", weight, apart, apart)), about_mean, graph.weight
        )

    return math.log(roughness(theta[k:]) / roughness(theta[k:] + step[k:])), solved
