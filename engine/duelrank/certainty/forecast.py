"""What an uncertain margin says about the next game."""

from statistics import NormalDist

import numpy as np

from duelrank.models.links import Link

# Midpoints of equal slices of a normal would miss the tails, and Gauss-Hermite a steep link.
_GRID = np.linspace(-7, 7, 561)
_WEIGHTS = np.exp(-(_GRID**2) / 2) / np.exp(-(_GRID**2) / 2).sum()


def p_better(difference: float, error: float) -> float:
    return NormalDist().cdf(difference / error) if error else float(np.sign(difference) + 1) / 2


def forecast(link: Link, margin: float, error: float, tie_rate: float) -> dict[str, float]:
    """`tie_rate` is the chance that equals tie. It falls off with the variance of the result.

    A tie takes equally from a win and a loss, so that the expected points are the model's.
    """
    points = link.probability(margin + error * _GRID)
    ties = np.minimum(tie_rate * 4 * points * (1 - points), 2 * np.minimum(points, 1 - points))
    expected, tie = float(_WEIGHTS @ points), float(_WEIGHTS @ ties)
    win, loss = (max(share - tie / 2, 0.0) for share in (expected, 1 - expected))
    return {"p_win": win, "p_tie": tie, "p_loss": loss}
