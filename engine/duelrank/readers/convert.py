"""Pass the tables of one file or frame through the mapping and the validator."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from duelrank.errors import Error, InputError, quote
from duelrank.events.columns import Column, Floats
from duelrank.events.fields import dimension
from duelrank.events.mapping import FieldMap, Mapped
from duelrank.events.names import Numbered
from duelrank.events.numbers import Numbers, flags
from duelrank.events.sieve import LABELLED, UNPLAYED, Sieve
from duelrank.events.tallies import FEATURE, Tallies
from duelrank.events.times import Times
from duelrank.events.validator import Checked, Validator
from duelrank.events.winners import Winners
from duelrank.options import DAY
from duelrank.readers import doubts
from duelrank.readers.account import Account
from duelrank.readers.contests.entrants import Entrants
from duelrank.readers.contests.grouping import Grouping
from duelrank.readers.fixtures import unplayed
from duelrank.readers.layout import EVIDENCE, Layout
from duelrank.readers.lookup import Lookup
from duelrank.readers.request import Request
from duelrank.readers.reshaping import reshaped
from duelrank.readers.tables import Rows, Table

_LAST = {"loser", "item"}  # A table with one of these may end in a name.
YEAR = 365.25 * DAY
_LABELS = "time", "voter", "context", "tags"  # A row counts the same without these.


class Converter:
    """Reads the tables of one source, and remembers how that source writes things."""

    def __init__(self, request: Request, account: Account) -> None:
        self.request, self.account, self._now = request, account, time.time()
        self._numbers = Numbers(request.options.decimal, learn=True)
        self._times = Times(request.options.date_order, learn=True)
        self._first = True
        self._entrants: list[tuple[Layout, Entrants]] = []

    @cached_property
    def _ids(self) -> doubts.Ids:
        return doubts.Ids()

    def convert(self, table: Table) -> Iterator[Tallies]:
        request = self.request
        try:
            layout = request.layout(table)
        except Error as error:
            table = reshaped(table, request, self.account, error)
            layout = request.layout(table)
        fields, self.account.layout = layout.fields, layout.description
        request.headings.update(table.header)
        for name in request.view.features or () if "features" not in fields.paths else ():
            if FEATURE + name not in fields.paths and name != "advantage":
                self.account.remark(FEATURE + name, f"no column holds the feature {name!r}")
        numbers = {name: table.header.index(name) for name in layout.columns.values()}
        if table.kind == "delimited" and "a" not in fields.paths and fields.paths.keys() & _LAST:
            numbers["\0"] = len(table.header)  # No result column would expose a shifted row.
            fields = replace(fields, paths={**fields.paths, doubts.SURPLUS: "\0"})
            layout = replace(layout, fields=fields)
        one_way = table.kind in ("columns", "delimited")
        winners = Winners(fields, one_way, request.spellings.fold)
        for rows in table.read(numbers):
            if "item" in fields.paths:
                self._enter(rows, layout)
            elif (
                tallies := rows.size and self._tallies(rows, table, layout, winners)
            ) and tallies.size:
                yield tallies

    def finish(self) -> Iterator[Tallies]:
        """The contests, which are whole only at the source's end."""
        if not self._entrants:
            return
        layout, keep = self._entrants[-1][0], self.request.settings.keep
        entrants, self._entrants = Entrants.of([each for _, each in self._entrants]), []
        self.account.unit = "contest"
        if rows := Grouping(layout, self.request.options, self._numbers, self.account).events(
            entrants
        ):
            # Each field keeps its column's name, by which a year is known to be a date.
            paths = {
                f: layout.fields.paths.get(f, f)
                for f in rows.columns
                if dimension(f) in (None, *keep)
            }
            fields, sieve = FieldMap(paths, scores="scores" in keep), Sieve(rows.size)
            mapped = Mapped({field: rows.columns[field] for field in paths}, rows.size)
            layout, table = Layout(fields, (), layout.declared), Table((), lambda _: iter(()))
            tallies = self._checked(rows, mapped, sieve, table, layout, Winners(fields, True))
            yield from [tallies] if tallies.size else []

    def _enter(self, rows: Rows, layout: Layout) -> None:
        mapped, sieve = self._mapped(rows, layout)
        columns, records, place = dict(mapped.columns), mapped.records, rows.place
        if doubts.SURPLUS in columns:
            doubts.check_surplus(columns.pop(doubts.SURPLUS), sieve)
        for field in ("contest", "item"):  # A record need not have them.
            columns.setdefault(field, [None] * mapped.size)
        entrants = Entrants(columns, lambda row: place(records[row]))
        self._entrants.append((layout, entrants.settled(sieve, self.account)[0]))

    def _mapped(self, rows: Rows, layout: Layout) -> tuple[Mapped, Sieve]:
        source = Lookup(rows, layout, layout.declared_paths if self._first else ())
        mapped = layout.fields.apply(source, rows.size)
        sieve, faults = Sieve(mapped.size), self._faults(rows, layout.fields)
        if mapped.chosen is not None:
            faults = self._faults_of_some(faults, mapped.chosen, rows)
        sieve.refuse_undecoded({**mapped.faults, **faults})
        if layout.stand_ins:
            sieve.skip(source.unnamed_twice(rows.size)[mapped.records], "with unknown members")
        return mapped, sieve

    def _tallies(
        self, rows: Rows, table: Table, layout: Layout, winners: Winners
    ) -> Tallies | None:
        mapped, sieve = self._mapped(rows, layout)
        return self._checked(rows, mapped, sieve, table, layout, winners) if mapped.size else None

    def _checked(
        self,
        rows: Rows,
        mapped: Mapped,
        sieve: Sieve,
        table: Table,
        layout: Layout,
        winners: Winners,
    ) -> Tallies:
        fields, account, columns = layout.fields, self.account, mapped.columns
        program = table.kind == "dicts" and layout.events  # Its mistakes are never passed over.
        if (
            "draw" in fields.tentative
            and "draw" in columns
            and table.kind in ("columns", "delimited")
        ):
            flags(columns["draw"], "draw", own := Sieve(sieve.size))
            if own:  # It is a tournament's draw, or the odds of one.
                del columns["draw"]
        checked = Validator(
            fields,
            self._numbers,
            self._times,
            winners,
            respell=lambda items: self._respell(items, columns, program),
            optional=lambda field: not (layout.events or self.request.uses(field)),
        ).check(columns, sieve, self._now)
        if not program:
            self._doubt(checked, columns, table, layout, sieve)
        if checked.weights.ids is not None:
            self._check_ids(checked, columns["event_id"], sieve, program)
        keep, verdicts = sieve.settle()
        verdicts = mapped.never_counted(verdicts)
        fixtures, allowed = self.request.fixtures, [LABELLED]
        if fixtures is not None and (waiting := unplayed(checked, verdicts)).any():
            fixtures.add(checked, waiting)
            allowed.append(UNPLAYED)
        if program:
            verdicts = [v if v.idle in allowed else v._replace(idle=None) for v in verdicts]
        elif rows.is_empty:
            verdicts = list(doubts.other_shapes(verdicts, rows.is_empty, mapped, layout.events))
        account.enter(verdicts, lambda row: rows.place(mapped.records[row]))
        account.counted += sieve.size if keep is None else int(keep.sum())
        if "time" not in self.request.settings.keep:
            checked.details.pop("time", None)
            checked.unread.pop("time", None)
        for field, own in checked.unread.items():
            for failed, cause, _ in own.settle()[1]:
                if len(counted := np.flatnonzero(failed if keep is None else failed & keep)):
                    why = f"{rows.place(mapped.records[counted[0]])}: {cause(int(counted[0]))}"
                    account.remark(
                        field, f"rows count without a {field} where it cannot be read", why
                    )
        self._first = False
        return self.request.tallies(checked, keep)

    def _faults(self, rows: Rows, fields: FieldMap) -> dict[int, str]:
        """A formula's error reads as a blank, which would pass for a weight of 1."""
        faults = dict(rows.faults)
        for field, path in fields.paths.items() if rows.errors else ():
            if dimension(field) not in _LABELS and field not in EVIDENCE:
                cause = f"{quote(path)} holds a formula's error, such as #DIV/0!"
                faults |= dict.fromkeys(rows.errors.get(path, ()), cause)
        return faults

    def _faults_of_some(
        self, faults: dict[int, str], records: np.ndarray, rows: Rows
    ) -> dict[int, str]:
        """Renumber faults for the rows that `only` left. It cannot judge an undecoded one."""
        left_out = np.ones(rows.size, np.bool_)
        left_out[records] = False
        undecoded = Sieve(rows.size)
        undecoded.refuse_undecoded({row: why for row, why in rows.faults.items() if left_out[row]})
        keep, verdicts = undecoded.settle()
        self.account.enter(verdicts, rows.place)
        left_out &= True if keep is None else keep
        self.account.notes.skipped["left out by --only"] += int(left_out.sum())
        failed = np.flatnonzero(np.isin(records, list(faults))).tolist()
        return {row: faults[records[row]] for row in failed}

    def _respell(self, items: Numbered, columns: Mapping[str, Column], program: bool) -> Numbered:
        spellings = self.request.spellings
        if program:  # A program's own events keep their spelling.
            return spellings.unify_case(items) if spellings.case else items
        if (spaced := spellings.unify_spaces(items)) is not items:
            self.account.remark("spaces", "names that differ only in their spaces are one item")
        items = spellings.unify_case(spaced)
        if "a_id" not in columns or len(items.members):
            return items
        ids = columns["a_id"], columns["b_id"]
        if (parted := spellings.part_namesakes(items, ids, self._births(columns))) is not items:
            self.account.remark(
                "namesakes",
                "a name with a second id is a second item, called NAME (ID); naming the sides "
                "with --column merges them",
            )
        return parted

    def _births(self, columns: Mapping[str, Column]) -> Floats:
        """The year of birth of each row's a, and then of each row's b; NaN where unknown."""
        size = len(columns["a_id"])
        if "a_age" in columns and "time" in columns:
            with suppress(InputError):  # The validator says so, if it matters.
                years = self._times.read(columns["time"], Sieve(size), self._now, True) / YEAR
                numbers = Numbers(self.request.options.decimal, learn=True)
                ages = (
                    numbers.read(columns[f], Sieve(size), f, (0, 150)) for f in ("a_age", "b_age")
                )
                return np.concatenate([years - age for age in ages])
        return np.full(2 * size, np.nan)

    def _doubt(
        self,
        checked: Checked,
        columns: Mapping[str, Column],
        table: Table,
        layout: Layout,
        sieve: Sieve,
    ) -> None:
        fields, declared = layout.fields, layout.declared
        if table.kind == "delimited":
            doubts.check_text(columns, fields, checked.comparisons, sieve)
        doubts.check_scores(checked, declared, sieve, self._now)
        if layout.events:
            return
        if not checked.weights.counts:
            doubts.skip_byes(checked.comparisons, sieve)
        if self._first and "weight" in columns and "weight" not in declared:
            doubts.check_weights(checked, fields.column("weight"))
        if self._first and "event_id" not in (*columns, *declared) and "a" in columns:
            doubts.check_mirrors(checked, columns, fields)
        if self._first and layout.preferences:
            doubts.check_preferences(columns["winner"], fields.column("winner"))

    def _check_ids(self, checked: Checked, ids: Column, sieve: Sieve, program: bool) -> None:
        def clash(rows: np.ndarray) -> None:
            if program and rows.any():
                self.account.remark("clash", "events with different results share an event_id")
            elif not program:
                sieve.refuse(
                    rows,
                    lambda row: (
                        f"the event_id {quote(ids[row])} is also on another result; if the "
                        "column is no id of one event, leave it unread with --column event_id="
                    ),
                )

        if self._ids.check(checked, sieve.settle()[0], clash):
            self.account.remark(
                "id", "rows that repeat an event_id count once; --column event_id= counts them all"
            )
