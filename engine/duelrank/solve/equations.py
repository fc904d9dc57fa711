"""What the solvers ask of an estimator: equations in θ that are a sum over rows.

The MLE's equations say that its gradient is zero, and the spectral methods' that a walk's flows
balance. Newton's method and the local steps serve both without knowing which they have.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, Rows, kernel, sum_shares
from duelrank.arrays.index import grown
from duelrank.solve.linear.laplacian import Laplacian
from duelrank.solve.linear.solver import LinearSolver

CHUNK = 1 << 16  # rows at a time, so that temporaries stay in the cache


@dataclass(frozen=True)
class Point:
    """θ, with each row's terms there and their totals. The arrays may have spare room.

    A function that is given a point and returns one reuses its arrays, since a copy would cost
    what is stored and not what changed. The point that it was given is spent.
    """

    theta: Floats  # (p,)
    terms: tuple[Floats, ...]  # each (m,): the row's part in the residuals, then in their slopes
    totals: Floats  # (p, 2): the data's part of each residual, and of the Jacobian's diagonal


class Sandwich(NamedTuple):
    """Independent results give scores the covariance  response⁻¹ · noise · response⁻¹."""

    response: Laplacian  # of the residuals to the scores
    noise: Laplacian | None  # the residuals' covariance; None where it equals `response`
    information: float  # in all results


class Equations(Protocol):
    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows, and of parameters."""

    @property
    def width(self) -> int:
        """The number of terms that a row has."""

    def whole(self, rows: slice) -> slice:
        """About these rows, but so that no contest's rows are parted."""

    def terms(self, theta: Floats, rows: Rows) -> tuple[Floats, ...]: ...

    def accumulate(self, rows: Rows, terms: tuple[Floats, ...], totals: Floats) -> None: ...

    def residual(self, point: Point, which: Rows) -> tuple[Floats, Floats]:
        """These parameters' residuals, and how fast each falls as its own parameter rises."""

    def relax(self, residual: Floats, diagonal: Floats) -> Floats:
        """The step that each item would take if no other moved."""

    def information(self, theta: Floats, diagonal: Floats) -> Floats:
        """About 1 / se² for parameters with these values and slopes."""

    def move(self, step: Floats) -> Floats:
        """The change in θ that a solution of the linearized equations stands for."""

    def direction(
        self, point: Point, residual: Floats, accuracy: float, linear: LinearSolver
    ) -> tuple[Floats, bool]:
        """The change in θ that cancels `residual` to first order, and whether it was found."""

    def advance(self, point: Point, step: Floats, residual: Floats) -> Point:
        """Take as much of a step as is safe."""

    def scores(self, theta: Floats) -> Floats:
        """The items'."""


def evaluate(equations: Equations, theta: Floats, spent: Point | None = None) -> Point:
    """Work out every row. `theta` may be short, and then gains zeros."""
    m, p = equations.shape
    # Only local steps read the first term back, and single precision is enough for them.
    blank: list[Floats] = [np.zeros(0, np.float32), *[np.zeros(0)] * (equations.width - 1)]
    stored = tuple(grown(each, m) for each in (spent.terms if spent else blank))
    theta = grown(theta, p)

    def share(part: slice) -> Floats:
        totals = np.zeros((p, 2))
        for start in range(part.start, part.stop, CHUNK):
            rows = equations.whole(slice(start, min(start + CHUNK, part.stop)))
            terms = equations.terms(theta, rows)
            equations.accumulate(rows, terms, totals)
            for store, term in zip(stored, terms, strict=True):
                store[rows] = term
        return totals

    return Point(theta, stored, sum_shares(share, m))


def update(equations: Equations, point: Point, rows: Ints) -> Point:
    """Work out only these rows again. They may repeat, and must include any new ones."""
    m, p = equations.shape
    theta, totals = grown(point.theta, p), grown(point.totals, p)
    stored = tuple(grown(each, m) for each in point.terms)
    terms = zip(stored, equations.terms(theta, rows), strict=True)
    equations.accumulate(rows, tuple(_exchange(store, rows, new) for store, new in terms), totals)
    return Point(theta, stored, totals)


@kernel
def _exchange(store: Floats, rows: Ints, new: Floats) -> Floats:
    """Store new values, and return by how much each changed."""
    change = np.empty(len(rows))
    for k in range(len(rows)):
        row = np.uint32(rows[k])
        old, store[row] = store[row], new[k]
        change[k] = np.float64(store[row]) - old
    return change
