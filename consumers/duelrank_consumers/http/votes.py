"""Turn what a voter sent into events that can do nothing but vote, or undo that voter's vote."""

from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

import msgspec

from duelrank import limits
from duelrank.errors import InputError, quote
from duelrank.events.tallies import FEATURE, TAG
from duelrank.events.values import parse_name
from duelrank.publishing.audiences import hidden_in
from duelrank.readers.stream import Stream
from duelrank.storage.base import BoardConfig
from duelrank_consumers.http.lines import Line
from duelrank_consumers.http.recent import RecentVotes
from duelrank_consumers.http.roster import Roster

Fields = dict[str, Any]

# Votes have the standard fields whatever the board's `reading`, so the page can vote on any board.
STANDARD = Stream()


class Vote(NamedTuple):
    event: Fields | None  # None if there is nothing to store
    unmatched: bool = False  # an undo that found no vote


class Booth:
    """Judges the votes of one commit."""

    def __init__(
        self, config: BoardConfig, roster: Roster, recent: RecentVotes, now: float
    ) -> None:
        self._keep, self._roster, self._recent = config.settings.keep, roster, recent
        self._now, self._views = int(now), list(config.views.values())
        # The operator has also given the board any name that a view's options hold.
        self._columns = {TAG + tag for view in self._views for tag in view.tags}
        self._columns |= {FEATURE + name for view in self._views for name in view.features or ()}
        self._hidden = hidden_in(self._views)
        aliases = [pair for view in self._views for pair in view.aliases.items()]
        targets = {new for old, new in aliases if old in roster.items or new in roster.items}
        self._renamed = targets | {old for old, new in aliases if new in targets}

    def read(self, lines: Sequence[Line], sees_hidden: bool) -> Iterator[Vote | InputError]:
        """A verdict on each line."""
        events, undos, faults = list[Fields](), list[bool](), dict[int, InputError]()
        for index, line in enumerate(lines):
            try:
                fields, undo = self._fields(line)
            except InputError as error:
                fields, undo, faults[index] = {}, False, error.with_traceback(None)
            events.append(fields)
            undos.append(undo)
        taken = STANDARD.read(events, self._now)
        faults = {each.message: InputError(each.cause) for each in taken.rejections} | faults
        names, rows = taken.tallies.items.to_list(), taken.tallies.rows.iter_rows(named=True)
        hidden = set() if sees_hidden else self._hidden
        for index, each in enumerate(zip(events, undos, strict=True)):
            if index in faults:
                yield faults[index]
                continue
            row = next(rows)
            row["a"], row["b"] = names[row["a"]], names[row["b"]]
            try:
                self._check(row, hidden)
                yield self._vote(*each, row)
            except InputError as error:
                yield error

    def _fields(self, line: Line) -> tuple[Fields, bool]:
        """The event without its own time, and whether it is an undo."""
        if len(line) > limits.EVENT_BYTES:
            raise InputError(f"the event is over {limits.EVENT_BYTES:,} bytes long")
        try:
            fields: Fields = msgspec.json.decode(line, type=dict[str, Any])
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise InputError(f"not a JSON event: {error}") from None
        except RecursionError:
            raise InputError("not a JSON event: it is nested too deeply") from None
        fields.pop("time", None)
        undo = fields.get("retract") is True and fields.pop("retract")
        if undo and fields.get("event_id") is None:
            raise InputError("to undo a vote, send it again with its event_id")
        for field, prefix in (("tags", TAG), ("features", FEATURE)):
            if field not in self._keep:
                fields.pop(field, None)
            elif isinstance(fields.get(field), dict):
                for name in fields[field]:
                    column = prefix + parse_name(name, f"a name in {field}")
                    known = column in self._roster.columns or column in self._columns
                    if not known and fields[field][name] not in (None, ""):
                        raise InputError(_unknown(field[:-1], name))
        return fields, undo

    def _check(self, row: Fields, hidden: set[str]) -> None:
        """What is hidden gets the very answer of what is unknown."""
        if row.get("weight", 1) != 1:
            raise InputError("a vote has no weight")
        for item in (row["a"], row["b"]):
            if item in hidden or not (item in self._roster.items or item in self._renamed):
                raise InputError(_unknown("item", item))
        for column, parts in self._roster.parts.items():
            tag, value = column.removeprefix(TAG), row.get(column)
            named = any(value in view.allowed(tag) for view in self._views if tag in view.where)
            if value is not None and (value in hidden or not (value in parts or named)):
                raise InputError(_unknown(f"value of the tag {quote(tag)} called", value))

    def _vote(self, fields: Fields, undo: bool, row: Fields) -> Vote:
        if row.get("id") is None:
            return Vote({**fields, "time": self._now})
        # The stored id stands for the whole vote. So an undo cannot borrow one vote's id for
        # another's result, and nobody can choose an id that an operator will use.
        said = {name: value for name, value in row.items() if value is not None}
        # Its neighbours decide whether a row has these two columns.
        said |= {"weight": 1, "sided": bool(row.get("sided"))}
        key = sha256(msgspec.json.encode(said, order="sorted")).hexdigest()[:16]
        state = self._recent.undo(key) if undo else self._recent.cast(key, self._now)
        if not isinstance(state, int):
            return Vote(None, unmatched=undo and state == "barred")
        return Vote({**fields, "event_id": f"vote {key}", "time": state, "retract": undo})


def _unknown(kind: str, name: str) -> str:
    return f"this board has no {kind} {quote(name)}, and a vote cannot add one"
