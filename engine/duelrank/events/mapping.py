"""The one mapping: which path holds which field of an event."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import numpy as np

from duelrank.errors import quote
from duelrank.events.columns import (
    Column,
    Ints,
    Mask,
    Unfit,
    as_text,
    cells,
    distinct,
    either,
    filled,
    take,
)
from duelrank.events.fields import SIDES
from duelrank.events.lists import side_by_side
from duelrank.events.paths import inside
from duelrank.events.sieve import UNCOUNTED, UNPLAYED, Verdict

#: The column at a path; None if no record has it.
Source = Callable[[str], Column | None]

TRUNCATED = "the table was truncated, and the change does not say which rows to take back"

_NEVER_ZERO = ("event_id", "time", "weight", "voter", "context")
_RESULT = ("a", "b", "winner", "loser", "a_score", "b_score")


@dataclass(frozen=True)
class Mapped:
    """The events of some records."""

    columns: dict[str, Column]
    size: int
    chosen: Ints | None = None  # `records`, unless each record is one row
    faults: dict[int, str] = field(default_factory=dict)  # by row
    replaced: Mask | None = None  # the rows that are the whole old row of an update

    def never_counted(self, verdicts: list[Verdict]) -> list[Verdict]:
        """Pass over an old row that is no event: as a new row, it was none either.

        One that lacks fields may be only a key, and then its retraction is lost.
        """
        if (previous := self.columns.get("previous")) is None or self.replaced is None:
            return verdicts
        old, found = np.array(cells(previous), np.bool_), []
        for rows, cause, idle in verdicts:
            passed = rows & (old if idle == UNPLAYED else self.replaced)
            found += [Verdict(passed, cause, UNCOUNTED), Verdict(rows & ~passed, cause, idle)]
        return found

    @cached_property
    def records(self) -> Ints:
        """The record of each row, in order. One that was passed over has no row."""
        return np.arange(self.size, dtype=np.int32) if self.chosen is None else self.chosen


@dataclass(frozen=True)
class FieldMap:
    paths: Mapping[str, str]  # by field
    sides: tuple[str, str] = ("a", "b")  # the words for them, which bring their own labels
    forms: Sequence[tuple[str, str]] = ()  # further paths of a and b, for rows that have neither
    #: Further paths of a field. With the first they make a side's members, an order, or one id.
    parts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    scores: bool = True  # whether they are kept
    advantage: bool = False  # Side a has the home ground or the first move.
    labels: Mapping[str, str] = field(default_factory=dict)
    only: Mapping[str, Collection[str]] = field(default_factory=dict)
    tentative: Collection[str] = ()  # fields that are passed over where they make no sense
    change: tuple[str, str] | None = None  # the paths of a record's new row and of its old one

    def column(self, field: str) -> str:
        return self.paths.get(field, field).strip()

    @cached_property
    def wanted(self) -> list[str]:
        """Every path that is read."""
        forms = (path for form in self.forms for path in form)
        paths = [*self.paths.values(), *forms, *chain(*self.parts.values()), *self.only]
        if self.change:
            new, old = self.change
            paths += [new, _operation(old), *(_moved(path, new, old) for path in [new, *paths])]
        return list(dict.fromkeys(paths))

    @cached_property
    def never_zero(self) -> frozenset[str]:
        """The paths where 0 means absent, in a format that writes both alike."""
        paths = {*self.parts.get("event_id", ()), *map(self.paths.get, _NEVER_ZERO)}
        found = frozenset(filter(None, paths - set(map(self.paths.get, _RESULT))))
        if self.change:
            return found | {_moved(path, *self.change) for path in found}
        return found

    def apply(self, source: Source, size: int) -> Mapped:
        if self.change:
            return self._changes(source, size, *self.change)
        columns = self._columns(source, size)
        if not self.only:
            return Mapped(columns, size)
        rows = np.flatnonzero(self._chosen(source, size))
        columns = {name: take(column, rows) for name, column in columns.items()}
        return Mapped(columns, len(rows), rows)

    def _columns(self, source: Source, size: int) -> dict[str, Column]:
        found = {name: source(path) for name, path in self.paths.items()}
        for name, paths in self.parts.items():
            parts = [found[name], *map(source, paths)]
            if name not in SIDES:
                found[name] = _joined(parts, size)
            elif given := [each for each in parts if each is not None]:
                found[name] = side_by_side(given, size)
        for form in self.forms:
            others = [source(path) for path in form]
            if others[0] is not None or others[1] is not None:
                sided = _sided(found, size)
                for name, other in zip("ab", others, strict=True):
                    found[name] = either(sided, found[name], other)
        # A record with only a winner and a loser does not say who was at home.
        mixed = self.advantage and any(found.get(name) is not None for name in ("loser", "order"))
        if mixed and not (sided := _sided(found, size)).all():
            found["neutral"] = either(sided, found.get("neutral"), [True] * size)
        return {name: column for name, column in found.items() if column is not None}

    def _chosen(self, source: Source, size: int) -> Mask:
        chosen = np.ones(size, np.bool_)
        for path, allowed in self.only.items():
            column = source(path)
            codes, texts = distinct([None] * size if column is None else as_text(column))
            chosen &= np.array([(text or "").strip() in allowed for text in texts], np.bool_)[codes]
        return chosen

    def _changes(self, source: Source, size: int, new: str, old: str) -> Mapped:
        """Up to two events a record: the old row retracted, and then the new row."""

        def before(path: str) -> Column | None:
            return source(_moved(path, new, old))

        def column(found: Column | None) -> list[object]:
            return [None] * size if found is None else cells(found)

        halves = before, source
        rows = [column(half(new)) for half in halves]
        present = [np.array([row is not None for row in half], np.bool_) for half in rows]
        # Without its old row, an update would count beside the event that it replaces.
        kinds = column(source(_operation(old)))
        lacking = np.array([kind in ("u", "d") for kind in kinds], np.bool_) & ~present[0]
        truncates = np.array([kind == "t" for kind in kinds], np.bool_) & ~present[1]
        present[1] |= ~present[0]
        wanted = [has & self._chosen(half, size) for has, half in zip(present, halves, strict=True)]
        outer = FieldMap({}, only={p: v for p, v in self.only.items() if not inside(p, new)})
        wanted[1] |= (lacking | truncates) & outer._chosen(source, size)
        records, is_new = np.nonzero(np.column_stack(wanted))
        olds, news = (self._columns(half, size) for half in halves)
        columns: dict[str, Column] = {
            name: take(column(olds.get(name)) + column(news.get(name)), records + size * is_new)
            for name in olds | news
        }
        columns["previous"] = (is_new == 0).tolist()
        cause = (
            f"the change lacks its old row, {quote(old)}; in PostgreSQL, set REPLICA IDENTITY FULL"
        )
        faults = dict.fromkeys(np.flatnonzero(lacking[records]).tolist(), cause)
        faults |= dict.fromkeys(np.flatnonzero(truncates[records]).tolist(), TRUNCATED)
        whole = np.array(list(map(_has_all_fields, *rows)), np.bool_)
        return Mapped(columns, len(records), records, faults, whole[records] & (is_new == 0))


def _has_all_fields(old: object, new: object) -> bool:
    return isinstance(old, Mapping) and isinstance(new, Mapping) and old.keys() >= new.keys()


def _joined(parts: Sequence[Column | None], size: int) -> list[str | None]:
    """Ids of several parts. One that is no text, such as an object, spoils the whole."""
    texts = [[None] * size if each is None else cells(as_text(each)) for each in parts]
    ids = ["\x1f".join(id) if all(id) else None for id in zip(*texts, strict=True)]
    for part in texts:
        if Unfit in set(map(type, part)):
            ids = [text if type(text) is Unfit else id for text, id in zip(part, ids, strict=True)]
    return ids


def _sided(found: Mapping[str, Column | None], size: int) -> Mask:
    sided = np.zeros(size, np.bool_)
    for side in map(found.get, "ab"):
        sided |= side is not None and filled(side)
    return sided


def _moved(path: str, new: str, old: str) -> str:
    return old + path[len(new) :] if inside(path, new) else path


def _operation(row: str) -> str:
    """Where Debezium says what kind of change it is: beside the rows."""
    return row.removesuffix(row.rpartition(".")[2]) + "op"
