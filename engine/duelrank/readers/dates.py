"""Dates as people and spreadsheets write them, as Unix seconds."""

import re
import warnings
from datetime import UTC, datetime

import polars as pl

from duelrank.errors import InputError, quote
from duelrank.events.values import EARLIEST, parse_time
from duelrank.options import DAY
from duelrank.readers.account import Sieve
from duelrank.readers.names import as_text
from duelrank.readers.numbers import MISSING

_YEAR_LAST = (
    r"^\s*(?:[A-Za-z]+[.,]? +)?([0-9]{1,2})([-/.])([0-9]{1,2})[-/.]([0-9]{4}|[0-9]{2})\b(.*)"
)
_COMPACT = r"^(1[5-9]|20)\d\d(0[1-9]|1[0-2])[0-3]\d$"
_SERIAL_1970 = 25_569  # Spreadsheets count days from the end of 1899.


class Dates:
    """Reads the times of one file, which has one order of day and month."""

    def __init__(self, order: str | None, now: float) -> None:
        self._order, self._now = order, now

    def read(self, column: pl.Series, sieve: Sieve, calendar: bool) -> pl.Series:
        """With `calendar`, the column is called a date, so small numbers are days or years."""
        if column.dtype in (pl.Date, pl.Datetime):
            return self._seconds(column.dt.epoch("s"), sieve)
        if column.dtype.is_numeric() and not calendar:
            return self._seconds(column.cast(pl.Float64).fill_nan(None), sieve)
        text = as_text(column)
        numbers = text.cast(pl.Float64, strict=False)
        calendar = calendar or text.str.contains(_COMPACT).all()
        if not calendar and numbers.null_count() == text.null_count():
            return self._seconds(numbers, sieve)
        self._find_order(text)
        return sieve.apply(lambda cell: self._parse(cell.strip(), calendar), text, pl.Int64)

    def _seconds(self, column: pl.Series, sieve: Sieve) -> pl.Series:
        doubtful = ~column.is_between(EARLIEST, self._now).fill_null(False)
        sure = column.set(doubtful, None).floor().cast(pl.Int64)
        return sieve.apply(self._check, column, pl.Int64, sure)

    def _check(self, value: object) -> int:
        return parse_time(value, "time", self._now)

    def _find_order(self, text: pl.Series) -> None:
        if self._order:
            return
        dates = text.filter(text.str.contains(_YEAR_LAST)).unique(maintain_order=True)
        parts = dates.str.extract_groups(_YEAR_LAST).struct.unnest()
        first, second = parts["1"].cast(pl.Int8), parts["3"].cast(pl.Int8)
        lead = int((first > 12).sum()) - int((second > 12).sum())
        if lead or (parts["2"] == ".").any():  # Nobody writes the month first with dots.
            self._order = "mdy" if lead < 0 else "dmy"
        elif (first != second).any():
            raise InputError(
                f"the date {quote(dates.filter(first != second)[0])} may have its day or its "
                "month first; use --date-order dmy or --date-order mdy"
            )

    def _parse(self, cell: str, calendar: bool) -> int | None:
        if cell.lower() in MISSING or "??" in cell:  # PGN's spelling of an unknown date
            return None
        if re.fullmatch(r"-?[0-9]{1,18}(\.[0-9]+)?", cell):
            return self._check(_from_number(cell) if calendar else float(cell))
        text = cell
        if found := re.match(_YEAR_LAST, cell):
            day, month = found.group(3, 1) if self._order == "mdy" else found.group(1, 3)
            year = int(found[4])
            year = year if len(found[4]) == 4 else self._recent(year)
            text = f"{year:04}-{month:0>2}-{day:0>2}{found[5]}"
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = _from_words(text, cell)
            if f"{moment.year:04}" not in text:
                moment = moment.replace(year=self._recent(moment.year))
        return self._check(moment.isoformat())

    def _recent(self, year: int) -> int:
        """The latest year with these last two digits, up to the next one."""
        latest = datetime.fromtimestamp(self._now, UTC).year + 1
        return latest - (latest - year) % 100


def _from_number(cell: str) -> str | float:
    if len(cell) == 8 and cell.isdigit():
        return cell
    if re.fullmatch(r"(1[5-9]|20)\d\d", cell):
        return f"{cell}-01-01"
    return (float(cell) - _SERIAL_1970) * DAY if abs(float(cell)) < 100_000 else float(cell)


def _from_words(text: str, cell: str) -> datetime:
    from dateutil.parser import parse

    try:
        with warnings.catch_warnings(action="error"):  # An unknown time zone only warns.
            moment = parse(text[:100], default=datetime.min)
        # dateutil would guess the order of a day and a month that follow other text.
        if moment.year > 1 and not re.search(r"\s\d\d?[-/.]\d\d?[-/.]\d\d", text):
            return moment
    except (ValueError, ArithmeticError, Warning):
        pass
    raise InputError(f"time {quote(cell)} is not a date")
