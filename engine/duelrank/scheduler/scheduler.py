"""Hold a fair share of a store's boards, with a worker for each."""

import logging
import math
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Event, Thread

import msgspec

from duelrank.errors import Error, OptionError
from duelrank.questions.kinds import OfRanking
from duelrank.questions.wire import SCHEDULERS, Request
from duelrank.scheduler.desk import Desk
from duelrank.scheduler.rota import Rota
from duelrank.scheduler.worker import Worker
from duelrank.storage.base import Store
from duelrank.storage.errors import StoreError, Unavailable
from duelrank.storage.leases import scheduler_name

log = logging.getLogger(__name__)

BEATS = 6  # in the life of a lease
AUDITS = 8  # of other schedulers' boards, in each beat
DRAIN_SECONDS = 20.0


def share(boards: int, alive: Sequence[str], scheduler: str) -> int:
    """How many boards a scheduler should hold. The older ones take the remainder."""
    each, remainder = divmod(boards, len(alive))
    return each + (alive.index(scheduler) < remainder)


@contextmanager
def _outlasting() -> Iterator[None]:
    """For work that the next beat does again. The heartbeat itself reports an outage."""
    try:
        yield
    except Unavailable:
        pass
    except Exception as error:
        log.warning(
            "will retry", extra={"cause": str(error)}, exc_info=not isinstance(error, Error)
        )


def _start(target: Callable[..., None], *arguments: object) -> Thread:
    thread = Thread(target=target, args=arguments, name=target.__qualname__, daemon=True)
    thread.start()
    return thread


class Scheduler:
    """Refits a changed board every `interval` seconds. Others take over `lease` after its death."""

    def __init__(
        self, store: Store, interval: float = 0.1, *, lease: float = 5.0, name: str = ""
    ) -> None:
        if not 0 < interval < math.inf:
            raise OptionError("the interval must be a positive number of seconds")
        self._store, self._interval, self._lease = store, interval, lease
        self._name = name or scheduler_name()
        self._workers: dict[str, Worker] = {}
        self._leaving: set[str] = set()
        self._known: set[str] = set()
        self._alive: list[str] = []
        self._prompt = Event()
        self._rota = Rota(left=self._prompt.set)
        self._quick, self._slow = (Desk(store, self._workers) for _ in range(2))

    @property
    def boards(self) -> list[str]:
        """Those that it holds now."""
        return sorted(self._workers)

    def run(self, stop: Event) -> None:
        """Work until `stop`; then publish what has arrived, and let every lease lapse."""
        done = Event()
        self._prompt.set()
        balance = _start(self._balance, stop)
        threads = [_start(self._beat, done), _start(self._rota.run), _start(self._quick.run, stop)]
        threads += [_start(self._listen, stop, each) for each in (self._changes, self._questions)]
        _start(self._slow.run, stop)  # A stop does not wait for a slow answer.
        try:
            stop.wait()
        finally:
            stop.set()
            self._prompt.set()
            balance.join()
            self._drain()
            done.set()
            for thread in threads:
                thread.join()

    def _beat(self, done: Event) -> None:
        """Renew every lease. Nothing else runs in this thread, so nothing delays it."""
        period, patience = self._lease / BEATS, 0
        while True:
            try:
                alive = self._store.heartbeat(self._name, self._lease)
            except Exception as error:
                if patience != BEATS // 2:
                    log.warning("cannot renew leases", extra={"cause": str(error)})
                # After an outage everyone looks dead, so give the others time to beat again.
                self._alive, patience = [], BEATS // 2
            else:
                self._alive, patience = [] if patience > 1 else alive, max(0, patience - 1)
                self._prompt.set()
            if done.wait(period):
                break
        with suppress(StoreError):
            self._store.heartbeat(self._name, 0)

    def _balance(self, stop: Event) -> None:
        while not stop.is_set():
            self._prompt.wait()
            self._prompt.clear()
            for board in list(self._workers):
                if board not in self._rota:
                    del self._workers[board]
                    self._leaving.discard(board)
                    self._release(board)
            if (alive := self._alive) and not stop.is_set():
                with _outlasting():
                    self._take_share(alive, stop)

    def _take_share(self, alive: list[str], stop: Event) -> None:
        boards = self._store.boards()
        self._known = set(boards)
        held = [board for board in self._workers if board not in self._leaving]
        room = share(len(self._known.union(held)), alive, self._name) - len(held)
        for board in held[len(held) + room :]:
            self._leave(board)
        for board in boards:
            if room > 0 and board not in self._workers and not stop.is_set():
                with _outlasting():  # One shard may be down while the others work.
                    room -= self._take(board, alive)
        # A lost reply, or a store gone back in time, can leave our name on a board that we do
        # not work on. Nobody else could take it while we live.
        others = [board for board in boards if board not in self._workers]
        for board in random.sample(others, min(len(others), AUDITS)):
            self._release(board)

    def _release(self, board: str) -> None:
        with _outlasting():
            self._store.release(board, self._name)

    def _take(self, board: str, alive: list[str]) -> bool:
        lease = self._store.acquire(board, self._name, alive)
        if lease is None:
            return False
        log.info("took a board", extra={"board": board})
        worker = self._workers[board] = Worker(self._store, lease, self._interval)
        self._rota.add(board, lambda: worker.turn(len(self._workers)))
        return True

    def _leave(self, board: str) -> None:
        self._leaving.add(board)
        self._workers[board].stop()
        self._rota.wake(board, hurry=True)

    def _listen(self, stop: Event, hear: Callable[[Event], None]) -> None:
        while not stop.is_set():
            with _outlasting():
                hear(stop)
            stop.wait(self._lease / BEATS)

    def _changes(self, stop: Event) -> None:
        """Wake a board's worker when it changes, so that idle ones need not poll."""
        for board in self._store.changes(stop):
            if board in self._rota:
                self._rota.wake(board)
            elif board not in self._known:
                self._prompt.set()

    def _questions(self, stop: Event) -> None:
        for message in self._store.receive(SCHEDULERS, stop):
            with suppress(msgspec.DecodeError):  # Another release may know other kinds.
                request = msgspec.json.decode(message, type=Request)
                if request.question.board in self._workers:
                    quick = isinstance(request.question.kind, OfRanking)
                    (self._quick if quick else self._slow).take(request)

    def _drain(self) -> None:
        for board in self._workers:
            self._leave(board)
        self._rota.close(DRAIN_SECONDS)
        self._workers.clear()
