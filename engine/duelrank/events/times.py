"""Times as programs, people and spreadsheets write them, as Unix seconds."""

import re
import warnings
from datetime import UTC, datetime

import numpy as np
import polars as pl

from duelrank.errors import InputError, quote
from duelrank.events.columns import Column, Floats, distinct_series, pick
from duelrank.events.numbers import MISSING, completed, series, shown_text, split
from duelrank.events.sieve import Sieve
from duelrank.events.values import EARLIEST
from duelrank.options import DAY

# A Unix time of this size is in milliseconds, microseconds, nanoseconds. Each begins in 1973.
FINER = (1e11, 1e14, 1e17)
MANY = 100  # texts, from which polars reads ISO 8601 quicker than Python does

_YEAR_LAST = (
    r"^\s*(?:[A-Za-z]+[.,]? +)?([0-9]{1,2})([-/.])([0-9]{1,2})[-/.]([0-9]{4}|[0-9]{2})\b(.*)"
)
_COMPACT = r"^(1[5-9]|20)\d\d(0[1-9]|1[0-2])[0-3]\d$"
_ISO = r"^[12][0-9]{3}-[0-9]{2}-[0-9]{2}%s[0-9]{2}:[0-9]{2}:[0-5][0-9](\.[0-9]+)?%s$"
_SERIAL_1970 = 25_569  # Spreadsheets count days from the end of 1899.
_DOUBT = "may have its day or its month first; use --date-order dmy or --date-order mdy"


class Times:
    """With `learn`, reads the times of one file, which has one order of day and month."""

    def __init__(self, order: str | None, learn: bool) -> None:
        self._order, self._learn = order, learn

    def read(self, column: Column, sieve: Sieve, now: float, calendar: bool) -> Floats:
        """NaN where blank or refused. In a `calendar` column, small numbers are days or years."""
        if isinstance(column, pl.Series) and column.dtype in (pl.Date, pl.Datetime):
            times = column.dt.epoch("s").cast(pl.Float64).to_numpy()
        else:
            times, text = split(column)
            if text is not None and (isinstance(text, pl.Series) or text is column):
                times = self._of_text(text, sieve, now, calendar)
            elif text is None:
                times = _seconds(times, calendar, sieve)
            else:
                times = _seconds(times, calendar, sieve)
                times = np.where(np.isnan(times), self._of_text(text, sieve, now, calendar), times)
        sieve.refuse(early := times < EARLIEST, lambda _: "time is before the year 1")
        return np.where(early, np.nan, times) if early.any() else times

    def _of_text(self, text: Column, sieve: Sieve, now: float, calendar: bool) -> Floats:
        codes = None
        if isinstance(text, pl.Series) and text[:1_000].n_unique() < 900:
            codes, text = distinct_series(text)  # Dates repeat, so each is read once.
        own, times = Sieve(len(text)), np.full(len(text), np.nan)
        if len(text) >= MANY or self._learn:
            times = _of_iso(whole := series(text))
            if np.isnan(times).sum() > whole.null_count():
                numbers = whole.cast(pl.Float64, strict=False).to_numpy()
                if (unix := (numbers >= 1e8) & (numbers < 1e19)).all():
                    times = _seconds(numbers, False, own)
                else:
                    times = np.where(unix, _seconds(np.where(unix, numbers, 0), False, own), times)
                    self._find_order(whole.filter(np.isnan(times)))
                    if self._learn and whole.str.contains(_COMPACT).all():
                        times, calendar = _of_digits(np.nan_to_num(numbers)), True
        times = completed(times, text, own, lambda cell: self._parse(cell, now, calendar))
        if codes is None:
            sieve.adopt(own)
            return times
        for rows, cause, _ in own.settle()[1]:
            sieve.refuse(rows[codes], lambda row, cause=cause: cause(codes[row]))  # type: ignore[misc]
        return pick(times, codes)

    def _find_order(self, text: pl.Series) -> None:
        if self._order or not self._learn or text.is_empty():
            return
        dates = text.filter(text.str.contains(_YEAR_LAST)).unique(maintain_order=True)
        parts = dates.str.extract_groups(_YEAR_LAST).struct.unnest()
        first, second = parts["1"].cast(pl.Int8), parts["3"].cast(pl.Int8)
        lead = int((first > 12).sum()) - int((second > 12).sum())
        if lead or (parts["2"] == ".").any():  # Nobody writes the month first with dots.
            self._order = "mdy" if lead < 0 else "dmy"
        elif (first != second).any():
            raise InputError(f"the date {quote(dates.filter(first != second)[0])} {_DOUBT}")

    def _parse(self, cell: str, now: float, calendar: bool) -> float:
        text = cell.strip()
        if text.lower() in MISSING or text.startswith("??"):
            return np.nan
        if re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", text):
            calendar |= not self._learn and bool(re.match(_COMPACT, text))
            own = Sieve(1)
            time = _seconds(np.array([float(text)]), calendar, own)[0]
            if own:
                raise InputError(f"time {quote(cell)} is not a date")
            return float(time)
        text = text.replace(".??", ".01")  # PGN's spelling of an unknown month or day
        if found := re.match(_YEAR_LAST, text):
            day, month = found.group(3, 1) if self._month_first(found) else found.group(1, 3)
            year = int(found[4]) if len(found[4]) == 4 else _recent(int(found[4]), now)
            text = f"{year:04}-{month:0>2}-{day:0>2}{found[5]}"
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = _from_words(text, cell, now)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() // 1

    def _month_first(self, date: re.Match[str]) -> bool:
        first, second = int(date[1]), int(date[3])
        if self._order:
            return self._order == "mdy"
        if max(first, second) <= 12 and first != second and date[2] != ".":
            raise InputError(f"time {quote(date[0])} is not ISO 8601, and {_DOUBT}")
        return second > 12


