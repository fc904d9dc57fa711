"""The estimators, each as a balance of forces on items.

Each edge pulls its item `a` up by a force, and `b` down by as much. The prior pulls too, and the
estimate is where the forces on every item cancel. An edge's two stiffnesses say how fast its force
falls as `a` rises, and grows as `b` rises.

Chen, Fan, Ma and Wang, "Spectral method and regularized MLE are both optimal for top-K ranking",
arXiv:1707.09971, define both estimators.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, kernel
from duelrank.models.links import Link, Logit


@dataclass(frozen=True)
class Likelihood:
    """The regularized MLE: the forces are the gradient of log-likelihood - ½λ‖θ‖²."""

    link: Link
    symmetric: ClassVar[bool] = True

    def edges(
        self, scores: Floats, shift: Floats, a: Ints, b: Ints, won: Floats, lost: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Force and both stiffnesses. `shift` is the features' part of each margin, or empty."""
        force, stiffness = self.link.terms(margins(scores, shift, a, b), won, lost)
        return force, stiffness, stiffness

    def prior(self, strength: float, scores: Floats) -> tuple[Floats, Floats | float]:
        """The prior's force and stiffness."""
        return -strength * scores, strength

    def information(self, scores: Floats, stiffness: Floats) -> Floats:
        """About 1 / se² for each item."""
        return stiffness

    def move(self, step: Floats) -> Floats:
        """The change in scores that a solution of the linearized balance stands for."""
        return step


@dataclass(frozen=True)
class Chain:
    """The spectral method: a walk moves from loser to winner, and π = exp(θ) is stationary.

    The force is the net flow along an edge. It is linear in π, so a step δ means π·(1 + δ), and
    working in θ keeps the smallest entries of π as accurate as the largest. The prior is a
    virtual opponent with π = 1, whom every item has beaten and lost to 2λ times.
    """

    fractions: bool  # Rank Centrality: an edge's rates are win fractions, not counts.
    link: ClassVar[Link] = Logit()
    symmetric: ClassVar[bool] = False

    def edges(
        self, scores: Floats, shift: Floats, a: Ints, b: Ints, won: Floats, lost: Floats
    ) -> tuple[Floats, Floats, Floats]:
        rate = self.rate(won + lost)
        outflow, inflow = rate * lost * np.exp(scores[a]), rate * won * np.exp(scores[b])
        return inflow - outflow, outflow, inflow

    def rate(self, games: Floats) -> Floats | float:
        """A pair with under one game's weight keeps its counts, so that a half-life fades it."""
        return 1 / np.maximum(games, 1) if self.fractions else 1.0

    def prior(self, strength: float, scores: Floats) -> tuple[Floats, Floats | float]:
        outflow = 2 * strength * np.exp(scores)
        return 2 * strength - outflow, outflow

    def information(self, scores: Floats, stiffness: Floats) -> Floats:
        return stiffness * np.exp(-scores)

    def move(self, step: Floats) -> Floats:
        return np.log(np.clip(1 + step, 1e-3, 1e3))


Model = Likelihood | Chain


@kernel
def margins(scores: Floats, shift: Floats, a: Ints, b: Ints) -> Floats:
    margin = shift.copy() if len(shift) else np.zeros(len(a))
    for e in range(len(a)):
        margin[e] += scores[np.uint32(a[e])] - scores[np.uint32(b[e])]
    return margin
