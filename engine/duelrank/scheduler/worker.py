"""The work on one leased board, one turn at a time."""

import logging
import time
from collections.abc import Callable
from threading import Lock

from duelrank.errors import Error
from duelrank.ledger.ledger import Ledger
from duelrank.ledger.snapshot import Repeats
from duelrank.options import BoardSettings
from duelrank.questions.wire import Request
from duelrank.scheduler import metrics
from duelrank.scheduler.compaction import Compactor
from duelrank.scheduler.outlets import Outlets
from duelrank.scheduler.rota import Rest
from duelrank.scheduler.shown import Showing, Shown
from duelrank.storage.base import BoardConfig, Store
from duelrank.storage.errors import Fenced, NotFound, Unavailable, refusal
from duelrank.storage.leases import Lease
from duelrank.storage.log import Status
from duelrank.storage.replica import Diverged, Replica

log = logging.getLogger(__name__)

SETTLE_SECONDS = 1.0  # of quiet, after which rough fits are made exact
# Polls only back up the store's notices, and see that an event's time has come.
BACKOFF = 0.5  # the time to the next, as a share of the time since the last change
IDLE_SECONDS = 5.0  # to which that grows,
IDLE_POLLS = 25  # unless all of a scheduler's boards would then make more than these a second
RETRY_SECONDS = 0.25
FAILED_SECONDS = 10.0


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
        self._stopping, self._complaint = False, ""
        self._stepping, self.showing = Lock(), Showing()
        metrics.start(self._board)

    @property
    def compacting(self) -> bool:
        return self._compactor.busy

    @property
    def busy(self) -> bool:
        return self._stepping.locked() or self._clock() - self._changed_at < self._settle

    def copy(self, request: Request, patience: float) -> tuple[Shown, Ledger] | None:
        """For any thread: a ranking, and the tallies that it is of, frozen between two steps."""
        if not self._stepping.acquire(timeout=patience):
            return None
        try:
            shown = self.showing.find(request)
            return (shown, self._replica.ledger.frozen()) if shown and self._replica else None
        finally:
            self._stepping.release()

    def step(self) -> bool:
        """Bring what is published up to date, and say whether that took a refit."""
        with self._stepping:
            try:
                refitted = self._step()
            except BaseException:
                self.showing = Showing()
                raise
            self.showing = Showing(self._revision, self._outlets.rankings())
        return refitted

    def _step(self) -> bool:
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

    def turn(self, boards: int = 1) -> Rest | None:
        """Step, and say when to again; None once it has closed. The scheduler holds `boards`."""
        last, started = self._stopping, self._clock()  # The step after a stop publishes the rest.
        try:
            rest, self._complaint = self._rest(started, self.step(), boards), ""
        except (Fenced, NotFound) as error:
            log.info("lost a board", extra={"board": self._board, "cause": str(error)})
            last = True
        except Exception as error:
            rest = self._recover(error)
        if last:
            self.close()
            return None
        return rest

    def stop(self) -> None:
        """Make the next turn the last."""
        self._stopping = True

    def close(self) -> None:
        self._outlets.close()
        self._compactor.finish()
        metrics.forget(self._board)

    def _rest(self, started: float, refitted: bool, boards: int) -> Rest:
        now = self._clock()
        quiet_for, idle = now - self._changed_at, max(IDLE_SECONDS, boards / IDLE_POLLS)
        poll = 0.0 if self._outlets.pending else min(BACKOFF * quiet_for, idle)
        if started - self._changed_at < self._settle:
            poll = min(poll, self._settle - quiet_for)
        remaining = max(0.0, started + self._interval - now)
        return Rest(remaining if refitted else 0.0, max(remaining, poll))

    def _recover(self, error: Exception) -> Rest:
        if str(error) != self._complaint:
            self._complaint = str(error)
            fields = {"board": self._board, "cause": self._complaint}
            log.warning("will retry", extra=fields, exc_info=not isinstance(error, Error))
        self._outlets.republish()
        if isinstance(error, Unavailable):
            return Rest(RETRY_SECONDS, RETRY_SECONDS)
        self._replica = None  # It may hold half of a delta.
        return Rest(FAILED_SECONDS, FAILED_SECONDS)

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
