"""Recognize from a header which column holds which field."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from duelrank import limits
from duelrank.errors import InputError, OptionError, quote
from duelrank.events.tallies import FEATURE, TAG, dimension_of
from duelrank.events.values import parse_name
from duelrank.options import BoardSettings, ViewOptions

# Each pair of words for the two sides, and the headers under which their names are found.
_SIDES = {
    ("a", "b"): ("{}", "model{}", "item{}", "player{}", "team{}"),
    ("left", "right"): ("{}",),
    ("home", "away"): ("{}team", "{}", "{}teamname", "team{}"),
    ("home", "visitor"): ("{}team", "{}"),
    ("white", "black"): ("{}", "{}player", "{}name"),
    ("1", "2"): ("item{}", "player{}", "team{}", "model{}"),
    ("winner", "loser"): ("{}name", "{}", "{}id"),
}
_SCORES = ("{}score", "score{}", "{}goals", "goals{}", "{}points", "{}teamscore")
_GOALS = [("fthg", "ftag"), ("hg", "ag")]
_WINS = ("{}wins", "wins{}", "win{}")
_DRAWN = [("draw",), ("tie",), ("isdraw",), ("istie",)]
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
_OWN = re.compile(r"(tag|feature)s?[:.](.+)", re.DOTALL)
_HOW = (
    "Name the columns with --column: a=COLUMN, b=COLUMN and either winner=COLUMN, or a_score and "
    "b_score, or a_wins and b_wins; or winner=COLUMN and loser=COLUMN"
)
ADVANTAGE = FEATURE + "advantage"


@dataclass(frozen=True)
class Layout:
    """`fields` has a and b, and for the result one of: winner, a_score and b_score, a_wins and
    b_wins, or nothing where a is the winner. The rest is optional."""

    header: Sequence[str]
    sides: tuple[str, str]
    fields: dict[str, int]
    advantage: bool  # Side a has the home ground or the first move.

    def column(self, field: str) -> str:
        return self.header[self.fields[field]].strip()

    def __str__(self) -> str:
        words = dict(zip("ab", self.sides, strict=True)) if self.sides[0] != "1" else {}
        named = ((words.get(field, field), self.column(field)) for field in self.fields)
        text = ", ".join(field if field == name else f"{field}={name}" for field, name in named)
        return text + f"; {self.sides[0]} sets the feature advantage" * self.advantage


@lru_cache(4096)
def key(name: str) -> str:
    """A header without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name


def recognize(
    header: Sequence[str], mapped: Mapping[str, str], settings: BoardSettings, view: ViewOptions
) -> Layout:
    """Find the comparison, and the details that the board keeps. Raises InputError."""
    columns = _Columns(header, mapped)
    sides, fields = _comparison(columns)
    for field, spellings in _DETAILS.items():
        fields |= columns.find((field,), ((spelling,) for spelling in spellings))
    if "a_wins" in fields:
        fields |= columns.find(("ties",), [("ties",), ("draws",)])
        fields |= columns.find(("both_bad",), [("bothbad",)])
    own = columns.tags_and_features(view)
    wanted = view.features is None or "advantage" in view.features
    neutral = columns.find(("neutral",), [("neutral",)]) if sides[0] == "home" else {}
    advantage = sides[0] in ("home", "white") and "features" in settings.keep and wanted
    advantage &= ADVANTAGE not in own and ADVANTAGE not in columns.dropped
    columns.check_all_used()
    fields |= own | (neutral if advantage else {})
    kept = {f: n for f, n in fields.items() if dimension_of(f) in (None, *settings.keep)}
    return Layout(header, sides, kept, advantage)


