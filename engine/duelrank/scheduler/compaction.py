"""Fold a board's log into a new snapshot, beside its refits."""

import logging
from collections.abc import Callable
from threading import Thread

from duelrank.errors import Error
from duelrank.ledger.ledger import Ledger
from duelrank.storage.base import Store
from duelrank.storage.contents import pack_snapshot
from duelrank.storage.leases import Lease, Leases
from duelrank.storage.log import Mark, Status, chunked
from duelrank.storage.replica import Replica

log = logging.getLogger(__name__)

DELTA_BYTES = 8 << 10  # Opening a delta takes about as long as reading this much of a snapshot.
BUSY_BYTES = 16 << 20  # A busy board's log may always reach this.
QUIET_SECONDS = 3.0
RETRY_SECONDS = 1.0


def compact(store: Leases, lease: Lease, snapshot: bytes, mark: Mark) -> None:
    """A failure after any step leaves the board whole, with leftovers that `tidy` deletes."""
    manifest, chunks = chunked(snapshot, mark)
    # 1. Write the new generation beside the old one, where nobody reads it.
    for index, chunk in enumerate(chunks):
        store.put_chunk(lease, manifest.generation, index, chunk)
    # 2. Put it in force, unless the lease or the log has changed hands.
    store.switch(lease, manifest)
    tidy(store, lease)


def tidy(store: Leases, lease: Lease) -> None:
    # 3. Delete the deltas that the snapshot holds.
    store.trim(lease)
    # 4. Delete older generations, and any that a failure left unfinished.
    store.sweep(lease)


def worthwhile(status: Status, log_limit: int, quiet: bool) -> bool:
    """A compaction costs as much as the snapshot, so wait until the log is a fixed share of it."""
    weight, snapshot = status.log_bytes + DELTA_BYTES * status.log_deltas, status.manifest.size
    if quiet:
        return 4 * weight > snapshot
    return weight > max(snapshot, min(BUSY_BYTES, log_limit // 2))


class Compactor:
    """Runs one compaction at a time in a thread of its own. Only the board's turn calls it."""

    def __init__(self, store: Store, lease: Lease, clock: Callable[[], float]) -> None:
        self._store, self._lease, self._clock = store, lease, clock
        self.wanted = False  # whatever the size of the log
        self._untidy = True  # The last holder may have died between two steps.
        self._thread: Thread | None = None
        self._not_before = 0.0

    @property
    def busy(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def consider(
        self, replica: Replica, status: Status, quiet_for: float, erasure: str | None
    ) -> None:
        """Start a compaction if one is due. `status` must not predate the last one's end.

        `erasure` is the token of one that the replica and all that is published have taken in.
        """
        if self._clock() < self._not_before:
            return
        if self._untidy:
            tidy(self._store, self._lease)
            self._untidy = False
        quiet = quiet_for >= QUIET_SECONDS
        if (
            self.wanted
            or erasure
            or worthwhile(status, self._store.log_limit, quiet)
            or (quiet and status.log_deltas and self._store.full(replica.board))
        ):
            work = replica.ledger.frozen(), replica.mark, self.wanted, erasure
            self.wanted = False
            self._thread = Thread(target=self._run, args=work, name="compaction", daemon=True)
            self._thread.start()

    def finish(self) -> None:
        if self._thread is not None:
            self._thread.join()

    def _run(self, ledger: Ledger, mark: Mark, wanted: bool, erasure: str | None) -> None:
        try:
            compact(self._store, self._lease, pack_snapshot(ledger.snapshot()), mark)
            if erasure:
                self._store.finish_erasure(self._lease.board, erasure)
                log.info("finished an erasure", extra={"board": self._lease.board})
        except Exception as error:
            self._untidy, self._not_before = True, self._clock() + RETRY_SECONDS
            self.wanted |= wanted
            fields = {"board": self._lease.board, "cause": str(error)}
            log.warning("compaction failed", extra=fields, exc_info=not isinstance(error, Error))
