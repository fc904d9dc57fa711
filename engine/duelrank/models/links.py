"""Links: how a margin t in scores becomes a probability F(t) of winning."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from duelrank.arrays.compiled import Floats, kernel
from duelrank.errors import OptionError


class Link(ABC):
    @abstractmethod
    def log_probability(self, margin: Floats) -> Floats: ...

    @abstractmethod
    def terms(self, margin: Floats, won: Floats, lost: Floats) -> tuple[Floats, Floats]:
        """The slope of won·log F(t) + lost·log F(-t), and minus its second derivative."""

    def probability(self, margin: Floats) -> Floats:
        return np.exp(self.log_probability(margin))

    @cached_property
    def steepness(self) -> float:
        """The logits that a unit of score is worth between near equals."""
        return 2 * float(self.terms(np.zeros(1), np.ones(1), np.zeros(1))[0][0])


class Logit(Link):
    """Bradley-Terry-Luce."""

    def log_probability(self, margin: Floats) -> Floats:
        return np.asarray(-np.logaddexp(0, -margin))

    def terms(self, margin: Floats, won: Floats, lost: Floats) -> tuple[Floats, Floats]:
        odds = np.negative(margin)
        np.exp(np.minimum(odds, 300, out=odds), out=odds)  # numpy's exp is the vectorized one
        return _logistic_terms(odds, won, lost)


@kernel
def _logistic_terms(odds: Floats, won: Floats, lost: Floats) -> tuple[Floats, Floats]:
    slope, curve = np.empty(len(odds)), np.empty(len(odds))
    for e in range(len(odds)):
        p = 1 / (1 + odds[e])
        q = odds[e] * p
        slope[e] = won[e] * q - lost[e] * p
        curve[e] = (won[e] + lost[e]) * p * q
    return slope, curve


class Distribution(Link):
    """Any symmetric, log-concave distribution with `logcdf` and `logpdf`, as in scipy.stats."""

    def __init__(self, distribution: Any) -> None:
        self._logcdf, self._logpdf = distribution.logcdf, distribution.logpdf

    def log_probability(self, margin: Floats) -> Floats:
        return np.asarray(self._logcdf(margin))

    def terms(self, margin: Floats, won: Floats, lost: Floats) -> tuple[Floats, Floats]:
        # With r = f / F: (log F)' = r, and -(log F)'' = r·(r - (log f)').
        log_density = self._logpdf(margin)
        up = np.exp(log_density - self._logcdf(margin))
        down = np.exp(log_density - self._logcdf(-margin))
        tilt = (self._logpdf(margin + 1e-4) - self._logpdf(margin - 1e-4)) / 2e-4
        curve = won * up * (up - tilt) + lost * down * (down + tilt)
        # A log-linear tail has no curvature; a little of the expected one keeps steps finite.
        return won * up - lost * down, np.maximum(curve, 1e-2 * (won + lost) * up * down)


class _Normal:
    """Thurstone's link, without the cost of scipy.stats."""

    @staticmethod
    def logcdf(margin: Floats) -> Floats:
        from scipy.special import log_ndtr

        return log_ndtr(margin)

    @staticmethod
    def logpdf(margin: Floats) -> Floats:
        return np.asarray(-0.5 * (margin * margin + np.log(2 * np.pi)))


def link_for(option: Any) -> Link:
    if isinstance(option, str):
        return Logit() if option == "logit" else Distribution(_Normal)
    margin = np.array([-5, -0.5, 0.5, 5])
    try:
        with np.errstate(all="ignore"):
            density, below = option.logpdf(margin), option.logcdf(margin)
    except TypeError as error:
        raise OptionError(f"the link's logpdf and logcdf must take one array: {error}") from None
    if not (np.isfinite([density, below]).all() and np.allclose(density, density[::-1])):
        raise OptionError("the link must be a distribution symmetric about 0, and without bounds")
    return Distribution(option)
