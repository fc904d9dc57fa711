"""Which of a row's columns is its result, and which way is better."""

import numpy as np

from duelrank.errors import InputError, quote
from duelrank.events.columns import Floats, Ints, Mask
from duelrank.events.fields import key
from duelrank.events.numbers import Numbers
from duelrank.events.sieve import Sieve
from duelrank.readers.contests import results
from duelrank.readers.contests.columns import MODELS, PART, TASKS, is_spread, seems_lower
from duelrank.readers.contests.entrants import Entrants, firsts
from duelrank.readers.layout import Layout
from duelrank.readers.options import ReadOptions

MOSTLY = 0.9  # of the contests have a place 0, if places count from there
AGREEING = 0.75  # of the steps between places that the scores take the same way; chance gives half
BETTER = (
    "say which is better with --better lower or --better higher, or name each contest in which "
    "lower is with --lower NAME"
)


def values_of(
    entrants: Entrants,
    name: Ints,
    sieve: Sieve,
    layout: Layout,
    options: ReadOptions,
    numbers: Numbers,
) -> Floats:
    """Each row's result, where less is better and infinity is unplaced."""
    columns, fields = entrants.columns, layout.fields
    if "place" in columns:
        value = results.places(columns["place"], sieve)
        if options.better == "higher" or options.lower:
            raise InputError(
                f"{quote(fields.column('place'))} is read as a place, of which the lower is "
                "better; name a score with --column score=COLUMN"
            )
        if len(np.unique(name[value == 0])) < MOSTLY * len(np.unique(name[value >= 0])):
            cause = "a place of 0 is not the first here; leave it blank for a non-finisher"
            sieve.refuse(value == 0, lambda _: cause)
    elif "won" in columns:
        value = results.wins(columns["won"], sieve)
    else:
        lower = _lower(entrants, results.are_times(columns["score"], sieve), layout, options)
        value = results.scores(columns["score"], numbers, sieve)
        value = np.where(np.isfinite(value) & ~lower, -value, value)
        if PART + "metric" in columns:
            codes, metrics = entrants.numbered(PART + "metric")
            sieve.skip(np.array(list(map(is_spread, metrics)))[codes], "of standard errors")
        if key(fields.column("contest")) in TASKS or key(fields.column("item")) in MODELS:
            # The model was not run, and did not lose.
            sieve.skip(np.isnan(value) & ~sieve.refused(), "without a score")
    sieve.skip(value == results.ABSENT, "of one who did not start")
    return np.where(np.isnan(value), np.inf, value)


def _lower(entrants: Entrants, timed: bool, layout: Layout, options: ReadOptions) -> Mask:
    """The rows in which the lower score is the better. Raises InputError."""
    score = layout.fields.column("score")
    lower, unused = np.full(len(entrants), options.better == "lower"), set(options.lower)
    doubts = [score] if timed or seems_lower(score) else []
    for field in entrants.columns.keys() & {"contest", PART + "metric"}:
        codes, texts = entrants.numbered(field)
        lower |= np.isin(texts, options.lower)[codes] if options.lower else False
        unused -= set(texts)
        doubts += [text for text in texts[:1_000] if seems_lower(text[-99:], anywhere=False)]
    if unused:
        raise InputError(f"--lower {quote(min(unused))} is not a contest or a metric here")
    if doubts and not (options.better or options.lower):
        raise InputError(f"less of {quote(doubts[0])} may be better; {BETTER}")
    return lower


def check_winners(entrants: Entrants, contest: Ints, place: Floats, layout: Layout) -> None:
    """Beside wins, a position may be a role, and a rank a rating. Raises InputError."""
    if not {"place", "won"} <= entrants.columns.keys() or "place" in layout.declared:
        return
    won = results.wins(entrants.columns["won"], Sieve(len(place)))
    last = np.full(contest.max() + 1, -np.inf)  # of each contest's winners
    np.maximum.at(last, contest[won == 1], place[won == 1])
    crossed = np.unique(contest[(won > 1) & np.isfinite(won) & (place < last[contest])])
    if len(crossed) > (1 - MOSTLY) * len(last):
        raise _two_orders(layout, "won")


def _two_orders(layout: Layout, field: str) -> InputError:
    place, other = map(layout.fields.column, ("place", field))
    return InputError(
        f"{quote(place)} and {quote(other)} give different orders; choose one with "
        f"--column place={place} or --column {field}={other}"
    )


def margins_of(
    entrants: Entrants, contest: Ints, side: Ints, value: Floats, layout: Layout, numbers: Numbers
) -> Floats | None:
    """Each row's score, where more is better. Raises InputError if places contradict them."""
    given = entrants.columns
    if "score" not in given:
        return None
    if given.keys().isdisjoint(("place", "won")):
        return np.where(np.isfinite(value), -value, np.nan)
    score = results.scores(given["score"], numbers, Sieve(len(value)))
    score[np.isinf(score)] = np.nan
    if (score != score[firsts(side, ~np.isnan(score))[side]])[~np.isnan(score)].any():
        return None  # These are the members' own.
    rows = np.flatnonzero(np.isfinite(value) & ~np.isnan(score))
    rows = rows[np.lexsort((value[rows], contest[rows]))]
    steps = np.diff(score[rows])[(np.diff(contest[rows]) == 0) & (np.diff(value[rows]) > 0)]
    falls, rises = (steps < 0).sum(), (steps > 0).sum()
    if max(falls, rises) >= AGREEING * (falls + rises):
        return score if falls >= rises else -score
    if "place" in given and "place" not in layout.declared:
        raise _two_orders(layout, "score")
    return None
