"""What an uncertain margin says about the next game."""

from statistics import NormalDist

import numpy as np

from duelrank.arrays.compiled import Floats
from duelrank.models import ties
from duelrank.models.links import Link

# A normal, by the trapezoid rule. For an error of up to 4 in score, it is right to 4 digits.
_GRID = np.linspace(-6, 6, 49)
_WEIGHTS = np.exp(-(_GRID**2) / 2) / np.exp(-(_GRID**2) / 2).sum()


def p_better(difference: float, error: float) -> float:
    return NormalDist().cdf(difference / error) if error else float(np.sign(difference) + 1) / 2


def forecast(
    link: Link, margins: Floats, errors: Floats, tie_rate: float, log_tie: float | None
) -> Floats:
    """(duels, 3): the chances of a win, a tie and a loss.

    Ties follow Davidson's model if there is a `log_tie`. Otherwise `tie_rate` is the chance that
    equals tie, which falls off with the variance of the result. Such a tie takes equally from a
    win and a loss, so the expected points are the model's.
    """
    grid = margins[:, None] + errors[:, None] * _GRID
    if log_tie is None:
        points = link.probability(grid.ravel()).reshape(grid.shape)
        tie = np.minimum(tie_rate * 4 * points * (1 - points), 2 * np.minimum(points, 1 - points))
        chances = points - tie / 2, tie, 1 - points - tie / 2
    else:
        chances = ties.chances(grid, log_tie)
    return np.asarray(np.stack([each @ _WEIGHTS for each in chances], axis=1).clip(0, 1))
