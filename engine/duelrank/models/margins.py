"""What a score says beyond who won.

Given the result, a damped margin is normal about a line in η. The result keeps its own
likelihood, so nothing counts twice, and margins that say nothing get a flat line and no weight.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from duelrank.arrays.compiled import Floats, dot

# Were margins normal, the line would rise by this many standard deviations for each logit.
TYPICAL = 0.35
BELIEF = 10.0  # in that, as so many games between sides that are one logit apart


@dataclass(frozen=True)
class Margins:
    scale: float  # a typical margin; larger ones are damped
    step: float  # from a tie to a win, between equals
    rise: float  # for each unit of η
    precision: float

    @classmethod
    def of(
        cls, margin: Floats, won: Floats, lost: Floats, eta: Floats, doubt: Floats, noise: float
    ) -> Self | None:
        """Fit the line. None where margins tell no more than the results.

        `eta` and `doubt` are each predictor's mean and variance given the results alone, so that
        no margin explains itself. `noise` is the results' dispersion, in whose units all counts.
        """
        scored = np.flatnonzero(np.isfinite(margin) & (won + lost > 0))
        margin, eta, games = margin[scored], eta[scored], (won + lost)[scored]
        result, apart = (won - lost)[scored] / games, margin != 0
        if not apart.any() or not result.any():
            return None
        scale = math.exp(np.average(np.log(np.abs(margin[apart])), weights=games[apart]))
        damped, weighted = _damped(margin, scale), games * result / dot(games, result**2)
        step, along = float(dot(weighted, damped)), float(dot(weighted, eta))
        damped, eta = damped - step * result, eta - along * result
        spread = float(np.average(damped**2, weights=games))
        believed = math.copysign(TYPICAL * math.sqrt(spread), step)
        rise = float((dot(games * eta, damped) + BELIEF * believed) / (dot(games, eta**2) + BELIEF))
        if spread < 1e-12 or rise * step <= 0:
            return None
        left = np.average((damped - rise * eta) ** 2 - rise**2 * doubt[scored], weights=games)
        return cls(scale, step - rise * along, rise, noise / max(float(left), spread / 4))

    @property
    def information(self) -> float:
        """In one margin, about η. An even duel's result has a quarter."""
        return self.precision * self.rise**2

    def value(self, eta: Floats, margin: Floats, won: Floats, lost: Floats) -> float:
        off, games = self._off(eta, margin, won, lost)
        return -self.precision * float(dot(games, off**2)) / 2

    def terms(
        self, eta: Floats, margin: Floats, won: Floats, lost: Floats
    ) -> tuple[Floats, Floats]:
        """`margin` is NaN where a result has no scores."""
        off, games = self._off(eta, margin, won, lost)
        return self.precision * self.rise * games * off, self.information * games

    def _off(self, eta: Floats, margin: Floats, won: Floats, lost: Floats) -> tuple[Floats, Floats]:
        expected = self.step * (won - lost) / (won + lost + 1e-300) + self.rise * eta
        scored = np.isfinite(margin)
        return np.where(scored, _damped(margin, self.scale) - expected, 0), scored * (won + lost)


def _damped(margin: Floats, scale: float) -> Floats:
    return np.asarray(np.arcsinh(margin / scale))
