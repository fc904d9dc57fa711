"""Turn a table's rows into tallies, given its layout."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from duelrank.errors import InputError
from duelrank.events import values
from duelrank.events.tallies import FEATURE, TAG, Tallies, dimension_of, with_sides
from duelrank.events.values import Outcome
from duelrank.readers.account import BLANK, ITSELF, UNPLAYED, Account, Sieve
from duelrank.readers.dates import Dates
from duelrank.readers.layout import ADVANTAGE, Layout, key
from duelrank.readers.names import Numbered, as_text, distinct, number
from duelrank.readers.numbers import Numbers, flags
from duelrank.readers.request import Request
from duelrank.readers.tables import Rows, Table, text_column
from duelrank.readers.weights import by_outcome, weigh
from duelrank.readers.winners import Winners


class Converter:
    """Reads the tables of one source, and remembers how that source writes things."""

    def __init__(self, request: Request, account: Account) -> None:
        self.request, self.account = request, account
        self._numbers = Numbers(request.options.decimal)
        self._dates = Dates(request.options.date_order, time.time())
        self._winners: Winners | None = None

    def convert(self, table: Table) -> Iterator[Tallies]:
        layout = self.request.layout(table.header)
        self.account.layout = str(layout)
        self.request.headings.update(table.header)
        for name in self.request.view.features or ():
            if FEATURE + name not in layout.fields and name != "advantage":
                self.account.remarks[FEATURE + name] = f"no column holds the feature {name!r}"
        wanted = dict(layout.fields)
        if table.delimited and layout.sides[0] == "winner":
            wanted["surplus"] = len(table.header)  # No result column would expose a shifted row.
        for rows in table.read(wanted):
            if len(rows.frame) and len((tallies := self._tallies(rows, layout)).rows):
                yield tallies

    def _tallies(self, rows: Rows, layout: Layout) -> Tallies:
        frame, sieve = rows.frame, Sieve(rows)
        items = self._items(frame, layout, sieve)
        a, b = (column.view(np.uint32) for column in items.columns)
        columns = {"a": a, "b": b, "outcome": self._outcomes(frame, layout, items, sieve)}
        sieve.skip(a == b if items.blank is None else (a == b) & (a != items.blank), ITSELF)
        details = weigh(frame, self._numbers, sieve)
        if layout.advantage:
            neutral = flags(frame["neutral"], sieve) if "neutral" in frame else np.zeros(len(a))
            details[ADVANTAGE] = 1.0 - pl.Series(neutral).cast(pl.Float64)
        for field in filter(dimension_of, frame.columns):
            details |= self._dimension(rows, field, layout, sieve)
        names, result = items.names, pl.DataFrame({**columns, **details})
        if (keep := sieve.settle(self.account)) is not None:
            names, result = _without_unused(names, result.filter(keep))
        if "id" in result and (ids := result["id"].drop_nulls()).n_unique() < len(ids):
            self.account.remarks["id"] = (
                "rows that repeat an event_id count once; --column event_id= counts them all"
            )
        result = by_outcome(result)
        return Tallies(names, result if layout.sides[0] == "winner" else with_sides(result))

    def _items(self, frame: pl.DataFrame, layout: Layout, sieve: Sieve) -> Numbered:
        items = self.request.spellings.unify(number(pl.DataFrame([frame["a"], frame["b"]])))
        a, b = items.columns
        if items.blank is not None:
            blank = (a == items.blank) & (b == items.blank)
            if "winner" in frame:
                blank &= (as_text(frame["winner"]).fill_null("").str.strip_chars() == "").to_numpy()
            sieve.skip(blank, BLANK)
            asides = items.names.str.contains("^(#|```)").to_numpy()  # comments and code fences
            sieve.skip(asides[a] & (b == items.blank), BLANK)
        causes = items.causes | ({} if items.blank is None else {items.blank: " is missing"})
        if causes:
            for side, column in zip("ab", items.columns, strict=True):
                sieve.refuse(
                    np.isin(column, list(causes)),
                    lambda row, side=side, column=column: (  # type: ignore[misc]
                        layout.column(side) + causes[column[row]]
                    ),
                )
        if "surplus" in frame:
            header = [items.names.index_of(layout.column(side)) for side in "ab"]
            if None not in header:
                sieve.skip((a == header[0]) & (b == header[1]), "repeating the header")
            if frame["surplus"].null_count() < len(frame):
                sieve.refuse(
                    (frame["surplus"].str.strip_chars() != "").fill_null(False).to_numpy(),
                    lambda _: "the row has more cells than the header; a name may need quotes",
                )
        return items

    def _outcomes(
        self, frame: pl.DataFrame, layout: Layout, items: Numbered, sieve: Sieve
    ) -> np.ndarray:
        if "winner" in frame:
            self._winners = self._winners or Winners(layout, self.request.options.case == "merge")
            return self._winners.read(frame["winner"], items, sieve)
        if "draw" in frame:
            own = Sieve(Rows(frame, str))
            drawn = flags(frame["draw"], own).to_numpy()
            if not own.refused_values.any():  # Otherwise it is a tournament's draw, not a flag.
                return np.where(drawn, Outcome.TIE, Outcome.A).astype(np.uint8)
        if "a_score" not in frame:
            return np.zeros(len(frame), np.uint8)
        first, second = (
            self._numbers.read(
                frame[field],
                sieve,
                partial(values.parse_number, field=layout.column(field), low=-1e18, high=1e18),
            ).to_numpy()
            for field in ("a_score", "b_score")
        )
        missing = np.isnan(first), np.isnan(second)
        sieve.skip(missing[0] & missing[1] & ~sieve.refused_values, UNPLAYED)
        sieve.refuse(missing[0] | missing[1], lambda _: "one of the two scores is missing")
        return np.where(first == second, Outcome.TIE, first < second).astype(np.uint8)

    def _dimension(
        self, rows: Rows, field: str, layout: Layout, sieve: Sieve
    ) -> dict[str, pl.Series]:
        """A dimension's column. One that nothing uses yet is left blank, never refused."""
        column, used = rows.frame[field], self.request.uses(field)
        own, result = sieve if used else Sieve(rows), {}
        try:
            if field == "time":
                calendar = key(layout.column(field)).endswith("date")
                result[field] = self._dates.read(column, own, calendar)
            elif field == "context":
                result[field] = _contexts(column)
            elif field.startswith(FEATURE):
                rule = partial(values.parse_feature, name=field.removeprefix(FEATURE))
                result[field] = self._numbers.read(column, own, rule)
            else:
                result[field] = _labels(column, own)
            problem = None if used else own.first_refusal()
        except (InputError, pl.exceptions.PolarsError) as error:
            if used:
                raise
            problem = str(error)
        if problem:
            remark = f"rows count without a {field} where it cannot be read ({problem})"
            self.account.remarks.setdefault(field, remark)
        return result


def _contexts(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Object:
        column = text_column("context", column.to_list(), {})
    numbers, contexts = distinct(column)
    return pl.Series(map(values.hash_context, contexts.to_list()), dtype=pl.UInt64).gather(numbers)


def _labels(column: pl.Series, sieve: Sieve) -> pl.Series:
    if column.dtype.is_float() and column.name.startswith(TAG):
        return sieve.apply(
            partial(values.parse_name, field=column.name, scalar=True),
            column.fill_nan(None),
            pl.String,
        )
    return sieve.apply(partial(values.parse_name, field=column.name), as_text(column), pl.String)


def _without_unused(names: pl.Series, rows: pl.DataFrame) -> tuple[pl.Series, pl.DataFrame]:
    """Drop the names that only skipped rows had, which include every blank and bad one."""
    used = np.zeros(len(names), np.bool_)
    used[rows["a"].to_numpy()] = used[rows["b"].to_numpy()] = True
    moved = pl.Series((used.cumsum() - 1).astype(np.uint32))
    return names.filter(used), rows.with_columns(a=moved[rows["a"]], b=moved[rows["b"]])
