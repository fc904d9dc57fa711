"""How much of a ranking is signal."""

import numpy as np

from duelrank.arrays.compiled import Floats, dot


def reliability(scores: Floats, errors: Floats, from_data: Floats) -> float:
    """The share of the scores' variance that is real: how two such data sets would correlate.

    Of an error's variance, only the share `from_data` is noise in the score. The rest is what
    the prior has shrunk away.
    """
    spread = float(np.var(scores)) * len(scores)
    return max(1 - float(dot(errors * from_data, errors)) / spread, 0.0) if spread else 0.0
