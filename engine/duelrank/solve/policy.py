"""Which refit to do: the cheapest that is accurate enough. `benchmarks.warm` checks the limits."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Self

SMALL = 25_000  # edges; up to here, an exact refit takes a few milliseconds
SOFT = 4.0  # Beyond this softness, residuals too small to see locally add up to large errors.
SWEEP_AFTER = 0.02  # of the weight, added since every edge was visited
REVIEW_AFTER = 0.2  # of the weight, added since the prior was chosen


class Step(Enum):
    KEEP = auto()  # the last fit is still exact
    LOCAL = auto()  # steps around the changed edges
    SWEEP = auto()  # Newton steps over all edges
    REVIEW = auto()  # choose the prior and the usable features again, and solve exactly


@dataclass(frozen=True)
class Lag:
    """The share of the graph's weight that has changed since the last review, and sweep."""

    review: float = 0.0
    sweep: float = 0.0

    def plus(self, share: float) -> Self:
        return type(self)(self.review + share, self.sweep + share)

    def after(self, step: Step) -> Self:
        review = 0.0 if step is Step.REVIEW else self.review
        return type(self)(review, self.sweep if step is Step.LOCAL else 0.0)


def choose(lag: Lag, *, edges: int, quiet: bool, local: bool, softness: float) -> Step:
    """`quiet` says that nothing is new, and `local` that the change is confined to a few edges."""
    if quiet and not lag.review:
        return Step.KEEP
    if quiet or edges <= SMALL or lag.review > REVIEW_AFTER:
        return Step.REVIEW
    if local and softness <= SOFT and lag.sweep < SWEEP_AFTER:
        return Step.LOCAL
    return Step.SWEEP
