"""The baseline of a backtest: Elo, with its K and home advantage tuned on earlier events."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, kernel
from duelrank.forecasts.duels import Duels
from duelrank.forecasts.schedule import Schedule
from duelrank.forecasts.scoring import losses
from duelrank.options import POINTS
from duelrank.views.selection import SIDE

# In rating points. Of equally good ones, the first is taken. Long orders call for a large K.
KS = 24, 32, 20, 16, 12, 8, 6, 4, 2, 1, 0.5, 40, 48, 64, 96, 128, 192, 256, 384
HOMES = 0, 15, 30, 45, 60, 75, 90, 105, 120, 150, 180, -15, -30, -60, -120
TUNING = 300_000  # the most duels that settings are tried on: the last before the start


@dataclass(frozen=True)
class Elo:
    k: float
    home: float

    @classmethod
    def tuned(cls, earlier: Duels, schedule: Schedule) -> Self:
        """By the log loss on their later half, one setting at a time."""
        time = earlier.time
        duels = earlier.between(int(time[max(len(time) - TUNING, 0)]), int(time[-1]) + 1)
        half, periods = len(duels.time) // 2, schedule.floor(duels.time)

        @cache
        def loss(elo: Self) -> float:
            return float(losses(elo.points(duels, periods)[half:], duels.results[half:]).sum())

        best = min((cls(k, 0) for k in KS), key=loss)
        for _ in range(2 * bool(_advantage(duels).any())):
            best = min([cls(best.k, home) for home in HOMES], key=loss)
            best = min([cls(k, best.home) for k in KS], key=loss)
        return best

    def points(self, duels: Duels, periods: Ints) -> Floats:
        """Each first side's expected points, by the ratings at the start of its period."""
        sides, shift = duels.sides, self.home / POINTS * _advantage(duels)
        return _run(
            sides.first_member, sides.members, duels.results, shift, periods, self.k / POINTS
        )


def _advantage(duels: Duels) -> Floats:
    return duels.x.get("advantage", duels.x.get(SIDE, np.zeros(len(duels.time))))


@kernel
def _run(
    starts: Ints, members: Ints, results: Floats, shift: Floats, periods: Ints, k: float
) -> Floats:
    scores, expected, ahead = np.zeros(members.max() + 1), np.empty(len(periods)), 0

    def points(duel: int) -> float:
        margin = shift[duel]
        for at in range(starts[2 * duel], starts[2 * duel + 2]):
            margin += scores[members[at]] * (1 if at < starts[2 * duel + 1] else -1)
        return float(1 + np.tanh(margin / 2)) / 2

    for duel in range(len(periods)):
        while ahead < len(periods) and periods[ahead] == periods[duel]:
            expected[ahead] = points(ahead)
            ahead += 1
        first, last = starts[2 * duel], starts[2 * duel + 2]
        won, tied, lost = results[duel, 0], results[duel, 1], results[duel, 2]
        games = won + tied + lost
        # A tally of many games is one step, damped as the later of them would have been.
        change = k * (won + tied / 2 - games * points(duel))
        change /= 1 + k * max(games - 1, 0) * (last - first) / 4
        for at in range(first, last):
            scores[members[at]] += change if at < starts[2 * duel + 1] else -change
    return expected
