"""Put questions to whichever scheduler holds their board."""

import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from threading import Event, Lock, Thread

import msgspec

from duelrank.errors import Error
from duelrank.questions.memo import Memo
from duelrank.questions.wire import SCHEDULERS, Answer, Question, Reply, Request
from duelrank.storage.base import Store
from duelrank.storage.errors import Unavailable
from duelrank.storage.log import random_id

WAIT_SECONDS = 10.0
OPEN = 16  # different questions at once, for operators and again for everyone else
REPEAT_SECONDS = 0.05, 0.5  # until a question is sent again: at first, and at most


class Asker:
    """One for a process. Equal questions share one request, and an answer lasts as its version."""

    def __init__(self, store: Store, stop: Event) -> None:
        """Nobody waits on once `stop` is set."""
        self._store, self._box, self._stop, self._closed = store, random_id(), stop, Event()
        self._lock, self._memo = Lock(), Memo()
        self._open: dict[Request, Future[Answer]] = {}
        self._awaited: dict[Request, Future[Answer]] = {}  # what the listener fills in
        self._threads = ThreadPoolExecutor(2 * OPEN, "question")
        self._listener = Thread(target=self._listen, name="answers", daemon=True)

    def ask(self, question: Question, version: int) -> Future[Answer]:
        """About the ranking of this version, or a later one. Both may raise Unavailable."""
        request = self._request(question, version)
        with self._lock:
            if known := self._memo.get(request):
                done = Future[Answer]()
                done.set_result(known)
                return done
            if request not in self._open:
                if sum(each.question.operator == question.operator for each in self._open) >= OPEN:
                    raise Unavailable("too many questions are waiting; try again")
                if self._listener.ident is None:
                    self._listener.start()
                self._open[request] = self._threads.submit(self._pursue, request)
            return self._open[request]

    def close(self) -> None:
        self._closed.set()
        self._threads.shutdown()
        if self._listener.is_alive():
            self._listener.join()

    def _request(self, question: Question, version: int) -> Request:
        return Request(question, version, self._store.status(question.board).revision, self._box)

    def _pursue(self, request: Request) -> Answer:
        deadline, pause = time.monotonic() + WAIT_SECONDS, REPEAT_SECONDS[0]
        reply = self._awaited[request] = Future()
        try:
            while time.monotonic() < deadline and not self._stop.is_set():
                self._store.send(SCHEDULERS, msgspec.json.encode(request).decode())
                answered = wait([reply], pause).done
                # Options are read after the answer, since an item may have been hidden meanwhile.
                if self._request(request.question, request.version) != request:
                    raise Unavailable("the board's options have just changed; try again")
                if answered:
                    return self._remember(request, reply.result())
                pause = min(2 * pause, REPEAT_SECONDS[1])
            raise Unavailable("the board's scheduler has not answered yet; try again")
        finally:
            with self._lock:
                del self._open[request], self._awaited[request]

    def _remember(self, request: Request, answer: Answer) -> Answer:
        with self._lock:
            self._memo.put(msgspec.structs.replace(request, version=answer.version), answer)
        return answer

    def _listen(self) -> None:
        while not self._closed.is_set():
            with suppress(Error, msgspec.DecodeError):  # Those who wait see an outage themselves.
                for message in self._store.receive(self._box, self._closed):
                    reply = msgspec.json.decode(message, type=Reply)
                    if (awaited := self._awaited.get(reply.request)) and not awaited.done():
                        awaited.set_result(reply.answer)
            self._closed.wait(REPEAT_SECONDS[1])
