"""The sparse design, in which a row adds up some scores and takes away others."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from duelrank.arrays.compiled import ALL, Floats, Ints, Rows, kernel, pick
from duelrank.solve.linear.laplacian import Laplacian


@dataclass(frozen=True)
class Teams:
    """η = Σ θ[members[start:against]] − Σ θ[members[against:stop]] + x·β, for each row.

    A duel is one row. An order has a row for each side, with nobody against it.
    """

    start: Ints  # (m,)
    against: Ints  # (m,)
    stop: Ints  # (m,)
    members: Ints  # the score that each stands for: an item's, or under drift a node's
    x: Floats  # (m, k)

    def __len__(self) -> int:
        return len(self.start)

    def part(self, rows: Rows) -> Self:
        start, against, stop = (pick(each, rows) for each in (self.start, self.against, self.stop))
        return replace(self, start=start, against=against, stop=stop, x=pick(self.x, rows))

    def predict(self, theta: Floats, rows: Rows = ALL) -> Floats:
        return self.part(rows).times(theta[:, None])[:, 0]

    def times(self, vectors: Floats) -> Floats:
        """X times (p, s) vectors."""
        k = self.x.shape[1]
        eta = self._gather(vectors[k:], -1)
        if k:
            eta += self.x.astype(vectors.dtype, copy=False) @ vectors[:k]
        return eta

    def add_transposed(self, flows: Floats, product: Floats) -> None:
        """Add Xᵀ times (m, s) flows to a (p, s) product."""
        k = self.x.shape[1]
        product[:k] += self.x.T.astype(flows.dtype, copy=False) @ flows
        self._scatter(flows, np.full(flows.shape[1], -1, flows.dtype), product[k:])

    def over_members(self, values: Floats) -> Floats:
        """Each row's sum of a value that its members have, on whichever side."""
        return self._gather(values[:, None], 1)[:, 0]

    def reach(self, step: Floats) -> float:
        return float(np.abs(self.predict(step)).max(initial=0))

    def accumulate(self, rows: Rows, slope: Floats, curvature: Floats, totals: Floats) -> None:
        part, k = self.part(rows), self.x.shape[1]
        totals[:k, 0] += np.einsum("e,ek->k", slope, part.x)
        totals[:k, 1] += np.einsum("e,ek,ek->k", curvature, part.x, part.x)
        part._scatter(np.stack([slope, curvature], axis=1), np.array([-1.0, 1.0]), totals[k:])

    def skeleton(self, opens: Ints, weight: Floats, ridge: Floats) -> Laplacian:
        """A ring through the members of each contest, given the rows that open one.

        It is exact for two single items, and otherwise has the Hessian's slow modes.
        """
        sizes = self.stop - self.start
        each, first = np.repeat(weight, sizes), self.start[opens]
        last = np.append(first[1:], len(each)) - 1
        members = self.members[: len(each)]
        following = np.roll(members, -1)
        following[last] = members[first]
        return Laplacian.of(members, following, each / 2, ridge)

    def _gather(self, values: Floats, sign: int) -> Floats:
        return _gather(
            self.start, self.against, self.stop, self.members, values, sign, _lanes(values)
        )

    def _scatter(self, flows: Floats, signs: Floats, totals: Floats) -> None:
        _scatter(
            self.start, self.against, self.stop, self.members, flows, signs, totals, _lanes(flows)
        )


def _lanes(values: Floats) -> tuple[int, ...] | None:
    """A tuple's length is in its type, so a kernel for one or two columns has no inner loop."""
    return (0,) * values.shape[1] if values.shape[1] <= 2 else None


@kernel
def _gather(
    start: Ints,
    against: Ints,
    stop: Ints,
    members: Ints,
    values: Floats,
    sign: int,
    lanes: tuple[int, ...] | None,
) -> Floats:
    width = values.shape[1] if lanes is None else len(lanes)
    sums = np.zeros((len(start), width), values.dtype)
    for row in range(len(start)):
        for k in range(np.uint32(start[row]), np.uint32(stop[row])):
            member, factor = np.uint32(members[k]), np.float32(1 if k < against[row] else sign)
            for s in range(width):
                sums[row, s] += factor * values[member, s]
    return sums


@kernel
def _scatter(
    start: Ints,
    against: Ints,
    stop: Ints,
    members: Ints,
    flows: Floats,
    signs: Floats,
    totals: Floats,
    lanes: tuple[int, ...] | None,
) -> None:
    width = flows.shape[1] if lanes is None else len(lanes)
    for row in range(len(start)):
        for k in range(np.uint32(start[row]), np.uint32(against[row])):
            member = np.uint32(members[k])
            for s in range(width):
                totals[member, s] += flows[row, s]
        for k in range(np.uint32(against[row]), np.uint32(stop[row])):
            member = np.uint32(members[k])
            for s in range(width):
                totals[member, s] += signs[s] * flows[row, s]
