"""The verdict on each row of a batch: it counts, it holds no comparison, or it is unreadable."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from duelrank.errors import InputError
from duelrank.events.columns import Column, Ints, Mask, as_text, distinct

Cause = Callable[[int], str]  # Given a row. Most are never asked for.

BLANK, UNPLAYED, ITSELF = "blank", "without a result", "of an item against itself"
LABELLED, ALONE = "labelled skip", "with only one side"
UNCOUNTED = "changed before they had a result"


class Verdict(NamedTuple):
    rows: Mask
    cause: Cause
    idle: str | None = None  # how the rows hold no comparison; None if they are unreadable


class Sieve:
    """Gathers objections. A row that holds no comparison is never unreadable."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._idle: list[Verdict] = []
        self._bad: list[Verdict] = []

    def __bool__(self) -> bool:
        return bool(self._idle or self._bad)

    def skip(self, rows: Mask, kind: str, cause: Cause | None = None) -> None:
        if rows.any():
            self._idle.append(Verdict(rows, cause or (lambda _: f"the event is {kind}"), kind))

    def refuse(self, rows: Mask, cause: Cause) -> None:
        if rows.any():
            self._bad.append(Verdict(rows, cause))

    def refuse_codes(self, codes: Ints, causes: Mapping[int, str], prefix: str = "") -> None:
        """Refuse the rows whose value, by its number, has a cause."""
        if causes:
            self.refuse(np.isin(codes, list(causes)), lambda row: prefix + causes[codes[row]])

    def refuse_undecoded(self, causes: Mapping[int, str]) -> None:
        """Rows that could not be decoded, which are unreadable though their cells are blank."""
        if causes:
            rows = np.zeros(self.size, np.bool_)
            rows[list(causes)] = True
            self._idle.insert(0, Verdict(rows, causes.__getitem__))

    def apply(self, rule: Callable[[str], Any], column: Column, blank: Any) -> np.ndarray:
        """Apply a rule once to each distinct text, and refuse the rows in which it raises."""
        codes, texts = distinct(as_text(column))
        results, causes = [], {}
        for code, text in enumerate(texts):
            try:
                results.append(rule(text) if text and not text.isspace() else blank)
            except InputError as error:
                results.append(blank)
                causes[code] = str(error)
        self.refuse_codes(codes, causes)
        return np.array(results, type(blank)).take(codes)

    def adopt(self, other: "Sieve", where: Mask | bool = True, rows: Ints | None = None) -> None:
        """Take over some of another's refusals. Its rows are these `rows` of ours, in order."""
        for failed, cause, _ in other._bad:
            if rows is None:
                self.refuse(failed & where, cause)
            else:
                source = np.full(self.size, -1)
                source[rows[failed][::-1]] = np.flatnonzero(failed)[::-1]
                self.refuse(source >= 0, _through(cause, source))

    def refused(self) -> Mask:
        refused = np.zeros(self.size, np.bool_)
        for verdict in self._bad:
            refused |= verdict.rows
        return refused

    def settle(self) -> tuple[Mask | None, list[Verdict]]:
        """The rows that count, or None for all; and one verdict on each of the others."""
        if not self:
            return None, []
        keep, verdicts = np.ones(self.size, np.bool_), []
        for verdict in (*self._idle, *self._bad):
            if (rows := verdict.rows & keep).any():
                verdicts.append(verdict._replace(rows=rows))
                keep &= ~rows
        return keep, verdicts


def _through(cause: Cause, source: Ints) -> Cause:
    return lambda row: cause(int(source[row]))
