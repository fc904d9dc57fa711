"""A participant's place or score, as a number."""

import re

import numpy as np

from duelrank.errors import InputError
from duelrank.events.columns import Column, Floats, as_text, distinct, take
from duelrank.events.numbers import MISSING, Numbers, shown_text
from duelrank.events.scores import BOUNDS
from duelrank.events.sieve import Sieve

#: What stands for a number where there is none. A blank cell is NaN.
UNFINISHED, ABSENT = np.inf, -np.inf

_WORDS = {
    **dict.fromkeys(("nc", "dq", "dsq", "dnf", "ret", "retired", "wd", "cut", "otl"), UNFINISHED),
    **dict.fromkeys(("dns", "dnq", "dnp"), ABSENT),
    **dict.fromkeys((*MISSING, "nan", "\\n", "–", "—"), np.nan),
}
_WON = {
    **dict.fromkeys(("true", "yes", "1", "1.0", "w", "win", "won", "victory"), 1.0),
    **dict.fromkeys(("0.5", "d", "draw", "tie"), 2.0),
    **dict.fromkeys(("false", "no", "0", "0.0", "l", "loss", "lose", "lost", "defeat"), 3.0),
}
_PLACE = re.compile(r"[tp=]?([0-9]{1,9}(?:\.[0-9]+)?)(?:st|nd|rd|th|[.=t])?")
_CLOCK = re.compile(r"[0-9]{1,4}(?::[0-5][0-9]){1,2}(?:\.[0-9]+)?")
_MEASURED = re.compile(r"(-?[0-9]{1,18}(?:\.[0-9]+)?) ?%?(?: ?(?:±|\+/?-) ?[0-9.]+ ?%?)?")


def places(column: Column, sieve: Sieve) -> Floats:
    def parse(cell: str) -> float:
        if found := _PLACE.fullmatch(cell.strip().lower()):
            return float(found[1])
        return _word(cell, "a place")

    return sieve.apply(parse, column, np.nan)


def wins(column: Column, sieve: Sieve) -> Floats:
    """Winners and losers, as places."""

    def parse(cell: str) -> float:
        if (word := cell.strip().lower()) not in _WON and word not in _WORDS:
            raise InputError(
                f"{shown_text(cell)} is not a win, a draw or a loss; name the result with "
                "--column place=COLUMN or --column score=COLUMN"
            )
        return _WON.get(word) or _WORDS[word]

    return sieve.apply(parse, column, np.nan)


def scores(column: Column, numbers: Numbers, sieve: Sieve) -> Floats:
    """A time such as 1:02:03.5 is in seconds."""

    def parse(cell: str) -> float:
        if _CLOCK.fullmatch(text := cell.strip()):
            return sum(float(part) * 60.0**k for k, part in enumerate(text.split(":")[::-1]))
        found = _MEASURED.fullmatch(text.strip("*†‡"))  # A paper marks its best, and its footnotes.
        return float(found[1]) if found else _word(cell, "a score")

    values = np.array(numbers.read(column, plain := Sieve(sieve.size), "score", BOUNDS))
    if len(rows := np.flatnonzero(plain.refused())):
        values[rows] = (own := Sieve(len(rows))).apply(parse, take(column, rows), np.nan)
        sieve.adopt(own, rows=rows)
    return values


def are_times(column: Column, sieve: Sieve) -> bool:
    """Whether the scores start with a clock's. If so, a gap such as +5.6 is refused."""
    _, start = distinct(as_text(take(column, np.arange(min(sieve.size, 1_000)))))
    if not any(_CLOCK.fullmatch((cell or "").strip()) for cell in start):
        return False
    codes, texts = distinct(as_text(column))
    gaps = np.array([(text or "").lstrip().startswith("+") for text in texts])
    cause = "a gap to the winner is not a time; give each its whole time, or its place"
    sieve.refuse(gaps[codes], lambda _: cause)
    return True


def _word(cell: str, kind: str) -> float:
    if (word := cell.strip().lower()) not in _WORDS:
        raise InputError(f"{kind} must be a number, blank, DNF, DQ or NC, not {shown_text(cell)}")
    return _WORDS[word]
