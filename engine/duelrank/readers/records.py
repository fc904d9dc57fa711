"""JSON objects and dicts: events where they have that form, and otherwise a table's rows."""

import json
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from duelrank.errors import InputError, quote
from duelrank.events.batch import Batch, Event
from duelrank.events.tallies import Tallies
from duelrank.readers.account import BLANK, ITSELF, UNPLAYED
from duelrank.readers.convert import Converter
from duelrank.readers.layout import CONTEXTS, key
from duelrank.readers.names import Numbered
from duelrank.readers.request import Request
from duelrank.readers.tables import Rows, Table, listed, text_column

BATCH_RECORDS = 50_000
SAMPLE = 200  # records of each batch whose keys say whether it holds events

#: A record's number in its source, and its fields or their JSON.
Record = tuple[int, Any]

_EVENT_FIELDS = set(Event.__struct_fields__) - {"context"}  # As a tag, it takes a table.
_SIDES = {"a", "b", "model_a", "model_b", "left", "right", "loser"}


def read_records(records: Iterable[Record], unit: str, converter: Converter) -> Iterator[Tallies]:
    header: dict[str, None] = {}
    records = iter(records)
    while batch := list(islice(records, BATCH_RECORDS)):
        header |= _keys(_fields(record)[0] for _, record in batch[:SAMPLE])
        if _are_events(list(header), converter.request):
            tallies = _events(batch, unit, converter, _context(list(header), converter.request))
            if len(tallies.rows):
                yield tallies
        else:
            yield from converter.convert(_table(batch, unit, header))


def _are_events(header: list[str], request: Request) -> bool:
    """Whether the service would read everything that a table's layout would."""
    if request.options.column not in ({}, {"context": ""}):
        return False
    if not request.is_header(header):
        return not header or bool(_SIDES & set(header)) or set(header) <= _EVENT_FIELDS
    names = [header[n] for field, n in request.layout(header).fields.items() if field != "context"]
    return all(name.partition(".")[0] in _EVENT_FIELDS for name in names)


def _context(header: list[str], request: Request) -> str | None:
    """The field of events that holds their context, or None if that is not to be read."""
    if "context" in request.options.column or "context" not in request.settings.keep:
        return None
    spelled = {key(name): name for name in header if re.fullmatch(r"[\w -]+", name)}
    return next((spelled[each] for each in CONTEXTS if each in spelled), "context")


def _events(
    records: Sequence[Record], unit: str, converter: Converter, context: str | None
) -> Tallies:
    batch, account = Batch(time.time(), context or "context"), converter.account
    account.layout = "events" if context in (None, "context") else f"events, context={context}"
    for number, record in records:
        try:
            if type(record) is bytes:
                batch.add_json(record)
            else:
                _add_mapping(batch, record)
        except InputError as error:
            if kind := _idle(record, str(error)):
                account.skipped[kind] += 1
            else:
                account.refuse(f"{unit} {number}", str(error))
    tallies, spellings = batch.tallies(), converter.request.spellings
    if context is None:
        tallies = Tallies(tallies.items, tallies.rows.drop("context", strict=False))
    if type(records[0][1]) is bytes or spellings.case:  # A program's own events keep their case.
        sides = [tallies.rows[side].to_numpy().view(np.int32) for side in "ab"]
        items = spellings.unify(Numbered(tallies.items, sides, None, {}))
        a, b = (pl.Series(column.view(np.uint32)) for column in items.columns)
        tallies = Tallies(items.names, tallies.rows.with_columns(a=a, b=b).filter(a != b))
        account.skipped[ITSELF] += len(batch) - len(tallies.rows)
    account.counted += len(tallies.rows)
    return tallies


def _add_mapping(batch: Batch, record: Any) -> None:
    try:
        batch.add_mapping(record)
    except InputError:
        batch.add_mapping(_plain(record))


def _plain(value: Any, depth: int = 2) -> Any:
    """numpy's scalars as Python's."""
    if isinstance(value, Mapping) and depth:
        return {name: _plain(each, depth - 1) for name, each in value.items()}
    if isinstance(value, np.datetime64):
        return value.astype("datetime64[us]").item()
    return value.item() if isinstance(value, np.generic) else value


def _idle(record: Any, cause: str) -> str | None:
    """Why a refused line of a file holds no comparison, if that is all that is wrong with it."""
    if type(record) is not bytes:
        return None
    fields, fault = _fields(record)
    if not fault and all(value in (None, "") for value in fields.values()):
        return BLANK
    if cause.endswith("is compared with itself"):
        return ITSELF
    unplayed = fields.get("winner", True) in (None, "") and not fields.get("loser")
    return UNPLAYED if unplayed else None


def _fields(record: Any) -> tuple[dict[str, Any], str | None]:
    """A record's values, with those of nested objects as NAME.FIELD; or why it has none."""
    try:
        given = (
            json.loads(record.decode(errors="surrogateescape")) if type(record) is bytes else record
        )
    except (ValueError, RecursionError) as error:
        return {}, f"not valid JSON: {error}"
    if not isinstance(given, Mapping):
        return {}, f"{quote(given)} is not an object with fields"
    fields: dict[str, Any] = {}
    for name, value in given.items():
        if isinstance(value, dict):
            fields |= {f"{name}.{inner}": each for inner, each in value.items()}
        if not isinstance(value, dict) or key(str(name)) in CONTEXTS:
            fields[str(name)] = value
    return fields, None


def _keys(rows: Iterable[dict[str, Any]]) -> dict[str, None]:
    return {name: None for row in rows for name in row}


def _table(records: Sequence[Record], unit: str, known: dict[str, None]) -> Table:
    rows, causes = zip(*(_fields(record) for _, record in records), strict=True)
    known |= _keys(rows)
    header, faults = list(known), {row: cause for row, cause in enumerate(causes) if cause}

    def read(wanted: Mapping[str, int]) -> Iterator[Rows]:
        columns = {
            field: text_column(field, [row.get(header[number]) for row in rows], faults)
            for field, number in wanted.items()
        }
        yield Rows(pl.DataFrame(columns), listed(unit, [number for number, _ in records]), faults)

    return Table(header, read)
