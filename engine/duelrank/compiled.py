"""Array types, and the decorator for the few loops that numpy cannot express."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Keys = NDArray[np.uint64]
Mask = NDArray[np.bool_]

# What rounding leaves of a sum of weights that was taken back. Real weights are larger.
DUST = 1e-10

Loop = TypeVar("Loop", bound=Callable[..., Any])


def kernel(loop: Loop) -> Loop:
    """Compile a loop on first use, and keep the machine code for later runs."""
    return cast(Loop, numba.njit(cache=True, nogil=True, error_model="numpy")(loop))
