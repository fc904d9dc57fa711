"""Orders of single items as the weighted pairs that the spectral walk runs on.

Each choice moves the walk from every side that is left to the one chosen, at 2 / (sides left):
Maystre and Grossglauser, "Fast and accurate inference of Plackett-Luce models" (2015). Between
equals those pairs hold just the order's information, so their errors are the order's too.
"""

import numpy as np

from duelrank.arrays.compiled import Floats, Ints, kernel
from duelrank.arrays.index import Index, pair_keys
from duelrank.models.orders import CLOSES, ENDS_TIER, OPENS, PLACED
from duelrank.solve.graph import Graph
from duelrank.solve.joint.contests import Contests

PAIRS = 1 << 20  # made at a time, unless one side has more


def as_pairs(contests: Contests) -> Graph:
    graph, edges, row, none = Graph(0), Index(), 0, np.zeros(0)
    results = contests.count, contests.won, contests.lost, contests.ties
    while row < contests.m:
        room = min(PAIRS, contests.m * contests.n) + len(contests.members)
        ends, counts = np.empty((2, room), np.int32), np.zeros((room, 4))
        row, made = _break(
            contests.marks, contests.design.start, contests.members, *results, row, ends, counts
        )
        a, b = ends[:, :made]
        edge, _ = edges.add(pair_keys(np.minimum(a, b), np.maximum(a, b)))
        graph.add(contests.n, edge, a, b, counts[:made], none, np.zeros((0, 0)))
    return graph


@kernel
def _break(
    marks: Ints,
    start: Ints,
    members: Ints,
    count: Floats,
    won: Floats,
    lost: Floats,
    ties: Floats,
    row: int,
    ends: Ints,
    counts: Floats,
) -> tuple[int, int]:
    """From `row` on, while there is room. Returns the next row, and the pairs made."""
    made = 0
    while row < len(marks) and made + len(members) <= len(counts):
        if marks[row] == OPENS:
            ends[0, made], ends[1, made] = members[start[row]], members[start[row] + 1]
            counts[made, 0], counts[made, 1] = won[row] - ties[row] / 2, lost[row] - ties[row] / 2
            counts[made, 2], made = ties[row], made + 1
        elif marks[row] & PLACED:
            first = last = end = row
            while not marks[first] & OPENS and not marks[first - 1] & ENDS_TIER:
                first -= 1
            while not marks[last] & ENDS_TIER:
                last += 1
            while not marks[end] & CLOSES:
                end += 1
            # A tied side is chosen at any of its tier's turns, and of two, one before the other.
            rate = tied = 0.0
            for turn in range(first, last + 1):
                each = 2 * count[row] / (end + 1 - turn) / (last + 1 - first)
                rate, tied = rate + each, tied + 2 * each * (last - turn) / max(last - first, 1)
            for other in range(row + 1, end + 1):
                ends[0, made], ends[1, made] = members[start[row]], members[start[other]]
                counts[made, 0 if other > last else 2] = rate if other > last else tied
                made += 1
        row += 1
    return row, made
