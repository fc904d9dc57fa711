"""The registry's schemas, fetched once each, and what to do about one that it does not know.

An unknown id is either a stray message that happens to start like a frame, or a real producer's
whose schema this registry lacks: it is the wrong one, lags behind, or was restored from a backup.
Waiting for a stray would stop the topic for good, and rejecting a producer would lose its events.
So an id is given up only if the registry knows others in the topic, has had time to catch up, and
few messages bear it.
"""

import time
from collections import Counter
from collections.abc import Mapping
from typing import Any

from duelrank_consumers.schemas.base import Paths, Read, Schema, SchemaError, Waiting, extra
from duelrank_consumers.schemas.frames import schema_id
from duelrank_consumers.schemas.options import SchemaOptions
from duelrank_consumers.schemas.registry import Registry

CATCH_UP_SECONDS = 5.0
STRAYS = 10  # the most messages of one unknown id that are rejected
_REMEMBERED = 100_000  # unknown ids


class Catalogue:
    """`shape` is the parsed Avro schema, if any, that all others are resolved to."""

    def __init__(self, options: SchemaOptions, shape: Any, never_zero: Paths) -> None:
        self._registry, self._shape, self._never_zero = Registry(options), shape, never_zero
        self._patient = not options.skip_unknown_schemas
        self._known: dict[bytes, Read] = {}
        self._missed_at: dict[bytes, float] = {}
        self._rejected = Counter[bytes]()
        self.url = self._registry.url

    def readers(self, frames: Mapping[bytes, int]) -> Mapping[bytes, Read]:
        """For frames with so many messages each, less strays. Raises Waiting and SchemaError."""
        unknown = {}
        for frame in frames.keys() - self._known.keys():
            if (schema := self._registry.schema(schema_id(frame))) is None:
                unknown[frame] = frames[frame]
                continue
            try:
                self._known[frame] = self._reader(schema)
            except SchemaError as error:
                place = f"schema {schema_id(frame)} of {self.url}"
                raise SchemaError(f"cannot use {place}: {error}") from None
        if unknown and self._patient:
            self._give_up(unknown)
        return self._known

    def _give_up(self, unknown: Mapping[bytes, int]) -> None:
        if len(self._missed_at) > _REMEMBERED:
            self._missed_at, self._rejected = {}, Counter()
        now = time.monotonic()
        waited = {frame: now - self._missed_at.setdefault(frame, now) for frame in unknown}
        for frame, messages in unknown.items():
            few = self._rejected[frame] + messages <= STRAYS
            if not (self._known and few and waited[frame] >= CATCH_UP_SECONDS):
                raise Waiting(
                    f"the schema registry at {self.url} does not know schema {schema_id(frame)}; "
                    "check that it is the producers' registry, or make dead letters of such "
                    "messages with --skip-unknown-schemas"
                )
        self._rejected.update(unknown)

    def _reader(self, schema: Schema) -> Read:
        read: Read
        match schema.kind:
            case "AVRO":
                read = (avro := extra("avro")).reader(avro.parse(schema), self._shape)
            case "PROTOBUF":
                read = extra("protobuf").from_registry(schema, self._never_zero).framed
            case "JSON":
                read = bytes
            case other:
                raise SchemaError(f"its type is {other!r}, and not AVRO, PROTOBUF or JSON")
        return read
