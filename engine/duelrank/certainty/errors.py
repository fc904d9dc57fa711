"""Standard errors of scores and effects, about the mean of a group or of its reference items."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, dot
from duelrank.certainty.direct import Direct
from duelrank.certainty.probed import Known, Probed
from duelrank.certainty.sampling import Sampling
from duelrank.solve.linear.banded import WIDEST, Levels

DEEP = 12  # levels; a graph with more is long and thin
CHEAP = 20_000_000  # entries in the columns that an exact covariance is solved for


class Inflation(NamedTuple):
    """By what dependent events multiply the noise in each parameter's gradient."""

    items: Floats | None  # (n,); None for all ones
    effects: Floats  # (k,), or (1,) for all alike


def inverse_of(sampling: Sampling, soft: bool, known: Known | None) -> Direct | Probed:
    """Raises Unsolved."""
    levels = Levels.of(sampling.response, sampling.groups) if known is None else None
    if levels and not soft and len(levels.order) > WIDEST and len(levels.bounds) < DEEP:
        levels = None  # Probes are as good here, and the next refit can reuse them.
    return Direct(sampling, levels) if levels else Probed(sampling, soft, known)


class Errors:
    """The scores' covariance is  S · (inverse + loading · loadingᵀ) · S.

    The term of low rank comes from uncertain effects. S is diagonal, and holds the dispersion and
    the inflation. Any method may raise Unsolved.
    """

    def __init__(
        self, sampling: Sampling, inverse: Direct | Probed, inflation: Inflation, reference: Ints
    ) -> None:
        self.sampling, self.inverse, self._reference = sampling, inverse, reference
        n = len(sampling.groups.label)
        self._scale = np.broadcast_to(np.sqrt(sampling.dispersion), n)
        if inflation.items is not None:
            from_data = sampling.real * (1 - sampling.response.ridge / sampling.response.diagonal)
            self._scale = self._scale * np.sqrt(1 + (inflation.items - 1) * from_data)
        self._loading, root = _from_effects(sampling, inverse)
        self._root = root * np.sqrt(sampling.dispersion * inflation.effects)[:, None]
        self.effects: Floats = np.sqrt((self._root**2).sum(axis=1))

    def about_mean(self) -> Floats:
        """Every item's standard error about its group's mean; on a wide graph, a rough one."""
        variance = np.maximum(self.inverse.variance + self._low_rank, 0)
        return np.asarray(self._scale * np.sqrt(variance))

    def from_data(self, items: Ints) -> Floats:
        """The share of these items' variance that is noise, and not what the prior shrank away.

        That is 1 − (H⁻¹QH⁻¹)ᵢᵢ / H⁻¹ᵢᵢ, where uncertain opponents add to both in the same way.
        """
        sampling, response = self.sampling, self.sampling.response
        ridge, leaning = response.ridge[items] / response.diagonal[items], np.ones(1)
        if not sampling.noise:
            leaning = np.maximum(2 * self.inverse.variance[items] * response.diagonal[items] - 1, 1)
        real = np.broadcast_to(sampling.real, len(response.ridge))[items]
        return np.asarray(real * np.maximum(1 - ridge * leaning, 0))

    def shown(self, items: Ints) -> Floats:
        """These items' standard errors, each within 5% of the exact one."""
        self.inverse.refine(items, self._offset)
        variance = np.maximum(self.inverse.variance[items] + self._offset[items], 0)
        if len(self._reference):
            variance *= self._weights[items] < 1  # An item differs from itself only by rounding.
        return np.asarray(self._scale[items] * np.sqrt(variance))

    def of_margin(self, weights: Floats, x: Floats) -> float:
        """The standard error of weights·θ + x·β, where the weights sum to 0 in each group."""
        scaled = self._scale * weights
        low_rank = scaled @ self._loading - x @ self._root
        variance = dot(scaled, self._times(scaled)) + dot(low_rank, low_rank)
        return float(np.sqrt(np.maximum(variance, 0)))

    def covariance(self, items: Ints) -> Floats | None:
        """Between these items, where that is cheap to find."""
        if isinstance(self.inverse, Probed) or len(items) * len(self._loading) > CHEAP:
            return None
        plain = self.inverse.multiply(self.sampling.contrasts(items))[items]
        scale, loading = self._scale[items], self._loading[items]
        return np.asarray(scale[:, None] * (plain + loading @ loading.T) * scale)

    @cached_property
    def _low_rank(self) -> Floats:
        return np.asarray(np.einsum("ik,ik->i", self._loading, self._loading))

    @cached_property
    def _weights(self) -> Floats:
        return self.sampling.groups.weights(self._reference)

    @cached_property
    def _offset(self) -> Floats:
        """What the variance shown adds to the inverse's, before the scale."""
        if not len(self._reference):
            return self._low_rank
        groups, scale = self.sampling.groups, self._scale
        weights = self._weights * scale
        shared = groups.totals(weights[:, None] * self._loading)[groups.label]
        with_reference = self._times(weights) + dot(self._loading.T, shared.T)
        of_reference = groups.totals(weights * with_reference)[groups.label]
        return np.asarray(self._low_rank - 2 * with_reference / scale + of_reference / scale**2)

    def _times(self, weights: Floats) -> Floats:
        return self.inverse.multiply(self.sampling.groups.center(weights)[:, None])[:, 0]


def _from_effects(sampling: Sampling, inverse: Direct | Probed) -> tuple[Floats, Floats]:
    """The (n, k) loading, and a (k, k) root of the effects' covariance, by the Schur complement."""
    system, x = sampling.response, sampling.x
    if not x.size:
        return np.zeros((len(system.ridge), 0)), np.zeros((0, 0))
    weighted = x * system.at_a[:, None]
    border = system.spread(weighted)
    response = inverse.multiply(sampling.groups.center(border))
    schur = x.T @ weighted + np.diag(sampling.effect_precision) - border.T @ response
    scale = 1 / np.sqrt(np.abs(schur.diagonal()))
    values, vectors = np.linalg.eigh(scale[:, None] * schur * scale)
    root = scale[:, None] * vectors / np.sqrt(np.maximum(values, 1e-14))
    return response @ root, root
