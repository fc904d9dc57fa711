"""The answers that were used last."""

from collections.abc import Hashable

from duelrank.questions.wire import Answer

CHARACTERS = 16 << 20
OVERHEAD = 16 << 10  # counted for each answer, since its question can be that long


class Memo:
    """Not safe between threads."""

    def __init__(self) -> None:
        self._answers: dict[Hashable, Answer] = {}
        self._size = 0

    def get(self, key: Hashable) -> Answer | None:
        if answer := self._drop(key):
            self.put(key, answer)
        return answer

    def put(self, key: Hashable, answer: Answer) -> None:
        self._drop(key)
        self._answers[key] = answer
        self._size += OVERHEAD + len(answer.text)
        while self._size > CHARACTERS:
            self._drop(next(iter(self._answers)))

    def _drop(self, key: Hashable) -> Answer | None:
        if answer := self._answers.pop(key, None):
            self._size -= OVERHEAD + len(answer.text)
        return answer
