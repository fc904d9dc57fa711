"""Numbers and flags, also as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from types import NoneType

import numpy as np
import polars as pl

from duelrank.errors import InputError, quote
from duelrank.events.columns import Coded, Column, Floats, Mask, cells, plain, take, text_of
from duelrank.events.sieve import Sieve

MISSING = {"na", "n/a", "#n/a", "null", "none", "-", "?"}
_MARKS = {"point": (".", ","), "comma": (",", ".")}  # decimal, thousands
_FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False),
}
_DOUBT = "may have a decimal mark or a thousands mark; use --decimal point or --decimal comma"


class Numbers:
    """With `learn`, reads the numbers of one file, whose one decimal mark any of them may show."""

    def __init__(self, decimal: str | None, learn: bool) -> None:
        self._decimal, self._learn = decimal, learn

    def read(
        self,
        column: Column,
        sieve: Sieve,
        field: str,
        bounds: tuple[float, float],
        *,
        optional: bool = True,
        whole: bool = False,
    ) -> Floats:
        """NaN where blank or refused. If `optional`, NaN and words such as NA are blank cells."""
        numbers, text = split(column, np.nan if optional else np.inf)
        if text is not None:
            if self._learn and not self._decimal:
                self._find_mark(series(text), whole)
            if isinstance(text, pl.Series) and self._decimal != "comma":
                numbers = text.cast(pl.Float64, strict=False).to_numpy()
                numbers = np.where(np.isfinite(numbers), numbers, np.nan)
            numbers = completed(numbers, text, sieve, lambda c: self._parse(c, field, optional))
        low, high = bounds
        if (outside := (numbers < low) | (numbers > high)).any():
            must = f"{field} must be from {low:g} to {high:g}, not "
            sieve.refuse(outside, lambda row: must + _shown(column[row]))
            return np.where(outside, np.nan, numbers)
        return numbers

    def _find_mark(self, column: pl.Series, whole: bool) -> None:
        """Settle the decimal mark if a number shows it. In a count, even a point is in doubt."""
        if not column.str.contains("[.,]" if whole else ",").any():
            return
        marked = column.filter(column.str.contains(r"^\s*[-+−]?[0-9][0-9\s]*[.,][0-9.,]+\s*$"))
        for name, (mark, other) in _MARKS.items():
            shown = rf"\{mark}(\d{{1,2}}|\d{{4,}})\s*$|(^\D*0|\d{{4}}|\{other}\d{{3}})\{mark}\d"
            if marked.str.contains(rf"{shown}|\{other}\d{{3}}\{other}").any():
                self._decimal = name
                return
        if len(marked):
            raise InputError(f"the number {quote(marked[0])} {_DOUBT}")

    def _parse(self, cell: str, field: str, optional: bool) -> float:
        mark, other = _MARKS[self._decimal or "point"]
        text = unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
        if optional and text.lower() in MISSING:
            return np.nan
        if not self._decimal and re.fullmatch(r"[-+]?[\d.]+,[\d.,]+", text):
            raise InputError(f"{field} {quote(cell)} {_DOUBT}")
        text = re.sub(rf"(?<=\d)[{other} '](?=\d{{3}}(?!\d))", "", text)
        if other not in text and "_" not in text:
            with suppress(ValueError):
                number = float(text.replace(mark, "."))
                return number if optional or number == number else np.inf
        raise InputError(f"{field} must be a number, not {shown_text(cell)}")


def split(column: Column, nan: float = np.nan) -> tuple[Floats, Column | None]:
    """The cells that are numbers, with `nan` for a NaN; and any others as text."""
    column = plain(column)
    if isinstance(column, pl.Series):
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
            return column.cast(pl.Float64).fill_nan(nan).to_numpy(), None
        return np.full(len(column), np.nan), column.cast(pl.String)
    types = {str} if isinstance(column, Coded) else set(map(type, column))
    if types <= {int, float, NoneType}:
        with suppress(OverflowError):
            numbers = np.array(column, np.float64)
            if nan == nan and float in types:
                numbers[[cell != cell for cell in cells(column)]] = nan
            return numbers, None
    numbers = np.full(len(column), np.nan)
    if types <= {str, NoneType}:
        return numbers, column
    texts: list[str | None] = [None] * len(column)
    for row, cell in enumerate(cells(column)):
        if isinstance(cell, Real | Decimal) and not isinstance(cell, bool):
            try:
                numbers[row] = nan if (number := float(cell)) != number else number
            except (OverflowError, ValueError):
                numbers[row] = np.inf
        else:
            texts[row] = text_of(cell)
    return numbers, texts


def completed(numbers: Floats, text: Column, sieve: Sieve, rule: Callable[[str], float]) -> Floats:
    """The numbers, with each NaN read from its text by the rule."""
    if not len(rows := np.flatnonzero(np.isnan(numbers))):
        return numbers
    numbers, own = numbers.copy(), Sieve(len(rows))
    numbers[rows] = own.apply(rule, text if len(rows) == len(text) else take(text, rows), np.nan)
    sieve.adopt(own, rows=rows)
    return numbers


def series(text: Column) -> pl.Series:
    """Texts for polars to search. Half a character, which it cannot hold, becomes a `?`."""
    if isinstance(text, pl.Series):
        return text
    try:
        return pl.Series(cells(text), dtype=pl.String)
    except UnicodeError:
        return series([each and each.encode(errors="replace").decode() for each in cells(text)])


def flags(column: Column, field: str, sieve: Sieve) -> Mask:
    """True or false, where a blank cell is false."""

    def parse(cell: str) -> bool:
        word = cell.strip().lower()
        if word not in _FLAGS and word not in MISSING:
            raise InputError(f"{field} must be true or false, not {shown_text(cell)}")
        return _FLAGS.get(word, False)

    if isinstance(column, list) and set(map(type, column)) <= {bool, NoneType}:
        return np.array(column, np.bool_)
    return sieve.apply(parse, column, False)


def shown_text(cell: str) -> str:
    return quote(cell) if type(cell) is str else cell[1:]


def _shown(cell: object) -> str:
    return "so large a number" if type(cell) is int and abs(cell) > 1e80 else quote(cell)
