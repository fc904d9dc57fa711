"""JSON objects and dicts as the rows of tables."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, Literal

from duelrank.errors import InputError
from duelrank.events.fields import key
from duelrank.events.paths import Nested
from duelrank.readers.formats.messages import parse_all
from duelrank.readers.layout import CONTEXTS
from duelrank.readers.tables import Rows, Table, listed

BATCH_RECORDS = 50_000
BATCH_BYTES = 1 << 24
MOST_KEYS = 10_000  # that a header remembers

#: A record's number in its source; and its fields, their JSON, or the InputError that it is.
Record = tuple[int, Any]
Batch = tuple[Sequence[int], Sequence[Any]]  # the same, of many records


def tables(
    batches: Iterable[Batch], kind: Literal["records", "dicts"], fits: Callable[[Table], bool]
) -> Iterator[Table]:
    """A table for each batch, whose header has every key so far."""
    header: dict[str, bool] = {}  # whether each has held only objects
    for number, batch in enumerate(batches):
        table, rows = _table(batch, "line" if kind == "records" else "event", kind, header)
        if len(rows) == 1 and not number and (inner := _arrays(rows[0])) and not fits(table):
            table, _ = _table((range(1, len(inner) + 1), inner), "record", kind, {})
        yield table


def counted(values: Iterator[Any], first: int = 1) -> Iterator[Batch]:
    """Batches of records that are known by their position."""
    while some := list(islice(values, BATCH_RECORDS)):
        yield range(first, first + len(some)), some
        first += len(some)


def batched(records: Iterable[Record]) -> Iterator[Batch]:
    numbers, given, size = list[int](), list[Any](), 0
    for number, record in records:
        numbers.append(number)
        given.append(record)
        size += len(record) if type(record) is bytes else 0
        if len(given) >= BATCH_RECORDS or size >= BATCH_BYTES:
            yield numbers, given
            numbers, given, size = [], [], 0
    if given:
        yield numbers, given


def _table(
    batch: Batch, unit: str, kind: Literal["records", "dicts"], known: dict[str, bool]
) -> tuple[Table, list[dict[str, Any]]]:
    numbers, given = batch
    rows, faults = parse_all(given)
    faults |= {row: str(given[row]) for row in faults if isinstance(given[row], InputError)}
    nested = Nested(rows, all_dicts=True)
    names = [*rows[0], *sorted(nested.keys - rows[0].keys(), key=str)]
    for name in (name for name in names if isinstance(name, str) and len(known) < MOST_KEYS):
        known.setdefault(name, False)
    inner: dict[tuple[Any, Any], None] = {}
    if dict in set(map(type, chain.from_iterable(map(dict.values, rows)))):
        shapes = {
            (name,) if name in ("tags", "features") else (name, *value): None
            for row in rows
            for name, value in row.items()
            if type(value) is dict
        }
        inner = {(name, each): None for name, *keys in shapes for each in (None, *keys)}
    for name, each in islice(inner, MOST_KEYS):
        known[f"{name}" if each is None else f"{name}.{each}"] = each is None
    objects = {name for name, holds in known.items() if holds and key(name) not in CONTEXTS}

    def is_empty(row: int) -> bool:
        return all(v is None or (isinstance(v, str) and not v.strip()) for v in rows[row].values())

    def read(wanted: Mapping[str, int]) -> Iterator[Rows]:
        columns = {name: nested.at(name) or [None] * len(rows) for name in wanted}
        yield Rows(columns, len(rows), listed(unit, numbers), faults, is_empty=is_empty)

    return Table(list(known), read, kind, objects), rows


def _arrays(document: Mapping[str, Any], depth: int = 4) -> list[Any]:
    """The objects in a document's longest array, or in those of its parts, such as rounds."""
    found: list[Any] = []
    for value in document.values() if depth else ():
        inner: list[Any] = []
        if isinstance(value, dict):
            inner = _arrays(value, depth - 1)
        elif isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
            groups = all(len(each) <= 2 for each in value) and [
                _arrays(e, depth - 1) for e in value
            ]
            inner = list(chain.from_iterable(groups)) if groups and any(groups) else value
        found = max(found, inner, key=len)
    return found
