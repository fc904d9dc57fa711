"""The estimators that a view may choose, each as its equations on a graph."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np

from duelrank.arrays.compiled import Floats, Rows, pick
from duelrank.models.likelihood import Duels, Results
from duelrank.models.links import Link
from duelrank.models.prior import Prior
from duelrank.solve.equations import Equations
from duelrank.solve.features import Features
from duelrank.solve.graph import Graph
from duelrank.solve.objective import Objective
from duelrank.solve.spectral import Walk, rate, rough_spectral
from duelrank.solve.tuning import auto_prior, fixed_prior

Learnt = TypeVar("Learnt")


@dataclass(frozen=True)
class Choice(Generic[Learnt]):
    """What a review has found."""

    method: Learnt  # with all that it has learnt
    prior: Prior
    solved: bool
    theta: Floats | None = None  # to solve from, if it found that too


class Method(Protocol):
    """`graph` is the kind that the method is for: a `Graph`, or `Contests`."""

    def choose(self, graph: Any, features: Features, option: str | float) -> Choice[Self]:
        """`option` is the view's `prior`."""

    def following(self, graph: Any, theta: Floats) -> tuple[Self, Floats]:
        """For a graph that has grown, with a guess at any parameters that must not start at 0."""

    def equations(self, graph: Any, prior: Prior, features: Features) -> Equations: ...

    def start(self, graph: Any, equations: Any, prior: Prior, scores: Floats | None) -> Floats:
        """The θ to solve from, given any (n,) scores that an earlier fit found."""


class _OfPairs(ABC):
    @abstractmethod
    def logits(self, graph: Graph) -> float:
        """The factor that turns a precision for the logistic MLE into this method's."""

    def choose(self, graph: Graph, features: Features, option: str | float) -> Choice[Self]:
        if option != "auto":
            return Choice(self, fixed_prior(graph, option), True)
        prior, solved = auto_prior(graph, features)
        return Choice(self, prior.scaled(self.logits(graph)), solved)

    def following(self, graph: Graph, theta: Floats) -> tuple[Self, Floats]:
        return self, theta


@dataclass(frozen=True)
class Mle(_OfPairs):
    link: Link

    def equations(self, graph: Graph, prior: Prior, features: Features) -> Objective:
        precision = prior.precision(graph.games)
        if graph.x.size:
            precision = np.concatenate([features.precision, precision])
        likelihood = Duels(self.link, _results(graph, prior))
        return Objective(features.design(graph), likelihood, precision, graph.groups)

    def start(self, graph: Graph, equations: Any, prior: Prior, scores: Floats | None) -> Floats:
        scores = rough_spectral(graph, prior.ridge) if scores is None else scores
        return np.append(np.zeros(graph.x.shape[1]), graph.groups.center(scores))

    def logits(self, graph: Graph) -> float:
        return self.link.steepness**2


@dataclass(frozen=True)
class Spectral(_OfPairs):
    fractions: bool  # Rank Centrality

    def equations(self, graph: Graph, prior: Prior, features: Features) -> Walk:
        results, precision = _results(graph, prior), prior.precision(graph.games)
        return Walk(features.design(graph), results, precision, graph.groups, self.fractions)

    def start(self, graph: Graph, equations: Any, prior: Prior, scores: Floats | None) -> Floats:
        if scores is None:
            return np.zeros(graph.n)
        scores = graph.groups.center(scores)
        return scores - np.log(graph.groups.means(np.exp(np.clip(scores, -300, 300))))

    def logits(self, graph: Graph) -> float:
        games = graph.won + graph.lost
        return float(np.sum(games * rate(games, self.fractions)) / games.sum())


def _results(graph: Graph, prior: Prior) -> Results:
    def results(rows: Rows) -> tuple[Floats, Floats]:
        won, lost = pick(graph.won, rows), pick(graph.lost, rows)
        if not prior.ties:
            return won, lost
        half = prior.virtual_ties(won + lost, pick(graph.a, rows), pick(graph.b, rows), graph.games)
        half /= 2
        return won + half, lost + half

    return results
