"""Likelihoods: how probable the results are, given the predictors η of their rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from duelrank.arrays.compiled import Floats, Rows, dot
from duelrank.models.links import Link

Results = Callable[[Rows], tuple[Floats, Floats]]  # the wins and losses of some rows


class Likelihood(Protocol):
    """`eta` holds the predictors of `rows` alone, so that a refit can visit only a few."""

    def value(self, eta: Floats, rows: Rows) -> float:
        """The log-likelihood."""

    def derivatives(self, eta: Floats, rows: Rows) -> tuple[Floats, Floats]:
        """Its slope along each predictor, and its curvature: minus the second derivative."""


@dataclass(frozen=True)
class Duels:
    """Each row's side a wins with probability F(η). A tie is half a win and half a loss."""

    link: Link
    results: Results

    def value(self, eta: Floats, rows: Rows) -> float:
        won, lost = self.results(rows)
        log_probability = self.link.log_probability
        return float(dot(won, log_probability(eta)) + dot(lost, log_probability(-eta)))

    def derivatives(self, eta: Floats, rows: Rows) -> tuple[Floats, Floats]:
        return self.link.terms(eta, *self.results(rows))


def dispersion(tied: float, information: float) -> float:
    """The variance of results over the model's, given their total information in logits.

    A tie is half a win for certain, so ties make results less noisy than wins and losses. As if
    four more games had been decided, a few ties alone do not make results look exact.
    """
    return max(1 - max(tied, 0) / (4 * information + 4), 0.1)
