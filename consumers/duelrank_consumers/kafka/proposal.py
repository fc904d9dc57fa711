"""Propose reading options for a sample of messages. Only a person puts them to use.

Each object in the messages is offered to the readers of files as a header. A proposal stands only
if the sample, read with it, bears it out.
"""

import re
import shlex
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from duelrank.errors import Error, InputError
from duelrank.events.fields import key
from duelrank.options import BoardSettings, ViewOptions
from duelrank.readers.formats.messages import parse
from duelrank.readers.layout import recognize
from duelrank.readers.options import ReadOptions
from duelrank.readers.stream import Stream, Taken
from duelrank_consumers.kafka.reading import Reading
from duelrank_consumers.kafka.records import Record

Column = dict[str, str | tuple[str, ...]]
Proposal = dict[str, Mapping[str, Any]]  # `column` and `only`, as in ReadOptions

DEPTH, WIDTH, SHAPES = 6, 200, 20  # how much of the messages is looked at
_RESULT = ("a", "b", "winner", "loser", "a_score", "b_score", "draw", "order", "places", "unplaced")
_IDS = ("eventid", "matchid", "gameid", "voteid", "battleid", "id", "uuid")
_TIMES = ("time", "timestamp", "endedat", "finishedat", "playedat", "createdat", "date", "ts")
_VOTERS = ("voter", "voterid", "judge", "worker")
_LISTED = re.compile(r"(players|teams|items|models|sides|scores?)\.([01])(|\..+)")
_FIRST = re.compile(r"(.+?)((?:\.0)+(\.id)?)")
_KINDS = ("type", "eventtype", "kind", "event")


def propose(records: Sequence[Record], reading: Reading, settings: BoardSettings) -> Proposal:
    """What to add to the options, to read more of the messages or more of their fields."""
    sample = _Sample(records, reading, settings)
    best = present = sample.worth({})
    proposal: Proposal = {}
    for column, leaves in sample.candidates():
        found = sample.refined(column, leaves)
        # Another reading of the result must be needed, and not only richer.
        if (worth := sample.worth(found)) > best and (worth[0] > present[0] or not column):
            best, proposal = worth, found
    return proposal


def as_flags(proposal: Proposal) -> str:
    return " ".join(
        f"--{option} {shlex.quote(f'{name}={each}')}"
        for option, entries in proposal.items()
        for name, values in entries.items()
        for each in ([values] if isinstance(values, str) else values)
    )


def applied(options: ReadOptions, proposal: Proposal) -> ReadOptions:
    """What the user has said stands."""
    return replace(options, **{o: {**new, **getattr(options, o)} for o, new in proposal.items()})


def objects(records: Sequence[Record], reading: Reading) -> Iterator[tuple[Record, dict[str, Any]]]:
    """The first object in each message that has one."""
    for record, value in zip(records, reading.decode(records)[0], strict=True):
        if isinstance(value, dict):
            yield record, value
        elif value:
            for text in (value, value.lstrip().partition(b"\n")[0]):
                with suppress(InputError):
                    yield record, parse(text)
                    break


def leaves_of(value: Any, path: str = "", depth: int = DEPTH) -> dict[str, Any]:
    """The values in an object that are neither objects nor lists, by path."""
    if not isinstance(value, dict | list):
        return {} if value is None else {path: value}
    inner = value.items() if isinstance(value, dict) else enumerate(value[:3])
    found: dict[str, Any] = {}
    for name, each in inner if depth else ():
        if len(found) < WIDTH and not (name == "schema" and "payload" in value):
            found |= leaves_of(each, f"{path}.{name}" if path else str(name), depth - 1)
    return found


