"""Read what is published of a view, as one audience may see it now."""

import time
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from duelrank.certainty import pairs
from duelrank.errors import FitError, nearest, quote
from duelrank.events.values import parse_name
from duelrank.options import ViewOptions
from duelrank.publishing import reports
from duelrank.publishing.audiences import PRIVATE, UNTOLD, hidden_in
from duelrank.publishing.editions import Missing
from duelrank.publishing.heads import CANDIDATES, STAMP, Document, unpack_rows
from duelrank.publishing.mirrors import Mirrors, hidden_from
from duelrank.publishing.mirrors import options_of as options_of
from duelrank.publishing.patches import Array
from duelrank.publishing.versions import Version
from duelrank.storage.base import Store
from duelrank.storage.errors import NotFound
from duelrank.views.rankings.rows import Row

Result = TypeVar("Result")

PATIENCE = 1.0  # seconds to wait for what is on its way
FRAME_ROWS = 20_000  # in each piece of a download
HINT_ROWS = 1_000  # among which a mistyped name's nearest is sought


class Choice(NamedTuple):
    """Which rows to page through. They are those that meet all of it."""

    search: str = ""
    items: Sequence[str] = ()
    attributes: Sequence[str] = ()  # each NAME:VALUE


class Reader:
    """It holds the view's head as it was when it was made, until the store no longer has the rest.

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
        mirrors: Mirrors | None = None,
        hold: int | None = None,
    ) -> None:
        """With `hold`, read that version if `mirrors` has it, and else hold the newest there."""
        self._store, self._board, self._view, self._operator = store, board, view, operator
        self._mirrors, self._hold = mirrors or Mirrors(), hold
        self._deadline: float | None = None
        self._patiently(lambda: None, look=True)

    @property
    def version(self) -> int:
        return self._version.number

    @property
    def options(self) -> ViewOptions:
        return self._sight.options

    def head(self) -> Document:
        """The document with the top K and its contenders."""

        def read() -> Document:
            rows = [row for row in self._version.leaders if row["item"] not in self._hidden]
            return self._document(rows, self._hidden_in_head)

        return self._patiently(read)

    def page(
        self,
        limit: int | None = None,
        offset: int = 0,
        search: str = "",
        *,
        items: Sequence[str] = (),
        attributes: Sequence[str] = (),
        around: str | None = None,
    ) -> Document:
        """The document with these rows, and the `total` that match. All of it is of one version.

        With `around`, the page has that item in its middle, and gives its own `offset`.
        """
        choice = Choice(search, items, attributes)
        limit = (len(items) or self.options.top) if limit is None else limit

        def read() -> Document:
            version, plain = self._version, not any(choice) and around is None
            if plain and offset + limit <= len(version.leaders) and not self._hidden_in_head:
                rows = version.leaders[offset : offset + limit]
                return self._document(rows, 0) | {"total": version.count}
            chosen = self._choose(choice)
            start = offset if around is None else self._start_around(around, chosen, limit)
            rows = version.sheet.rows(_array(chosen[start : start + limit]))
            document = self._document(rows, len(self._hidden_positions)) | {"total": len(chosen)}
            return document if around is None else document | {"offset": start}

        return self._patiently(read)

    def frames(
        self,
        limit: int | None = None,
        offset: int = 0,
        search: str = "",
        *,
        items: Sequence[str] = (),
        attributes: Sequence[str] = (),
        around: str | None = None,
    ) -> Iterator[pl.DataFrame]:
        """The rows of `page` in one or more pieces; all that match, unless there is a limit."""
        choice = Choice(search, items, attributes)
        chosen = self._patiently(lambda: self._choose(choice))
        sheet = self._version.sheet
        if around is not None:
            limit = self.options.top if limit is None else limit
            offset = self._start_around(around, chosen, limit)
        chosen = chosen[offset:][:limit]
        starts = range(0, len(chosen) or 1, FRAME_ROWS)
        return (sheet.frame(_array(chosen[start : start + FRAME_ROWS])) for start in starts)

    def item(self, item: str) -> Document:
        """An item's row; and from the last edition, its opponents and its history."""

        def read() -> Document:
            version = self._version
            [row] = version.details.added(version.sheet.rows(np.array([self._position(item)])))
            report = reports.of_item(self._sight.edition, row["item"], self._hidden)
            return {**self._stamp(), "item": row, **report}

        return self._patiently(read)

    def items(
        self, limit: int, offset: int = 0, search: str = "", attributes: Sequence[str] = ()
    ) -> Document:
        """The table's items, then by name those without a row. An operator gets hidden ones."""
        choice = Choice(search, (), attributes)

        def read() -> Document:
            version, chosen, hidden = self._version, self._choose(choice), self._hidden
            others = [
                name
                for name in version.details.matching(search, attributes)
                if (self._operator if name in hidden else version.sheet.position(name) is None)
            ]
            rows = version.sheet.rows(_array(chosen[offset : offset + limit]))
            names = others[max(offset - len(chosen), 0) :][: limit - len(rows)]
            listed = [row | {"hidden": False} for row in rows]
            listed += [{"item": name, "rank": None, "hidden": name in hidden} for name in names]
            total = len(chosen) + len(others)
            return {**self._stamp(), "items": version.details.added(listed), "total": total}

        return self._patiently(read)

    def absent(self, names: Sequence[str]) -> list[str]:
        """Those that have no row for this audience, under an alias either."""

        def read() -> list[str]:
            if not self.version:
                raise Missing("this ranking")
            final = ((name, self.options.aliases.get(name, name)) for name in names)
            return [name for name, item in final if self._find(item) is None]

        return self._patiently(read)

    def require(self, names: Sequence[str]) -> None:
        """Raise NotFound for the first that is absent."""
        for name in self.absent(names):
            raise _no_item(name, [row["item"] for row in self.page(HINT_ROWS)["items"]])

    def details(self, names: Sequence[str]) -> dict[str, Row]:
        """Of those that have any."""
        details = self._patiently(lambda: self._version.details)
        return {name: each for name in names if (each := details.of(name))}

    def matchups(self, count: int) -> Document:
        """The chances among the first `count` items, and their records from the last edition."""

        def read() -> Document:
            leaders = [row for row in self.page(count)["items"] if row["rank"]]
            link = self._version.latest.summary["fit"]["link"]
            return self._stamp() | reports.among(self._sight.edition, leaders, link)

        return self._patiently(read)

    def voters(self, limit: int, offset: int = 0) -> Document:
        """A page of the report on voters, with the version of its edition. Only for an operator."""

        def read() -> Document:
            if (edition := self._sight.edition) is None:
                raise Missing("the report on voters")
            total, stamp = edition.length("voters"), {k: edition.summary[k] for k in STAMP}
            rows = edition.at("voters", range(total)[offset : offset + limit])
            return {**stamp, "voters": rows.to_dicts(), "total": total}

        if not self.version:
            return {**self._stamp(), "voters": [], "total": 0}
        return self._patiently(read)

    def pairs(
        self, count: int, goal: pairs.Goal = "top", recent: pairs.Recent | None = None
    ) -> list[pairs.Pair]:
        [blob] = self._store.blobs(self._board, self._sight.name, [CANDIDATES])
        if blob is None:
            if self.version:
                raise Missing("the choice of pairs")
            return []
        config = self._store.config(self._board)  # After the data, as ever.
        hidden = hidden_from(config, options_of(config, self._view), self._operator)
        shown = unpack_rows(blob).filter(~pl.col("item").is_in(list(hidden)))
        return pairs.suggest(shown, count, goal, recent=recent)

    def _look(self) -> None:
        sight = self._mirrors.sight(self._store, self._board, self._view, self._operator)
        self._sight, self._hidden = sight, sight.hidden
        if (message := sight.version.latest.error) is not None:
            for name in self._hidden:
                message = message.replace(quote(name), "a hidden item")
            raise FitError(UNTOLD if self._hidden and not self._operator else message)
        self._version: Version = sight.version
        if self._hold is not None:
            self._version = sight.source.held(self._hold, sight.version)

    def _patiently(self, read: Callable[[], Result], look: bool = False) -> Result:
        """Start again from the newest head if this one is replaced. All reads share the wait."""
        while True:
            try:
                if look:
                    self._look()
                return read()
            except Missing:
                self._deadline = self._deadline or time.monotonic() + PATIENCE
                if look and time.monotonic() > self._deadline:
                    raise
                time.sleep(0.01 * look)
                look = True

    @property
    def _hidden_in_head(self) -> int:
        """None, unless an operator reads a version from before the view hid them."""
        return len(self._version.head_names & self._hidden) if self._hidden else 0

    @property
    def _hidden_positions(self) -> Array:
        return self._version.sheet.positions(self._hidden)

    def _choose(self, choice: Choice) -> range | Array:
        """Positions in the table."""
        sheet, sets = self._version.sheet, []
        if choice.search.strip():
            sets.append(sheet.search(parse_name(choice.search, "search")))
        if choice.items:
            sets.append(sheet.positions(parse_name(name, "item") for name in choice.items))
        if choice.attributes:
            sets.append(sheet.positions(self._version.details.having(choice.attributes)))
        chosen: range | Array = sets.pop() if sets else range(sheet.count)
        for each in sets:
            chosen = np.intersect1d(chosen, each, assume_unique=True)
        if len(hidden := self._hidden_positions):
            chosen = np.setdiff1d(_array(chosen), hidden, assume_unique=True)
        return chosen

    def _find(self, name: str) -> int | None:
        return None if name in self._hidden else self._version.sheet.position(name)

    def _position(self, item: str) -> int:
        name = parse_name(item, "item")
        if (position := self._find(name)) is None:
            raise _no_item(name)
        return position

    def _start_around(self, item: str, chosen: range | Array, limit: int) -> int:
        middle = bisect_left(chosen, self._position(item))
        return max(0, min(middle - limit // 2, len(chosen) - limit))

    def _stamp(self) -> Document:
        return {name: self._version.latest.summary[name] for name in STAMP}

    def _document(self, rows: list[Row], left_out: int) -> Document:
        latest, title = self._version.latest, self._sight.title
        notes = latest.summary["notes"] + latest.advice * self._operator
        if left_out:
            notes.append("Hidden items are left out, so some ranks are skipped.")
        more = {"item_count": self._version.count - left_out, "notes": notes}
        more |= {"title": title} if title else {}
        return {**latest.summary, **more, "items": self._version.details.added(rows)}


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


def _no_item(name: str, known: Sequence[str] = ()) -> NotFound:
    return NotFound(f"{quote(name)} is not an item of this ranking{nearest(name, known)}")


def _array(positions: range | Array) -> Array:
    return np.arange(positions.start, positions.stop) if isinstance(positions, range) else positions
