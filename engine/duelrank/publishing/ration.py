"""How often a view may have an edition, which costs more than a small board's refit."""

import math
import random
import time

QUIET_SECONDS = 1.0  # without a head, after which an edition is free
BUSY_SECONDS = 4.0, 8.0  # between the others; random, so that boards do not fall into step
SAVED_SECONDS = 40.0  # for which those can be saved up, so that a short burst waits for none


class Ration:
    def __init__(self) -> None:
        self._head_at = self._spent_until = -math.inf

    @property
    def allows(self) -> bool:
        return self._quiet or time.monotonic() >= self._spent_until

    def spend(self) -> None:
        if not self._quiet:
            since = max(self._spent_until, time.monotonic() - SAVED_SECONDS)
            self._spent_until = since + random.uniform(*BUSY_SECONDS)

    def note_head(self) -> None:
        self._head_at = time.monotonic()

    @property
    def _quiet(self) -> bool:
        return time.monotonic() - self._head_at >= QUIET_SECONDS
