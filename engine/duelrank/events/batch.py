"""Check events one by one, for callers that need each verdict at once. See `readers.stream`."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from itertools import count
from typing import Any, cast

import msgspec
import numpy as np
import polars as pl

from duelrank import limits
from duelrank.errors import InputError, quote
from duelrank.events import values
from duelrank.events.tallies import FEATURE, TAG, Tallies, affordable, column_type
from duelrank.events.values import LABELS, Outcome, parse_name


class Event(msgspec.Struct, gc=False):
    """One comparison as it was sent. `values` has the rule for each field; others are ignored."""

    a: Any = None
    b: Any = None
    winner: Any = None
    loser: Any = None
    model_a: Any = None
    model_b: Any = None
    left: Any = None
    right: Any = None
    weight: Any = None
    retract: bool | None = None
    event_id: Any = None
    time: Any = None
    voter: Any = None
    context: Any = None
    tags: dict[str, Any] | None = None
    features: dict[str, Any] | None = None


_UNSIDED = len(Outcome)  # Outcome.A of a winner and a loser, so that no event pays for `sided`.


@cache
def _event_type(context: str, kind: object = Any) -> type[Event]:
    """An Event whose context is the field of this name."""
    field: Any = ("context", kind, msgspec.field(default=None, name=context))
    return cast(type[Event], msgspec.defstruct("Event", [field], bases=(Event,)))


class Batch:
    """Events on their way to becoming tallies.

    A bad event raises InputError and leaves the batch as it was, so its neighbours still count.
    `arrival` is the present in Unix seconds. While `stamp` is set, untimed events get that time.
    While `votes_only` is set, weights and retractions are refused.
    `context` names the field that holds the context.
    """

    def __init__(self, arrival: float, context: str = "context") -> None:
        self.arrival = arrival
        self.stamp: int | None = None
        self.votes_only = False
        self._context, self._event = context, _event_type(context)
        self._decode = msgspec.json.Decoder(self._event).decode
        self._clean: dict[str, str] = {}  # A name is checked once a batch, not once an event.
        self._codes: defaultdict[str, int] = defaultdict(count().__next__)
        self._a: list[int] = []
        self._b: list[int] = []
        self._outcomes: list[int] = []
        self._details: dict[str, tuple[list[int], list[Any]]] = {}  # column: rows, values

    def __len__(self) -> int:
        return len(self._a)

    def add_json(self, line: bytes | msgspec.Raw) -> None:
        if len(line) > limits.EVENT_BYTES:
            raise InputError(f"the event is over {limits.EVENT_BYTES:,} bytes long")
        try:
            try:
                event = self._decode(line)
            except (msgspec.DecodeError, UnicodeDecodeError):
                # A context such as 1e999, or with a broken byte, is known by its JSON as sent.
                event = msgspec.json.decode(line, type=_event_type(self._context, msgspec.Raw))
                event.context = bytes(event.context or b"").decode(errors="replace")
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise InputError(f"not a JSON event: {error}") from None
        except RecursionError:
            raise InputError("not a JSON event: it is nested too deeply") from None
        self._add(event)

    def add_mapping(self, fields: Mapping[str, Any]) -> None:
        try:
            event = msgspec.convert(fields, self._event)
        except msgspec.ValidationError as error:
            raise InputError(f"not an event: {error}") from None
        self._add(event)

    def tallies(self) -> Tallies:
        outcomes = np.frombuffer(bytes(self._outcomes), np.uint8)
        columns = [
            pl.Series(name, column, column_type(name))
            for name, column in (("a", self._a), ("b", self._b), ("outcome", outcomes % _UNSIDED))
        ]
        if (sided := outcomes != _UNSIDED).any():
            columns.append(pl.Series("sided", sided))
        uses = {name: len(rows) for name, (rows, _) in self._details.items()}
        for name in affordable(uses, len(self)):
            rows, given = self._details[name]
            column = pl.Series(name, given, column_type(name))
            if len(rows) < len(self):
                column = column.clear(len(self)).scatter(rows, column)
            columns.append(column.fill_null(1.0) if name == "weight" else column)
        return Tallies(pl.Series("item", list(self._codes), pl.String), pl.DataFrame(columns))

    def _add(self, event: Event) -> None:
        a, b, outcome = self._comparison(event)
        if not (
            event.weight is event.event_id is event.time is event.voter is self.stamp is None
            and event.context is None
            and not (event.retract or event.tags or event.features)
        ):
            self._add_details(self._read_details(event))
        self._a.append(self._codes[a])
        self._b.append(self._codes[b])
        self._outcomes.append(outcome)

    def _name(self, value: object, field: str) -> str:
        if type(value) is not str:
            return parse_name(value, field)
        name = self._clean.get(value)
        if name is None:
            name = self._clean[value] = parse_name(value, field)
        return name

    def _comparison(self, event: Event) -> tuple[str, str, int]:
        a, b, winner = event.a, event.b, event.winner
        if a is b is None:
            a, b = event.model_a, event.model_b
            if a is b is None:
                a, b = event.left, event.right
        if a is b is None:
            if event.loser is None:
                raise InputError("an event needs a, b and winner, or winner and loser")
            a, b, outcome = self._name(winner, "winner"), self._name(event.loser, "loser"), _UNSIDED
        else:
            a, b, winner = self._name(a, "a"), self._name(b, "b"), self._name(winner, "winner")
            if winner in LABELS and winner != a and winner != b:
                outcome = LABELS[winner]
            else:
                outcome = values.parse_winner(winner, a, b)
        if a == b:
            raise InputError(f"{quote(a)} is compared with itself")
        return a, b, outcome

    def _read_details(self, event: Event) -> dict[str, Any]:
        details: dict[str, Any] = {}
        retract = bool(event.retract)
        if event.weight is not None or retract:
            weight = 1.0 if event.weight is None else values.parse_weight(event.weight)
            if self.votes_only and (retract or weight != 1):
                raise InputError("the vote token allows no weight and no retraction")
            details["weight"] = -weight if retract else weight
        if event.event_id is not None:
            details["id"] = values.hash_id(parse_name(event.event_id, "event_id"), retract)
        if event.time is not None:
            details["time"] = values.parse_time(event.time, "time", self.arrival)
        elif self.stamp is not None:
            details["time"] = self.stamp
        if event.voter is not None:
            details["voter"] = self._name(event.voter, "voter")
        if event.context is not None and (context := values.hash_context(event.context)):
            details["context"] = context
        tags, features = event.tags or {}, event.features or {}
        if max(len(tags), len(features)) > limits.EVENT_DIMENSIONS:
            most = limits.EVENT_DIMENSIONS
            raise InputError(f"an event may have at most {most} tags and {most} features")
        for tag, value in tags.items():
            if value is not None and value != "":
                text = parse_name(value, f"tag {tag[:80]!r}", scalar=True)
                details[TAG + self._name(tag, "a tag's name")] = text
        for feature, value in features.items():
            if value is not None:
                name = self._name(feature, "a feature's name")
                details[FEATURE + name] = values.parse_feature(value, name)
        return details

    def _add_details(self, details: dict[str, Any]) -> None:
        columns, row = self._details, len(self._a)
        for name, value in details.items():
            if name not in columns:
                columns[name] = [], []
            rows, given = columns[name]
            rows.append(row)
            given.append(value)
