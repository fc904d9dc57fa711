"""Array types, and the decorator for the few loops that numpy cannot express."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]  # double, except where a comment says why not
Ints = NDArray[np.integer[Any]]  # 32 bits for items and edges
Keys = NDArray[np.uint64]
Mask = NDArray[np.bool_]
Rows = Ints | slice  # some rows of an array

ALL = slice(None)

# What rounding leaves of a sum of weights that was taken back. Real weights are larger.
DUST = 1e-10

Loop = TypeVar("Loop", bound=Callable[..., Any])
Result = TypeVar("Result")

SHARE = 150_000  # the fewest rows that repay a thread
THREADS = min(os.cpu_count() or 1, 8)


def pick(array: NDArray[Any], rows: Rows) -> NDArray[Any]:
    """array[rows], several times quicker for a list of rows."""
    if isinstance(rows, slice):
        return array[rows]
    if array.size and not array.strides[0]:  # one row, broadcast
        return np.broadcast_to(array[0], (len(rows), *array.shape[1:]))
    return array.take(rows, axis=0)


def dot(left: Floats, right: Floats) -> Floats:
    """Column by column. BLAS would wake its threads for each of these small products."""
    return np.asarray(np.einsum("i...,i...->...", left, right))


def ramp(value: float, low: float, high: float) -> float:
    """From 0 at `low` to 1 at `high`, in place of a switch."""
    return min(max((value - low) / (high - low), 0.0), 1.0)


def in_shares(work: Callable[[slice], Result], rows: int, each: int = 1) -> list[Result]:
    """Split `rows` between threads, which kernels let run together. Results come in order.

    Each row is as much work as `each` edges.
    """
    count = max(1, min(THREADS, rows, rows * each // SHARE))
    first, *others = (slice(rows * k // count, rows * (k + 1) // count) for k in range(count))
    if not others:
        return [work(first)]
    results = _pool(os.getpid()).map(work, others)
    return [work(first), *results]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a fork keeps no threads."""
    return ThreadPoolExecutor(THREADS, "share")


def sum_shares(work: Callable[[slice], Floats], rows: int) -> Floats:
    total, *others = in_shares(work, rows)
    for other in others:
        total += other
    return total


def kernel(loop: Loop) -> Loop:
    """Compile a loop on first use, and keep the machine code for later runs."""
    compiled = numba.njit(nogil=True, error_model="numpy")(loop)
    with suppress(RuntimeError):  # Nowhere is writable, so every run compiles.
        compiled.enable_caching()
    return cast(Loop, compiled)
