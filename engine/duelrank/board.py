"""The Python interface: a board in this process, and `rank`, which is a board with one batch."""

import time
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from typing import Any

import msgspec
import numpy as np
import polars as pl

from duelrank.certainty import pairs
from duelrank.errors import FitError, OptionError
from duelrank.events.items import declared
from duelrank.events.tallies import Tallies
from duelrank.events.values import parse_name, parse_time
from duelrank.forecasts import fixtures as forecasts
from duelrank.ledger.erasure import Erasure, Kind, with_tokens_of
from duelrank.ledger.ledger import Ledger
from duelrank.options import DAY, BoardSettings, Dimension, ViewOptions, seconds
from duelrank.readers.account import Notes
from duelrank.readers.fixtures import Fixtures
from duelrank.readers.options import ReadOptions
from duelrank.readers.sources import read
from duelrank.views.rankings.ranking import Ranking
from duelrank.views.reports.capture import capture
from duelrank.views.reports.fragility import fragility
from duelrank.views.reports.history import history
from duelrank.views.selection import Selection
from duelrank.views.timing import span_of
from duelrank.views.unmatched import require_matches
from duelrank.views.view import View


class Board:
    """Takes events as they come, and refits at a cost that follows what changed.

    Takes any view option and any board setting by name. `seed` makes suggestions repeatable.
    """

    def __init__(self, *, seed: int | None = None, **options: Any) -> None:
        options = _plain(options)
        if "reading" in options:
            raise OptionError("reading is for HTTP posts; give its options by name to add or rank")
        self._ledger = Ledger(BoardSettings.parse(_take(options, BoardSettings)))
        self._view = View(self._ledger, ViewOptions.parse(options))
        self._ranking: Ranking | None = None
        self._random, self._recent = np.random.default_rng(seed), pairs.Recent()
        self._notes = Notes()  # on what was read

    def add(self, data: Any, **reading: Any) -> None:
        """Add files, a frame or event dicts. If any of it is refused, none of it is added."""
        options = ReadOptions.parse(_plain(reading))
        settings, notes = self._ledger.settings, Notes()
        view, known = self._view.options, self._ledger.columns
        self._count(list(read(data, options, settings, view, notes=notes, known=known)))
        if notes.sentences():
            self._notes.update(notes)
            self._ranking = None

    def add_items(self, items: Iterable[str | int | dict[str, Any]]) -> None:
        """Name items, so that `suggest` includes them. A dict among them also gives details."""
        self._ledger.add(declared([items] if isinstance(items, str) else items))

    def configure(self, **options: Any) -> None:
        """Change view options or `banned_voters`, and keep the rest. Nothing is added again."""
        options, settings, held = _plain(options), self._ledger.settings, self._view.options
        if "banned_voters" in options:
            banned = {"banned_voters": options.pop("banned_voters")}
            settings = with_tokens_of(settings, settings.patched(banned))
        self._renew(settings, with_tokens_of(held, held.patched(options)))

    def erase_item(self, item: str | int) -> None:
        """Forget an item's name for good. Its results stay, so no other rating moves."""
        self._erase("item", item)

    def erase_voter(self, voter: str | int) -> None:
        """Forget a voter's name for good. Their votes count as before, or stay banned."""
        self._erase("voter", voter)

    def refit(self) -> Ranking:
        """Rank what has been added. With nothing new, finish converging."""
        self._ledger.tick()
        view = self._view
        parts = view.parts()
        stale = [each for each in (view, *parts.values()) if each.changed or not each.exact]
        if self._ranking is None or stale or parts.keys() != self._ranking.parts.keys():
            last, self._ranking = self._ranking, None
            view.reading_notes = self._notes.sentences()
            ranking = view.refit()
            for value, part in sorted(parts.items()):
                try:
                    kept = None if last is None or part in stale else last.parts.get(value)
                    ranking.parts[value] = part.refit() if kept is None else kept
                except FitError as error:
                    raise FitError(f"where {view.options.split} is {value!r}: {error}") from None
            self._ranking = ranking
        return self._ranking

    def suggest(self, count: int = 1, goal: pairs.Goal = "top") -> list[tuple[str, str]]:
        """Pairs to compare next, to settle the top K or the whole `order` soonest."""
        return pairs.suggest(self._current().candidates, count, goal, self._random, self._recent)

    def fragility(self) -> dict[str, Any]:
        """A small number of `events` whose removal changes the top K, confirmed by a refit.

        `leaves` and `enters` name who would, and `results` lists those events.
        """
        return fragility(self._exact())

    def history(self, items: Iterable[str | int]) -> pl.DataFrame:
        """These items' `rating` by event `time`, with `rating_low` and `rating_high`.

        Under `drift` it is the smoothed curve, and otherwise the ranking as of each date.
        """
        return history(self._exact(), items)

    def forecast(self, data: Any, **reading: Any) -> pl.DataFrame:
        """The odds `p_win`, `p_tie` and `p_loss` of side `a`, for the rows that have no result.

        It takes what `add` takes, and adds nothing. `unrated` names the items that are new.
        """
        if not isinstance(fixtures := data, Fixtures):
            options, fixtures = ReadOptions.parse(_plain(reading)), Fixtures()
            settings, view, known = self._ledger.settings, self._view.options, self._ledger.columns
            for _ in read(data, options, settings, view, known=known, fixtures=fixtures):
                pass
        return forecasts.forecast(self._exact(), fixtures.frame())

    def opponents(self, item: str | int) -> pl.DataFrame:
        """An item's wins, losses and ties against each opponent."""
        records = capture(self._view).opponents(parse_name(item, "item"))
        return records.drop("item").sort("opponent")

    def voters(self) -> pl.DataFrame:
        """Each voter's votes, agreement with the consensus and bias, most suspicious first."""
        self._current()
        return capture(self._view).voters()

    def _count(self, batches: Iterable[Tallies]) -> None:
        stamp = self._ledger.settings.stamp_time
        for tallies in batches:
            self._ledger.add(tallies.stamped(int(time.time())) if stamp else tallies)

    def _erase(self, kind: Kind, name: str | int) -> None:
        erasure = Erasure(kind, parse_name(name, kind))
        self._ledger.erase(erasure)
        settings, options = self._ledger.settings, self._view.options
        self._renew(erasure.applied_to(settings), erasure.applied_to(options))

    def _renew(self, settings: BoardSettings, options: ViewOptions) -> None:
        settings.admit(options)
        self._ledger.settings = settings
        self._view, self._ranking = View(self._ledger, options), None

    def _exact(self) -> View:
        self.refit()
        if not self._view.exact:
            self.refit()
        return self._view

    def _current(self) -> Ranking:
        self._ledger.tick()
        return self.refit() if self._ranking is None or self._view.changed else self._ranking


