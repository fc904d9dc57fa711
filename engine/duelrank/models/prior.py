"""The prior: what is believed of scores before any result."""

from dataclasses import dataclass

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, kernel


@dataclass(frozen=True)
class Prior:
    ridge: float  # λ, the precision of every score about the mean
    newcomers: float = 0.0  # the further precision of an item without games; each divides it by e
    ties: float = 0.0  # the virtual ties that a veteran has with its own opponents

    def precision(self, games: Floats) -> Floats:
        """The diagonal of Q, for items with so many games."""
        if not self.newcomers:
            return np.broadcast_to(self.ridge, len(games))  # It takes no memory, nor any to read.
        return self.ridge + self.newcomers * np.exp(-np.clip(games, 0, 50))

    def virtual_ties(self, met: Floats, a: Ints, b: Ints, games: Floats) -> Floats:
        """Between items `a` and `b` that `met` so often, given every item's number of games."""
        return _spread_ties(met, a, b, games, self.ties)


@kernel
def _spread_ties(met: Floats, a: Ints, b: Ints, games: Floats, ties: float) -> Floats:
    """Spread ties · (1 + 8 / (4 + games)) over each item's games.

    One tie cancels the MLE's outward bias, much as Firth's correction does. The rest fades with
    experience, and keeps a newcomer's few lucky wins from carrying it far past its opponents.
    """
    virtual = np.empty(len(a))
    for e in range(len(a)):
        share = 0.0
        for item in (a[e], b[e]):
            played = max(games[np.uint32(item)], 1.0)
            share += (12 + played) / ((4 + played) * played)
        virtual[e] = met[e] * share * ties
    return virtual
