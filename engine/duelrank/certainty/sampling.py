"""What sampling error does to an estimator, to first order, frozen at one fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from duelrank.arrays.compiled import Floats, Ints
from duelrank.models.likelihood import dispersion
from duelrank.models.links import Link
from duelrank.solve.estimate import Fit
from duelrank.solve.graph import Graph
from duelrank.solve.groups import Groups
from duelrank.solve.linear.laplacian import Laplacian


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

    @classmethod
    def of(cls, graph: Graph, fit: Fit, link: Link) -> Self:
        response, noise, information = fit.equations.sandwich(fit.point)
        spread = dispersion(graph.tied, information / link.steepness**2)
        x = fit.features.design(graph).x
        real = fit.prior.real_share(graph.games)
        return cls(response, noise, spread, graph.groups, x, fit.features.precision, real)

    def contrasts(self, items: Ints) -> Floats:
        """(n, len(items)): each item less its group's mean."""
        columns = np.zeros((len(self.groups.label), len(items)))
        columns[items, np.arange(len(items))] = 1
        return self.groups.center(columns)