def _seconds(numbers: Floats, calendar: bool, sieve: Sieve) -> Floats:
    """Unix times in seconds or a finer unit, which their size tells."""
    if not calendar and 0 <= numbers.min(initial=0) <= numbers.max(initial=0) < FINER[0]:
        return np.floor(numbers)
    size = np.abs(numbers)
    if (size >= FINER[0]).any():
        numbers = numbers / 1000.0 ** np.searchsorted(FINER, size, side="right")
    if calendar and (small := size < 1e8).any():
        whole = np.where(small, numbers, 0)
        year = (whole >= 1500) & (whole < 2100) & (whole % 1 == 0)
        numbers = np.where(size < 100_000, np.round((whole - _SERIAL_1970) * DAY, 3), numbers)
        if len(rows := np.flatnonzero(year | (whole >= 1e7))):
            numbers[rows] = _of_digits(np.where(year, whole * 10_000 + 101, whole)[rows])
            sieve.refuse(
                small & np.isnan(numbers), lambda row: f"time {whole[row]:.0f} is not a date"
            )
    return np.floor(numbers)


def _of_digits(dates: Floats) -> Floats:
    """Dates such as 20240131; NaN for those that are none."""
    digits = dates.astype(np.int64)
    year, month, day = digits // 10_000, digits // 100 % 100, digits % 100
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    real = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    return np.where(real, days.astype(np.int64) * DAY, np.nan)


def _of_iso(text: pl.Series) -> Floats:
    """The times that are written as the first one is, if that is ISO 8601; NaN for the others."""
    first = next(iter(text[:100].drop_nulls()), "")
    if len(first) < 19 or first[10] not in "T ":
        return np.full(len(text), np.nan)
    cell, offset = pl.col("text"), first[-6] in "+-"
    zone = r"[+-]([01][0-9]|2[0-3]):[0-5][0-9]" if offset else "Z?"
    clock = f"%Y-%m-%d{first[10]}%H:%M:%S"
    times = cell.str.slice(0, 19).str.to_datetime(clock, strict=False, cache=False).dt.epoch("s")
    if offset:
        ahead = cell.str.slice(-6).str.replace(":", "", literal=True).cast(pl.Int64, strict=False)
        times -= ahead.sign() * (ahead.abs() // 100 * 3_600 + ahead.abs() % 100 * 60)
    times = pl.when(cell.str.contains(_ISO % (first[10], zone))).then(times)
    return text.to_frame("text").select(times.cast(pl.Float64)).to_series().to_numpy()


def _recent(year: int, now: float) -> int:
    """The latest year with these last two digits, up to the next one."""
    latest = datetime.fromtimestamp(now, UTC).year + 1
    return latest - (latest - year) % 100


def _from_words(text: str, cell: str, now: float) -> datetime:
    from dateutil.parser import parse

    # dateutil reads GMT-5 as POSIX does, five hours ahead. People mean five behind.
    text = re.sub(r"\s*(?:GMT|UTC)\s*(?=[+-]\d)", " ", text[:100], flags=re.IGNORECASE)
    try:
        with warnings.catch_warnings(action="error"):  # An unknown time zone only warns.
            moment = parse(text, default=datetime.min)
        moment.utcoffset()
        # dateutil would guess the order of a day and a month that follow other text.
        if moment.year > 1 and not re.search(r"\s\d\d?[-/.]\d\d?[-/.]\d\d", text):
            full = f"{moment.year:04}" in text
            return moment if full else moment.replace(year=_recent(moment.year, now))
    except (ValueError, ArithmeticError, Warning):
        pass
    raise InputError(f"time {shown_text(cell)} is not a date; use ISO 8601 or a Unix time")
