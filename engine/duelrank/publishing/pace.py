"""The views of a board take turns at slow work, and together spend a small share of the time."""

import time
from threading import Lock

SHARE = 0.1


class Pace:
    def __init__(self) -> None:
        self._lock = Lock()
        self._queue: dict[object, None] = {}
        self._started = 0.0
        self._free_at = 0.0

    def take_turn(self, who: object) -> bool:
        """Join the queue. If this returns True, do the work and then call `finish`."""
        with self._lock:
            self._queue.setdefault(who)
            now = time.monotonic()
            if now < self._free_at or next(iter(self._queue)) is not who:
                return False
            del self._queue[who]
            self._started, self._free_at = now, float("inf")
            return True

    def finish(self) -> None:
        with self._lock:
            self._free_at = self._started + (time.monotonic() - self._started) / SHARE

    def leave(self, who: object) -> None:
        with self._lock:
            self._queue.pop(who, None)
