"""Designs: the matrix X that turns parameters θ into each row's predictor η.

θ holds the effects and then the scores, so that a new item only appends to it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, Rows, kernel, pick
from duelrank.solve.linear.krylov import Operator
from duelrank.solve.linear.laplacian import Laplacian
from duelrank.solve.linear.solver import System


class Design(Protocol):
    def __len__(self) -> int:
        """The number of rows."""

    def predict(self, theta: Floats, rows: Rows) -> Floats:
        """These rows of Xθ."""

    def reach(self, step: Floats) -> float:
        """A quick bound on how far a step in θ moves any predictor."""

    def accumulate(self, rows: Rows, slope: Floats, curvature: Floats, totals: Floats) -> None:
        """Add these rows' part of Xᵀ·slope, and of the diagonal of XᵀWX, to (p, 2) `totals`."""


@dataclass(frozen=True)
class Pairs:
    """One item against another: η = θ_a − θ_b + x·β."""

    a: Ints  # (m,)
    b: Ints  # (m,)
    x: Floats  # (m, k)

    def __len__(self) -> int:
        return len(self.a)

    def predict(self, theta: Floats, rows: Rows) -> Floats:
        a, b, k = pick(self.a, rows), pick(self.b, rows), self.x.shape[1]
        eta = np.einsum("ek,k->e", pick(self.x, rows), theta[:k]) if k else np.zeros(len(a))
        _add_differences(theta[k:], a, b, eta)
        return eta

    def reach(self, step: Floats) -> float:
        return np.inf if self.x.shape[1] else float(np.ptp(step))

    def accumulate(self, rows: Rows, slope: Floats, curvature: Floats, totals: Floats) -> None:
        if k := self.x.shape[1]:
            x = pick(self.x, rows)
            totals[:k, 0] += np.einsum("e,ek->k", slope, x)
            totals[:k, 1] += np.einsum("e,ek->k", curvature, x * x)
        add_to_ends(pick(self.a, rows), pick(self.b, rows), slope, curvature, curvature, totals[k:])

    def hessian(self, curvature: Floats, precision: Floats, diagonal: Floats) -> System:
        """XᵀWX + Q, given the diagonals of W, of Q and of that sum."""
        if self.x.shape[1]:
            return _Bordered(self, curvature, precision, diagonal)
        return Laplacian(self.a, self.b, curvature, curvature, precision, diagonal)


@dataclass(frozen=True)
class _Bordered:
    """A Laplacian, with a row and a column for each feature."""

    pairs: Pairs
    curvature: Floats
    ridge: Floats
    diagonal: Floats
    symmetric: ClassVar[bool] = True

    @property
    def edges(self) -> int:
        return len(self.pairs)

    def by_item(self, vector: Floats) -> Floats:
        return vector[self.pairs.x.shape[1] :]

    def precondition(self, vector: Floats, exact: Operator | None = None) -> Floats:
        k = self.pairs.x.shape[1]
        return np.append(vector[:k] / self.diagonal[:k], self.block.precondition(vector[k:], exact))

    @cached_property
    def block(self) -> Laplacian:
        a, b, k, weight = self.pairs.a, self.pairs.b, self.pairs.x.shape[1], self.curvature
        return Laplacian(a, b, weight, weight, self.ridge[k:], self.diagonal[k:])

    def __call__(self, vector: Floats) -> Floats:
        product, pairs = self.ridge * vector, self.pairs
        _multiply(pairs.a, pairs.b, pairs.x, self.curvature, vector, product)
        return product


@kernel
def add_to_ends(a: Ints, b: Ints, flow: Floats, at_a: Floats, at_b: Floats, totals: Floats) -> None:
    """Add each row's flow from b to a to column 0, and its weight at each end to column 1."""
    for row in range(len(a)):
        i, j = np.uint32(a[row]), np.uint32(b[row])
        totals[i, 0] += flow[row]
        totals[i, 1] += at_a[row]
        totals[j, 0] -= flow[row]
        totals[j, 1] += at_b[row]


@kernel
def _add_differences(scores: Floats, a: Ints, b: Ints, eta: Floats) -> None:
    for e in range(len(a)):
        eta[e] += scores[np.uint32(a[e])] - scores[np.uint32(b[e])]


@kernel
def _multiply(
    a: Ints, b: Ints, x: Floats, curvature: Floats, vector: Floats, product: Floats
) -> None:
    k = x.shape[1]
    for e in range(len(a)):
        i, j = np.uint32(k + a[e]), np.uint32(k + b[e])
        eta = vector[i] - vector[j]
        for feature in range(k):
            eta += x[e, feature] * vector[feature]
        flow = curvature[e] * eta
        product[i] += flow
        product[j] -= flow
        for feature in range(k):
            product[feature] += x[e, feature] * flow
