"""The prior: what is believed of scores before any result."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, kernel

# Games, at which half of the newcomers' precision is gone. It falls steeply from there, since even
# a faint pull to the mean on every item would flatten a long ladder.
NEW = 2.0
MOST_TIES = 0.5  # for each real game. With more, an item would inherit its opponents' ratings.


@dataclass(frozen=True)
class Prior:
    ridge: float  # λ, the precision of every score about the mean
    newcomers: float = 0.0  # the further precision of an item with few games
    ties: float = 0.0  # the virtual ties that a veteran has with its own opponents

    def precision(self, games: Floats) -> Floats:
        """The diagonal of Q, for items with so many games."""
        if not self.newcomers:
            return np.broadcast_to(self.ridge, len(games))  # It takes no memory, nor any to read.
        return np.asarray(self.ridge + self.newcomers / (1 + np.square(np.square(games / NEW))))

    def scaled(self, factor: float) -> Self:
        """For scores whose squared unit is worth so many logits squared."""
        return replace(self, ridge=self.ridge * factor, newcomers=self.newcomers * factor)

    def ties_a_game(self, games: Floats) -> Floats:
        return np.asarray(_ties_a_game(np.ascontiguousarray(games), self.ties))

    def real_share(self, games: Floats) -> Floats | float:
        """About what share of each item's games is not virtual. Opponents add as many ties."""
        if not self.ties:
            return 1.0
        return 1 / (1 + 2 * self.ties_a_game(games))

    def virtual_ties(self, met: Floats, a: Ints, b: Ints, games: Floats) -> Floats:
        """Between items `a` and `b` that `met` so often, given every item's number of games."""
        return _spread_ties(met, a, b, games, self.ties)


@kernel
def _ties_a_game(games: Any, ties: float) -> Any:
    """An item has ties · (1 + 8 / (4 + games)) of them, spread over its games.

    One tie cancels the MLE's outward bias, much as Firth's correction does. The rest fades with
    experience, and keeps a newcomer's few lucky wins from carrying it far past its opponents.
    """
    played = np.maximum(games, 1.0)
    return np.minimum(ties * (12 + played) / ((4 + played) * played), MOST_TIES)


@kernel
def _spread_ties(met: Floats, a: Ints, b: Ints, games: Floats, ties: float) -> Floats:
    virtual = np.empty(len(a))
    for e in range(len(a)):
        of_a, of_b = games[np.uint32(a[e])], games[np.uint32(b[e])]
        virtual[e] = met[e] * (_ties_a_game(of_a, ties) + _ties_a_game(of_b, ties))
    return virtual
