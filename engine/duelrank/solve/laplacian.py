"""Linear systems on the graph: a weighted Laplacian plus a diagonal, solved without a matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, kernel, sum_shares

Operator = Callable[[Floats], Floats]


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
    def symmetric(cls, a: Ints, b: Ints, weight: Floats, ridge: Floats) -> Self:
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

    def jacobi(self, vectors: Floats) -> Floats:
        return _scaled(vectors, self._inverse_diagonal)

    @cached_property
    def _inverse_diagonal(self) -> Floats:
        return 1 / self.diagonal

    def spread(self, forces: Floats) -> Floats:
        """What (m, s) forces along the edges add up to at each item."""
        total = np.zeros((len(self.ridge), forces.shape[1]))
        _spread(self.a, self.b, forces, total)
        return total


def _scaled(vectors: Floats, factors: Floats) -> Floats:
    """Each row times its factor, in the precision of the vectors."""
    return (vectors.T * factors.astype(vectors.dtype, copy=False)).T


def dot(left: Floats, right: Floats) -> Floats:
    """Column by column. BLAS would wake its threads for each of these small products."""
    return np.asarray(np.einsum("i...,i...->...", left, right))


def conjugate_gradients(
    multiply: Operator, precondition: Operator, target: Floats, tolerance: float, most: int
) -> tuple[Floats, int]:
    """Solve for (n,) or (n, s) targets. Also return the steps taken; `most` means unfinished."""
    solution, residual = np.zeros_like(target), target.copy()
    direction = precondition(residual)
    energy = dot(residual, direction)
    goal = tolerance**2 * energy
    for steps in range(most):
        unfinished = energy > goal
        if not unfinished.any():
            return solution, steps
        product = multiply(direction)
        bend = dot(direction, product)
        unfinished &= bend > 0
        length = np.divide(energy, bend, out=np.zeros_like(bend), where=unfinished)
        solution += length * direction
        residual -= length * product
        guess = precondition(residual)
        previous, energy = energy, dot(residual, guess) * unfinished
        direction *= np.divide(energy, previous, out=np.zeros_like(bend), where=unfinished)
        direction += guess
    return solution, most


def bicgstab(
    multiply: Operator, precondition: Operator, target: Floats, tolerance: float, most: int
) -> tuple[Floats, int]:
    """The same for a system that is not symmetric. Its steps count products."""
    from scipy.sparse import linalg

    products = 0

    def scaled(vector: Floats) -> Floats:
        nonlocal products
        products += 1
        return precondition(multiply(vector))

    guess = precondition(target)
    size = np.abs(guess).max() or 1.0  # SciPy's tests for breakdown are absolute.
    system = linalg.LinearOperator((len(target),) * 2, scaled, dtype=np.float64)
    solution, _ = linalg.bicgstab(system, guess / size, rtol=tolerance, maxiter=most // 2)
    return size * solution, min(products, most)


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
def _spread(a: Ints, b: Ints, forces: Floats, total: Floats) -> None:
    for e in range(len(a)):
        for s in range(forces.shape[1]):
            total[np.uint32(a[e]), s] += forces[e, s]
            total[np.uint32(b[e]), s] -= forces[e, s]
