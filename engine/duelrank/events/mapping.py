"""The one mapping: which path holds which field of an event."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from duelrank.errors import OptionError, nearest, quote
from duelrank.events.columns import (
    Column,
    Ints,
    Mask,
    as_text,
    cells,
    distinct,
    either,
    filled,
    take,
)
from duelrank.events.tallies import FEATURE, dimension_of
from duelrank.events.values import parse_name

#: The column at a path; None if no record has it.
Source = Callable[[str], Column | None]

ADVANTAGE = FEATURE + "advantage"
COUNTS = ("a_wins", "b_wins", "ties", "both_bad")  # in the order of `Outcome`
FORMS = (("a", "b"), ("model_a", "model_b"), ("left", "right"))  # of an event's sides
STANDARD = (
    *("winner", "loser", "draw", "a_score", "b_score", "weight", "count", "retract", "event_id"),
    *("time", "voter", "context", "tags", "features"),
)

# Each pair of words for the two sides, and the headers under which their names are found.
_SIDES = {
    ("a", "b"): ("{}", "model{}", "item{}", "player{}", "team{}"),
    ("left", "right"): ("{}",),
    ("home", "away"): ("{}team", "{}", "{}teamname", "team{}"),
    ("home", "visitor"): ("{}team", "{}"),
    ("white", "black"): ("{}", "{}player", "{}name"),
    ("1", "2"): ("item{}", "player{}", "team{}", "model{}", "generator{}"),
    ("winner", "loser"): ("{}name", "{}", "{}id"),
}
_WON = [
    ("chosenmodel", "rejectedmodel"),
    ("candidatechosen", "candidatenotchosen"),
    ("wteamid", "lteamid"),
]
SCORES = ("{}score", "score{}", "{}goals", "goals{}", "{}points", "{}teamscore")
OWN = re.compile(r"(tag|feature)s?[:.](.+)", re.DOTALL)


def spell(forms: Iterable[str], words: Sequence[str]) -> list[tuple[str, ...]]:
    return [(form.format(words[0]), form.format(words[1])) for form in forms]


PAIRS = [(sides, pair) for sides, forms in _SIDES.items() for pair in spell(forms, sides)]
PAIRS += [(("winner", "loser"), pair) for pair in _WON]


@lru_cache(4096)
def key(name: str) -> str:
    """A header without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name


def field_key(name: str) -> str:
    own = OWN.fullmatch(name.strip())
    return f"{own[1]}:{parse_name(own[2], f'the name of a {own[1]}')}" if own else key(name)


def dimension(field: str) -> str | None:
    return field if field in ("tags", "features") else dimension_of(field)


@dataclass(frozen=True)
class Mapped:
    """The events of some records."""

    columns: dict[str, Column]
    records: Ints  # the record of each row, in order; one that was passed over has no row
    faults: dict[int, str] = field(default_factory=dict)  # by row


@dataclass(frozen=True)
class FieldMap:
    paths: Mapping[str, str]  # by field
    sides: tuple[str, str] = ("a", "b")  # the words for them, which bring their own labels
    forms: Sequence[tuple[str, str]] = ()  # further paths of a and b, for rows that have neither
    id_parts: Sequence[str] = ()  # further paths, which make the id together with the first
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
        paths = [*self.paths.values(), *forms, *self.id_parts, *self.only]
        if self.change:
            new, old = self.change
            paths += [new, _operation(old), *(_moved(path, new, old) for path in [new, *paths])]
        return list(dict.fromkeys(paths))

    def apply(self, source: Source, size: int) -> Mapped:
        if self.change:
            return self._changes(source, size, *self.change)
        columns = self._columns(source, size)
        if not self.only:
            return Mapped(columns, np.arange(size, dtype=np.int32))
        rows = np.flatnonzero(self._chosen(source, size))
        return Mapped({name: take(column, rows) for name, column in columns.items()}, rows)

    def _columns(self, source: Source, size: int) -> dict[str, Column]:
        found = {name: source(path) for name, path in self.paths.items()}
        for form in self.forms:
            others = [source(path) for path in form]
            if others[0] is not None or others[1] is not None:
                sided = np.zeros(size, np.bool_)
                for side in (found["a"], found["b"]):
                    sided |= side is not None and filled(side)
                for name, other in zip("ab", others, strict=True):
                    found[name] = either(sided, found[name], other)
        if self.id_parts:
            parts = [found["event_id"], *map(source, self.id_parts)]
            texts = ([None] * size if each is None else cells(as_text(each)) for each in parts)
            found["event_id"] = [
                "\x1f".join(id) if all(id) else None for id in zip(*texts, strict=True)
            ]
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
        present = [np.array([row is not None for row in column(h(new))], np.bool_) for h in halves]
        # Without its old row, an update would count beside the event that it replaces.
        kinds = column(source(_operation(old)))
        lacking = np.array([kind in ("u", "d") for kind in kinds], np.bool_) & ~present[0]
        present[1] |= ~present[0]
        wanted = [has & self._chosen(half, size) for has, half in zip(present, halves, strict=True)]
        outer = FieldMap({}, only={p: v for p, v in self.only.items() if not inside(p, new)})
        wanted[1] |= lacking & outer._chosen(source, size)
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
        return Mapped(columns, records, faults)


