"""Which rows count, which hold no comparison, and which stop the run."""

import logging
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from duelrank.arrays.compiled import Mask
from duelrank.errors import InputError, printable
from duelrank.readers.tables import Rows

#: Says at INFO what was recognized and skipped. The command line shows it on stderr.
log = logging.getLogger("duelrank.readers")

BLANK, UNPLAYED, ITSELF = "blank", "without a result", "of an item against itself"
SHOWN = 5  # unreadable rows that are named when they are skipped


class RowError(InputError):
    """An unreadable row. The message starts with its source and place."""


class Account:
    """What became of one source's rows."""

    def __init__(self, source: str, skip_bad: bool) -> None:
        self.source, self._skip_bad = source, skip_bad
        self.layout = ""
        self.counted = 0
        self.skipped: Counter[str] = Counter()
        self.remarks: dict[str, str] = {}  # by subject, so that each is made once

    def refuse(self, place: str, cause: str) -> None:
        message = printable(f"{self.source}, {place}: {cause}")
        if not self._skip_bad:
            raise RowError(f"{message}. Correct it, or leave such rows out with --skip-bad")
        if self.skipped["unreadable"] < SHOWN:
            log.info("skipped %s", message)
        self.skipped["unreadable"] += 1

    def close(self) -> None:
        if self.layout:
            log.info("%s: %s as %s", self.source, _rows(self.counted), self.layout)
        if skipped := +self.skipped:
            kinds = ", ".join(f"{count:,} {kind}" for kind, count in skipped.items())
            log.info("%s: skipped %s: %s", self.source, _rows(skipped.total()), kinds)
        for remark in self.remarks.values():
            log.info("%s: %s", self.source, remark)


class Sieve:
    """Gathers verdicts on one batch. A row that holds no comparison is never unreadable."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._idle: list[tuple[Mask, str]] = []
        self._bad: list[tuple[Mask, Callable[[int], str]]] = []
        #: Rows in which `apply` gave null for a cell that is unreadable, not blank.
        self.refused_values = np.zeros(len(rows.frame), np.bool_)

    def skip(self, rows: Mask, kind: str) -> None:
        if rows.any():
            self._idle.append((rows, kind))

    def refuse(self, rows: Mask, cause: Callable[[int], str]) -> None:
        if rows.any():
            self._bad.append((rows, cause))

    def apply(
        self,
        rule: Callable[[Any], Any],
        column: pl.Series,
        dtype: type[pl.DataType],
        sure: pl.Series | None = None,
    ) -> pl.Series:
        """Apply a rule once to each distinct value, and refuse the rows in which it raises.

        Blank cells become null. Where `sure` is not null, it is the answer already.
        """
        doubtful = column if sure is None else column.filter(sure.is_null())
        distinct = doubtful.drop_nulls().unique()
        if distinct.is_empty():
            return pl.Series(dtype=dtype).clear(len(column)) if sure is None else sure
        results, causes = [], {}
        for number, value in enumerate(distinct.to_list()):
            try:
                results.append(
                    None if isinstance(value, str) and not value.strip() else rule(value)
                )
            except InputError as error:
                results.append(None)
                causes[number] = str(error)
        numbers = column.replace_strict(distinct, pl.Series(np.arange(len(distinct))), default=None)
        if causes:
            failed = numbers.is_in(list(causes)).fill_null(False).to_numpy()
            self.refused_values |= failed
            self.refuse(failed, lambda row: causes[numbers[row]])
        answers = pl.Series(results, dtype=dtype).gather(numbers)
        return answers if sure is None else sure.fill_null(answers)

    def first_refusal(self) -> str | None:
        if not self._bad:
            return None
        rows, cause = self._bad[0]
        row = int(rows.argmax())
        return f"{self._rows.place(row)}: {cause(row)}"

    def settle(self, account: Account) -> Mask | None:
        """The rows that count, or None for all of them. Raises RowError."""
        size, faults = len(self._rows.frame), self._rows.faults
        if not (self._idle or self._bad or faults):
            account.counted += size
            return None
        bad = np.zeros(size, np.bool_)
        bad[list(faults)] = True
        keep = ~bad
        for rows, kind in self._idle:
            account.skipped[kind] += int((rows & keep).sum())
            keep &= ~rows
        for rows, _ in self._bad:
            bad |= rows & keep
        failed = np.flatnonzero(bad)
        for row in failed[:SHOWN].tolist():
            cause = faults.get(row) or next(why(row) for rows, why in self._bad if rows[row])
            account.refuse(self._rows.place(row), cause)
        account.skipped["unreadable"] += len(failed[SHOWN:])
        keep &= ~bad
        account.counted += int(keep.sum())
        return keep


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"
