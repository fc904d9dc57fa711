"""Keep worker processes running. They share out the boards by lease, as any schedulers do."""

import logging
import multiprocessing
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import copy
from threading import Event, Thread

import polars as pl
from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from duelrank.storage.base import Store
from duelrank.storage.errors import StoreError
from duelrank.storage.format import FormatError
from duelrank.storage.leases import scheduler_name
from duelrank_service.metrics import WORKERS
from duelrank_service.settings import ScheduleSettings
from duelrank_service.workers import child
from duelrank_service.workers.line import Line

log = logging.getLogger(__name__)

DEFAULT_MOST = 4  # since each has a solver in memory, however small its boards
CHECK_SECONDS = 0.5
RESTART_SECONDS = 5.0  # from one start of a worker to the next, at least
SCRAPE_SECONDS = 2.0  # after which a worker's last report stands in
DRAIN_SECONDS = 25.0  # A scheduler gives its boards 20.


def default_workers() -> int:
    cores = pl.thread_pool_size()  # Unlike `os.cpu_count`, it heeds a container's quota.
    return min(cores, DEFAULT_MOST) if cores > 1 else 0


class _Process:
    """The parent's handle on one worker."""

    def __init__(
        self, setup: child.Setup, settings: ScheduleSettings, first: bool, rung: Callable[[], None]
    ) -> None:
        context = multiprocessing.get_context("spawn")  # Threads do not survive a fork.
        ours, theirs = context.Pipe()
        self.name = scheduler_name()
        arguments = theirs, setup, settings, self.name, first
        self.process = context.Process(target=child.main, args=arguments, daemon=True)
        with theirs:
            self.process.start()
        self.line, self.reported = Line(ours), Event()
        self.line.rung, self.families = rung, list[Metric]()
        Thread(target=self._listen, name="worker", daemon=True).start()

    def _listen(self) -> None:
        for _, families in self.line.receive():
            self.families = families
            self.reported.set()
        self.reported.set()


class Pool:
    """Has a worker for each of the store's boards, up to `most`. The first starts at once."""

    def __init__(
        self, store: Store, setup: child.Setup, settings: ScheduleSettings, most: int
    ) -> None:
        self._store, self._setup, self._settings, self._most = store, setup, settings, most
        self._workers: dict[int, _Process] = {}
        self._not_before: dict[int, float] = {}  # the next start, for each worker's number
        self._deaths = 0
        self._rung = store.link(self._ring)
        self._start(1)

    def run(self, stop: Event) -> None:
        WORKERS.register(self)
        try:
            while not stop.wait(CHECK_SECONDS):
                self._bury()
                for number in range(1, self._wanted() + 1):
                    due = self._not_before.get(number, 0.0) <= time.monotonic()
                    if due and number not in self._workers:
                        self._start(number)
        finally:
            self._drain()
            WORKERS.unregister(self)

    def collect(self) -> Iterator[Metric]:
        """The workers' metrics. Those of the process itself get the label `worker`."""
        workers, deadline = dict(self._workers), time.monotonic() + SCRAPE_SECONDS
        yield GaugeMetricFamily("duelrank_workers", "Worker processes that run.", len(workers))
        yield CounterMetricFamily("duelrank_worker_deaths", "Workers that died.", self._deaths)
        for worker in workers.values():
            worker.reported.clear()
            worker.line.send("scrape")
        for number, worker in workers.items():
            worker.reported.wait(deadline - time.monotonic())
            for family in map(copy, worker.families):
                if not family.name.startswith("duelrank_"):
                    family.samples = [
                        each._replace(labels={**each.labels, "worker": str(number)})
                        for each in family.samples
                    ]
                yield family

    def _ring(self) -> None:
        for worker in list(self._workers.values()):
            worker.line.ring()

    def _wanted(self) -> int:
        """Never fewer than before, since a worker would have to hand its boards over."""
        if len(self._not_before) < self._most:
            with suppress(StoreError, FormatError):
                return min(self._most, max(len(self._not_before), len(self._store.boards())))
        return len(self._not_before)

    def _start(self, number: int) -> None:
        self._not_before[number] = time.monotonic() + RESTART_SECONDS
        try:
            worker = _Process(self._setup, self._settings, not self._workers, self._rung)
        except OSError as error:
            log.error("cannot start a worker", extra={"worker": number, "cause": str(error)})
        else:
            self._workers[number] = worker
            log.info("started a worker", extra={"worker": number, "pid": worker.process.pid})

    def _bury(self) -> None:
        for number, worker in list(self._workers.items()):
            if (code := worker.process.exitcode) is not None:
                log.warning("a worker has ended", extra={"worker": number, "exit_code": code})
                del self._workers[number]
                self._deaths += 1
                with suppress(StoreError, FormatError):
                    self._store.heartbeat(worker.name, 0)  # Its leases need not run out.

    def _drain(self) -> None:
        deadline = time.monotonic() + DRAIN_SECONDS
        for worker in self._workers.values():
            worker.line.send("stop")
        for worker in self._workers.values():
            worker.process.join(max(0.0, deadline - time.monotonic()))
            worker.process.kill()
