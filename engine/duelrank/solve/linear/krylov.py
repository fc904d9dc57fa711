"""Iterative solvers, which need only a system's product."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from duelrank.arrays.compiled import Floats, dot

Operator = Callable[[Floats], Floats]


class Answer(NamedTuple):
    solution: Floats
    steps: int
    solved: bool  # whether it met the tolerance


def conjugate_gradients(
    multiply: Operator, precondition: Operator, target: Floats, tolerance: float, most: int
) -> Answer:
    """Solve a symmetric system for (n,) or (n, s) targets, in at most so many steps."""
    solution, residual = np.zeros_like(target), target.copy()
    direction = precondition(residual)
    energy = dot(residual, direction)
    goal = tolerance**2 * energy
    for steps in range(most):
        unfinished = energy > goal
        if not unfinished.any():
            return Answer(solution, steps, bool(np.isfinite(energy).all()))
        product = multiply(direction)
        bend = dot(direction, product)
        unfinished &= bend > 0  # Otherwise only rounding is left, along a shift of a whole group.
        length = np.divide(energy, bend, out=np.zeros_like(bend), where=unfinished)
        solution += length * direction
        residual -= length * product
        guess = precondition(residual)
        previous, energy = energy, dot(residual, guess) * unfinished
        direction *= np.divide(energy, previous, out=np.zeros_like(bend), where=unfinished)
        direction += guess
    return Answer(solution, most, False)


def bicgstab(
    multiply: Operator, precondition: Operator, target: Floats, tolerance: float, most: int
) -> Answer:
    """The same for a system that is not symmetric, and one target. Its steps count products."""
    from scipy.sparse import linalg

    products = 0

    def scaled(vector: Floats) -> Floats:
        nonlocal products
        products += 1
        return precondition(multiply(vector))

    guess = precondition(target)
    size = np.abs(guess).max() or 1.0  # SciPy's tests for breakdown are absolute.
    system = linalg.LinearOperator((len(target),) * 2, scaled, dtype=np.float64)
    solution, failure = linalg.bicgstab(system, guess / size, rtol=tolerance, maxiter=most // 2)
    return Answer(size * solution, min(products, most), not failure)
