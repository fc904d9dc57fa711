"""Standard errors of scores and effects, about the mean of a group or of its reference items."""

from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, dot
from duelrank.certainty.direct import Aged, Direct
from duelrank.certainty.effects import Effects
from duelrank.certainty.joint import Dense, JointSampling
from duelrank.certainty.probed import Probed
from duelrank.certainty.sampling import Sampling

CHEAP = 20_000_000  # entries in the columns that an exact covariance is solved for


class Inflation(NamedTuple):
    """By what dependent events multiply the noise in each parameter's gradient."""

    items: Floats | None  # (n,); None for all ones
    effects: Floats  # for the first effects; 1 for any others


class Errors:
    """The scores' covariance is  S · (inverse + loading · loadingᵀ) · S.

    The term of low rank comes from uncertain effects. S is diagonal, and holds the dispersion and
    the inflation. Under drift, each item has also wandered on its own since it last played.
    Any method may raise Unsolved, and so may making one.
    """

    def __init__(
        self,
        sampling: Sampling | JointSampling,
        inverse: Direct | Aged | Dense | Probed,
        inflation: Inflation,
        reference: Ints,
        wandered: Floats | None = None,
    ) -> None:
        self.sampling, self.inverse, self._reference = sampling, inverse, reference
        n, self._wandered = len(sampling.groups.label), wandered
        self.scale = np.broadcast_to(np.sqrt(sampling.dispersion), n)
        if inflation.items is not None:
            from_data = sampling.real * (1 - sampling.ridge / sampling.diagonal)
            self.scale = self.scale * np.sqrt(1 + (inflation.items - 1) * from_data)
        self._inflated = inflation.effects
        self._loading = (
            self._effects.loading if isinstance(sampling, Sampling) else np.zeros((n, 0))
        )

    @cached_property
    def effects(self) -> Floats:
        """Their standard errors."""
        return self._effect_scale * np.sqrt(np.maximum(self._effects.covariance.diagonal(), 0))

    def about_mean(self) -> Floats:
        """Every item's standard error about its group's mean; on a wide graph, a rough one.

        These are for ranks, which an item should not win by staying away. So what it has
        wandered may at most double its variance.
        """
        variance = self.scale**2 * np.maximum(self.inverse.variance + self._low_rank, 0)
        if self._wandered is not None:
            variance += np.minimum(self._wandered, variance)
        return np.asarray(np.sqrt(variance))

    def from_data(self, items: Ints) -> Floats:
        """The share of these items' variance that is noise, and not what the prior shrank away.

        That is 1 − (H⁻¹QH⁻¹)ᵢᵢ / H⁻¹ᵢᵢ, where uncertain opponents add to both in the same way.
        """
        sampling, diagonal = self.sampling, self.sampling.diagonal[items]
        ridge, leaning = sampling.ridge[items] / diagonal, np.ones(1)
        if not sampling.sandwiched:
            leaning = np.maximum(2 * self.inverse.variance[items] * diagonal - 1, 1)
        real = np.broadcast_to(sampling.real, len(self.scale))[items]
        return np.asarray(real * np.maximum(1 - ridge * leaning, 0))

    def shown(self, items: Ints) -> Floats:
        """These items' standard errors, each within 5% of the exact one."""
        self.inverse.refine(items, self._offset)
        variance = np.maximum(self.inverse.variance[items] + self._offset[items], 0)
        variance *= self.scale[items] ** 2
        if self._wandered is not None:
            variance += self._apart[items]
        if len(self._reference):
            variance *= self._weights[items] < 1  # An item differs from itself only by rounding.
        return np.asarray(np.sqrt(variance))

    def of_margin(self, weights: Floats, x: Floats) -> float:
        """The standard error of weights·θ + x·β, with scores about their group's mean."""
        scaled = self.scale * weights
        variance = dot(scaled, self._times(scaled)) + np.sum((scaled @ self._loading) ** 2)
        if x.any():
            x = self._effect_scale * np.pad(x, (0, len(self.effects) - len(x)))
            variance += (2 * scaled @ self._effects.cross + x @ self._effects.covariance) @ x
        if self._wandered is not None:
            variance += dot(weights**2, self._wandered)
        return float(np.sqrt(np.maximum(variance, 0)))

    def covariance(self, items: Ints) -> Floats | None:
        """Between these items, as in `about_mean`, where that is cheap to find."""
        if isinstance(self.inverse, Probed) or len(items) * len(self._loading) > CHEAP:
            return None
        plain = self.inverse.between(items)
        scale, loading = self.scale[items], self._loading[items]
        covariance = np.asarray(scale[:, None] * (plain + loading @ loading.T) * scale)
        if self._wandered is not None:
            covariance += np.diag(np.minimum(self._wandered[items], covariance.diagonal()))
        return covariance

    @cached_property
    def _effects(self) -> Effects:
        return self.sampling.effects(self.inverse)

    @property
    def _effect_scale(self) -> Floats:
        k = len(self._effects.covariance)
        return np.asarray(
            np.sqrt(self.sampling.dispersion * np.append(self._inflated, [1] * k)[:k])
        )

    @cached_property
    def _apart(self) -> Floats:
        """The variance that wandering adds to a row. The mean stays where the items were seen."""
        wandered, weights, groups = (
            cast(Floats, self._wandered),
            self._weights,
            self.sampling.groups,
        )
        shared = groups.totals(weights**2 * wandered)[groups.label]
        return np.asarray(wandered * (1 - 2 * weights) + shared)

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
        groups, scale = self.sampling.groups, self.scale
        weights = self._weights * scale
        shared = groups.totals(weights[:, None] * self._loading)[groups.label]
        with_reference = self._times(weights) + dot(self._loading.T, shared.T)
        of_reference = groups.totals(weights * with_reference)[groups.label]
        return np.asarray(self._low_rank - 2 * with_reference / scale + of_reference / scale**2)

    def _times(self, weights: Floats) -> Floats:
        return self.inverse.multiply(self.sampling.groups.center(weights)[:, None])[:, 0]
