"""Standard errors of scores and effects, about the group's mean or an anchor."""

import numpy as np

from duelrank.arrays.compiled import Floats, Ints
from duelrank.certainty.direct import Direct, contrasts
from duelrank.certainty.probed import Known, Probed
from duelrank.certainty.sampling import Sampling
from duelrank.solve.banded import WIDEST, Levels

DEEP = 12  # levels; a graph with more is long and thin


class Errors:
    def __init__(
        self, sampling: Sampling, anchor: int | None, soft: bool, known: Known | None, drift: float
    ) -> None:
        self._sampling, self._anchor = sampling, anchor
        system, groups = sampling.response, sampling.groups
        levels = Levels.of(system, groups) if known is None else None
        if levels and not soft and len(levels.order) > WIDEST and len(levels.bounds) < DEEP:
            levels = None  # Probes are as good here, and the next refit can reuse them.
        self.inverse = Direct(sampling, levels) if levels else Probed(sampling, soft, known, drift)

        # Uncertain effects add a term of low rank: covariance = inverse + loading · loadingᵀ.
        self.effects, self._loading = np.zeros(0), np.zeros((len(system.ridge), 0))
        if sampling.x.size:
            forces = sampling.x * system.at_a[:, None]
            border = system.spread(forces)
            response = self.inverse.multiply(groups.center(border))
            schur = sampling.x.T @ forces + np.diag(sampling.effect_ridge) - border.T @ response
            scale = 1 / np.sqrt(np.abs(schur.diagonal()))
            values, vectors = np.linalg.eigh(scale[:, None] * schur * scale)
            root = scale[:, None] * vectors / np.sqrt(np.maximum(values, 1e-14))
            self.effects = np.sqrt(sampling.dispersion * (root**2).sum(axis=1))
            self._loading = response @ root

        # What the variance shown adds to the inverse's.
        self._offset = (self._loading**2).sum(axis=1)
        if anchor is not None:
            column = self.inverse.multiply(contrasts(sampling, np.array([anchor])))[:, 0]
            apart = ((self._loading - self._loading[anchor]) ** 2).sum(axis=1)
            tied_to = groups.label == groups.label[anchor]
            self._offset[tied_to] = (apart + column[anchor] - 2 * column)[tied_to]

    def about_mean(self) -> Floats:
        """Every item's standard error about its group's mean; on a wide graph, a rough one."""
        variance = self.inverse.variance + np.einsum("ik,ik->i", self._loading, self._loading)
        return np.asarray(np.sqrt(self._sampling.dispersion * np.maximum(variance, 0)))

    def shown(self, items: Ints) -> Floats:
        """These items' standard errors, each within 5% of the exact one."""
        self.inverse.refine(items, self._offset)
        variance = np.maximum((self.inverse.variance + self._offset)[items], 0)
        return np.asarray(np.sqrt(self._sampling.dispersion * variance * (items != self._anchor)))

    def covariance(self, items: Ints) -> Floats | None:
        """Between these items, where that is cheap to find."""
        if isinstance(self.inverse, Probed) or len(items) * len(self._loading) > 20_000_000:
            return None
        plain = self.inverse.multiply(contrasts(self._sampling, items))[items]
        return self._sampling.dispersion * (plain + self._loading[items] @ self._loading[items].T)
