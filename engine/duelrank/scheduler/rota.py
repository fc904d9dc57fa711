"""Give boards their turns as they come due. Only a board that is taking its turn has a thread."""

import heapq
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from threading import Condition, Thread
from typing import NamedTuple

# Turns share one interpreter, so more at once would only make each longer. A second one uses the
# time for which the first waits for the store.
LANES = 2
SLOW_SECONDS = 0.05  # after which a turn goes on outside the lanes, and holds up no other


class Rest(NamedTuple):
    """The seconds until a board's next turn."""

    least: float  # even if it is woken
    most: float


@dataclass
class _Place:
    turn: Callable[[], Rest | None]
    ready: float = 0.0  # the end of its least rest
    due: float = math.inf
    woken: bool = False  # since its last turn began
    hurried: bool = False  # It gets no more rest.


class Rota:
    """Any thread may call it. A board leaves when its turn returns None, and `left` is called."""

    def __init__(self, left: Callable[[], object]) -> None:
        self._left, self._changed, self._closed = left, Condition(), False
        self._places: dict[str, _Place] = {}
        self._queue: list[tuple[float, str]] = []  # a heap, with times that were since replaced
        self._running: dict[str, float] = {}  # and when each began

    def __contains__(self, board: str) -> bool:
        return board in self._places

    def add(self, board: str, turn: Callable[[], Rest | None]) -> None:
        with self._changed:
            self._places[board] = _Place(turn)
            self.wake(board)

    def wake(self, board: str, hurry: bool = False) -> None:
        with self._changed:
            if place := self._places.get(board):
                place.woken, place.hurried = True, place.hurried or hurry
                if board not in self._running:
                    self._book(board, max(time.monotonic(), 0 if hurry else place.ready))

    def run(self) -> None:
        """Start turns until `close`."""
        with self._changed:
            while not self._closed:
                now, recent = time.monotonic(), [*self._running.values()][-LANES:]
                free = recent[0] + SLOW_SECONDS if len(recent) == LANES else now
                if not self._queue:
                    self._changed.wait()
                elif (start := max(free, self._queue[0][0])) > now:
                    self._changed.wait(start - now)
                else:
                    self._start(*heapq.heappop(self._queue))

    def close(self, patience: float) -> None:
        """First wait up to so many seconds for every board to leave."""
        with self._changed:
            self._changed.wait_for(lambda: not self._places, patience)
            self._closed = True
            self._changed.notify_all()

    def _book(self, board: str, due: float) -> None:
        if due < self._places[board].due:
            self._places[board].due = due
            heapq.heappush(self._queue, (due, board))
            self._changed.notify_all()

    def _start(self, due: float, board: str) -> None:
        if (place := self._places.get(board)) and place.due == due:
            place.due, place.woken, self._running[board] = math.inf, False, time.monotonic()
            Thread(target=self._take, args=(board, place), name="turn", daemon=True).start()

    def _take(self, board: str, place: _Place) -> None:
        rest = None
        try:
            rest = place.turn()
        finally:
            with self._changed:
                del self._running[board]
                self._changed.notify_all()
                if rest is None:
                    del self._places[board]
                    self._left()
                else:
                    now = time.monotonic()
                    place.ready = now + (0 if place.hurried else rest.least)
                    self._book(board, place.ready if place.woken else now + rest.most)
