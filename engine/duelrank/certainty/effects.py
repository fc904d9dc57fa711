"""The errors of effects, and what they share with those of scores."""

from typing import NamedTuple, Self

import numpy as np

from duelrank.arrays.compiled import Floats


class Effects(NamedTuple):
    """Before dispersion."""

    covariance: Floats  # (k, k)
    cross: Floats  # (n, k) with the scores
    loading: Floats  # (n, j); the scores' covariance is the inverse's plus loading · loadingᵀ

    @classmethod
    def none(cls, n: int) -> Self:
        return cls(np.zeros((0, 0)), np.zeros((n, 0)), np.zeros((n, 0)))
