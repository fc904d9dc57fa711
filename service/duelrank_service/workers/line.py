"""The connection between a worker process and its parent."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from threading import Condition, Thread
from typing import Any, Literal

Word = Literal["ring", "stop", "scrape", "metrics"]

PAUSE_SECONDS = 0.004  # after a word, so that a flood of writes rings a few hundred times a second


class Line:
    """Sending never blocks, even if the other end is frozen: a word replaces its unsent repeat."""

    def __init__(self, connection: Connection) -> None:
        self.rung: Callable[[], None] = lambda: None  # called when the other end rings
        self._connection, self._changed, self._ended = connection, Condition(), False
        self._unsent: dict[Word, Any] = {}
        self._sender = Thread(target=self._send_all, name="line", daemon=True)
        self._sender.start()

    def ring(self) -> None:
        self.send("ring")

    def send(self, word: Word, content: Any = None) -> None:
        with self._changed:
            self._unsent[word] = content
            self._changed.notify()

    def receive(self) -> Iterator[tuple[Word, Any]]:
        """Every word but a ring, until the other process ends."""
        with suppress(EOFError, OSError):
            while True:
                word, content = self._connection.recv()
                if word == "ring":
                    self.rung()
                else:
                    yield word, content
        with self._changed:
            self._ended = True
            self._changed.notify()
        self._sender.join()
        self._connection.close()

    def _send_all(self) -> None:
        with suppress(OSError):
            while not self._ended:
                with self._changed:
                    self._changed.wait_for(lambda: self._unsent or self._ended)
                    unsent, self._unsent = self._unsent, {}
                for message in unsent.items():
                    self._connection.send(message)
                time.sleep(PAUSE_SECONDS)
