"""What sampling error does to an estimator, to first order, frozen at one fit."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from duelrank.arrays.compiled import Floats
from duelrank.solve.balance import ALL, Balance
from duelrank.solve.graph import Groups
from duelrank.solve.laplacian import Laplacian
from duelrank.solve.models import Chain, margins


@dataclass(frozen=True)
class Sampling:
    """Scores have the covariance  dispersion · response⁻¹ · noise · response⁻¹.

    `response` is how the forces react to scores, and `noise` is the covariance of the forces.
    For the MLE both are the Hessian, and `noise` is None.
    """

    response: Laplacian
    noise: Laplacian | None
    dispersion: float
    groups: Groups
    x: Floats  # (m, k)
    effect_ridge: Floats  # (k,)

    @classmethod
    def of(cls, balance: Balance) -> Self:
        graph, model = balance.graph, balance.model
        noise = None
        if isinstance(model, Chain):
            response, noise, information = _chain_systems(balance, model)
        else:
            response = balance.system()
            stiffness = response.at_a.copy()
            response = replace(response, at_a=stiffness, at_b=stiffness)
            information = float(balance.data_stiffness().sum() / 2)
        dispersion = balance.dispersion(information)
        return cls(response, noise, dispersion, graph.groups, graph.x, balance.effect_ridge.copy())


def _chain_systems(balance: Balance, chain: Chain) -> tuple[Laplacian, Laplacian, float]:
    """An edge's net flow is its likelihood's slope times (π_a + π_b), and so is noisier."""
    graph, scores = balance.graph, balance.scores
    won, lost = balance.results(ALL)
    information = chain.link.terms(margins(scores, scores[:0], graph.a, graph.b), won, lost)[1]
    stationary = np.exp(scores)
    lever = (stationary[graph.a] + stationary[graph.b]) * chain.rate(won + lost)
    virtual = 4 * balance.prior * stationary
    virtual_noise = virtual * chain.rate(np.mean(won + lost, keepdims=True))  # as on a typical edge
    return (
        Laplacian.symmetric(graph.a, graph.b, lever * information, virtual / (1 + stationary)),
        Laplacian.symmetric(graph.a, graph.b, lever * (lever * information), virtual_noise),
        float(information.sum()),
    )
