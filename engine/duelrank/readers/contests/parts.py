"""Which rows are one contest, and which of those are one side."""

import unicodedata

import numpy as np

from duelrank.errors import InputError, quote
from duelrank.events.columns import Floats, Ints, distinct
from duelrank.events.sieve import Sieve
from duelrank.readers.account import Account
from duelrank.readers.contests.columns import PART
from duelrank.readers.contests.entrants import Entrants, firsts, grouped, repeated
from duelrank.readers.layout import Layout
from duelrank.readers.spellings import spaced

MOSTLY = 0.9  # of team-mates share their result, if the teams are sides


def names_of(entrants: Entrants, case: str | None) -> tuple[Ints, list[str]]:
    """The contests' names. A second spelling of one would split it. Raises InputError."""
    name, names = entrants.numbered("contest")
    if case == "keep" or "".join(names).isdecimal():
        return name, names
    folded = (spaced(unicodedata.normalize("NFKC", each)).casefold() for each in names)
    moved, _ = distinct([each.removesuffix(".") or each for each in folded])
    first = firsts(moved, np.ones(len(names), np.bool_))[moved]
    if case is None and len(others := np.flatnonzero(first != np.arange(len(names)))):
        raise InputError(
            f"the contests {quote(names[first[others[0]]])} and {quote(names[others[0]])} are "
            "spelled almost alike. Use --case merge if they are one, or --case keep if not"
        )
    return first[name], names


def contests_of(
    entrants: Entrants, name: Ints, item: Ints, value: Floats, layout: Layout, account: Account
) -> Ints:
    """Contests of one name are several, if another column explains repeated items or winners."""
    contest, fields, placed = name, layout.fields, "place" in entrants.columns
    repeats = repeated(grouped(contest, item)).sum()
    further = [field for field in entrants.columns if field.startswith(PART)]
    for field in ["voter"] * ("voter" in entrants.columns) + further:
        if not (repeats or placed):
            break
        parted = grouped(contest, entrants.numbered(field)[0])
        # A place has no meaning outside its own ballot, its own season, or its own winner's heat.
        always = placed and (
            field in ("voter", PART + "season") or _each_won(entrants, contest, parted, value)
        )
        left, sizes = repeated(grouped(parted, item)).sum(), np.bincount(parted)
        more = len(sizes) > len(np.unique(contest))
        if more and (left < repeats or always) and (sizes[parted] > 1).mean() > 0.5:
            contest, repeats = parted, left
            shown = quote(fields.column(field))
            account.remark(field + " parts", f"each {shown} has contests of its own")
    return grouped(contest, contest * 0)


def _each_won(entrants: Entrants, contest: Ints, parted: Ints, place: Floats) -> bool:
    """Whether the parts of contests have winners of their own, who are not of one team."""
    whole = contest[firsts(parted, np.ones(len(parted), np.bool_))]
    split, first = np.bincount(whole)[whole] > 1, place == place.min()
    if "team" in entrants.columns:
        team, _ = entrants.numbered("team")
        first[first] = (team[first] == 0) | ~repeated(grouped(contest[first], team[first]))
    return bool((np.bincount(parted, first)[split] > 0).sum() > MOSTLY * split.sum())


def sides_of(
    entrants: Entrants, contest: Ints, value: Floats, sieve: Sieve, layout: Layout, account: Account
) -> tuple[Ints, Floats]:
    """Each row's side, and that side's result."""
    alone = np.arange(len(contest))
    if "team" not in entrants.columns:
        if "won" in entrants.columns and repeated(contest[value == 1]).any():
            remark = "a contest's winners are read as tied; if they are a team, give its column"
            account.remark("winners", remark + " with --column team=COLUMN")
        return alone, value
    team, teams = entrants.numbered("team")
    side = grouped(contest, np.where(team > 0, team, len(teams) + alone))
    leader = firsts(side, np.isfinite(value))[side]
    mates = (leader != alone) & np.isfinite(value[leader])
    differ = mates & (value != value[leader])
    column, declared = layout.fields.column("team"), "team" in layout.declared
    scored = entrants.columns.keys().isdisjoint(("place", "won"))
    if differ.sum() > (1 - MOSTLY) * mates.sum():
        if scored and declared:
            totals = np.bincount(side, np.where(np.isfinite(value), value, 0))[side]
            account.remark("team", "a team's score is the sum of its members'")
            return side, np.where(np.isfinite(value[leader]), totals, np.inf)
        if scored:
            raise InputError(
                f"the members of a {quote(column)} have scores of their own. Add them up with "
                f"--column team={column}, or rank each on its own with --column team="
            )
        if not declared:
            remark = f"{quote(column)} is not read, since its members have places of their own"
            account.remark("team", remark)
            return alone, value
    sieve.refuse(
        differ & np.isfinite(value),
        lambda row: (
            f"the team {quote(teams[team[row]])} has two results in one contest; if its "
            "members compete on their own, use --column team="
        ),
    )
    return side, value[leader]
