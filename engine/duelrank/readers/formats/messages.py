"""Messages of JSON, or dicts, as records."""

import codecs
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np

from duelrank import limits
from duelrank.errors import InputError, quote
from duelrank.events.columns import Ints
from duelrank.events.mapping import Source
from duelrank.events.paths import gather

ALIVE = 500  # records at a time, so that they stay in the cache and the collector has little to do
UNIFORM_BYTES = 4_000  # In a smaller batch, looking for a pattern costs more than it saves.

_FAILED = (msgspec.DecodeError, UnicodeError, RecursionError)
_object = msgspec.json.Decoder(dict[str, Any]).decode
_whole = msgspec.json.Decoder(msgspec.Raw).decode
_elements = msgspec.json.Decoder(list[msgspec.Raw]).decode


@dataclass(frozen=True)
class Decoded:
    """Records, of which a message may hold any number."""

    at: Source
    message: Ints  # the index of each record's
    place: Callable[[int], tuple[int, int, Any]]  # a record's message, line and text
    #: The message, line, text and cause of whatever is no record.
    faults: list[tuple[int, int, Any, str]] = field(default_factory=list)


def parse(text: Any) -> dict[str, Any]:
    """One JSON object. Raises InputError."""
    try:
        return _object(text)
    except RecursionError:
        raise InputError("not a JSON event: it is nested too deeply") from None
    except _FAILED as error:
        # Python writes NaN, which is no JSON. That, a huge number or a broken byte spoils only the
        # field that holds it.
        with suppress(ValueError, RecursionError):
            if type(found := _lenient(str(text, errors="surrogateescape"))) is dict:
                return found
        raise InputError(f"not a JSON event: {error}") from None


_lenient = json.JSONDecoder(
    parse_int=lambda text: int(text) if len(text) < 1_000 else text,
    parse_float=lambda text: number if abs(number := float(text)) < np.inf else text,
).decode


def parse_all(texts: Sequence[Any]) -> tuple[list[dict[str, Any]], dict[int, str]]:
    """An object for each text or mapping, which is empty where there is a fault; and those."""
    with suppress(TypeError, *_FAILED):
        if (kinds := set(map(type, texts))) == {dict}:
            return list(texts), {}
        if str not in kinds:
            return list(map(_object, texts)), {}
    records, faults = [], {}
    for position, text in enumerate(texts):
        try:
            records.append(text if type(text) is dict else _record(text))
        except InputError as error:
            records.append({})
            faults[position] = str(error)
    return records, faults


def decode(messages: Sequence[Any], paths: Sequence[str], arrays: bool) -> Decoded:
    """The values at these paths."""
    if uniform := _uniform(messages, paths):
        return uniform
    with suppress(TypeError, *_FAILED):  # Mostly, each message is one event.
        given = (kinds := set(map(type, messages))) == {dict}
        short = (
            kinds <= {bytes, msgspec.Raw}
            and max(map(len, messages), default=0) <= limits.EVENT_BYTES
        )
        if given or short:
            batches = (some if given else map(_object, some) for _, some in _slices(messages))
            columns = gather(map(list, batches), paths)
            return Decoded(
                columns.get, np.arange(len(messages)), lambda k: (int(k), 1, messages[k])
            )
    texts, lines, sizes, causes = list[Any](), list[int](), [], dict[int, str]()
    for each in messages:
        parts, numbers = _split(each, arrays)
        texts += parts
        lines += numbers
        sizes.append(len(parts))

    def parsed() -> Iterator[list[dict[str, Any]]]:
        for start, some in _slices(texts):
            records, faults = _parse_parts(some)
            causes.update((start + k, cause) for k, cause in faults.items())
            yield [each for k, each in enumerate(records) if k not in faults] if faults else records

    columns, message = gather(parsed(), paths), np.arange(len(messages)).repeat(sizes)
    good = np.delete(np.arange(len(texts)), list(causes))

    def place(part: int) -> tuple[int, int, Any]:
        text = texts[part]
        return int(message[part]), lines[part], bytes(text) if type(text) is msgspec.Raw else text

    faults = [(*place(part), cause) for part, cause in causes.items()]
    return Decoded(columns.get, message[good], lambda record: place(good[record]), faults)


def _slices(values: Sequence[Any]) -> Iterator[tuple[int, Sequence[Any]]]:
    return ((start, values[start : start + ALIVE]) for start in range(0, len(values), ALIVE))


def _record(given: Any) -> dict[str, Any]:
    if isinstance(given, bytes | msgspec.Raw):
        return parse(given)
    if not isinstance(given, Mapping):
        raise InputError(f"{quote(given)} is not an object with fields")
    return dict(given)


def _split(message: Any, arrays: bool) -> tuple[Sequence[Any], Sequence[int]]:
    """A message is one JSON value, even if printed over many lines, or else one event a line."""
    if not isinstance(message, bytes):
        return [message], [1]
    message = message.removeprefix(codecs.BOM_UTF8)
    listed = arrays and re.match(rb"\s*\[", message)
    with suppress(*_FAILED):
        values = _elements(message) if listed else [_whole(message)]
        return values, range(1, len(values) + 1)
    if re.match(rb"\s*\[\s*\{|\s*\{\s*\n", message):  # Some of its lines might pass for events.
        with suppress(InputError):
            return [message] if listed else [parse(message) and message], [1]
    lines = message.removesuffix(b"\n").split(b"\n")
    if all(map(bytes.strip, lines)):
        return lines, range(1, len(lines) + 1)
    numbers = [number for number, line in enumerate(lines, 1) if line.strip()]
    return (
        ([lines[number - 1] for number in numbers], numbers)
        if numbers or arrays
        else ([message], [1])
    )


def _parse_parts(parts: Sequence[Any]) -> tuple[list[Any], dict[int, str]]:
    refused = {}
    if set(map(type, parts)) != {bytes} or max(map(len, parts)) > limits.EVENT_BYTES:
        for k, part in enumerate(parts):
            if part is None:
                refused[k] = "a tombstone takes nothing back; send a retraction"
            elif isinstance(part, bytes | msgspec.Raw) and len(part) > limits.EVENT_BYTES:
                refused[k] = f"the event is over {limits.EVENT_BYTES:,} bytes long"
    if refused:
        parts = [b"{}" if k in refused else part for k, part in enumerate(parts)]
    records, faults = parse_all(parts)
    return records, faults | refused


def _uniform(messages: Sequence[Any], paths: Sequence[str]) -> Decoded | None:
    """The lines of long messages, if they all differ only in their values."""
    if (
        not messages
        or type(messages[0]) is not bytes
        or b"}\n{" not in messages[0][:1_000].replace(b"\r", b"")
    ):
        return None
    if set(map(type, messages)) != {bytes} or sum(map(len, messages)) < UNIFORM_BYTES:
        return None
    from duelrank.readers.formats import transposed, uniform  # Small posts never need their numba.

    bodies = [body if body.endswith(b"\n") else body + b"\n" for body in messages]
    if not (columns := uniform.columns(bodies) or transposed.columns(bodies, paths)):
        return None
    sizes = [body.count(b"\n") for body in bodies[1:]]
    sizes.insert(0, len(next(iter(columns.values()))) - sum(sizes))
    message, lines = np.arange(len(bodies)).repeat(sizes), dict[int, list[bytes]]()

    def place(record: int) -> tuple[int, int, Any]:
        index = int(message[record])
        line = int(record - message.searchsorted(index))
        if index not in lines:
            lines[index] = bodies[index].split(b"\n")
        return index, line + 1, lines[index][line]

    return Decoded(columns.get, message, place)
