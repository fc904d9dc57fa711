"""Answer questions about the boards that a scheduler holds, beside their refits."""

import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from threading import Condition, Event

import msgspec

from duelrank.errors import Error
from duelrank.questions.kinds import Document, OfRanking, OfTallies
from duelrank.questions.memo import Memo
from duelrank.questions.wire import Answer, Question, Reply, Request
from duelrank.scheduler.shown import Shown
from duelrank.scheduler.worker import Worker
from duelrank.storage.errors import StoreError
from duelrank.storage.messages import Messages

log = logging.getLogger(__name__)

WAITING = 64  # requests in a queue, from operators and again from everyone else
STALE_SECONDS = 2.0  # A request that was not repeated for this long has been given up.
SHARE = 0.15  # of the time, that a desk may work while any board is busy
BURST_SECONDS = 5.0  # for which it can save that share up
# An answer that took this long is given for ten times as long, though newer rankings come.
# Otherwise a busy board would outrun every answer that took longer than its asker waits.
COSTLY_SECONDS, COSTLY_LIFE = 2.0, 10
POLL_SECONDS = 0.1


class Desk:
    """Answers one request at a time, operators' first. Quick and slow kinds have a desk each."""

    def __init__(self, store: Messages, workers: Mapping[str, Worker]) -> None:
        self._store, self._workers, self._memo = store, workers, Memo()
        self._changed, self._free_at = Condition(), 0.0
        # For operators and for others: each request, and when it was last heard.
        self._queues: dict[bool, dict[Request, float]] = {True: {}, False: {}}
        self._costly: dict[tuple[Question, str], float] = {}  # until when those are given

    def take(self, request: Request) -> None:
        """One that finds the queue full is dropped. Its asker repeats it for a while."""
        if self._recall(request):  # It waits for neither the work in hand nor the rest after that.
            return
        with self._changed:
            queue = self._queues[request.question.operator]
            if request in queue or len(queue) < WAITING:
                queue[request] = time.monotonic()
                self._changed.notify()

    def run(self, stop: Event) -> None:
        while not stop.is_set():
            if time.monotonic() < self._free_at and self._busy():
                stop.wait(min(POLL_SECONDS, self._free_at - time.monotonic()))
            elif request := self._next():
                started = time.monotonic()
                self._serve(request)
                since = min(max(self._free_at, started - BURST_SECONDS), started)
                self._free_at = since + (time.monotonic() - started) / SHARE

    def _busy(self) -> bool:
        return any(worker.busy for worker in list(self._workers.values()))

    def _next(self) -> Request | None:
        with self._changed:
            self._changed.wait_for(lambda: any(self._queues.values()), POLL_SECONDS)
            for queue in self._queues.values():
                while queue:
                    if time.monotonic() - queue.pop(request := next(iter(queue))) < STALE_SECONDS:
                        return request
        return None

    def _serve(self, request: Request) -> None:
        """Says nothing while the worker is behind the asker, who will ask again."""
        if self._recall(request) or not (found := self._find(request)):
            return
        key, started = (request.question, request.revision), time.monotonic()
        if (answer := _answer(request, *found)) is None:
            return
        with self._changed:
            self._memo.put(key, answer)
            self._costly = {each: until for each, until in self._costly.items() if until > started}
            if (took := time.monotonic() - started) > COSTLY_SECONDS:
                self._costly[key] = started + took * (1 + COSTLY_LIFE)
        self._reply(request, answer, found[1])

    def _recall(self, request: Request) -> bool:
        """Send the answer if it is known and still stands, and say whether it was."""
        if not (found := self._find(request)):
            return False
        (shown, worker), key = found, (request.question, request.revision)
        with self._changed:
            answer, costly = self._memo.get(key), time.monotonic() < self._costly.get(key, 0)
        if answer is None or not (costly or answer.version == shown.version):
            return False
        self._reply(request, answer, worker)
        return True

    def _find(self, request: Request) -> tuple[Shown, Worker] | None:
        worker = self._workers.get(request.question.board)
        return (shown, worker) if worker and (shown := worker.showing.find(request)) else None

    def _reply(self, request: Request, answer: Answer, worker: Worker) -> None:
        if worker.showing.revision == request.revision:  # Else it may hold a name since erased.
            with suppress(StoreError):  # The asker sees an outage for itself.
                self._store.send(request.box, msgspec.json.encode(Reply(request, answer)).decode())


def _answer(request: Request, shown: Shown, worker: Worker) -> Answer | None:
    question = request.question
    kind: OfRanking | OfTallies = question.kind
    stamp: Document = {"board": question.board, "view": question.view}
    try:
        kind.check(shown.ranking)
        if isinstance(kind, OfRanking):
            found = kind.answer(shown.ranking)
        elif copy := worker.copy(request, STALE_SECONDS):
            shown, ledger = copy
            found = kind.answer(shown.view_of(ledger))
        else:
            return None
        document = {**stamp, "version": shown.version, **found}
        return Answer(shown.version, msgspec.json.encode(document).decode())
    except Error as error:
        return Answer.refusing(shown.version, error)
    except Exception:
        log.exception("could not answer a question", extra=stamp)
        return Answer.refusing(shown.version, Error("the scheduler failed; its log says why"))
