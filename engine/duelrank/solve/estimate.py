"""Keep one graph's scores fitted as it grows."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from duelrank.arrays.compiled import ALL, Floats, Ints, pick
from duelrank.models.prior import Prior
from duelrank.solve import policy
from duelrank.solve.equations import Equations, Point, evaluate, update
from duelrank.solve.features import Features
from duelrank.solve.graph import Graph
from duelrank.solve.joint.contests import Contests
from duelrank.solve.joint.determined import require_determined
from duelrank.solve.joint.objective import Joint
from duelrank.solve.linear.solver import LinearSolver
from duelrank.solve.local import push
from duelrank.solve.methods import Choice, Method
from duelrank.solve.newton import Tolerance, newton
from duelrank.solve.policy import Lag, Step
from duelrank.solve.unbeaten import require_finite_scores

LAG = 0.015  # standard errors by which a local step may leave an item off; a sweep, twice that
LOCAL_SHARE = 6  # Visiting more than one edge in this many, at random, is slower than a sweep.
STALE = Lag(review=math.inf)  # whatever comes next, it is a review


class Change(NamedTuple):
    edges: Ints | None  # None for all
    weight: float


class Start(NamedTuple):
    """What an earlier fit found, perhaps for fewer items."""

    scores: Floats
    prior: Prior | None = None  # given where that fit was of nearly the same results


@dataclass(frozen=True)
class Fit:
    """Valid until the next refit, which spends its point."""

    graph: Graph | Contests
    method: Method
    equations: Equations
    point: Point
    prior: Prior
    features: Features
    linear: LinearSolver  # what the solves so far have learnt of the graph
    lag: Lag
    shape: int  # the graph's `shape_changes`
    steps: int
    converged: bool

    @property
    def theta(self) -> Floats:
        return self.point.theta[: self.equations.shape[1]]

    @property
    def effects(self) -> Floats:
        return self.theta[: len(self.features.usable)]

    @property
    def scores(self) -> Floats:
        return self.equations.scores(self.theta)

    @property
    def exact(self) -> bool:
        """Whether it is what a batch fit would give."""
        return not self.lag.review


def first_fit(
    graph: Graph | Contests, method: Method, option: str | float, start: Start | None
) -> Fit:
    """`option` is the view's `prior`. The graph must have results.

    Raises Unbounded and TooFarApart, as does `refit`.
    """
    if start is None:
        return _review(graph, method, option, None)
    simple = isinstance(graph, Graph) and not graph.x.size and option != 0
    if start.prior is None or graph.m <= policy.SMALL or not simple:
        return _review(graph, method, option, start.scores)
    # A large board is back sooner with the prior that it had, and is reviewed at its next refit.
    prior = start.prior if isinstance(option, str) else Prior(option)
    fit = _solve(
        graph, Choice(method, prior, True), Features.of(graph), start.scores, exactly=False
    )
    return replace(fit, lag=STALE)


def refit(option: str | float, last: Fit, change: Change) -> Fit:
    """Follow a change to its graph; with none, become exact."""
    graph = last.graph
    lag = last.lag.plus(change.weight / graph.weight)
    if not last.features.cover(pick(graph.x, ALL if change.edges is None else change.edges)):
        lag = STALE
    rows = _upset(graph, last.prior, change.edges)
    step = policy.choose(
        lag if last.converged or change.weight else STALE,
        edges=graph.m,
        quiet=not change.weight,
        local=rows is not None and last.converged and last.shape == graph.shape_changes,
        softness=last.linear.softness,
    )
    if step is Step.REVIEW or (option == 0 and isinstance(graph, Contests)):
        return _review(graph, last.method, option, last.scores, last.effects)
    if option == 0 and isinstance(graph, Graph):
        require_finite_scores(graph)

    method, theta = last.method.following(graph, last.theta)
    equations, point = method.equations(graph, last.prior, last.features), last.point
    point = evaluate(equations, theta, point) if rows is None else update(equations, point, rows)
    steps, converged = 0, step is Step.KEEP
    if step is Step.LOCAL and rows is not None:
        point, steps, converged = push(equations, point, graph, rows, LAG, graph.m // LOCAL_SHARE)
    if not converged:
        step = Step.SWEEP
        point, steps, converged = newton(equations, point, Tolerance(2 * LAG), last.linear)
    progress = lag.after(step), graph.shape_changes, steps, converged
    return Fit(graph, method, equations, point, last.prior, last.features, last.linear, *progress)


def _upset(graph: Graph | Contests, prior: Prior, edges: Ints | None) -> Ints | None:
    """The edges whose terms a change has altered; None if they are too many to list."""
    most = graph.m // LOCAL_SHARE
    if edges is None or len(edges) > most:
        return None
    if isinstance(graph, Contests):  # Under drift, a result moves the whole of its items' curves.
        return None if len(graph.time) else edges
    # An item's virtual ties are spread over all of its edges.
    return graph.edges_of(np.unique(graph.ends(edges)), most) if prior.ties else edges


def _review(
    graph: Graph | Contests,
    method: Method,
    option: str | float,
    scores: Floats | None,
    effects: Floats | None = None,
) -> Fit:
    if option == 0 and isinstance(graph, Graph):
        require_finite_scores(graph)
    features = Features.of(graph)
    choice = method.choose(graph, features, option)
    fit = _solve(graph, choice, features, scores, effects)
    if option == 0 and isinstance(fit.equations, Joint):
        require_determined(fit.equations, fit.point)
    return replace(fit, converged=fit.converged and features.solved and choice.solved)


def _solve(
    graph: Graph | Contests,
    choice: Choice[Any],
    features: Features,
    scores: Floats | None,
    effects: Floats | None = None,
    exactly: bool = True,
) -> Fit:
    method, prior, theta, k = choice.method, choice.prior, choice.theta, len(features.usable)
    equations, linear = method.equations(graph, prior, features), LinearSolver()
    if theta is None:
        scores = None if scores is None else np.pad(scores, (0, graph.n - len(scores)))
        theta = method.start(graph, equations, prior, scores)
        theta[:k] = features.usable * (0.0 if effects is None else effects)
    tolerance = Tolerance(2 * LAG)
    if exactly:  # An effect counts for what it does to a predictor.
        units = np.append(features.limit, np.ones(len(theta) - k))
        tolerance = Tolerance(1e-9 if graph.m <= policy.SMALL else 2e-6, units)
    point, steps, converged = newton(equations, evaluate(equations, theta), tolerance, linear)
    progress = Lag(), graph.shape_changes, steps, converged
    return Fit(graph, method, equations, point, prior, features, linear, *progress)
