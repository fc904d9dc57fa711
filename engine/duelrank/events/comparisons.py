"""Who met whom in each row, and with what outcome."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from duelrank.errors import quote
from duelrank.events.columns import Coded, Column, Ints, Mask
from duelrank.events.fields import COUNTS
from duelrank.events.lineups import Lineups
from duelrank.events.mapping import FieldMap
from duelrank.events.names import Numbered
from duelrank.events.numbers import Numbers, flags
from duelrank.events.scores import Scores, games_won, read_scores
from duelrank.events.sides import read_sides
from duelrank.events.sieve import BLANK, ITSELF, LABELLED, UNPLAYED, Sieve
from duelrank.events.tallies import SCORES
from duelrank.events.winners import PENDING, SKIP, TIE, UNKNOWN, A, B, Winners

_NO_FORM = (
    "an event needs a, b and winner, or winner and loser, or an order; --column names other fields"
)


@dataclass
class Comparisons:
    #: Its two columns are the sides. A winner and a loser are a and b. A line-up has the first
    #: members of its first two sides there.
    items: Numbered
    outcome: np.ndarray
    sided: Mask
    lineups: Lineups | None = None
    scores: Scores | None = None  # NaN in both where one is missing
    by_score: Mask | None = None  # the rows that they decided


def compare(
    columns: Mapping[str, Column],
    fields: FieldMap,
    winners: Winners,
    numbers: Numbers,
    sieve: Sieve,
) -> Comparisons:
    """A row names its sides, or else a winner and a loser."""
    sides = read_sides(columns, fields, numbers, sieve)
    names, codes, sided, listed = sides.names, sides.codes, sides.sided, sides.listed
    a, b, winner, loser = (codes[field] for field in ("a", "b", "winner", "loser"))
    some, every = sided.any(), sided.all()
    if not every:
        a, b = (np.where(sided, a, winner), np.where(sided, b, loser)) if some else (winner, loser)
    _check_sides(names, a, b, sided, listed.rows if listed else False, fields, sieve)
    # Two columns hold no names but their own, unless they share a code with others.
    alone = len(names.columns) == 2 and not some and "loser" in columns and "winner" in columns
    if listed:
        items = names.of_sides(listed.a, listed.b, names.members)
    elif alone and not isinstance(columns["loser"], Coded):
        items = replace(names, columns=[a, b])
    else:
        items = names.of_sides(a, b)
    lineups = listed.lineups if listed and len(names.members) else None
    found = Comparisons(items, np.zeros(sieve.size, np.uint8), sided, lineups)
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
    if listed:
        found.outcome = np.where(listed.outcome == PENDING, found.outcome, listed.outcome)
    if "draw" in columns:
        drawn = flags(columns["draw"], "draw", Sieve(0) if "draw" in fields.tentative else sieve)
        found.outcome = np.where(drawn & (found.outcome != SKIP), np.uint8(TIE), found.outcome)
        if lineups:
            cause = "draw is for two sides; give equal places to those that tie in an order"
            sieve.refuse(drawn & (lineups.sides > 2), lambda _: cause)
    unsettled = found.outcome.max(initial=0) >= PENDING
    if unsettled or (fields.scores and not columns.keys().isdisjoint((*SCORES, "sets"))):
        _settle_by_scores(found, columns, fields, numbers, sieve)
    return found


def check_selves(found: Comparisons, sieve: Sieve) -> None:
    items = found.items
    a, b = items.columns
    same = a == b
    if found.lineups:
        found.lineups.refuse_repeats(items, sieve)
        same &= found.lineups.sides == 0
    if same.any():
        same &= ~np.isin(a, [items.blank, *items.causes])
        sieve.skip(same, ITSELF, lambda row: f"{quote(items.name(a[row]))} is compared with itself")


def _unexplained(names: Numbered, winner: Ints, outcome: np.ndarray) -> Mask:
    """Unknown winners. A number among them is a code in every row, even if an item shares it."""
    unknown: Mask = outcome == UNKNOWN
    codes = [each for each in np.unique(winner[unknown]) if names.name(each).isdecimal()]
    return unknown | np.isin(winner, codes)


def _check_sides(
    names: Numbered,
    a: Ints,
    b: Ints,
    sided: Mask,
    listed: Mask | bool,
    fields: FieldMap,
    sieve: Sieve,
) -> None:
    """Those of the rows without lists."""
    blank = names.blank
    if not names.causes and not (blank in a or blank in b):
        return
    plain = np.logical_not(listed)
    sieve.skip((a == blank) & (b == blank) & plain, BLANK, lambda _: _NO_FORM)
    if "loser" not in fields.paths:
        sieve.refuse(~sided & plain, lambda _: fields.column("a") + " is missing")
    elif "a" in fields.paths:
        sieve.refuse(~sided & (b == blank) & plain, lambda _: _NO_FORM)
    for rows, pair in ((sided, ("a", "b")), (~sided, ("winner", "loser"))):
        for field, side in zip(pair, (a, b), strict=True):
            own = Sieve(sieve.size)
            own.refuse_codes(side, names.causes | {blank: " is missing"}, fields.column(field))
            sieve.adopt(own, rows & plain)


def _settle_by_scores(
    found: Comparisons,
    columns: Mapping[str, Column],
    fields: FieldMap,
    numbers: Numbers,
    sieve: Sieve,
) -> None:
    """Scores decide the rows that have no winner. Other rows count without unreadable ones."""
    sieve.skip(found.outcome == SKIP, LABELLED)
    pending = found.outcome == PENDING
    if not columns.keys().isdisjoint(SCORES) and (fields.scores or pending.any()):
        own = Sieve(sieve.size)
        first, second = read_scores(columns, fields, numbers, own, needed=bool(pending.any()))
        missing = np.isnan(first), np.isnan(second)
        if found.lineups:
            many = (found.lineups.sides > 2) & ~(missing[0] & missing[1])
            sieve.refuse(
                many, lambda _: "a_score and b_score are for two sides, not a longer order"
            )
        found.scores, found.by_score = (first, second), pending
        if (lacking := missing[0] | missing[1]).any():
            found.scores = np.where(lacking, np.nan, first), np.where(lacking, np.nan, second)
        by_score = np.where(first == second, np.uint8(TIE), first < second)
        found.outcome = np.where(pending, by_score, found.outcome)
        sieve.adopt(own, pending)
        sieve.refuse(pending & lacking, lambda _: "one of the two scores is missing")
        pending = pending & missing[0] & missing[1] & ~own.refused()
    elif "sets" in columns:
        won, lost = games_won(columns["sets"])
        turned = found.outcome == B
        found.scores = np.where(turned, lost, won), np.where(turned, won, lost)
    sieve.skip(pending, UNPLAYED, lambda _: "winner is missing")
