"""How widely true scores are spread, by expectation propagation (Minka, 2001).

With few games an item, the likelihood is far from normal, and Laplace's approximation makes the
field look up to seven times narrower than it is. Here each score keeps a mean and a variance, and
each edge a normal stand-in for its likelihood that gives its margin the right two moments.

Every sweep updates all edges at once, from a fixed start. So the result depends on the tallies
alone, and smoothly, even where it stops short of convergence.
"""

from dataclasses import dataclass

import numpy as np

from duelrank.arrays.compiled import ALL, Floats, Ints, dot, kernel, sum_shares
from duelrank.models.likelihood import dispersion
from duelrank.solve.design import Pairs
from duelrank.solve.features import Features
from duelrank.solve.graph import Graph

# Scores, and their sum of squares, that are believed before any result. They steady small boards,
# and lean to a wide field, since too narrow a one would make intervals too narrow.
BELIEF = (1.0, 3.0)
WIDEST = 6.0  # the spread of scores. An order without any upset would stretch without limit.
BLOCK = 256  # edges
STRIDE = 6.0  # the most that a sweep may move a margin, where heavy results contradict it
MOST_SWEEPS = 60
STILL = 0.004  # It stops once a sweep moves the means, and λ, by less than this share.

# An edge's columns. Each normal is a precision, and that times a mean.
TO_A, TO_B, OWN = 0, 2, 4


@dataclass(frozen=True)
class Posterior:
    ridge: float  # the λ that the evidence favours
    means: Floats  # (n,)
    margins: Floats  # (m,) at those means, with the features' part
    curvature: Floats  # (m,) of each edge's stand-in
    slope: Floats  # (m,) of each edge's stand-in, at its margin


