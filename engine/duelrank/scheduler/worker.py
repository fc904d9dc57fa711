"""The work on one leased board, in a thread of its own."""

import logging
import time
from collections.abc import Callable
from threading import Event

from duelrank.errors import Error
from duelrank.ledger.ledger import Ledger
from duelrank.ledger.snapshot import Repeats
from duelrank.options import BoardSettings
from duelrank.scheduler import metrics
from duelrank.scheduler.compaction import Compactor
from duelrank.scheduler.outlets import Outlets
from duelrank.storage.base import BoardConfig, Store
from duelrank.storage.errors import Fenced, NotFound, Unavailable, refusal
from duelrank.storage.leases import Lease
from duelrank.storage.log import Status
from duelrank.storage.replica import Diverged, Replica

log = logging.getLogger(__name__)

SETTLE_SECONDS = 1.0  # of quiet, after which rough fits are made exact
ALERT_SECONDS = 5.0  # after a change, in which the board is polled every interval
IDLE_SECONDS = 5.0  # between polls after that; they only back up the store's notices
RETRY_SECONDS = 0.25
FAILED_SECONDS = 10.0
# While commits come with no lull this long, refits take at most a share of the time, which delays
# the next by at most so many seconds (`benchmarks.posting`).
LULL_SECONDS, FLOOD_SHARE, FLOOD_SECONDS = 0.02, 0.25, 1.0


class Worker:
    def __init__(
        self,
        store: Store,
        lease: Lease,
        interval: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._store, self._lease, self._board = store, lease, lease.board
        self._interval, self._clock = interval, clock
        self._settle = max(SETTLE_SECONDS, 2 * interval)
        self._outlets, self._compactor = Outlets(store, lease), Compactor(store, lease, clock)
        self._replica: Replica | None = None
        self._revision = ""
        self._config = BoardConfig(BoardSettings(), {})  # as of that revision
        self._publishes = 0
        self._repeats = Repeats()  # that the metrics have
        self._changed_at = clock()
        self._unpublished: list[float] = []  # the commit times of deltas
        self._woken, self._stopping = Event(), Event()
        metrics.start(self._board)

    @property
    def compacting(self) -> bool:
        return self._compactor.busy

    def step(self) -> bool:
        """Bring what is published up to date, and say whether that took a refit."""
        compacting = self.compacting  # If so, the status may be out of date when it ends.
        status, config = self._read()
        replica, erasure = self._follow(status, config), None
        metrics.count_repeats(self._board, self._repeats, replica.ledger.repeats)
        self._repeats = replica.ledger.repeats
        replica.ledger.tick()
        quiet_for = self._clock() - self._changed_at
        try:
            refitted = self._outlets.refresh(settle=quiet_for >= self._settle)
            erasure = self._config.erased[-1] if self._config.erasing else None
            if refitted or self._unpublished:
                self._caught_up(replica)
            self._outlets.tick()
        finally:  # A store that is too full to publish to needs its compaction most.
            if not compacting:
                self._compactor.consider(replica, status, quiet_for, erasure)
        metrics.measure(self._board, status, len(replica.ledger))
        return refitted

    def run(self) -> None:
        """Work until `stop`, or until the lease or the board is gone."""
        try:
            self._loop()
        except (Fenced, NotFound) as error:
            log.info("lost a board", extra={"board": self._board, "cause": str(error)})
        finally:
            self.close()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopping.set()
        self._woken.set()

    def close(self) -> None:
        self._outlets.close()
        self._compactor.finish()
        metrics.forget(self._board)

    def _loop(self) -> None:
        last, complaint = False, ""
        while not last:
            self._woken.clear()
            last = self._stopping.is_set()  # The step after a stop publishes what was drained.
            started = self._clock()
            try:
                refitted, complaint = self.step(), ""
            except (Fenced, NotFound):
                raise
            except Exception as error:
                if str(error) != complaint:
                    fields = {"board": self._board, "cause": (complaint := str(error))}
                    log.warning("will retry", extra=fields, exc_info=not isinstance(error, Error))
                self._recover(error)
            else:
                if not last:
                    self._rest(started, refitted)

    def _rest(self, started: float, refitted: bool) -> None:
        if refitted:
            took = self._clock() - started
            self._stopping.wait(self._interval - took)
            self._sit_out_flood(started + min(took / FLOOD_SHARE, took + FLOOD_SECONDS))
        elif self._outlets.pending or started - self._changed_at < ALERT_SECONDS + self._settle:
            self._woken.wait(self._interval)
        else:
            self._woken.wait(IDLE_SECONDS)

    def _sit_out_flood(self, until: float) -> None:
        """Slow refits in a row would halve an intake that shares the interpreter."""
        while self._woken.is_set() and not self._stopping.is_set() and self._clock() < until:
            self._woken.clear()
            self._stopping.wait(LULL_SECONDS)

    def _recover(self, error: Exception) -> None:
        self._outlets.republish()
        if isinstance(error, Unavailable):
            self._stopping.wait(RETRY_SECONDS)
        else:
            self._replica = None  # It may hold half of a delta.
            self._stopping.wait(FAILED_SECONDS)

    def _read(self) -> tuple[Status, BoardConfig | None]:
        """The status, and the config of that very moment if it is needed.

        With a config that is ahead of the log, a hidden item that was just erased would be shown.
        """
        status, config, revision = self._poll(), None, self._revision if self._replica else None
        while status.revision != revision:
            config, revision = self._store.config(self._board), status.revision
            status = self._poll()
        return status, config

    def _poll(self) -> Status:
        status = self._store.status(self._board)
        if status.token != self._lease.token:
            raise refusal("lease", self._board)
        if status.publishes < self._publishes:
            self._outlets.republish()
        self._publishes = status.publishes
        return status

    def _follow(self, status: Status, config: BoardConfig | None) -> Replica:
        """Make the ledger and its views those of `status`."""
        self._config = config or self._config
        replica, settings = self._replica, self._config.settings
        if replica is None:
            return self._load(status)
        if settings != replica.ledger.settings:
            # Detail that is no longer kept leaves the store too.
            replica.ledger = Ledger.restore(replica.ledger.snapshot(), settings)
            self._compactor.wanted = True
        if status.last != replica.mark:
            batches = replica.ledger.batches
            try:
                self._unpublished += replica.advance(status.last)
            except Diverged:
                log.warning("the log has changed; reloading", extra={"board": self._board})
                return self._load(status)
            if replica.ledger.batches != batches:
                self._changed_at = self._clock()
        if cluttered := replica.ledger.cluttered:
            replica.ledger = Ledger.restore(replica.ledger.snapshot(), settings)
        if cluttered or config is not None:
            self._configure(replica, status)
        return replica

    def _load(self, status: Status) -> Replica:
        self._replica, self._unpublished = None, []
        self._outlets.republish()
        replica = Replica.load(self._store, self._board, status, self._config.settings)
        self._configure(replica, status)
        self._replica = replica
        return replica

    def _configure(self, replica: Replica, status: Status) -> None:
        self._outlets.configure(replica.ledger, self._config)
        self._revision, self._changed_at = status.revision, self._clock()

    def _caught_up(self, replica: Replica) -> None:
        self._publishes = self._store.caught_up(self._lease, replica.mark.number)
        waits, now = metrics.EVENT_TO_BOARD.labels(self._board), time.time()
        for committed in self._unpublished:
            waits.observe(max(0.0, now - committed))
        self._unpublished = []