def rank(data: Any, **options: Any) -> Ranking:
    """Rank one or more files, a polars or pandas frame, or an iterable of event dicts.

    Takes any view option, reading option and board setting by name.
    """
    return batch(data, options).refit()


def forecast(data: Any, **options: Any) -> pl.DataFrame:
    """Rank as `rank` does, and give `Board.forecast` of the same data's unplayed rows."""
    fixtures = Fixtures()
    return batch(data, options, fixtures=fixtures).forecast(fixtures)


def backtest(
    data: Any,
    *,
    period: str | timedelta | None = None,
    start: str | date | int | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Forecast each `period` from `start` on by the events before it, and score that beside Elo.

    Takes what `rank` takes. The period and the start are chosen to suit the data, unless given.
    """
    length = None if period is None else str(_builtin(period))
    if length is not None:
        seconds(length)
    first = None if start is None else parse_time(_builtin(start), "start")
    options, notes, headings = _plain(options), Notes(), set[str]()
    reading = ReadOptions.parse(_take(options, ReadOptions))
    given, view = _take(options, BoardSettings), ViewOptions.parse(options)
    keep = [*_uses(view), *["voter"] * bool(given.get("banned_voters"))]
    given |= {"detail_for": None, "stamp_time": False}
    replay = BoardSettings.parse({"keep": keep, "time_grain": _grain(view), **given})
    ledger = Ledger(msgspec.structs.replace(replay, keep=(*replay.keep, "time"), time_grain="1s"))
    # As under any option that needs times, one that cannot be read is an error.
    timed = msgspec.structs.replace(view, active_within=view.active_within or "1y")
    for tallies in read(data, reading, ledger.settings, timed, headings=headings, notes=notes):
        ledger.add(tallies)
    if len(ledger):
        selection = Selection(ledger, view)
        selection.select(ledger.entries())
        require_matches(selection, headings)
    from duelrank.forecasts import backtest as backtests  # It loads scipy, which `rank` need not.

    found = backtests.backtest(ledger, replay, view, length, first)
    return {**found, "notes": [*found["notes"], *notes.sentences()]}


def batch(
    data: Any,
    options: dict[str, Any],
    also: Iterable[Dimension] = (),
    fixtures: Fixtures | None = None,
) -> Board:
    """A refitted board of all the data that it will get, which keeps only what it has use for."""
    options = _plain(options)
    reading = ReadOptions.parse(_take(options, ReadOptions))
    given, view = _take(options, BoardSettings), ViewOptions.parse(options)
    if given.get("banned_voters"):
        also = [*also, "voter", "time"]
    board = Board(**{"keep": [*_uses(view), *also], "time_grain": _grain(view), **given}, **options)
    kept, headings, times = board._ledger.settings, set[str](), list[int]()
    # Times are read even where tallies do not keep them apart, for the span that they cover.
    wanted = kept if "keep" in given else msgspec.structs.replace(kept, keep=(*kept.keep, "time"))
    notes = board._notes
    for tallies in read(
        data, reading, wanted, view, headings=headings, notes=notes, fixtures=fixtures
    ):
        board._count([tallies])
        for frame in tallies.frames:
            if "time" in frame.columns and len(dated := frame["time"].drop_nulls()):
                times += [int(dated.to_numpy().min()), int(dated.to_numpy().max())]
    if times and "time" not in kept.keep:
        board._view.span = span_of(min(times) // DAY * DAY, max(times) // DAY * DAY, DAY)
    board.refit()
    if len(board._ledger):
        require_matches(board._view.live.selection, headings)
    return board


def _uses(view: ViewOptions) -> list[Dimension]:
    selects = view.where, view.split, view.exclude_voters, view.hidden, view.aliases
    uses: dict[Dimension, object] = {
        "features": view.features is None,
        "voter": view.cluster == "auto" and view.intervals,
        "context": view.cluster == "auto" and view.intervals,
        "time": any(selects) or view.both_bad == "drop",  # The span is of the events that count.
    }
    return [*view.needs, *(dimension for dimension, used in uses.items() if used)]


def _grain(view: ViewOptions) -> str:
    """Days, unless an option is written in less: 24h is so many hours, and 1d is one date."""
    lengths = [
        duration.strip()
        for duration in (view.half_life, view.window, view.active_within)
        if duration
    ]
    by_day = all(length[-1] in "dwy" and seconds(length) % DAY == 0 for length in lengths)
    by_day &= not view.drift and (not view.since or parse_time(view.since) % DAY == 0)
    return "1d" if by_day and (view.as_of is None or view.whole_day) else "1s"


def _plain(options: dict[str, Any]) -> dict[str, Any]:
    """Options as Python users write them, in the types that a settings file would give."""
    lists = ("features", "exclude_voters", "banned_voters", "hidden", "keep", "cluster")
    return {
        name: [value] if name in lists and isinstance(value, str) else _builtin(value)
        for name, value in options.items()
    }


def _builtin(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}s" if value % timedelta(1) else f"{value.days}d"
    if isinstance(value, Mapping):
        return {key: _builtin(each) for key, each in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [_builtin(each) for each in value]
    return value


def _take(options: dict[str, Any], kind: type[msgspec.Struct]) -> dict[str, Any]:
    return {name: options.pop(name) for name in kind.__struct_fields__ if name in options}
