"""Propose a mapping from a header."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from duelrank.errors import InputError
from duelrank.events.declaration import declare
from duelrank.events.fields import (
    ADVANTAGE,
    FORMS,
    OWN,
    STANDARD,
    dimension,
    key,
)
from duelrank.events.mapping import FieldMap
from duelrank.events.paths import inside
from duelrank.options import BoardSettings, ViewOptions
from duelrank.readers.contests.columns import PART
from duelrank.readers.header import Header
from duelrank.readers.headings import comparison, evidence, stand_ins
from duelrank.readers.options import ReadOptions
from duelrank.readers.tables import Table

_DRAWN = [("draw",), ("tie",), ("isdraw",), ("istie",)]
_PREFERENCES = {"1": "a", "2": "b", "0": "tie", "1.5": "tie", "1.0": "a", "2.0": "b", "0.0": "tie"}
CONTEXTS = ("context", "promptid", "questionid", "prompt", "task")  # An id comes before a text.
_DETAILS = {
    "weight": ("weight",),
    "count": ("count",),
    "retract": ("retract",),
    "event_id": ("eventid",),
    # Beside a date, a column called time holds the hour.
    "time": ("date", "tourneydate", "utcdate", "time", "timestamp", "tstamp", "datetime"),
    "voter": ("voter", "worker", "judge"),
    "context": CONTEXTS,
}
EVIDENCE = (
    "game",
    "a_id",
    "b_id",
    "a_age",
    "b_age",
)  # fields that are read only to check the others
_SIDE_NAMES = {"loser", "order", *(name for form in FORMS for name in form)}
# Records with no other fields than these are events, and held to an event's rules.
_EVENT_NAMES = _SIDE_NAMES | set(STANDARD) - {"draw", "count", "a_score", "b_score"}


@dataclass(frozen=True)
class Layout:
    fields: FieldMap
    header: Sequence[str]
    declared: Collection[str] = ()  # the fields that the user named, rather than a header
    events: bool = False  # whether these are records in the form of events
    preferences: bool = False  # whether the winner is taken to be 1, 2, or 0 for a tie
    #: For a member's name, the column of the id that stands for it where it is blank.
    stand_ins: Mapping[str, str] = dataclasses.field(default_factory=dict)

    @cached_property
    def columns(self) -> dict[str, str]:
        """For each path that is read, the column that it is, or that it leads into."""
        wanted = [*self.fields.wanted, *self.stand_ins.values()]
        found = {p: [name for name in self.header if inside(p, name)] for p in wanted}
        return {path: max(names, key=len) for path, names in found.items() if names}

    @cached_property
    def declared_paths(self) -> tuple[str, ...]:
        paths = (path for field, path in self.fields.paths.items() if field in self.declared)
        return () if self.fields.change else (*paths, *self.fields.only)

    @cached_property
    def description(self) -> str:
        fields, context = self.fields, self.fields.column("context")
        if self.events:
            return "events" if context == "context" else f"events, context={context}"
        words = dict(zip("ab", fields.sides, strict=True)) if fields.sides[0] != "1" else {}
        named = (
            (words.get(f, f), "+".join([fields.column(f), *fields.parts.get(f, ())]))
            for f in fields.paths
            if f not in EVIDENCE and not f.startswith(PART)
        )
        text = ", ".join(field if field == name else f"{field}={name}" for field, name in named)
        return text + f"; {fields.sides[0]} sets the feature advantage" * fields.advantage


def propose(
    table: Table, options: ReadOptions, settings: BoardSettings, view: ViewOptions
) -> Layout:
    """The layout of a table. Records in the form of events get the mapping of a stream."""
    if "event" in options.column:
        fields = declare(options.column, options.label, options.allowed, settings.keep)
        return Layout(fields, table.header, set(options.column))
    plain = table.kind in ("records", "dicts") and not any(options.column.values())
    column: dict[str, str | Sequence[str]] = dict(options.column)
    try:
        layout = recognize(
            table.header, table.objects, options, settings, view, table.kind != "delimited"
        )
    except InputError:
        # Each record then has its own cause.
        if not (plain and (_SIDE_NAMES & set(table.header) or set(table.header) <= _EVENT_NAMES)):
            raise
    else:
        found = layout.fields.paths
        # These say nothing of the result, so they leave a record an event.
        beside = {"context", "sets", *(() if "a" in found else ("a_score", "b_score"))}
        paths = {f: path for f, path in found.items() if f not in (*EVIDENCE, *beside)}
        own = all(path in _EVENT_NAMES and not OWN.fullmatch(f) for f, path in paths.items())
        if not (plain and own):
            return layout
        column = {"context": ""} | {f: found[f] for f in beside & found.keys()} | column
    fields = declare(column, options.label, options.allowed, settings.keep)
    return Layout(fields, table.header, events=True)


def recognize(
    header: Sequence[str],
    objects: Collection[str],
    options: ReadOptions,
    settings: BoardSettings,
    view: ViewOptions,
    lists: bool = True,
) -> Layout:
    """Find the comparison, and the details that the board keeps. Raises InputError.

    Unless cells may be `lists`, a column is not taken for an order because of its name.
    """
    columns = Header(header, objects, options)
    sides, paths, forms = comparison(columns, lists)
    taken = {path for field, path in paths.items() if field in ("contest", "score")}
    for field, spellings in _DETAILS.items():
        found = columns.find((field,), ((spelling,) for spelling in spellings))
        # A table's `task` may be its contest, and its `time` the score.
        if (
            field not in ("context", "time")
            or field in columns.chosen
            or found.get(field) not in taken
        ):
            paths |= found
    if "a_wins" in paths:
        paths |= columns.find(("ties",), [("ties",), ("draws",)])
        paths |= columns.find(("both_bad",), [("bothbad",)])
    elif "item" not in paths:
        paths |= columns.find(("draw",), _DRAWN[: 1 if "a" in paths else None])
    own = columns.tags_and_features(view)
    wanted = view.features is None or "advantage" in view.features
    neutral = columns.find(("neutral",), [("neutral",)]) if sides[0] == "home" else {}
    advantage = sides[0] in ("home", "white") and "features" in settings.keep and wanted
    advantage &= ADVANTAGE not in own and ADVANTAGE not in columns.dropped
    columns.check_all_used(_DETAILS)
    paths |= own | (neutral if advantage else {})
    declared = {field for field, path in paths.items() if path in columns.chosen.values()}
    declared |= {"event_id"} if "eventid" in columns.dropped else set()
    paths |= evidence(columns, paths, declared)
    # A time tells a game that is yet to be played from a goalless one, and makes an age a birth.
    dated = {"a", "a_score"} <= paths.keys() or "a_age" in paths
    kept = (None, *settings.keep, *(["time"] if dated else []))
    tentative = {"draw"}
    if "a_score" in paths and (sides[0] == "home" or "a_score" in declared):
        tentative.add("winner")
    preferences = sides[0] == "1" and key(paths.get("winner", "")) == "preference"
    fields = FieldMap(
        {field: path for field, path in paths.items() if dimension(field) in kept},
        sides,
        forms,
        parts=columns.parts,
        scores="scores" in settings.keep,
        advantage=advantage,
        labels=options.label,
        only={columns.named(path): values for path, values in options.allowed.items()},
        tentative=tentative - declared,
    )
    if preferences:
        fields = replace(fields, labels=_PREFERENCES | options.label)
    preferences &= not options.label
    return Layout(fields, header, declared, False, preferences, stand_ins(columns, paths))
