"""How good forecasts were.

`points` are each first side's expected ones, and `results` its wins, ties and losses, (m, 3).
"""

from typing import Any

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, dot

BANDS = 5  # of the favourite's chance, from a half to one
SURE = 1e-12  # No chance counts as less.
EVEN = 1e-9  # Chances that differ by less name no favourite.


def losses(points: Floats, results: Floats) -> Floats:
    """Each one's log loss, with a tie as half a win and half a loss."""
    points, (won, tied, lost) = points.clip(SURE, 1 - SURE), results.T
    return np.asarray(-(won + tied / 2) * np.log(points) - (lost + tied / 2) * np.log1p(-points))


def scores(points: Floats, results: Floats) -> dict[str, Any]:
    total, (won, tied, lost) = results.sum(), results.T
    first = np.where(np.abs(points - 0.5) < EVEN, 0.5, points > 0.5)  # is the favourite
    right, decided = first * won + (1 - first) * lost, won.sum() + lost.sum()
    squares = (points[:, None] - [1, 0.5, 0]) ** 2
    return {
        "log_loss": float(losses(points, results).sum() / total),
        "brier": float(dot(squares, results).sum() / total),
        "accuracy": float(right.sum() / decided) if decided else None,
        "calibration": _calibration(np.maximum(points, 1 - points), right + tied / 2, results),
    }


def difference(ours: Floats, theirs: Floats, results: Floats, periods: Ints) -> dict[str, Any]:
    """In log loss. Its standard error takes periods as the independent units."""
    period = np.unique(periods, return_inverse=True)[1]
    gaps = np.bincount(period, losses(ours, results) - losses(theirs, results))
    events = np.bincount(period, results.sum(axis=1))
    value, count = gaps.sum() / events.sum(), len(gaps)
    scatter = np.linalg.norm(gaps - value * events) / events.sum()
    se = float(scatter * (count / (count - 1)) ** 0.5) if count > 1 else None
    return {"value": float(value), "se": se}


def _calibration(favourite: Floats, earned: Floats, results: Floats) -> list[dict[str, float]]:
    """By the favourite, since which side comes first may be the result."""
    band = np.minimum((favourite * 2 * BANDS).astype(int), 2 * BANDS - 1)
    games = results.sum(axis=1)
    events, forecast, observed = (np.bincount(band, v) for v in (games, games * favourite, earned))
    return [
        {
            "low": k / (2 * BANDS),
            "high": (k + 1) / (2 * BANDS),
            "events": round(float(events[k]), 6),
            "forecast": float(forecast[k] / events[k]),
            "observed": float(observed[k] / events[k]),
        }
        for k in np.flatnonzero(events).tolist()
    ]
