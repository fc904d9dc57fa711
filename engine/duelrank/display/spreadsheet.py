"""CSV that is safe to open in a spreadsheet, or to print."""

import polars as pl

from duelrank.errors import printable


def csv(frame: pl.DataFrame, header: bool = True) -> str:
    """Text that would run as a formula gets a leading apostrophe. Numbers stay numbers."""
    return frame.with_columns(
        _inert(column) for column in frame if column.dtype == pl.String
    ).write_csv(include_header=header)


def _inert(column: pl.Series) -> pl.Series:
    odd = column.filter(column.str.contains(r"[^ -~]")).unique()
    column = column.replace(odd, pl.Series(map(printable, odd), dtype=pl.String))
    # Where the list separator is a semicolon, a spreadsheet starts a new cell after each one.
    return column.str.replace_all(r'(^|;)([\s"]*[-=+@＝＋－＠])', "${1}'${2}")