def inside(path: str, parent: str) -> bool:
    return path == parent or path.startswith(parent + ".")


def _moved(path: str, new: str, old: str) -> str:
    return old + path[len(new) :] if inside(path, new) else path


def _operation(row: str) -> str:
    """Where Debezium says what kind of change it is: beside the rows."""
    return row.removesuffix(row.rpartition(".")[2]) + "op"


def declare(
    column: Mapping[str, str | Sequence[str]],
    labels: Mapping[str, str],
    only: Mapping[str, Collection[str]],
    keep: Collection[str],
) -> FieldMap:
    """The mapping of a stream: each field under its own name, unless `column` gives its path."""
    given, sides = _fields(column)
    root, previous = given.pop("event", [""])[0], given.pop("previous", [""])[0]
    within = root + "." if root else ""
    paths = {name: within + name for name in ("a", "b", *STANDARD)}
    forms = [(within + a, within + b) for a, b in FORMS[1:]]
    if given.keys() & {"a", "b"}:
        forms = []
    elif given.get("loser", [""])[0]:  # Then a field that happens to be called `a` is no side.
        forms, given = [], given | {"a": [""], "b": [""]}
    if previous:
        del paths["event_id"]
        _check_change(given, root)
    paths |= {name: each[0] for name, each in given.items()}
    advantage = sides[0] in ("home", "white") and "features" in keep and ADVANTAGE not in given
    if advantage and sides[0] == "home":
        paths.setdefault("neutral", within + "neutral")
    return FieldMap(
        {name: path for name, path in paths.items() if path and dimension(name) in (None, *keep)},
        sides,
        forms,
        id_parts=given.get("event_id", ())[1:],
        advantage=advantage,
        labels=labels,
        only=only,
        tentative={"draw"} - given.keys(),
        change=(root, previous) if previous else None,
    )


def _fields(
    column: Mapping[str, str | Sequence[str]],
) -> tuple[dict[str, Sequence[str]], tuple[str, str]]:
    """The paths by field, whichever words were used for the sides; and those words."""
    names = ("a", "b", *STANDARD, *COUNTS, "swapped_winner", "neutral", "event", "previous")
    known, keys = {key(name): name for name in names}, set(map(field_key, column))
    sided = (each for each in PAIRS if each[0][0] != "winner")
    sides, pair = next((each for each in sided if keys >= set(each[1])), PAIRS[0])
    known |= dict(zip(pair, "ab", strict=True)) | {"result": "winner"}
    for scores in (*spell(SCORES, sides), *spell(SCORES, pair)):
        known |= dict(zip(scores, ("a_score", "b_score"), strict=True))
    found: dict[str, Sequence[str]] = {}
    for name, paths in column.items():
        if not OWN.fullmatch(name.strip()) and key(name) not in known:
            raise OptionError(
                f"--column {quote(name)} is not a field{nearest(name, names)}. The fields are "
                f"{', '.join(names)}, tag:NAME and feature:NAME"
            )
        found[known.get(field_key(name), field_key(name))] = (
            [paths] if isinstance(paths, str) else paths
        )
    return found, sides


def _check_change(given: Mapping[str, Sequence[str]], root: str) -> None:
    if not root:
        raise OptionError("--column previous=PATH needs --column event=PATH, the new row")
    for name, paths in given.items():
        outer = [path for path in paths if path and not inside(path, root)]
        if name == "event_id" and paths[0] and not outer:
            raise OptionError(
                "a row keeps its id when it changes, so the change would pass for a repeat; add "
                "a part that differs, such as --column event_id=source.lsn"
            )
        if outer and (dimension(name) or name in ("weight", "count")):
            raise OptionError(
                f"--column {name} must be inside {quote(root)}, or a retraction would not match "
                "the event that it takes back"
            )
