"""What an uncertain margin says about the next game."""

from statistics import NormalDist

import numpy as np

from duelrank.models import ties
from duelrank.models.links import Link

# Midpoints of equal slices of a normal would miss the tails, and Gauss-Hermite a steep link.
_GRID = np.linspace(-7, 7, 561)
_WEIGHTS = np.exp(-(_GRID**2) / 2) / np.exp(-(_GRID**2) / 2).sum()


def p_better(difference: float, error: float) -> float:
    return NormalDist().cdf(difference / error) if error else float(np.sign(difference) + 1) / 2


def forecast(
    link: Link, margin: float, error: float, tie_rate: float, log_tie: float | None
) -> dict[str, float]:
    """Ties follow Davidson's model if there is a `log_tie`.

    Otherwise `tie_rate` is the chance that equals tie, which falls off with the variance of the
    result. Such a tie takes equally from a win and a loss, so the expected points are the model's.
    """
    margins = margin + error * _GRID
    if log_tie is None:
        points = link.probability(margins)
        tie = np.minimum(tie_rate * 4 * points * (1 - points), 2 * np.minimum(points, 1 - points))
        chances = points - tie / 2, tie, 1 - points - tie / 2
    else:
        chances = ties.chances(margins, log_tie)
    names = "p_win", "p_tie", "p_loss"
    return {
        name: max(float(_WEIGHTS @ each), 0.0) for name, each in zip(names, chances, strict=True)
    }
