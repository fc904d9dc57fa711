"""XᵀWX + Q of the general model, as a product."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, sum_shares
from duelrank.models.drift import Chains, Springs
from duelrank.models.orders import Curvature, Orders, whole
from duelrank.solve.equations import CHUNK
from duelrank.solve.joint.design import Teams
from duelrank.solve.joint.timeline import Timeline
from duelrank.solve.linear.krylov import Operator
from duelrank.solve.linear.laplacian import Laplacian


@dataclass(frozen=True)
class Hessian:
    """Over the effects and then the nodes, which without drift are the items."""

    design: Teams
    marks: Ints
    curvature: Curvature
    ridge: Floats  # (p,) the part of Q that is diagonal
    diagonal: Floats  # (p,) without the springs
    items: Teams  # the design over items
    timeline: Timeline | None
    springs: Springs | None
    symmetric: ClassVar[bool] = True

    def __call__(self, vectors: Floats) -> Floats:
        """Multiply (p,) or (p, s) vectors."""
        columns = np.ascontiguousarray(vectors.reshape(len(vectors), -1))

        def share(part: slice) -> Floats:
            product = np.zeros_like(columns)
            for rows in self._chunks(part, max(CHUNK // columns.shape[1], 256)):
                design = self.design.part(rows)
                flows, (orders, curvature) = design.times(columns), self._orders(rows)
                design.add_transposed(orders.weigh(curvature, flows), product)
            return product

        product = sum_shares(share, len(self.design))
        product += columns * self.ridge.astype(columns.dtype, copy=False)[:, None]
        if self.springs:
            self.springs.add_product(columns[self.k :], product[self.k :])
        return product.reshape(vectors.shape)

    @property
    def k(self) -> int:
        return int(self.design.x.shape[1])

    @property
    def edges(self) -> int:
        return len(self.design.members)

    @cached_property
    def local(self) -> "Local":
        return Local(self.diagonal, self.springs)

    @cached_property
    def block(self) -> Laplacian:
        ridge = self.ridge[self.k :]
        ridge = self.timeline.totals(ridge) if self.timeline else ridge
        return self.items.skeleton(Orders(self.marks).opens, self.curvature.weight, ridge)

    def precondition(self, vectors: Floats, exact: Operator | None = None) -> Floats:
        """`exact` solves `block`, and adds the moves of many items together."""
        guess, timeline = self.local.solve(vectors), self.timeline
        if exact:
            scores = vectors[self.k :]
            moved = exact(timeline.totals(scores))[timeline.item] if timeline else exact(scores)
            guess[self.k :] += moved
        return guess

    def by_item(self, vectors: Floats) -> Floats:
        return self.timeline.latest(vectors[self.k :]) if self.timeline else vectors[self.k :]

    def shake(self, random: np.random.Generator, lanes: int) -> Floats:
        """(p, lanes) noise whose covariance is this matrix."""

        def white(rows: int) -> Floats:
            signs = np.unpackbits(random.integers(256, size=-(-rows * lanes // 8), dtype=np.uint8))
            return np.asarray(2 * signs[: rows * lanes].reshape(rows, lanes).astype(np.float64) - 1)

        kicks = white(len(self.ridge)) * np.sqrt(self.ridge)[:, None]
        for rows in self._chunks(slice(0, len(self.design)), CHUNK):
            orders, curvature = self._orders(rows)
            flows = orders.shake(curvature, white(len(orders.marks)), white(len(curvature.alone)))
            self.design.part(rows).add_transposed(flows, kicks)
        if self.springs:
            self.springs.add_kicks(white(len(self.springs.later)), kicks[self.k :])
        return kicks

    def frozen(self) -> Self:
        """It shares no array that a later refit changes."""
        return replace(self, curvature=Curvature(*(each.copy() for each in self.curvature)))

    def _chunks(self, part: slice, size: int) -> list[slice]:
        starts = range(part.start, part.stop, size)
        return [whole(self.marks, slice(start, min(start + size, part.stop))) for start in starts]

    def _orders(self, rows: slice) -> tuple[Orders, Curvature]:
        return Orders(self.marks[rows]), Curvature(*(each[rows] for each in self.curvature))


class Local:
    """The inverse of each item's own block of the Hessian, as if all else were known."""

    def __init__(self, diagonal: Floats, springs: Springs | None) -> None:
        self._k = len(diagonal) - springs.nodes if springs else len(diagonal)
        self._over = 1 / diagonal[: self._k]
        self._chains = springs and Chains(springs, diagonal[self._k :])

    def solve(self, targets: Floats) -> Floats:
        columns, k = targets.reshape(len(targets), -1), self._k
        solution = columns.copy()
        solution[:k] *= self._over.astype(targets.dtype, copy=False)[:, None]
        if self._chains:
            self._chains.solve(solution[k:])
        return solution.reshape(targets.shape)

    @cached_property
    def variance(self) -> Floats:
        return np.concatenate([self._over, self._chains.variance]) if self._chains else self._over
