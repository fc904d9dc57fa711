"""A weighted Laplacian plus a diagonal, as a product over edges."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, kernel, sum_shares
from duelrank.solve.linear.krylov import Operator


@dataclass(frozen=True)
class Laplacian:
    """Each edge adds  at_a·v[a] - at_b·v[b]  to row a, and takes it from row b."""

    a: Ints  # (m,)
    b: Ints  # (m,)
    at_a: Floats  # (m,)
    at_b: Floats  # (m,); the same array as `at_a` in a symmetric system
    ridge: Floats  # (n,) added to the diagonal
    diagonal: Floats  # (n,) the whole diagonal, never zero

    @classmethod
    def of(cls, a: Ints, b: Ints, weight: Floats, ridge: Floats) -> Self:
        """A symmetric one."""
        degree = np.bincount(a, weight, len(ridge)) + np.bincount(b, weight, len(ridge)) + ridge
        return cls(a, b, weight, weight, ridge, np.where(degree > 0, degree, 1))

    def __call__(self, vectors: Floats) -> Floats:
        """Multiply (n,) or (n, s) vectors."""

        def share(edges: slice) -> Floats:
            product = np.zeros_like(vectors) if edges.start else _scaled(vectors, self.ridge)
            multiply = _multiply if vectors.ndim == 1 else _multiply_many
            multiply(
                self.a[edges], self.b[edges], self.at_a[edges], self.at_b[edges], vectors, product
            )
            return product

        return sum_shares(share, len(self.a))

    @property
    def block(self) -> "Laplacian":
        return self

    @property
    def symmetric(self) -> bool:
        return self.at_a is self.at_b

    @property
    def edges(self) -> int:
        return len(self.a)

    def by_item(self, vector: Floats) -> Floats:
        return vector

    def precondition(self, vectors: Floats, exact: Operator | None = None) -> Floats:
        if exact is None:
            return self.jacobi(vectors)
        guess = exact(vectors)  # Its factors may lack some items, which then get zeros.
        return np.where(guess == 0, self.jacobi(vectors), guess)

    def jacobi(self, vectors: Floats) -> Floats:
        return _scaled(vectors, self._inverse_diagonal)

    @cached_property
    def _inverse_diagonal(self) -> Floats:
        return 1 / self.diagonal

    def spread(self, flows: Floats) -> Floats:
        """What (m, s) flows from b to a add up to at each item."""
        total = np.zeros((len(self.ridge), flows.shape[1]))
        _spread(self.a, self.b, flows, total)
        return total


def _scaled(vectors: Floats, factors: Floats) -> Floats:
    """Each row times its factor, in the precision of the vectors."""
    return (vectors.T * factors.astype(vectors.dtype, copy=False)).T


@kernel
def _multiply(
    a: Ints, b: Ints, at_a: Floats, at_b: Floats, vector: Floats, product: Floats
) -> None:
    for e in range(len(a)):
        i, j = np.uint32(a[e]), np.uint32(b[e])
        flow = at_a[e] * vector[i] - at_b[e] * vector[j]
        product[i] += flow
        product[j] -= flow


@kernel
def _multiply_many(
    a: Ints, b: Ints, at_a: Floats, at_b: Floats, vectors: Floats, product: Floats
) -> None:
    for e in range(len(a)):
        i, j, from_a, from_b = np.uint32(a[e]), np.uint32(b[e]), at_a[e], at_b[e]
        for s in range(vectors.shape[1]):
            flow = from_a * vectors[i, s] - from_b * vectors[j, s]
            product[i, s] += flow
            product[j, s] -= flow


@kernel
def _spread(a: Ints, b: Ints, flows: Floats, total: Floats) -> None:
    for e in range(len(a)):
        for s in range(flows.shape[1]):
            total[np.uint32(a[e]), s] += flows[e, s]
            total[np.uint32(b[e]), s] -= flows[e, s]