class _Sample:
    def __init__(self, records: Sequence[Record], reading: Reading, settings: BoardSettings):
        found = list(objects(records, reading))
        self._values = [value for _, value in found]
        self._envelopes = reading.envelopes([record for record, _ in found])
        self._rows = [leaves_of(value) | _headers(record) for record, value in found]
        self._options, self._settings = reading.options, settings

    def worth(self, proposal: Proposal) -> tuple[int, int, int]:
        """How many messages are read, how few are rejected, and how many fields are filled."""
        if (taken := self._read(proposal)) is None:
            return -1, 0, 0
        details = [each.drop("sided", "weight", strict=False) for each in taken.tallies.frames]
        return (
            len(set(taken.messages.tolist())),
            -len(taken.rejections),
            sum(column.count() for frame in details for column in frame),
        )

    def candidates(self) -> Iterator[tuple[Column, dict[str, Any]]]:
        """A mapping of the result for each common shape of message, and that shape."""
        shapes = {tuple(row): row for row in self._rows}
        for shape, _ in Counter(map(tuple, self._rows)).most_common(SHAPES):
            yield {}, shapes[shape]
            parents = {p[:at] for p in shape for at, letter in enumerate(p) if letter == "."}
            for parent in ["", *sorted(parents, key=lambda parent: (len(parent), parent))]:
                if (column := self._result(shape, parent)) is not None:
                    yield column, shapes[shape]
                    break

    def refined(self, column: Column, leaves: Mapping[str, Any]) -> Proposal:
        """With an envelope, a filter and the details, as far as each rejects no more."""
        proposal: Proposal = {"column": column | _change(column, leaves)}
        for path in _named(leaves, _KINDS):
            read = self._read(proposal)
            kinds = {self._rows[k].get(path) for k in read.messages.tolist()} if read else set()
            others = {self._rows[r.message].get(path) for r in read.rejections} if read else set()
            if kinds and others and None not in kinds and not others <= kinds:
                proposal["only"] = {path: sorted(map(str, kinds))}
                break
        root = column.get("event")
        for field, names in (("event_id", _IDS), ("time", _TIMES), ("voter", _VOTERS)):
            if field in proposal["column"] or (f"{root}.{field}" if root else field) in leaves:
                continue
            for path in _named(leaves, names):
                given = _identity(path, leaves) if field == "event_id" else path
                more = proposal | {"column": {**proposal["column"], field: given}}
                sound = field != "event_id" or self._identifies(given)
                if sound and self.worth(more) > self.worth(proposal):
                    proposal = more
                    break
        return {
            option: new
            for option, entries in proposal.items()
            if (
                new := {k: v for k, v in entries.items() if k not in getattr(self._options, option)}
            )
        }

    def _result(self, shape: Sequence[str], parent: str) -> Column | None:
        within = parent and parent + "."
        paths = {path.removeprefix(within): path for path in shape if path.startswith(within)}
        paths = _aliases(paths)
        try:
            fields = recognize(list(paths), (), ReadOptions(), self._settings, ViewOptions()).fields
        except Error:
            return None
        worded = fields.sides[0] in ("home", "white")  # These bring their own labels.
        words = dict(zip("ab", fields.sides, strict=True)) if worded else {}
        found = {
            words.get(f, f): paths.get(p, within + p)
            for f, p in fields.paths.items()
            if f in _RESULT
        }
        whole = parent.rpartition(".")[2] in ("data", "after", "payload") or any(
            path == within + field for field, path in found.items()
        )
        root = within if whole else ""
        moved = {f: p for f, p in found.items() if p != root + f or f in words.values()}
        return {"event": parent, **moved} if root else {**moved}

    def _identifies(self, paths: str | tuple[str, ...]) -> bool:
        """An id that two different messages share would make one of them a repeat."""
        seen: dict[str, Any] = {}
        parts = (paths,) if isinstance(paths, str) else paths
        rows = (row for row in self._rows if parts[-1] in row)
        return all(seen.setdefault(repr(list(map(row.get, parts))), row) == row for row in rows)

    def _read(self, proposal: Proposal) -> Taken | None:
        try:
            stream = Stream(applied(self._options, proposal), self._settings.keep)
        except Error:
            return None
        return stream.read(self._values, time.time(), envelopes=self._envelopes)


def _aliases(paths: Mapping[str, str]) -> dict[str, str]:
    """The paths, with a header's names for sides that are objects or a list of two."""
    found = dict(paths)
    for name, path in paths.items():
        if first := _FIRST.fullmatch(name):  # A list of names, or of objects with an id
            head, tail = path[: len(path) - len(name)] + first[1], first[2].replace(".0", ".*")
            found.setdefault(first[1], head + tail if first[3] else head)
        listed = _LISTED.fullmatch(name)
        if listed and not any(other.startswith(listed[1] + ".2") for other in paths):
            score = ".score" * listed[1].startswith("score")
            side = "ab"[int(listed[2])] + score
            found[side + listed[3]] = path
            if listed[3] == ".0":  # a team
                found[side] = path.removesuffix(".0")
    # An id comes before a name, which two players may share.
    found = {n: p for n, p in found.items() if n.removesuffix(".name") + ".id" not in found}
    for part in (".id", ".name"):
        found = {n.removesuffix(part): p for n, p in found.items() if n.endswith(part)} | found
    return found


def _headers(record: Record) -> dict[str, Any]:
    return {
        f"message:headers.{name}": (value or b"").decode(errors="replace")
        for name, value in record.headers
        if name.startswith("ce_")  # CloudEvents' own
    }


def _named(leaves: Mapping[str, Any], names: Sequence[str]) -> list[str]:
    """The paths that end in one of these names. Deep down, `id` is some other thing's."""
    ends = {path: key(path.rpartition(".")[2].removeprefix("ce_")) for path in leaves}
    own = [p for p in leaves if ends[p] != "id" or "." not in p or p.endswith(".ce_id")]
    return sorted(
        (p for p in own if ends[p] in names), key=lambda p: (p.count("."), names.index(ends[p]))
    )


def _identity(path: str, leaves: Mapping[str, Any]) -> str | tuple[str, ...]:
    """A CloudEvent's id is unique only within its source."""
    cloud = {"id": "specversion", "message:headers.ce_id": "message:headers.ce_specversion"}
    return (path.removesuffix("id") + "source", path) if cloud.get(path) in leaves else path


def _change(column: Column, leaves: Mapping[str, Any]) -> Column:
    """What more a change from Debezium needs."""
    root = str(column.get("event"))
    beside = root.removesuffix("after")
    if beside == root or beside + "op" not in leaves:
        return {}
    parts = root + ".id", beside + "source.lsn"
    identity: Column = {"event_id": parts} if all(part in leaves for part in parts) else {}
    return {"previous": beside + "before"} | identity
