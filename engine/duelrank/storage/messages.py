"""The part of a store through which its processes talk. None of it is a board's content."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from threading import Event


class Messages(ABC):
    """A message may be lost or come twice, so whoever needs an answer sends it again."""

    @abstractmethod
    def send(self, box: str, message: str) -> None: ...

    @abstractmethod
    def receive(self, box: str, stop: Event) -> Iterator[str]:
        """Yield what is sent to a box from now until `stop`. Every receiver gets all of it."""
