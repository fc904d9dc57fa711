"""Publish one view's rankings: every row at once, and the reports without holding up the next."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import suppress
from threading import Lock, Thread
from typing import TYPE_CHECKING

import msgspec
import polars as pl

from duelrank.options import ViewOptions
from duelrank.publishing import details, history
from duelrank.publishing.audiences import PRIVATE, UNTOLD, Seal, hidden_in
from duelrank.publishing.contents import Contents
from duelrank.publishing.editions import Blobs, Edition, Missing, writes
from duelrank.publishing.heads import CANDIDATES, HEAD, Document, Latest, iso, pack_rows, stamp_of
from duelrank.publishing.history import Basis
from duelrank.publishing.moves import Moves, Refined
from duelrank.publishing.pace import Pace
from duelrank.publishing.patches import Chain
from duelrank.publishing.ratings import RatingSet
from duelrank.publishing.ration import Ration
from duelrank.storage.errors import Fenced, StoreError
from duelrank.storage.format import FormatError
from duelrank.storage.leases import Lease
from duelrank.storage.publications import Head, Publications
from duelrank.views.rankings.rows import CENTER

if TYPE_CHECKING:
    from duelrank.views.rankings.ranking import Ranking
    from duelrank.views.view import View

log = logging.getLogger(__name__)

FEW_ITEMS = 1_000  # Up to here the whole table goes out with each head,
FEW_TALLIES = 5_000  # and up to here the edition too, while its ration lasts.
PAIRS_SECONDS = 1.0  # for which a busy small view's candidates for pairs may stand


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
        self._past_basis: Basis | None = None
        self.shown: tuple[Ranking, int] | None = None  # the ranking that is out, and its version
        self._view: View | None = None  # that it came from; None while a write is in doubt
        self._chain: Chain | None = None  # that the store holds
        self._moves: Moves | None = None
        self._refined: tuple[Moves, Refined] | None = None  # from the last edition
        self._ratings: RatingSet | None = None
        # Their revision, and the version that wrote them.
        self._details: tuple[object, int] = None, 0
        self._ration = Ration()
        self._paired = -math.inf, 0  # when a head last carried candidates, and its length
        self._owed: tuple[Ranking, Document] | None = None  # a head that has no edition yet
        self._writer: Thread | None = None
        self._failed: tuple[Ranking, Document] | None = None  # what the writer could not store
        self._lock = Lock()  # No write of the writer's may follow `close`.
        self._closed = False

    @property
    def pending(self) -> bool:
        """Whether `tick` has work ahead, such as the last head's edition."""
        if self._writing:  # First, since the writer leaves work for `tick` as it ends.
            return True
        behind = self._ratings is not None and self._ratings.pending
        refined = self.shown is not None and self._refined is not None
        return self._due is not None or refined or behind

    @property
    def _due(self) -> tuple["Ranking", Document] | None:
        owed = self._owed or self._failed
        return owed if owed and self.shown and owed[0] is self.shown[0] else None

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
        self._take_refined()
        small = len(ranking) <= FEW_ITEMS and len(view.ledger) <= FEW_TALLIES
        together = small and self._ration.allows and not self._writing
        summary = self._publish_rows(ranking, view, together)
        if together:
            self._ration.spend()
            self._owe_nothing()
        else:
            self._owed = ranking, summary
            self._start_edition(view)
        self._ration.note_head()

    def publish_error(self, message: str, options: ViewOptions | None = None) -> None:
        """Replace the ranking with the reason why there is none."""
        stamp, afresh = self._next_stamp(), self._break_seal(options or ViewOptions())
        blobs: Blobs = {HEAD: Latest(stamp, error=message, seal=self.seal).encode()}
        blobs |= self._drop_chain()
        public = UNTOLD if self.seal.hidden else message
        self._announce(self._absence(stamp, "fit_failed", public), blobs, afresh)
        self._chain = None

    def tick(self, view: "View") -> None:
        """Go on with what lags the last head."""
        if self._take_refined() and self.shown and view is self._view:
            self._publish_rows(self.shown[0], view, False)  # No refit has come to carry them.
        else:
            self._publish_ratings()
        self._start_edition(view)

    def reset(self) -> None:
        """Blank what other programs read of the store, since the view may now hide more."""
        message = "the view has changed and is being refitted"
        self._ration = Ration()  # Its reports are of the old options.
        if not self._name.startswith(PRIVATE):
            head = self._absence(self._next_stamp(), "refitting", message)
            self._store.publish(self._lease, self._name, head, {})

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._owe_nothing()

    def _publish_rows(self, ranking: "Ranking", view: "View", with_edition: bool) -> Document:
        """In one write: the head, every row that moved, and any change to the items' details."""
        summary = {**self._next_stamp(), **ranking.summary}
        summary["notes"] = [note for note in summary["notes"] if note not in view.advice]
        version, afresh = summary["version"], self._break_seal(view.options)
        if not self._same_items(ranking, view):
            self._moves, self._ratings, self._details = None, None, (None, 0)
        self._view, chain, follows = None, None, ""

        few = len(ranking) <= FEW_ITEMS
        if few:
            self._moves, blobs = None, self._drop_chain()
        elif self._moves and self._chain:
            follows = self._chain.newest_blob
            chain, blobs = self._moves.write(ranking, view.exact)
        else:
            self._moves = Moves(version)
            chain, blobs = self._moves.write(ranking, view.exact)
            blobs |= self._drop_chain()
        blobs |= self._changed_details(view, version)
        if few and (with_edition or details.DETAILS in blobs or self._pairs_lag(ranking)):
            blobs[CANDIDATES] = pack_rows(ranking.candidates)
            self._paired = time.monotonic(), len(ranking)
        rows, more = pack_rows(ranking.table if few else ranking.head), (chain, self._details[1])
        latest = Latest(summary, rows, len(ranking.head), None, self.seal, view.advice, *more)
        blobs[HEAD] = latest.encode()
        if with_edition:
            for write in self._writes(summary, Contents(ranking, view, time.time())):
                blobs |= write

        items = ranking.head.to_dicts()
        top = [(row["item"], row["rating"]) for row in items[: view.options.top] if row["rank"]]
        head = Head(msgspec.json.encode({**summary, "items": items}), top, view.options.sorted_set)
        self._announce(head, blobs, afresh, follows)
        self.shown, self._view, self._chain = (ranking, version), view, chain
        if view.options.sorted_set and not self._name.startswith(PRIVATE):
            self._ratings = self._ratings or RatingSet()
            self._ratings.follow(ranking.source.standings, version)
            self._publish_ratings()
        return summary

    def _same_items(self, ranking: "Ranking", view: "View") -> bool:
        """Whether each number stands for the name that it had at the last head."""
        if view is not self._view or self.shown is None:
            return False
        old, new = (each.source.standings.names for each in (self.shown[0], ranking))
        return not view.options.aliases or new.head(len(old)).equals(old)

    def _pairs_lag(self, ranking: "Ranking") -> bool:
        written, length = self._paired
        return length != len(ranking) or time.monotonic() - written >= PAIRS_SECONDS

    def _drop_chain(self) -> Blobs:
        return dict.fromkeys(self._chain.blobs() if self._chain else ())

    def _changed_details(self, view: "View", version: int) -> Blobs:
        if (revision := details.revision_of(view)) == self._details[0]:
            return {}
        frame = details.frame_of(view)
        self._details = revision, version * bool(len(frame))
        return {details.DETAILS: stamp_of(version) + pack_rows(frame) if len(frame) else None}

    def _take_refined(self) -> bool:
        """Whether the last edition has found errors that differ from those that are out."""
        if (found := self._refined) is None:
            return False
        self._refined = None
        return found[0] is self._moves and found[0].refine(found[1])

    def _publish_ratings(self) -> None:
        if batch := self._ratings and self._ratings.batch():
            self._store.publish_ratings(self._lease, self._name, batch)

    def _start_edition(self, view: "View") -> None:
        """That of the last head, if it has none and it is this view's turn."""
        owed = self._due
        if owed is None or view.changed:
            return  # With a changed view, the tallies are no longer those of that head.
        if self._ration.allows and self._pace.take_turn(self):
            self._ration.spend()
            self._owed = self._failed = None
            try:
                work = owed[1], Contents(owed[0], view, time.time()), self._moves
            except BaseException:
                self._pace.finish()
                raise
            self._writer = Thread(target=self._write, args=work, name="edition")
            self._writer.start()

    def _owe_nothing(self) -> None:
        self._owed = self._failed = None
        self._pace.leave(self)

    def _absence(self, stamp: Document, code: str, message: str) -> Head:
        self._owe_nothing()
        self.shown = self._ratings = None
        document = {**stamp, "error": {"code": code, "message": message}, "items": []}
        return Head(msgspec.json.encode(document), [])

    def _announce(self, head: Head, blobs: Blobs, afresh: bool, follows: str = "") -> None:
        """An operator's publication has no head, since other programs read those."""
        public = None if self._name.startswith(PRIVATE) else head
        self._store.publish(self._lease, self._name, public, blobs, afresh, follows)
        self._sealed = True

    def _break_seal(self, options: ViewOptions) -> bool:
        """Whether the store's blobs have another seal, and must all go. If so, save the history."""
        if self._sealed:
            return False
        if (latest := self._latest()) and latest.seal == self.seal:
            self._chain = latest.chain
            return False
        # An operator's publication takes over the history from before it was needed.
        edition = self._edition() or self._edition(self._name.removeprefix(PRIVATE))
        with suppress(Missing, FormatError):
            erasure = bool(edition and edition.manifest.seal.erased != self.seal.erased)
            if edition and (basis := Basis.of(options)).continues(edition.manifest.basis, erasure):
                self._past, self._past_basis = edition.whole("history"), basis
                hidden = hidden_in([options])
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
        before, basis = self._edition(), Basis.of(contents.ranking.options)
        if before is None or before.manifest.seal != self.seal:
            past = self._past if basis == self._past_basis else None
            return writes(summary, contents.frames(past), None, self.seal, basis)
        past = self._past = None
        with suppress(Missing):
            past = before.whole("history") if basis.continues(before.manifest.basis) else None
        return writes(summary, contents.frames(past), before.manifest, self.seal, basis)

    def _write(self, summary: Document, contents: Contents, moves: Moves | None) -> None:
        ranking = contents.ranking
        try:
            self._put({CANDIDATES: pack_rows(ranking.candidates)})
            if moves and (refined := Refined.of(ranking)):
                self._refined = moves, refined
            for blobs in self._writes(summary, contents):
                self._put(blobs)
        except Fenced:
            pass  # The board has another scheduler, or the view is gone.
        except Exception as error:
            self._failed = ranking, summary
            fields = {"board": self._lease.board, "view": self._name, "cause": str(error)}
            unexpected = not isinstance(error, StoreError)
            log.warning("could not publish the reports", extra=fields, exc_info=unexpected)
        finally:
            self._pace.finish()

    def _put(self, blobs: Blobs) -> None:
        with self._lock:
            if self._closed:
                raise Fenced("the publisher is closed")
            self._store.publish(self._lease, self._name, None, blobs)
