"""Keep an output topic equal to what the public may see of a board.

It reads what schedulers have published, so none of them waits for Kafka. After any failure it
starts again: it reads which keys the topic has, and writes every view afresh.
"""

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from threading import Event, Lock

import msgspec
from kafka import errors

from duelrank import limits
from duelrank.publishing.following import Update, follow
from duelrank.publishing.reader import view_names
from duelrank.storage.base import Store
from duelrank.storage.errors import NotFound, StoreError
from duelrank.storage.format import FormatError
from duelrank_consumers.kafka.outbox import OUTPUT_UP, Outbox
from duelrank_consumers.kafka.settings import KafkaSettings

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5  # for views and parts that come and go
RETRY_SECONDS = 2.0


class _Head(msgspec.Struct):
    error: dict[str, str] = {}


def write_output(store: Store, board: str, settings: KafkaSettings, stop: Event) -> None:
    """Blocks until `stop`. It outwaits the store and the brokers, and a board that is absent."""
    place, up, complaint = {"board": board, "topic": settings.topic}, OUTPUT_UP.labels(board), ""
    while not stop.is_set():
        try:
            with closing(Outbox(settings, board, stop)) as outbox:
                log.info("writing an output topic", extra=place)
                complaint = ""
                _Output(store, board, outbox).run(stop)
        except (errors.KafkaError, StoreError, FormatError) as error:
            up.set(0)
            if str(error) != complaint and not stop.is_set():
                complaint = str(error)
                log.warning("cannot write the output topic", extra={**place, "cause": complaint})
            stop.wait(RETRY_SECONDS)


class _Output:
    """Follows each view and part in a thread. They take turns at the outbox."""

    def __init__(self, store: Store, board: str, outbox: Outbox) -> None:
        self._store, self._board, self._outbox, self._turn = store, board, outbox, Lock()
        self._followers: dict[str, tuple[Event, Future[None]]] = {}

    def run(self, stop: Event) -> None:
        with ThreadPoolExecutor(limits.VIEWS * (1 + limits.PARTS), "output") as threads:
            try:
                while not stop.is_set():
                    self._reconcile(threads)
                    stop.wait(POLL_SECONDS)
            finally:
                for ended, _ in self._followers.values():
                    ended.set()

    def _reconcile(self, threads: ThreadPoolExecutor) -> None:
        wanted = self._ranked_views()
        for view, (ended, follower) in list(self._followers.items()):
            if view not in wanted or follower.done():
                ended.set()
                follower.result()
                del self._followers[view]
        with self._turn:
            for view in self._outbox.live.keys() - wanted:
                self._outbox.withdraw(view)
            self._outbox.confirm()
        for view in wanted - self._followers.keys():
            self._followers[view] = (ended := Event()), threads.submit(self._follow, view, ended)

    def _ranked_views(self) -> set[str]:
        """A view whose fit has failed has no rows, so it cannot go on showing a hidden item."""
        try:
            views = view_names(self._store, self._board, operator=False)
        except NotFound:
            return set()
        heads = ((view, self._store.head(self._board, view) or b"{}") for view in views)
        problems = {view: msgspec.json.decode(head, type=_Head).error for view, head in heads}
        return {view for view in views if problems[view].get("code") != "fit_failed"}

    def _follow(self, view: str, ended: Event) -> None:
        try:
            for number, update in enumerate(follow(self._store, self._board, view, ended)):
                with self._turn:
                    self._write(view, update, whole=number == 0)
        except NotFound:
            pass  # The view is gone, and the next look withdraws it.

    def _write(self, view: str, update: Update, whole: bool) -> None:
        outbox, gone = self._outbox, set[str | None](update.removed)
        version = outbox.version_for(view, update.version)
        if whole:  # The topic may have items that left while nobody was following.
            gone = outbox.live[view].difference(update.changed["item"], [None])
        outbox.drop(view, gone, version)
        stamp = {"board": self._board, "view": view, "version": version}
        for row in update.changed.iter_rows(named=True):
            outbox.put(view, row["item"], version, stamp | row)
        outbox.put(view, None, version, update.head | stamp)
        outbox.confirm()
