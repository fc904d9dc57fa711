"""The views of a board take turns at slow work, and together spend a small share of the time."""

import math
import time
from threading import Lock

SHARE = 0.1
LONGEST = 30.0  # seconds that a view waits, and then it only lets the work in hand finish


class Pace:
    def __init__(self) -> None:
        self._lock = Lock()
        self._queue: dict[object, float] = {}  # since when each has waited
        self._started = 0.0
        self._free_at = 0.0

    def take_turn(self, who: object) -> bool:
        """Join the queue. If this returns True, do the work and then call `finish`."""
        with self._lock:
            now = time.monotonic()
            overdue = now - self._queue.setdefault(who, now) >= LONGEST
            # Whoever is ahead gets twice as long to take an overdue turn, and is then passed.
            first = next(iter(self._queue)) is who or now - self._queue[who] >= 2 * LONGEST
            if not first or self._free_at == math.inf or (now < self._free_at and not overdue):
                return False
            del self._queue[who]
            self._started, self._free_at = now, math.inf
            return True

    def finish(self) -> None:
        with self._lock:
            self._free_at = self._started + (time.monotonic() - self._started) / SHARE

    def leave(self, who: object) -> None:
        with self._lock:
            self._queue.pop(who, None)
