"""Davidson's (1970) model: a win, a tie and a loss are as exp(η/2) to exp(ν) to exp(−η/2)."""

from typing import NamedTuple

import numpy as np

from duelrank.arrays.compiled import Floats, dot

# On ν. It keeps a board without ties finite, and moves no printed digit of one that has some.
PRECISION = 1e-3


class Terms(NamedTuple):
    """Slopes, and minus the second derivatives."""

    slope: Floats  # along η
    curvature: Floats
    own_slope: Floats  # along ν
    own_curvature: Floats
    cross: Floats


def chances(eta: Floats, log_tie: float | Floats) -> tuple[Floats, Floats, Floats]:
    """Of a win, a tie and a loss."""
    win = np.exp(np.clip(eta / 2, -150, 150))
    tie, loss = np.exp(log_tie), 1 / win
    over = 1 / (win + tie + loss)
    return win * over, tie * over, loss * over


def value(eta: Floats, log_tie: float, won: Floats, lost: Floats, ties: Floats) -> float:
    """`won` and `lost` each include half of the `ties`."""
    counts = won - ties / 2, ties, lost - ties / 2
    return float(sum(map(dot, counts, map(np.log, chances(eta, log_tie)))))


def terms(eta: Floats, log_tie: float, won: Floats, lost: Floats, ties: Floats) -> Terms:
    (win, tie, loss), games = chances(eta, log_tie), won + lost
    lead, decided = (win - loss) / 2, win + loss
    return Terms(
        won * (loss + tie / 2) - lost * (win + tie / 2),
        games * (win * loss + tie * decided / 4),
        ties - games * tie,
        games * tie * decided,
        -games * tie * lead,
    )