def _comparison(columns: "_Columns") -> tuple[tuple[str, str], dict[str, int]]:
    pairs = [(sides, pair) for sides, pair in _PAIRS if columns.has(pair)]
    for sides, pair in sorted(pairs, key=lambda each: -columns.mapped(each[1])):
        if sides[0] == "winner":
            return sides, columns.find(("a", "b"), [pair]) | columns.find(("draw",), _DRAWN)
        words = (sides, pair, ("a", "b"))
        scores = [each for word in words for each in _spell(_SCORES, word)] + _GOALS
        results: list[tuple[Sequence[str], Sequence[Sequence[str]]]] = [
            (("winner",), [("winner",)]),
            (("a_score", "b_score"), scores),
            (("a_wins", "b_wins"), [each for word in words for each in _spell(_WINS, word)]),
            (("winner",), [("result",), ("ftr",), ("res",), ("outcome",)]),
        ]
        if sides[0] == "home":  # Beside scores, a draw often leaves the winner blank.
            results.insert(0, results.pop(1))
        results.sort(key=lambda result: -max(map(columns.mapped, result[1])))
        for fields, spellings in results:
            if found := columns.find(fields, spellings):
                return sides, columns.find(("a", "b"), [pair]) | found
    raise InputError(f"no known layout fits {columns}. {_HOW}")


def _spell(forms: Iterable[str], words: Sequence[str]) -> list[tuple[str, ...]]:
    return [(form.format(words[0]), form.format(words[1])) for form in forms]


_PAIRS = [(sides, pair) for sides, forms in _SIDES.items() for pair in _spell(forms, sides)]


class _Columns:
    """A header's columns by key, where `--column FIELD=COLUMN` renames COLUMN to FIELD."""

    def __init__(self, header: Sequence[str], mapped: Mapping[str, str]) -> None:
        self._header = header
        self._numbers: dict[str, list[int]] = {}
        for number, name in enumerate(header):
            self._numbers.setdefault(_field_key(name), []).append(number)
        self.dropped = {_field_key(field) for field, name in mapped.items() if not name}
        chosen = {_field_key(f): self._named(name) for f, name in mapped.items() if name}
        self._mapped, self._unused = set(chosen), {_field_key(f): f for f in mapped if mapped[f]}
        self._free = {
            name: numbers
            for name, numbers in self._numbers.items()
            if name not in self.dropped and not set(numbers) & set(chosen.values())
        } | {name: [number] for name, number in chosen.items()}

    def __str__(self) -> str:
        names = [quote(name.strip()) for name in self._header if name.strip()]
        return f"the columns {', '.join(names[:100])}" + " and more" * (len(names) > 100)

    def has(self, keys: Iterable[str]) -> bool:
        return all(map(self._free.__contains__, keys))

    def mapped(self, keys: Iterable[str]) -> int:
        return sum(each in self._mapped for each in keys)

    def find(self, fields: Sequence[str], spellings: Iterable[Sequence[str]]) -> dict[str, int]:
        """The columns of the first spelling that is present. The user's own come first."""
        present = list(filter(self.has, spellings))
        if not present or key(fields[0]) in self.dropped:
            return {}
        keys = max(present, key=self.mapped)
        for each in keys:
            self._unused.pop(each, None)
            if len(self._free[each]) > 1 and not dimension_of(fields[0]):
                name = quote(self._header[self._free[each][0]])
                raise InputError(f"two columns are called {name}; rename one, or use --column")
        return {field: self._free[each][0] for field, each in zip(fields, keys, strict=True)}

    def tags_and_features(self, view: ViewOptions) -> dict[str, int]:
        found = {name: each[0] for name, each in self._free.items() if _OWN.fullmatch(name)}
        for prefix, names in ((TAG, view.tags), (FEATURE, view.features or ())):
            for name in names:
                if prefix + name not in found and _field_key(name) in self._numbers:
                    found[prefix + name] = self._named(name)
            if sum(name.startswith(prefix) for name in found) > limits.BATCH_DIMENSIONS:
                raise InputError(f"there are over {limits.BATCH_DIMENSIONS} {prefix[:-1]}s")
        for name in found:
            self._unused.pop(name, None)
        return found

    def check_all_used(self) -> None:
        for field in self._unused.values():
            raise OptionError(
                f"--column {quote(field)} is not a field of this layout. {_HOW}. "
                f"Further fields are {', '.join(_DETAILS)}, tag:NAME and feature:NAME"
            )

    def _named(self, name: str) -> int:
        if name in self._header:
            return self._header.index(name)
        if _field_key(name) not in self._numbers:
            raise InputError(f"{quote(name)} is not among {self}; check --column")
        return self._numbers[_field_key(name)][0]


def _field_key(name: str) -> str:
    own = _OWN.fullmatch(name.strip())
    return f"{own[1]}:{parse_name(own[2], f'the name of a {own[1]}')}" if own else key(name)