def propagate(graph: Graph, features: Features) -> Posterior:
    pairs = features.design(graph)
    x = pairs.x[:, features.usable]
    effects, shift = np.zeros(x.shape[1]), np.zeros(0)
    edges = np.zeros((-(-graph.m // BLOCK), 6, BLOCK), np.float32)  # Sweeps wait on memory.
    items: Floats = np.zeros((graph.n + 1, 2))
    means: Floats = np.zeros(graph.n)
    ridge = noise = 1.0  # Ties make results less noisy, which counts as more of them.

    def share(part: slice) -> Floats:
        blocks = slice(-(-part.start // BLOCK), -(-part.stop // BLOCK))
        rows, totals = slice(blocks.start * BLOCK, blocks.stop * BLOCK), np.zeros_like(items)
        results = graph.won[rows], graph.lost[rows], shift[rows]
        _sweep(
            graph.a[rows], graph.b[rows], *results, items, ridge, 1 / noise, edges[blocks], totals
        )
        return totals

    def stand_ins() -> tuple[Floats, Floats, Floats]:
        margins = Pairs(graph.a, graph.b, x).predict(np.concatenate([effects, means]), ALL)
        curvature, pull = (edges[:, row].ravel()[: graph.m] for row in (OWN, OWN + 1))
        return margins, curvature.astype(np.float64), pull - curvature * margins

    for _ in range(MOST_SWEEPS):
        items, before, was = sum_shares(share, graph.m), means, ridge
        ridge, used = _best_ridge(items[:-1], ridge, BELIEF), noise
        noise = dispersion(graph.tied, items[-1, 0] * used)
        means = items[:-1, 1] / (items[:-1, 0] + ridge)
        if x.size:
            _, curvature, slope = stand_ins()
            hessian = x.T @ (x * curvature[:, None]) + np.diag(features.precision[features.usable])
            step = np.linalg.solve(hessian, slope @ x)
            effects = effects + step * STRIDE / np.abs(x @ step).max(initial=STRIDE)
            shift = x @ effects
        moved = dot(means - before, means - before)
        if moved <= STILL**2 * dot(means, means) and abs(ridge / was - 1) < STILL:
            break
    margins, curvature, slope = stand_ins()
    return Posterior(ridge * used, means, margins, curvature * used, slope * used)


@kernel
def _sweep(
    a: Ints,
    b: Ints,
    won: Floats,
    lost: Floats,
    shift: Floats,
    items: Floats,
    ridge: float,
    worth: float,
    blocks: Floats,
    totals: Floats,
) -> None:
    """Update each edge, and add what it tells its items to `totals`.

    The last row of that sums the variance which the results had before they were seen. Looking
    items up apart from the arithmetic lets the processor do that for many edges at once.
    """
    seen = np.zeros((7, BLOCK))
    for block in range(len(blocks)):
        start, edges = block * BLOCK, blocks[block]
        count = min(BLOCK, len(a) - start)
        seen[5:] = 0
        for k in range(count):
            e = np.uint32(start + k)
            i, j = np.uint32(a[e]), np.uint32(b[e])
            seen[TO_A, k], seen[TO_A + 1, k] = items[i, 0], items[i, 1]
            seen[TO_B, k], seen[TO_B + 1, k] = items[j, 0], items[j, 1]
            seen[4, k], seen[5, k] = shift[e] if len(shift) else 0.0, worth * (won[e] - lost[e])
            seen[6, k] = worth * (won[e] + lost[e])
        _update(seen.ravel(), ridge, edges.ravel())
        information = 0.0
        for k in range(count):
            i, j = np.uint32(a[np.uint32(start + k)]), np.uint32(b[np.uint32(start + k)])
            totals[i, 0] += edges[TO_A, k]
            totals[i, 1] += edges[TO_A + 1, k]
            totals[j, 0] += edges[TO_B, k]
            totals[j, 1] += edges[TO_B + 1, k]
            information += seen[6, k]
        totals[-1, 0] += information


@kernel
def _update(seen: Floats, ridge: float, edges: Floats) -> None:
    for k in range(BLOCK):
        offset, lead, games = seen[4 * BLOCK + k], seen[5 * BLOCK + k], seen[6 * BLOCK + k]
        # Each item, and then their margin, as the other edges see it.
        variance_a = 1 / (max(seen[k] - edges[k], 0.0) + ridge)
        variance_b = 1 / (max(seen[2 * BLOCK + k] - edges[2 * BLOCK + k], 0.0) + ridge)
        mean_a = (seen[BLOCK + k] - edges[BLOCK + k]) * variance_a
        mean_b = (seen[3 * BLOCK + k] - edges[3 * BLOCK + k]) * variance_b
        mean, variance, count = mean_a - mean_b + offset, variance_a + variance_b, max(games, 1.0)
        # The same as one of the edge's games sees it, given the others.
        others = variance * (1 - 1 / count)
        shrink = 1 / (1 + others * edges[4 * BLOCK + k])
        mean, variance = (mean + others * edges[5 * BLOCK + k]) * shrink, variance * shrink

        # Averaged over that margin, the game is logistic with a flatter slope (MacKay, 1992).
        flat = 1 / np.sqrt(1 + np.pi / 8 * variance)
        edge = _tanh(flat * mean / 2)  # p - q
        chance = games * (1 - edge * edge) / 4
        slope, bend = flat * (lead - games * edge) / 2, flat * flat * chance
        gain = count / (count - bend * variance)
        own = max(bend * gain, abs(slope) / STRIDE - 1 / variance)  # The second bounds the move.
        pull = slope * gain + mean * own
        edges[4 * BLOCK + k], edges[5 * BLOCK + k], seen[6 * BLOCK + k] = own, pull, chance

        pull -= own * offset
        to_a, to_b = 1 / (1 + own * variance_b), 1 / (1 + own * variance_a)
        edges[k], edges[BLOCK + k] = own * to_a, (own * mean_b + pull) * to_a
        edges[2 * BLOCK + k], edges[3 * BLOCK + k] = own * to_b, (own * mean_a - pull) * to_b


@kernel
def _tanh(x: float) -> float:
    """To 1e-4, by doubling a small angle: a call to the maths library would serialize the loop."""
    small = min(max(x, -12.0), 12.0) / 8
    top, bottom = small * (15 + small * small), 15 + 6 * small * small
    for _ in range(3):
        top, bottom = 2 * top * bottom, top * top + bottom * bottom
    return top / bottom


@kernel
def _best_ridge(items: Floats, ridge: float, belief: tuple[float, float]) -> float:
    """A few rounds of MacKay's λ ← (well-determined scores) / ‖means‖²."""
    for _ in range(5):
        determined, square = belief
        for item in range(len(items)):
            variance = 1 / (items[item, 0] + ridge)
            determined += items[item, 0] * variance
            square += (items[item, 1] * variance) ** 2
        ridge = np.hypot(determined / square, WIDEST**-2)
    return ridge
