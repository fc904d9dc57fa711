"""Make one event of each contest: an order, with the details that its rows share.

1. Read each row, and leave out those that do not count.
2. Tell the contests apart, and within each the sides.
3. Sort the sides, best first.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from duelrank.errors import InputError, quote
from duelrank.events.columns import Coded, Column, Floats, Ints, Lists, cells, take
from duelrank.events.names import Numbered, number
from duelrank.events.numbers import Numbers, series
from duelrank.events.sieve import BLANK, UNPLAYED, Sieve
from duelrank.events.tallies import FEATURE, TAG
from duelrank.readers.account import Account
from duelrank.readers.contests.columns import FIELDS, PART
from duelrank.readers.contests.entrants import Entrants, firsts, grouped, repeated
from duelrank.readers.contests.parts import contests_of, names_of, sides_of
from duelrank.readers.contests.values import check_winners, margins_of, values_of
from duelrank.readers.layout import Layout
from duelrank.readers.options import ReadOptions
from duelrank.readers.tables import Rows

_TOTAL = r"(?i)^(totals?|average|avg\.?|overall)$"
# As items, these may be real: a baseline is often called "mean".
_SUMMARY = _TOTAL + r"|^(wins|(mean|median|average|avg\.?)([ _](rank|score))?)$"


@dataclass(frozen=True)
class Grouping:
    layout: Layout
    options: ReadOptions
    numbers: Numbers
    account: Account

    def events(self, entrants: Entrants) -> Rows | None:
        """Their columns have the names of an event's fields. Raises InputError."""
        layout, sieve = self.layout, Sieve(len(entrants))
        items = number([entrants.columns["item"]])
        [item], (name, names) = items.columns, names_of(entrants, self.options.case)
        self._check_rows(items, name, names, sieve)
        value = values_of(entrants, name, sieve, layout, self.options, self.numbers)
        entrants, rows = entrants.settled(sieve, self.account)
        item, name, value = item[rows], name[rows], value[rows]
        if not len(rows):
            return None

        contest = contests_of(entrants, name, item, value, layout, self.account)
        check_winners(entrants, contest, value, layout)
        sieve = Sieve(len(rows))
        sieve.refuse(
            repeated(grouped(contest, item)),
            lambda row: (
                f"{quote(items.name(item[row]))} is twice in the contest "
                f"{quote(names[name[row]].replace(chr(31), ', '))}; if those are two contests, "
                "repeat --column contest=COLUMN for each column that tells them apart"
            ),
        )
        side, value = sides_of(entrants, contest, value, sieve, layout, self.account)
        details = self._details(entrants, contest, sieve)
        sieve.skip(np.bincount(contest, np.isfinite(value))[contest] == 0, UNPLAYED)
        margin = margins_of(entrants, contest, side, value, layout, self.numbers)
        _, rows = entrants.settled(sieve, self.account)
        if not len(rows):
            return None

        self.account.sound = len(rows)
        rows = rows[np.lexsort((side[rows], value[rows], contest[rows]))]
        new_side = np.diff(side[rows], prepend=-1) != 0
        heads, sizes = rows[new_side], np.diff(np.flatnonzero(new_side), append=len(rows))
        starts = np.flatnonzero(np.diff(contest[heads], prepend=-1))
        sides, leaders = np.diff(starts, append=len(heads)), heads[starts]
        columns: dict[str, Column] = {
            "order": Lists(sides, Lists(sizes, Coded(item[rows], cells(items.names)))),
            "places": Lists(sides, pl.Series(_places(value[heads]), nan_to_null=True)),
            **{field: take(column, contest[leaders]) for field, column in details.items()},
        }
        if margin is not None and (two := sides == 2).any():
            for k, field in enumerate(("a_score", "b_score")):
                columns[field] = pl.Series(np.where(two, margin[heads[starts + k * two]], np.nan))
        shared = np.bincount(name[leaders])[name[leaders]] > 1
        if "context" not in columns and "context" not in self.options.column and shared.any():
            columns["context"] = Coded(name[leaders] * shared, names)
        return Rows(columns, len(sides), lambda event: entrants.place(int(leaders[event])))

    def _check_rows(self, items: Numbered, name: Ints, names: list[str], sieve: Sieve) -> None:
        [item], column = items.columns, self.layout.fields.column
        contests = series(names)
        asides = (contests.str.contains("^(#|```|$)")).to_numpy()  # comments and code fences too
        sieve.skip((item == items.blank) & asides[name], BLANK)
        rules = items.series.str.contains("^:?---+:?$").to_numpy()  # as under Markdown's header
        sieve.skip(rules[item], BLANK)
        for texts, codes, total in ((contests, name, _SUMMARY), (items.series, item, _TOTAL)):
            sieve.skip(texts.str.contains(total).to_numpy()[codes], "of totals")
        if column("contest") in names:
            rows = name == names.index(column("contest"))
            rows[rows] = [items.name(each) == column("item") for each in item[rows]]
            sieve.skip(rows, "repeating the header")
        sieve.refuse(name == 0, lambda _: column("contest") + " is missing")
        sieve.refuse_codes(item, items.causes | {items.blank: " is missing"}, column("item"))

    def _details(self, entrants: Entrants, contest: Ints, sieve: Sieve) -> dict[str, Column]:
        """Each contest's time, voter and so on. What differs within one is a participant's own."""
        found = {}
        for field, column in entrants.columns.items():
            shown = quote(self.layout.fields.column(field))
            if field.startswith(FEATURE) or field == "features":
                raise InputError(f"features are for two sides, so {shown} has no meaning here")
            if field in FIELDS or field.startswith(PART):
                continue
            codes, _ = entrants.numbered(field)
            first = firsts(contest, codes > 0)
            differ = (codes > 0) & (codes != codes[first][contest])
            if field in (*self.layout.declared, "tags", "retract") or field.startswith(TAG):
                cause = f"{shown} differs within a contest, which is one event"
                sieve.refuse(differ, lambda _, cause=cause: cause)  # type: ignore[misc]
            elif differ.any():
                self.account.remark(
                    field, f"{shown} is not read, since it differs within a contest"
                )
                continue
            found[field] = take(column, first)
        return found


def _places(values: Floats) -> Floats:
    """Numbers from 1 in the same order; NaN for the unplaced."""
    return np.where(np.isfinite(values), np.unique(values, return_inverse=True)[1] + 1.0, np.nan)
