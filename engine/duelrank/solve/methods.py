"""The estimators that a view may choose, each as its equations on a graph."""

from dataclasses import dataclass, replace
from typing import Protocol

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


class Method(Protocol):
    def equations(self, graph: Graph, prior: Prior, features: Features) -> Equations: ...

    def start(self, graph: Graph, prior: Prior, scores: Floats | None) -> Floats:
        """The (n,) scores to solve from, given any that an earlier fit found."""

    def adapt(self, graph: Graph, prior: Prior) -> Prior:
        """A prior that was chosen for the logistic MLE, in this method's units."""


@dataclass(frozen=True)
class Mle:
    link: Link

    def equations(self, graph: Graph, prior: Prior, features: Features) -> Equations:
        precision = prior.precision(graph.games)
        if graph.x.size:
            precision = np.concatenate([features.precision, precision])
        likelihood = Duels(self.link, _results(graph, prior))
        return Objective(features.design(graph), likelihood, precision, graph.groups)

    def start(self, graph: Graph, prior: Prior, scores: Floats | None) -> Floats:
        return graph.groups.center(rough_spectral(graph, prior.ridge) if scores is None else scores)

    def adapt(self, graph: Graph, prior: Prior) -> Prior:
        return _scaled(prior, self.link.steepness**2)


@dataclass(frozen=True)
class Spectral:
    fractions: bool  # Rank Centrality

    def equations(self, graph: Graph, prior: Prior, features: Features) -> Equations:
        results, precision = _results(graph, prior), prior.precision(graph.games)
        return Walk(features.design(graph), results, precision, graph.groups, self.fractions)

    def start(self, graph: Graph, prior: Prior, scores: Floats | None) -> Floats:
        if scores is None:
            return np.zeros(graph.n)
        scores = graph.groups.center(scores)
        return scores - np.log(graph.groups.means(np.exp(np.clip(scores, -300, 300))))

    def adapt(self, graph: Graph, prior: Prior) -> Prior:
        games = graph.won + graph.lost
        return _scaled(prior, float(np.sum(games * rate(games, self.fractions)) / games.sum()))


def _scaled(prior: Prior, factor: float) -> Prior:
    return replace(prior, ridge=prior.ridge * factor, newcomers=prior.newcomers * factor)


def _results(graph: Graph, prior: Prior) -> Results:
    def results(rows: Rows) -> tuple[Floats, Floats]:
        won, lost = pick(graph.won, rows), pick(graph.lost, rows)
        if not prior.ties:
            return won, lost
        half = prior.virtual_ties(won + lost, pick(graph.a, rows), pick(graph.b, rows), graph.games)
        half /= 2
        return won + half, lost + half

    return results
