"""What every child would spend seconds on, done once in the process that they are forked from.

Nothing here may use polars, whose threads do not survive a fork.
"""

import gc

import pytest  # noqa: F401
from numba.core.registry import cpu_target

import duelrank.storage.redis.store  # noqa: F401
import tests.faults.child  # noqa: F401

cpu_target.target_context.refresh()
gc.freeze()
