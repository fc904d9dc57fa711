"""Propose a mapping from a header."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from duelrank.errors import InputError, quote
from duelrank.events.declaration import declare
from duelrank.events.fields import (
    ADVANTAGE,
    FORMS,
    OWN,
    PAIRS,
    SCORES,
    STANDARD,
    dimension,
    key,
    spell,
)
from duelrank.events.mapping import FieldMap
from duelrank.events.paths import inside
from duelrank.options import BoardSettings, ViewOptions
from duelrank.readers.header import HOW, Header
from duelrank.readers.options import ReadOptions
from duelrank.readers.tables import Table

_GOALS = [("fthg", "ftag"), ("hg", "ag"), ("scoreft0", "scoreft1")]
_WINS = ("{}wins", "wins{}", "win{}")
_RESULTS = [("result",), ("ftr",), ("res",), ("outcome",), ("preference",)]
_ORDERS = [("order",), ("ranking",)]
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

    @cached_property
    def columns(self) -> dict[str, str]:
        """For each path that is read, the column that it is, or that it leads into."""
        found = {p: [name for name in self.header if inside(p, name)] for p in self.fields.wanted}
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
        named = ((words.get(f, f), fields.column(f)) for f in fields.paths if f not in EVIDENCE)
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
        layout = recognize(table.header, table.objects, options, settings, view)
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
) -> Layout:
    """Find the comparison, and the details that the board keeps. Raises InputError."""
    columns = Header(header, objects, options)
    sides, paths, forms = _comparison(columns)
    paths |= _order(columns, [("order",)]) if "order" not in paths else {}
    for field, spellings in _DETAILS.items():
        paths |= columns.find((field,), ((spelling,) for spelling in spellings))
    if "a_wins" in paths:
        paths |= columns.find(("ties",), [("ties",), ("draws",)])
        paths |= columns.find(("both_bad",), [("bothbad",)])
    else:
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
    paths |= _evidence(columns, paths, declared)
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
    return Layout(fields, header, declared, preferences=preferences and not options.label)


def _comparison(
    columns: Header,
) -> tuple[tuple[str, str], dict[str, str], list[tuple[str, str]]]:
    """The words for the sides, the fields of the result, and the other forms that rows may have."""
    pairs = [(sides, pair) for sides, pair in PAIRS if columns.has(pair)]
    if columns.mapped(["order"]) and not any(columns.mapped(pair) for _, pair in pairs):
        pairs = []
    for sides, pair in sorted(pairs, key=lambda each: -columns.mapped(each[1])):
        if sides[0] == "winner":
            return sides, columns.find(("winner", "loser"), [pair]) | _margin(columns), []
        if result := _result(columns, sides, pair):
            paths, forms = columns.find(("a", "b"), [pair]) | result, []
            if (paths["a"], paths["b"]) in FORMS and not columns.mapped(pair):
                present = [form for form in FORMS if set(form) <= set(columns.header)]
                forms = [form for form in present if form[0] != paths["a"]]
                if paths.get("winner") == "winner" and "loser" in columns.header:
                    paths |= columns.find(("loser",), [("loser",)])
            return sides, paths, forms
    if not pairs and (paths := _order(columns, _ORDERS)):
        return ("winner", "loser"), paths | _margin(columns), []
    raise InputError(f"no known layout fits {columns}{_lacking(columns, pairs)}. {HOW}")


def _order(columns: Header, spellings: Sequence[Sequence[str]]) -> dict[str, str]:
    found = columns.find(("order",), spellings)
    for field in ("places", "unplaced") if found else ():
        found |= columns.find((field,), [(field,)])
    return found


def _margin(columns: Header) -> dict[str, str]:
    """The scores beside a winner and a loser."""
    spellings = [*spell(SCORES, ("winner", "loser")), ("wscore", "lscore"), ("ascore", "bscore")]
    return columns.find(("a_score", "b_score"), spellings) or columns.find(
        ("sets",), [("sets",), ("score",)]
    )


def _result(columns: Header, sides: tuple[str, str], pair: Sequence[str]) -> dict[str, str]:
    words = (sides, pair, ("a", "b"))
    winner, scores = (
        (("winner",), [("winner",)]),
        (
            ("a_score", "b_score"),
            [each for word in words for each in spell(SCORES, word)] + _GOALS,
        ),
    )
    results: list[tuple[Sequence[str], Sequence[Sequence[str]]]] = [
        winner,
        scores,
        (("a_wins", "b_wins"), [each for word in words for each in spell(_WINS, word)]),
        (("winner", "swapped_winner"), [("g1winner", "g2winner")]),
        (("winner",), _RESULTS[: None if sides[0] == "1" else -1]),
    ]
    results.sort(key=lambda result: -max(map(columns.mapped, result[1])))
    for result in results:
        if found := columns.find(*result):
            if result in (winner, scores):  # Scores decide the rows that have no winner.
                found = columns.find(*winner) | columns.find(*scores)
                found |= columns.find(("swapped_winner",), [("swappedwinner",)])
            return found
    return {}


def _lacking(columns: Header, pairs: Sequence[tuple[tuple[str, str], Sequence[str]]]) -> str:
    """What keeps the nearest layout from fitting."""
    for _, pair in pairs:
        a, b = (quote(columns.path(each).strip()) for each in pair)
        return f": {a} and {b} are the sides, but winner, or a score for each, is missing"
    for sides, pair in PAIRS:
        for k, field in enumerate(("loser", "winner") if sides[0] == "winner" else "ba"):
            if columns.has([pair[k]]):
                return f": there is {quote(columns.path(pair[k]).strip())}, but {field} is missing"
    return ""


def _evidence(columns: Header, paths: Mapping[str, str], declared: set[str]) -> dict[str, str]:
    found = {}
    sides = ("a", "b") if "a" in paths else ("winner", "loser")
    if sides[0] not in paths:
        return {}
    names = [key(paths[side]) for side in sides]
    ids = [name.removesuffix("name") + "id" for name in names if name.endswith("name")]
    if len(ids) == 2 and columns.has(ids) and not declared.intersection(sides):
        found = {"a_id": columns.path(ids[0]), "b_id": columns.path(ids[1])}
        if columns.has(ages := [name.removesuffix("name") + "age" for name in names]):
            found |= {"a_age": columns.path(ages[0]), "b_age": columns.path(ages[1])}
    games = [name for name in ("gameid", "matchid") if columns.has([name]) and "a" in paths]
    return found | ({"game": columns.path(games[0])} if games else {})
