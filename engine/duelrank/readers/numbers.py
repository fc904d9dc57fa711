"""Numbers and flags as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Callable

import polars as pl

from duelrank.errors import InputError, quote
from duelrank.readers.account import Sieve
from duelrank.readers.names import as_text

MISSING = {"na", "n/a", "#n/a", "null", "none", "-", "?"}
_MARKS = {"point": (".", ","), "comma": (",", ".")}  # decimal, thousands
_FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False),
}


class Numbers:
    """Reads the numbers of one file, which has one decimal mark."""

    def __init__(self, decimal: str | None) -> None:
        self._decimal = decimal

    def read(
        self,
        column: pl.Series,
        sieve: Sieve,
        rule: Callable[[object], float],
        *,
        optional: bool = True,
        whole: bool = False,
    ) -> pl.Series:
        """Apply a rule that accepts a range. If `optional`, words such as NA are blank cells."""
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
            column = sure = column.cast(pl.Float64)
        else:
            column = as_text(column)
            self._find_mark(column, whole)
            sure = column.cast(pl.Float64, strict=False)
            if self._decimal == "comma":
                sure = sure.set(column.str.contains(".", literal=True).fill_null(False), None)

        def parse(value: float | str) -> float | None:
            if isinstance(value, str) and optional and value.strip().lower() in MISSING:
                return None
            return rule(self._parse(value) if isinstance(value, str) else value)

        # What the rule accepts is a range, so if it takes both extremes it takes everything.
        try:
            if sure.null_count() < len(sure):
                rule(sure.nan_min()), rule(sure.nan_max())
        except InputError:
            return sieve.apply(parse, column, pl.Float64)
        return sieve.apply(parse, column, pl.Float64, sure)

    def _find_mark(self, column: pl.Series, whole: bool) -> None:
        """Settle the decimal mark if a number shows it. In a count, even a point is in doubt."""
        if self._decimal or not column.str.contains("[.,]" if whole else ",").any():
            return
        marked = column.filter(column.str.contains(r"^\s*[-+−]?[0-9][0-9\s]*[.,][0-9.,]+\s*$"))
        for name, (mark, other) in _MARKS.items():
            shown = rf"\{mark}(\d{{1,2}}|\d{{4,}})\s*$|(^\D*0|\d{{4}}|\{other}\d{{3}})\{mark}\d"
            if marked.str.contains(rf"{shown}|\{other}\d{{3}}\{other}").any():
                self._decimal = name
                return
        if len(marked):
            raise InputError(
                f"the number {quote(marked[0])} may have a decimal mark or a thousands mark; "
                "use --decimal point or --decimal comma"
            )

    def _parse(self, cell: str) -> float | str:
        mark, other = _MARKS[self._decimal or "point"]
        text = unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
        text = re.sub(rf"(?<=\d)[{other} '](?=\d{{3}}(?!\d))", "", text)
        try:
            return cell if other in text or "_" in text else float(text.replace(mark, "."))
        except ValueError:
            return cell


def flags(column: pl.Series, sieve: Sieve) -> pl.Series:
    """True or false, where a blank cell is false."""

    def parse(cell: str) -> bool:
        word = cell.strip().lower()
        if word not in _FLAGS and word not in MISSING:
            raise InputError(f"{column.name} must be true or false, not {quote(cell)}")
        return _FLAGS.get(word, False)

    if column.dtype == pl.Boolean:
        return column.fill_null(False)
    return sieve.apply(parse, as_text(column), pl.Boolean).fill_null(False)
