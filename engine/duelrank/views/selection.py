"""Which tallies a view counts, under which names, and with what weight."""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from duelrank.arrays.compiled import Floats, Ints
from duelrank.errors import FitError
from duelrank.events.tallies import FEATURE, TAG
from duelrank.events.values import Outcome, parse_time
from duelrank.ledger.ledger import ROLLED_UP, Entries, Ledger
from duelrank.options import DAY, ViewOptions, seconds


class Selection:
    """Applies a view's options to all of a ledger's entries, and then to each change."""

    def __init__(self, ledger: Ledger, options: ViewOptions) -> None:
        self.ledger, self.options = ledger, options
        self.now: int | None = None  # the time from which ages count
        self.untimed = self.rolled_up = self.timed = 0.0  # events, before any window
        present = sorted(
            name.removeprefix(FEATURE) for name in ledger.columns if name.startswith(FEATURE)
        )
        self.present_features = present
        wanted = present if options.features is None else options.features
        self.features = [name for name in dict.fromkeys(wanted) if name in present]
        if options.method != "mle":
            self.features = []
        self._grain = seconds(ledger.settings.time_grain)
        if options.as_of is not None:
            moment = parse_time(options.as_of) + options.whole_day * (DAY - 1)
            self.now = moment // self._grain * self._grain
        # Without these, an edge is a tally, and the graph needs no index of its own.
        self.plain = not (ledger.columns or options.aliases or options.needs)

    def select(self, entries: Entries) -> Entries:
        """The entries that count, under their new names. Moves `now` up to the newest of them."""
        options = self.options
        if options.both_bad == "drop":
            counts = entries.counts.copy()
            counts[:, Outcome.BOTH_BAD] = 0
            entries = replace(entries, counts=counts)
        if self.plain:
            return entries
        keep = np.asarray(entries.counts.any(axis=1))
        for tag, wanted in options.where.items():
            keep &= _among(entries, TAG + tag, [wanted] if isinstance(wanted, str) else wanted)
        if options.exclude_voters:
            keep &= ~_among(entries, "voter", list(options.exclude_voters))
        if options.aliases:
            entries = replace(entries, a=self.renamed(entries.a), b=self.renamed(entries.b))
            keep &= entries.a != entries.b
        if "time" in entries.details.columns or options.timed:
            keep &= self._in_time(entries, keep)
        return entries.filter(keep)

    def weights(self, entries: Entries) -> Floats:
        """Each entry's factor; empty if they are all 1."""
        if self.options.half_life is None or not len(entries):
            return np.zeros(0)
        return self.decay(self.now - entries.details["time"].to_numpy())

    def decay(self, age: Floats | Ints) -> Floats:
        half_lives = age / seconds(self.options.half_life) if self.options.half_life else 0 * age
        return np.exp2(-np.minimum(half_lives, 100.0))

    def feature_values(self, entries: Entries) -> pl.DataFrame:
        return entries.details[[FEATURE + name for name in self.features]].fill_null(0.0)

    def renamed(self, items: Ints) -> Ints:
        if not self.options.aliases:
            return items
        names, aliases = self.ledger.names, self.options.aliases
        old = names.find(pl.Series(list(aliases), dtype=pl.String))
        new = names.add(pl.Series(list(aliases.values()), dtype=pl.String).filter(old >= 0))
        table = np.arange(len(names), dtype=np.int32)
        table[old[old >= 0]] = new
        return table[items]

    def check(self) -> None:
        """Raise FitError if the view needs times that no tally has."""
        options, horizon = self.options, self.ledger.horizon
        if not options.timed or not self.untimed + self.rolled_up:
            return
        if not self.timed + self.rolled_up:
            raise FitError(
                "half_life, window and as_of need events with a time, and none has one; "
                "send times, or use the board setting stamp_time"
            )
        if self.rolled_up and (self.now is None or self.now < horizon):
            raise FitError(
                "this view needs times that the board has rolled up; "
                "choose a later as_of, or raise the board setting detail_for"
            )

    def notes(self) -> list[str]:
        options, notes = self.options, []
        if options.timed and self.untimed:
            notes.append(f"{self.untimed:,.10g} events have no time and are left out.")
        rolled_up = f"{self.rolled_up:,.10g} events are older than the board's detail_for"
        if self.rolled_up and self._leaves_out_rolled_up():
            window = seconds(options.window) if options.window else math.inf
            if self.now is not None and self.now - window + 1 < self.ledger.horizon:
                notes.append(f"{rolled_up}, have lost their times, and are left out.")
        elif self.rolled_up and options.exclude_voters:
            notes.append(f"{rolled_up} and have lost their voters, so no ban applies to them.")
        for tag in options.tags:
            if TAG + tag not in self.ledger.columns and len(self.ledger):
                notes.append(f"No event has the tag {tag!r}.")
        return notes

    def _leaves_out_rolled_up(self) -> bool:
        return bool(self.options.half_life or self.options.window)

    def _in_time(self, entries: Entries, keep: np.ndarray) -> np.ndarray:
        options = self.options
        if not (options.timed or options.exclude_voters):
            return keep
        size = np.einsum("ec->e", entries.counts) * keep
        if "time" not in entries.details.columns:
            self.untimed += size.sum()
            return np.zeros_like(keep)
        column = entries.details["time"]
        untimed, time = column.is_null().to_numpy(), column.fill_null(0).to_numpy()
        rolled_up = time < ROLLED_UP // 2
        timed = keep & ~untimed & ~rolled_up
        self.untimed += size[untimed].sum()
        self.rolled_up += size[rolled_up].sum()
        self.timed += size[timed].sum()
        if not options.timed:
            return keep
        if options.as_of is None and timed.any():
            newest = int(time[timed].max())
            self.now = newest if self.now is None else max(self.now, newest)
        if self.now is not None:
            timed &= time <= self.now
            if options.window is not None:
                timed &= time > self.now - seconds(options.window)
        return np.asarray(timed if self._leaves_out_rolled_up() else timed | rolled_up)


def _among(entries: Entries, column: str, values: list[str]) -> np.ndarray:
    if column not in entries.details.columns:
        return np.zeros(len(entries), np.bool_)
    return entries.details[column].is_in(values).fill_null(False).to_numpy()
