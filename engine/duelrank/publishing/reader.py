"""Read what is published of a view, as one audience may see it now."""

import time
from collections.abc import Callable
from typing import TypeVar

import polars as pl

from duelrank.certainty import pairs
from duelrank.errors import FitError, quote
from duelrank.events.values import parse_name
from duelrank.options import ViewOptions
from duelrank.publishing.audiences import PRIVATE, UNTOLD, Seal, hidden_in
from duelrank.publishing.editions import Edition, Missing
from duelrank.publishing.heads import CANDIDATES, HEAD, Document, Latest, iso, unfitted, unpack_rows
from duelrank.publishing.searches import SearchCache
from duelrank.storage.base import Store
from duelrank.storage.config import BoardConfig
from duelrank.storage.errors import NotFound

Result = TypeVar("Result")

PATIENCE = 1.0  # seconds to wait for an edition that is on its way
STAMP = ("board", "view", "version", "published_at")


class Reader:
    """Make one for each request: it holds the view's head as it was then.

    An operator is denied what this view hides, and anyone else what any view of the board hides.
    What was published before an item was hidden would give its figures by sums, so only an operator
    is served that, less the item's rows. Nobody is served what was published before an erasure.
    Raises NotFound, Missing, and FitError if the view's last fit failed.
    """

    def __init__(
        self,
        store: Store,
        board: str,
        view: str,
        *,
        operator: bool,
        searches: SearchCache | None = None,
    ) -> None:
        self._store, self._board, self._name, self._operator = store, board, view, operator
        self._view = view  # the name of the publication that this audience reads
        self._searches = searches or SearchCache()
        latest = _patiently(self._read_latest)
        self._latest = latest or Latest(unfitted(board, view, self.options))
        if (message := self._latest.error) is not None:
            for name in self.hidden:
                message = message.replace(quote(name), "a hidden item")
            raise FitError(UNTOLD if self.hidden and not operator else message)
        self.version: int = self._latest.summary["version"]

    def head(self) -> Document:
        """The document with the top K and its contenders."""
        rows = self._latest.rows()
        shown = self._shown(rows)
        leaders = shown.head(self._latest.leaders)
        return self._document(self._latest.summary, len(rows) - len(shown), leaders)

    def page(self, limit: int | None = None, offset: int = 0, search: str = "") -> Document:
        """The document with these rows, and the `total` that match. All of it is of one version."""
        limit = self.options.top if limit is None else limit
        text = search.strip() and parse_name(search, "search")
        summary, rows = self._latest.summary, self._latest.rows()
        shown, beyond = self._shown(rows), summary["item_count"] - len(rows)
        if beyond and (text or offset + limit > len(shown)):
            return self._from_edition(lambda edition: self._page(edition, limit, offset, text))
        left_out = len(rows) - len(shown)
        if text:
            shown = shown.filter(
                pl.col("item").str.to_lowercase().str.contains(text.lower(), literal=True)
            )
        document = self._document(summary, left_out, shown.slice(offset, limit))
        return {**document, "total": len(shown) + beyond}

    def item(self, item: str) -> Document:
        """An item's row, its record against each opponent, and its history."""
        name = parse_name(item, "item")
        unknown = NotFound(f"{quote(name)} is not an item of this ranking")
        if name in self.hidden or not self.version:
            raise unknown

        def read(edition: Edition) -> Document:
            position = edition.of("names", [name])["position"].to_list()
            if name in self.hidden:
                raise unknown
            if not position:
                raise Missing if name in self._latest.rows()["item"] else unknown
            opponents = self._shown(edition.of("opponents", [name]), "opponent").drop("item")
            games = pl.sum_horizontal("wins", "losses", "ties")
            history = edition.of("history", [name]).drop("item").to_dicts()
            return {
                **_stamp(edition.summary),
                "item": edition.at("table", position).row(0, named=True),
                "opponents": opponents.sort(-games, "opponent").to_dicts(),
                "history": [{**point, "time": iso(point["time"])} for point in history],
            }

        return self._from_edition(read)

    def matchups(self, count: int) -> Document:
        """The chances and records among the first `count` items."""

        def read(edition: Edition) -> Document:
            cells = self._shown(self._shown(edition.whole("matchups")), "opponent")
            leaders = edition.at("table", range(min(edition.length("table"), 100)))["item"]
            names = leaders.filter(leaders.is_in(cells["item"].to_list())).head(count).to_list()
            cells = cells.filter(pl.col("item").is_in(names), pl.col("opponent").is_in(names))
            listed = cells.rename({"item": "a", "opponent": "b"}).to_dicts()
            return {**_stamp(edition.summary), "items": names, "cells": listed}

        if not self.version:
            return {**_stamp(self._latest.summary), "items": [], "cells": []}
        return self._from_edition(read)

    def voters(self, limit: int, offset: int = 0) -> Document:
        """A page of the report on voters. Only for an operator."""

        def read(edition: Edition) -> Document:
            total = edition.length("voters")
            rows = edition.at("voters", range(total)[offset : offset + limit])
            return {**_stamp(edition.summary), "voters": rows.to_dicts(), "total": total}

        if not self.version:
            return {**_stamp(self._latest.summary), "voters": [], "total": 0}
        return self._from_edition(read)

    def pairs(
        self, count: int, goal: pairs.Goal = "top", recent: pairs.Recent | None = None
    ) -> list[pairs.Pair]:
        [blob] = self._store.blobs(self._board, self._view, [CANDIDATES])
        if blob is None and self.version:
            raise Missing
        self._read_options()
        return (
            pairs.suggest(self._shown(unpack_rows(blob)), count, goal, recent=recent)
            if blob
            else []
        )

    def _read_latest(self) -> Latest | None:
        _, is_part, value = self._name.partition(":")
        blob, self._view = None, PRIVATE + self._name
        if self._operator:
            [blob] = self._store.blobs(self._board, self._view, [HEAD])
        if blob is None:
            self._view = self._name
            [blob] = self._store.blobs(self._board, self._view, [HEAD])
        self._read_options()
        if is_part and (blob is None or value in self.hidden):
            raise _no_view(self._name)
        if blob is None:
            return None
        latest = Latest.decode(blob)
        self._check(latest.seal)
        return latest

    def _read_options(self) -> None:
        """Always after the data: an item may be hidden just before its first event arrives."""
        config = self._store.config(self._board)
        self.options, self._wanted = options_of(config, self._name), Seal.of(config)
        self.hidden = sorted(hidden_in([self.options] if self._operator else config.views.values()))

    def _check(self, seal: Seal) -> None:
        if seal.erased != self._wanted.erased or (seal != self._wanted and not self._operator):
            raise Missing("this ranking")

    def _document(self, summary: Document, left_out: int, rows: pl.DataFrame) -> Document:
        notes = summary["notes"] + self._latest.advice * self._operator
        if left_out:
            notes.append("Hidden items are left out, so some ranks are skipped.")
        count = summary["item_count"] - left_out
        return {**summary, "item_count": count, "notes": notes, "items": rows.to_dicts()}

    def _shown(self, rows: pl.DataFrame, column: str = "item") -> pl.DataFrame:
        return rows.filter(~pl.col(column).is_in(self.hidden)) if self.hidden else rows

    def _page(self, edition: Edition, limit: int, offset: int, text: str) -> Document:
        hidden = edition.of("names", self.hidden)["position"].to_list() if self.hidden else []
        count = edition.length("table")
        matches = edition.search(text, self._searches) if text else pl.int_range(count, eager=True)
        if hidden:
            matches = matches.filter(~matches.is_in(hidden))
        rows = edition.at("table", matches.slice(offset, limit).to_list())
        return {**self._document(edition.summary, len(hidden), rows), "total": len(matches)}

    def _from_edition(self, read: Callable[[Edition], Result]) -> Result:
        """Read from one edition, starting again if the next replaces it meanwhile."""

        def attempt() -> Result:
            edition = Edition.open(self._store, self._board, self._view)
            if edition is None:
                raise Missing
            self._read_options()
            self._check(edition.manifest.seal)
            return read(edition)

        return _patiently(attempt)


def _patiently(read: Callable[[], Result]) -> Result:
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            return read()
        except Missing:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def options_of(config: BoardConfig, view: str) -> ViewOptions:
    """The options of a view, or of the view that a part VIEW:VALUE comes from. Raises NotFound."""
    name, is_part, _ = view.partition(":")
    options = config.views.get(name)
    if options is None or (is_part and not options.split):
        raise _no_view(view)
    return options


def view_names(store: Store, board: str, *, operator: bool) -> list[str]:
    """A board's views, the default first, each followed by its published parts."""
    published, config = store.published(board), store.config(board)
    hidden = set() if operator else hidden_in(config.views.values())
    names = set(config.views)
    for part in (name.removeprefix(PRIVATE) if operator else name for name in published):
        view, _, value = part.partition(":")
        if view in config.views and config.views[view].split and value not in hidden:
            names.add(part)
    return sorted(names, key=lambda name: (name.split(":")[0] != "default", name.split(":")))


def _no_view(view: str) -> NotFound:
    return NotFound(f"this board has no view {quote(view)}")


def _stamp(summary: Document) -> Document:
    return {name: summary[name] for name in STAMP}
