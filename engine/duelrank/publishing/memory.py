"""What a reader keeps between requests has a size, and the least recently used goes first."""

import time
from collections import OrderedDict
from collections.abc import Hashable
from threading import Lock
from typing import Generic, TypeVar

Value = TypeVar("Value")

IDLE_SECONDS = 600.0  # after which a value goes, even if there is room


class Memory(Generic[Value]):
    """Safe to share between threads. The newest value stays, whatever its size."""

    def __init__(self, most: int) -> None:
        self._lock, self._room = Lock(), most
        self._held: OrderedDict[Hashable, tuple[Value, int, float]] = OrderedDict()

    def get(self, key: Hashable) -> Value | None:
        with self._lock:
            self._trim(now := time.monotonic())
            if (found := self._held.get(key)) is None:
                return None
            self._held[key] = found[0], found[1], now
            self._held.move_to_end(key)
            return found[0]

    def put(self, key: Hashable, value: Value, size: int) -> None:
        with self._lock:
            if old := self._held.pop(key, None):
                self._room += old[1]
            self._held[key], self._room = (value, size, now := time.monotonic()), self._room - size
            self._trim(now)

    def _trim(self, now: float) -> None:
        while self._held:
            key, (_, size, used) = next(iter(self._held.items()))
            if now - used < IDLE_SECONDS and (self._room >= 0 or len(self._held) == 1):
                return
            del self._held[key]
            self._room += size
