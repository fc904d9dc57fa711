"""Publish one view's rankings: the head at once, and the rest without holding up the next."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from threading import Lock, Thread
from typing import TYPE_CHECKING

import msgspec
import polars as pl

from duelrank.options import ViewOptions
from duelrank.publishing import history
from duelrank.publishing.audiences import PRIVATE, UNTOLD, Seal, hidden_in
from duelrank.publishing.contents import Contents
from duelrank.publishing.editions import Blobs, Edition, Missing, writes
from duelrank.publishing.heads import CANDIDATES, HEAD, Document, Latest, iso, pack_rows
from duelrank.publishing.pace import Pace
from duelrank.storage.errors import Fenced, StoreError
from duelrank.storage.format import FormatError
from duelrank.storage.leases import Lease
from duelrank.storage.publications import Head, Publications
from duelrank.views.rows import CENTER

if TYPE_CHECKING:
    from duelrank.views.ranking import Ranking
    from duelrank.views.view import View

log = logging.getLogger(__name__)

FEW_ITEMS = 1_000  # Up to here the whole table goes out with each head,
FEW_TALLIES = 5_000  # and up to here the rest of the edition too.


class Publisher:
    """Belongs to the board's thread, and shares its `pace`. May raise Fenced and Unavailable."""

    def __init__(
        self, store: Publications, lease: Lease, name: str, pace: Pace, seal: Seal | None = None
    ) -> None:
        self._store, self._lease, self._name, self._pace = store, lease, name, pace
        self.seal = seal or Seal()
        self._version: int | None = None
        self._sealed = False  # All that the store holds of the view is known to have this seal.
        self._past: pl.DataFrame | None = None  # the history, while no edition holds it
        self._owed: tuple[Ranking, Document] | None = None  # a head that has no edition yet
        self._writer: Thread | None = None
        self._failed: tuple[Ranking, Document] | None = None  # what the writer could not store
        self._lock = Lock()  # No write of the writer's may follow `close`.
        self._closed = False

    @property
    def pending(self) -> bool:
        """Whether the last head still lacks its edition, so that `tick` has work ahead."""
        return self._writing or self._due is not None

    @property
    def _due(self) -> tuple["Ranking", Document] | None:
        owed = self._owed or self._failed
        return owed if owed and owed[1]["version"] == self._version else None

    @property
    def _writing(self) -> bool:
        return self._writer is not None and self._writer.is_alive()

    def warm_start(self) -> tuple[pl.DataFrame, float | None] | None:
        """The scores and prior of the last edition, for `View.start_from`."""
        edition = self._edition()
        with suppress(Missing):
            if edition and edition.length("table"):
                fit, scores = edition.summary["fit"], edition.whole("table")["item", "score"]
                return scores, None if fit.get("virtual_ties") else fit["prior"]
        return None

    def publish(self, ranking: "Ranking", view: "View") -> None:
        """Call this right after the refit, before the ledger takes anything more."""
        summary = {**self._next_stamp(), **ranking.summary}
        summary["notes"] = [note for note in summary["notes"] if note not in view.advice]
        few, afresh = len(ranking) <= FEW_ITEMS, self._break_seal(view.options)
        rows = pack_rows(ranking.table if few else ranking.head)
        latest = Latest(summary, rows, len(ranking.head), None, self.seal, view.advice)
        blobs: Blobs = {HEAD: latest.encode()}
        if few:
            blobs[CANDIDATES] = pack_rows(ranking.candidates)
        together = few and len(view.ledger) <= FEW_TALLIES and not self._writing
        if together:
            for more in self._writes(summary, Contents(ranking, view, time.time())):
                blobs |= more
        document = msgspec.json.encode({**summary, "items": ranking.head.to_dicts()})
        top = ranking.top().drop_nulls("rank").select("item", "rating").rows()
        self._announce(Head(document, top), blobs, afresh)
        if together:
            self._owe_nothing()
        else:
            self._owed = ranking, summary
            self.tick(view)

    def publish_error(self, message: str, options: ViewOptions | None = None) -> None:
        """Replace the ranking with the reason why there is none."""
        stamp, afresh = self._next_stamp(), self._break_seal(options or ViewOptions())
        blobs: Blobs = {HEAD: Latest(stamp, error=message, seal=self.seal).encode()}
        public = UNTOLD if self.seal.hidden else message
        self._announce(self._absence(stamp, "fit_failed", public), blobs, afresh)

    def tick(self, view: "View") -> None:
        """Start on the edition of the last head, if it has none and it is this view's turn."""
        owed = self._due
        if owed is None or view.changed:
            return  # With a changed view, the tallies are no longer those of that head.
        if self._pace.take_turn(self):
            self._owed = self._failed = None
            try:
                contents = Contents(owed[0], view, time.time())
            except BaseException:
                self._pace.finish()
                raise
            self._writer = Thread(target=self._write, args=(*owed, contents), name="edition")
            self._writer.start()

    def reset(self) -> None:
        """Blank what other programs read of the store, since the view may now hide more."""
        message = "the view has changed and is being refitted"
        if not self._name.startswith(PRIVATE):
            head = self._absence(self._next_stamp(), "refitting", message)
            self._store.publish(self._lease, self._name, head, {})

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._owe_nothing()

    def _owe_nothing(self) -> None:
        self._owed = self._failed = None
        self._pace.leave(self)

    def _absence(self, stamp: Document, code: str, message: str) -> Head:
        self._owe_nothing()
        document = {**stamp, "error": {"code": code, "message": message}, "items": []}
        return Head(msgspec.json.encode(document), [])

    def _announce(self, head: Head, blobs: Blobs, afresh: bool) -> None:
        """An operator's publication has no head, since other programs read those."""
        public = None if self._name.startswith(PRIVATE) else head
        self._store.publish(self._lease, self._name, public, blobs, afresh)
        self._sealed = True

    def _break_seal(self, options: ViewOptions) -> bool:
        """Whether the store's blobs have another seal, and must all go. If so, save the history."""
        if self._sealed or ((latest := self._latest()) and latest.seal == self.seal):
            return False
        # An operator's publication takes over the history from before it was needed.
        edition = self._edition() or self._edition(self._name.removeprefix(PRIVATE))
        with suppress(Missing, FormatError):
            if edition:
                self._past, hidden = edition.whole("history"), hidden_in([options])
                if hidden and edition.manifest.seal.hidden != self.seal.hidden:
                    anchored = options.anchor and hidden.isdisjoint(options.anchor)
                    self._past = history.without(self._past, hidden, None if anchored else CENTER)
        return True

    def _latest(self) -> Latest | None:
        [blob] = self._store.blobs(self._lease.board, self._name, [HEAD])
        return Latest.decode(blob) if blob else None

    def _next_stamp(self) -> Document:
        if self._version is None:
            head = self._store.head(self._lease.board, self._name.removeprefix(PRIVATE))
            self._version = msgspec.json.decode(head)["version"] if head else 0
        # The clock covers a store that went back in time, and the store a clock that did.
        now = time.time()
        self._version = max(self._version + 1, int(now * 1000))
        board, view = self._lease.board, self._name.removeprefix(PRIVATE)
        return {"board": board, "view": view, "version": self._version, "published_at": iso(now)}

    def _edition(self, name: str = "") -> Edition | None:
        return Edition.open(self._store, self._lease.board, name or self._name)

    def _writes(self, summary: Document, contents: Contents) -> Iterator[Blobs]:
        before, past = self._edition(), self._past
        if before is None or before.manifest.seal != self.seal:
            return writes(summary, contents.frames(past), None, self.seal)
        self._past = None
        with suppress(Missing):
            past = before.whole("history")
        return writes(summary, contents.frames(past), before.manifest, self.seal)

    def _write(self, ranking: "Ranking", summary: Document, contents: Contents) -> None:
        try:
            if len(ranking) > FEW_ITEMS:
                self._put({CANDIDATES: pack_rows(ranking.candidates)})
            for blobs in self._writes(summary, contents):
                self._put(blobs)
        except Fenced:
            pass  # The board has another scheduler, or the view is gone.
        except Exception as error:
            self._failed = ranking, summary
            fields = {"board": self._lease.board, "view": self._name, "cause": str(error)}
            unexpected = not isinstance(error, StoreError)
            log.warning("could not publish the full table", extra=fields, exc_info=unexpected)
        finally:
            self._pace.finish()

    def _put(self, blobs: Blobs) -> None:
        with self._lock:
            if self._closed:
                raise Fenced("the publisher is closed")
            self._store.publish(self._lease, self._name, None, blobs)
