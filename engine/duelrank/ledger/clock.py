"""The present, for telling which events are yet to come."""

import time

from duelrank.options import DAY

DRIFT = 60.0  # seconds by which the two clocks may part without that being a jump
PROBATION = DAY  # for which a jump must stand before anything irreversible follows it


class Clock:
    def __init__(self) -> None:
        self._offset = time.time() - time.monotonic()
        self._jumped_at: float | None = None

    def now(self) -> int:
        return int(time.time())

    def surely_past(self) -> int:
        """The present, less any recent jump ahead."""
        wall, steady = time.time(), time.monotonic()
        if wall - steady <= self._offset + DRIFT:
            self._jumped_at = None
            return int(wall)
        if self._jumped_at is None:
            self._jumped_at = steady
        elif steady - self._jumped_at > PROBATION:
            self._offset = wall - steady
        return int(steady + self._offset)


CLOCK = Clock()  # One for the process, so that a board that is loaded after a jump knows of it.
