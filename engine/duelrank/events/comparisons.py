"""Who met whom in each row, and with what outcome."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from duelrank.errors import quote
from duelrank.events.columns import Coded, Column, Floats, Ints, Mask
from duelrank.events.fields import COUNTS
from duelrank.events.mapping import FieldMap
from duelrank.events.names import Numbered, number
from duelrank.events.numbers import Numbers, flags
from duelrank.events.sieve import BLANK, ITSELF, LABELLED, UNPLAYED, Sieve
from duelrank.events.winners import PENDING, SKIP, TIE, UNKNOWN, A, Winners

_NAMES = ("a", "b", "winner", "loser", "swapped_winner")
_NO_FORM = "an event needs a, b and winner, or winner and loser; --column names other fields"


@dataclass
class Comparisons:
    items: Numbered  # Its two columns are the sides. A winner and a loser are a and b.
    outcome: np.ndarray
    sided: Mask
    scores: tuple[Floats, Floats] | None = None  # NaN where they did not decide the row


def compare(
    columns: Mapping[str, Column],
    fields: FieldMap,
    winners: Winners,
    numbers: Numbers,
    sieve: Sieve,
) -> Comparisons:
    """A row names its sides, or else a winner and a loser."""
    names, codes = _names(columns, sieve.size)
    a, b, winner, loser = (codes[field] for field in _NAMES[:4])
    sided = np.zeros(sieve.size, np.bool_)
    for side in columns.keys() & {"a", "b"}:
        sided |= codes[side] != names.blank
    some, every = sided.any(), sided.all()
    if not every:
        a, b = (np.where(sided, a, winner), np.where(sided, b, loser)) if some else (winner, loser)
    _check_sides(names, a, b, sided, fields, sieve)
    # Two columns hold no names but their own, unless they share a code with others.
    alone = len(names.columns) == 2 and not some and "loser" in columns and "winner" in columns
    alone = alone and not isinstance(columns["loser"], Coded)
    items = replace(names, columns=[a, b]) if alone else names.of_sides(a, b)
    found = Comparisons(items, np.zeros(sieve.size, np.uint8), sided)
    if some and not any(field in columns for field in COUNTS):
        own = Sieve(sieve.size)
        winner = winner if every else np.where(sided, winner, np.int32(names.blank))
        outcome = winners.read(names, a, b, winner, own)
        if "swapped_winner" in columns:  # A verdict that changes with the order is a tie.
            again = winners.read(names, a, b, codes["swapped_winner"], own)
            differ = (again != outcome) & (np.maximum(again, outcome) < PENDING)
            outcome = np.where(differ, np.uint8(TIE), outcome)
        if "winner" in fields.tentative:
            outcome = np.where(_unexplained(names, winner, outcome), np.uint8(PENDING), outcome)
        else:
            sieve.adopt(own)
        found.outcome = outcome if every else np.where(sided, outcome, np.uint8(A))
    if "draw" in columns:
        drawn = flags(columns["draw"], "draw", Sieve(0) if "draw" in fields.tentative else sieve)
        found.outcome = np.where(drawn & (found.outcome != SKIP), np.uint8(TIE), found.outcome)
    if found.outcome.max(initial=0) >= PENDING:
        _settle_by_scores(found, columns, fields, numbers, sieve)
    return found


def skip_selves(items: Numbered, sieve: Sieve) -> None:
    a, b = items.columns
    if (same := a == b).any():
        same &= ~np.isin(a, [items.blank, *items.causes])
        sieve.skip(same, ITSELF, lambda row: f"{quote(items.name(a[row]))} is compared with itself")


def _unexplained(names: Numbered, winner: Ints, outcome: np.ndarray) -> Mask:
    """Unknown winners. A number among them is a code in every row, even if an item shares it."""
    unknown: Mask = outcome == UNKNOWN
    codes = [each for each in np.unique(winner[unknown]) if names.name(each).isdecimal()]
    return unknown | np.isin(winner, codes)


def _names(columns: Mapping[str, Column], size: int) -> tuple[Numbered, dict[str, Ints]]:
    given = {field: columns[field] for field in _NAMES if field in columns}
    labelled = [field.endswith("winner") for field in given]  # A label may be true or false.
    names = number(list(given.values()) or [[None] * size], labelled)
    codes = dict(zip(given, names.columns, strict=False))
    blanks = np.ndarray(size, np.int32, np.int32(names.blank), strides=(0,))  # one, repeated
    return names, dict.fromkeys(_NAMES, blanks) | codes


def _check_sides(
    names: Numbered, a: Ints, b: Ints, sided: Mask, fields: FieldMap, sieve: Sieve
) -> None:
    blank = names.blank
    if not names.causes and not (blank in a or blank in b):
        return
    sieve.skip((a == blank) & (b == blank), BLANK, lambda _: _NO_FORM)
    if "loser" not in fields.paths:
        sieve.refuse(~sided, lambda _: fields.column("a") + " is missing")
    elif "a" in fields.paths:
        sieve.refuse(~sided & (b == blank), lambda _: _NO_FORM)
    for rows, pair in ((sided, ("a", "b")), (~sided, ("winner", "loser"))):
        for field, side in zip(pair, (a, b), strict=True):
            own = Sieve(sieve.size)
            own.refuse_codes(side, names.causes | {blank: " is missing"}, fields.column(field))
            sieve.adopt(own, rows)


def _settle_by_scores(
    found: Comparisons,
    columns: Mapping[str, Column],
    fields: FieldMap,
    numbers: Numbers,
    sieve: Sieve,
) -> None:
    """Scores decide the rows that have no winner. In other rows they may be anything."""
    sieve.skip(found.outcome == SKIP, LABELLED)
    pending = found.outcome == PENDING
    if pending.any() and ("a_score" in columns or "b_score" in columns):
        own = Sieve(sieve.size)
        first, second = (
            numbers.read(columns[field], own, fields.column(field), (-1e18, 1e18))
            if field in columns
            else np.full(sieve.size, np.nan)
            for field in ("a_score", "b_score")
        )
        sieve.adopt(own, pending)
        found.scores = np.where(pending, first, np.nan), np.where(pending, second, np.nan)
        by_score = np.where(first == second, np.uint8(TIE), first < second)
        found.outcome = np.where(pending, by_score, found.outcome)
        missing = np.isnan(first), np.isnan(second)
        sieve.refuse(
            pending & (missing[0] | missing[1]), lambda _: "one of the two scores is missing"
        )
        pending &= missing[0] & missing[1] & ~own.refused()
    sieve.skip(pending, UNPLAYED, lambda _: "winner is missing")
