"""What a view's time options make of its tallies: which count, how much, and what they span."""

import math
from datetime import UTC, datetime, timedelta

import numpy as np

from duelrank.arrays.compiled import DUST, Floats, Ints, Mask
from duelrank.arrays.index import Index, filled, grown, present
from duelrank.errors import FitError
from duelrank.events.values import parse_time
from duelrank.ledger.entries import Entries
from duelrank.ledger.ledger import Ledger
from duelrank.ledger.rollup import ROLLED_UP
from duelrank.options import DAY, ViewOptions, seconds

Span = dict[str, str | None]


class Timing:
    def __init__(self, ledger: Ledger, options: ViewOptions) -> None:
        self._ledger, self._options = ledger, options
        self._grain = seconds(ledger.settings.time_grain)
        self._untimed = self._rolled_up = self._timed = 0.0  # events, before any window
        self._told = np.zeros(3)  # of the public events: those untimed, rolled up and yet to come
        self._next = math.inf  # the first time that is yet to come
        self._follows_events = bool(options.timed or options.active_within) and not options.as_of
        self._since = parse_time(options.since) if options.since else ROLLED_UP // 2
        self._since -= self._since % self._grain
        self._times, self._events = Index(), np.zeros(0)  # the events that count at each time
        self.now: int | None = None  # the time from which ages count
        if options.moment is not None:
            self.now = options.moment // self._grain * self._grain

    @property
    def outdated(self) -> bool:
        """Whether an event's time has come, or the clock has been set back past one that counts."""
        clock = self._ledger.present
        return self._follows_events and not (self.now or -math.inf) <= clock < self._next

    def may_count(self, time: int | None) -> bool:
        """Whether `since` and `as_of` allow it, or it is one that the notes tell of."""
        last = math.inf if self._options.as_of is None or self.now is None else self.now
        return time is None or time < ROLLED_UP // 2 or self._since <= time <= last

    def admit(self, entries: Entries, keep: Mask, public: Mask | bool) -> Mask:
        """Those of `keep` that are in time. Moves `now` up to the newest whose time has come.

        Notes and the span tell only of `public` entries.
        """
        options, size = self._options, np.einsum("ec->e", entries.counts) * keep
        told = size * public
        if "time" not in entries.details.columns:
            self._untimed += size.sum()
            self._told[0] += told.sum()
            return keep & (not options.timed)
        column = entries.details["time"]
        untimed, time = ~present(column), filled(column, 0)
        rolled_up = time < ROLLED_UP // 2
        timed = keep & ~untimed & ~rolled_up
        self._untimed += size[untimed].sum()
        self._rolled_up += size[rolled_up].sum()
        self._timed += size[timed].sum()
        self._told[:2] += told[untimed].sum(), told[rolled_up].sum()
        if options.since:
            timed &= time >= self._since
        if self._follows_events:
            if (ahead := timed & (time > self._ledger.present)).any():
                self._next = min(self._next, int(time[ahead].min()))
                self._told[2] += told[ahead].sum() * options.timed
                timed &= ~ahead
            if timed.any():
                newest = int(time[timed].max())
                self.now = newest if self.now is None else max(self.now, newest)
        if self.now is not None:
            timed &= time <= self.now
            if options.window is not None:
                timed &= time > self.now - seconds(options.window)
        self._count(time[timed], told[timed])
        if not options.timed:
            return keep
        return np.asarray(timed if self._needs_ages else timed | (keep & rolled_up))

    def weights(self, entries: Entries) -> Floats:
        """Each entry's factor; empty if they are all 1."""
        if self._options.half_life is None or not len(entries):
            return np.zeros(0)
        return self.decay(self.now - entries.details["time"].to_numpy())

    def decay(self, age: Floats | Ints) -> Floats:
        half_life = self._options.half_life
        return np.exp2(-np.minimum(age / seconds(half_life) if half_life else 0 * age, 100.0))

    def span(self) -> Span | None:
        """The first and last time that count. The first is None where it has been rolled up."""
        times = self._times.keys.view(np.int64)[self._events[: self._times.size] > DUST]
        if not len(times):
            return None
        span = span_of(int(times.min()), int(times.max()), self._grain)
        return span | {"first": None} if self._told[1] and not self._needs_ages else span

    def check(self) -> None:
        """Raise FitError if the view needs times that no tally has."""
        options = self._options
        if not (options.timed or options.active_within) or not self._untimed + self._rolled_up:
            return
        if not self._timed + self._rolled_up:
            raise FitError(
                f"{self._named} events with a time, and none has one; "
                "send times, or use the board setting stamp_time"
            )
        if (
            options.timed
            and self._rolled_up
            and (self.now is None or self.now < self._ledger.horizon)
        ):
            raise FitError(
                "this view needs times that the board has rolled up; "
                "choose a later as_of, or raise the board setting detail_for"
            )

    def notes(self) -> list[str]:
        options, notes = self._options, []
        window = seconds(options.window) if options.window else math.inf
        untimed, old, ahead = self._told
        if options.timed and untimed:
            notes.append(f"{untimed:,.10g} events have no time and are left out.")
        if ahead:
            notes.append(f"{ahead:,.10g} events are dated ahead, and count once their time comes.")
        rolled_up = f"{old:,.10g} events are older than the board's detail_for"
        if old and self._needs_ages:
            if (
                self.now is not None
                and max(self.now - window + 1, self._since) < self._ledger.horizon
            ):
                notes.append(f"{rolled_up}, have lost their times, and are left out.")
        elif old and options.exclude_voters:
            notes.append(f"{rolled_up} and have lost their voters, so no ban applies to them.")
        return notes

    @property
    def _needs_ages(self) -> bool:
        options = self._options
        return bool(options.half_life or options.window or options.since or options.drift)

    @property
    def _named(self) -> str:
        names = "half_life", "window", "since", "as_of", "drift", "active_within"
        used = [name for name in names if getattr(self._options, name)]
        return " and ".join(used) + (" need" if len(used) > 1 else " needs")

    def _count(self, times: Ints, events: Floats) -> None:
        numbers, _ = self._times.add(times.view(np.uint64))
        self._events = grown(self._events, self._times.size)
        np.add.at(self._events, numbers, events)


def span_of(first: int, last: int, grain: int) -> Span:
    """As dates where the grain is whole days, or where both times are midnights."""

    def text(time: int) -> str:
        moment = (datetime.fromtimestamp(0, UTC) + timedelta(seconds=time)).isoformat()
        return moment[:-6] + "Z" if first % DAY or last % DAY else moment[:10]

    return {"first": text(first), "last": text(last + max(grain - DAY, 0))}
