"""The fairest split of a lobby: teams whose sizes differ by at most one, and their sums least."""

from itertools import combinations

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, Mask

LOBBY = 200  # players
EVERY = 18  # Between two teams with up to so many players in all, every split is tried.
PASSES = 20


def fairest(scores: Floats, teams: int) -> Ints:
    """Each player's team. From a snake draft, every two teams are evened out until none gains."""
    turn = np.arange(len(scores)) % (2 * teams)
    team = np.empty(len(scores), np.intp)
    team[np.argsort(-scores, kind="stable")] = np.minimum(turn, 2 * teams - 1 - turn)
    for _ in range(PASSES):
        before, order = team.copy(), np.argsort(np.bincount(team, scores))
        couples = (
            combinations(order, 2)
            if teams <= 4
            else zip(order[: teams // 2], order[::-1], strict=False)
        )
        for one, other in couples:
            both = np.flatnonzero((team == one) | (team == other))
            team[both] = np.where(_evened(scores[both], team[both] == one), one, other)
        if np.array_equal(team, before):
            break
    return team


def _evened(scores: Floats, first: Mask) -> Mask:
    """The best split that moves only some of the players, spread over the whole field."""
    free = np.argsort(scores)[np.unique(np.linspace(0, len(scores) - 1, EVERY).astype(int))]
    signs = np.where(first, 1.0, -1.0)
    gaps, surplus = np.array([signs @ scores]), np.array([signs.sum()])
    for player in free:  # Bit k of a position says that the k-th free player changes sides.
        gaps = np.append(gaps, gaps - 2 * signs[player] * scores[player])
        surplus = np.append(surplus, surplus - 2 * signs[player])
    gaps = np.where(np.abs(surplus) == abs(signs.sum()), np.abs(gaps), np.inf)
    best = int(gaps.argmin()) if gaps.min() < gaps[0] - 1e-12 else 0
    first = first.copy()
    first[free] ^= best >> np.arange(len(free)) & 1 == 1
    return first
