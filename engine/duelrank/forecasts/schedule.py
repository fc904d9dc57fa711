"""When a backtest starts, and how often it refits."""

from dataclasses import dataclass

import numpy as np

from duelrank.arrays.compiled import Floats, Ints
from duelrank.errors import FitError, OptionError
from duelrank.options import DAY, seconds
from duelrank.views.timing import span_of

MONDAY = 4 * DAY
# The default is the longest up to a week that leaves `FEWEST` periods; longer ones save work.
LENGTHS = "1s", "10s", "1m", "10m", "1h", "6h", "1d", "1w", "4w", "13w", "52w", "520w", "5200w"
FEWEST = 10
WORK = 15_000_000  # By default, there are as many refits as come to so many tallies,
REFITS = 20, 300  # within these bounds,
SHARE = 0.1  # and they judge at least this share of the events, and at most the later half.
MOST = 10_000  # periods that may be asked for


@dataclass(frozen=True, eq=False)
class Schedule:
    period: str
    origin: int  # Periods start a whole number of periods from this.
    starts: Ints  # of the judged periods that have events

    @classmethod
    def of(cls, times: Ints, weights: Floats, period: str | None, start: int | None) -> "Schedule":
        """`times` ascend, and are of the events that count. Raises FitError or OptionError."""
        first, last = int(times[0]), int(times[-1])
        if first == last:
            raise FitError(f"a backtest needs several times, and all events are at {_text(first)}")
        if start is not None and not first < start <= last:
            raise OptionError(
                f"start must fall within the events, from {_text(first)} to {_text(last)}"
            )
        origin, so_far = MONDAY if start is None else start, weights.cumsum()
        half = int(times[so_far.searchsorted(so_far[-1] / 2)])
        affordable, distinct = int(np.clip(WORK // len(times), *REFITS)), np.unique(times)

        def every(length: str) -> "Schedule":
            starts = np.unique(cls(length, origin, times[:0]).floor(distinct))
            if start is not None:
                return cls(length, origin, starts[starts >= start])
            later = starts[1:][starts[1:] >= min(half, starts[-1])]
            return cls(length, origin, later[-affordable:])

        if period is not None:
            if not len((chosen := every(period)).starts):
                raise OptionError(f"all events fall in one period of {period}; give a shorter one")
            if len(chosen.starts) > MOST:
                raise OptionError(
                    f"that is {len(chosen.starts):,} periods, and the most is {MOST:,}; "
                    "give a longer period or a later start"
                )
            return chosen
        choices = [each for each in map(every, LENGTHS) if len(each.starts)]
        short = [each for each in choices if each.seconds <= 7 * DAY]
        enough = min(FEWEST, max(len(each.starts) for each in short))
        natural = [each for each in short if len(each.starts) >= enough][-1]
        for chosen in choices[choices.index(natural) :]:
            judged = 1 - so_far[times.searchsorted(chosen.starts[0]) - 1] / so_far[-1]
            if len(chosen.starts) < affordable or (start is None and judged >= SHARE):
                break
        return chosen

    @property
    def seconds(self) -> int:
        return seconds(self.period)

    def floor(self, times: Ints) -> Ints:
        """The start of each one's period."""
        return np.asarray(times - (times - self.origin) % self.seconds)


def _text(time: int) -> str | None:
    return span_of(time, time, 1)["first"]
