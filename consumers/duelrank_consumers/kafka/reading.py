"""How a topic's messages are read: first decoded, and then through the one intake."""

from collections.abc import Sequence
from typing import Any, get_args

from msgspec.structs import replace

from duelrank import limits
from duelrank.events.declaration import declare
from duelrank.options import BoardSettings, Dimension
from duelrank.readers.formats.envelope import Envelopes
from duelrank.readers.options import ReadOptions
from duelrank.readers.stream import Stream, Taken
from duelrank_consumers.kafka.records import TOO_LONG, Record
from duelrank_consumers.schemas.decoder import Decoder
from duelrank_consumers.schemas.frames import reframed
from duelrank_consumers.schemas.options import SchemaOptions

_KEY = "message:key."


class Reading:
    """Raises OptionError at once. Its methods raise the decoder's Waiting and SchemaError."""

    def __init__(
        self, options: ReadOptions | None = None, schemas: SchemaOptions | None = None
    ) -> None:
        self.options, self.schemas = options or ReadOptions(), schemas or SchemaOptions()
        self._streams = {BoardSettings().keep: Stream(self.options, BoardSettings().keep)}
        never_zero = declare(self.options.column, {}, {}, get_args(Dimension)).never_zero
        self._values = Decoder(self.schemas, never_zero)
        # A key is decoded only to look inside it, since a number's bytes also start like a frame.
        inside = any(p.startswith(_KEY) for p in self.options.paths)
        registry = replace(self.schemas, schema=None, schema_message=None)
        in_key = frozenset(p.removeprefix(_KEY) for p in never_zero if p.startswith(_KEY))
        self._keys = Decoder(registry, in_key) if inside and registry.schema_registry else None

    @property
    def assumes_schema(self) -> bool:
        return self._values.assumes_schema

    def for_samples(self) -> "Reading":
        """The same, but a schema that the registry does not know is not waited for."""
        return Reading(self.options, replace(self.schemas, skip_unknown_schemas=True))

    def decode(self, records: Sequence[Record]) -> tuple[Sequence[Any], dict[int, str]]:
        """The messages' values, and by index the cause for each that has none."""
        values = [record.value for record in records]
        long = [k for k, v in enumerate(values) if v is TOO_LONG] if TOO_LONG in values else []
        if self._values.has_schemas:
            for index, record in enumerate(records):
                if record.packed_headers and record.value is not None:
                    values[index] = reframed(record.value, record.headers)
        decoded, causes = self._values.decode(values)
        cause = too_long(f"{limits.MESSAGE_BYTES:,} bytes, uncompressed")
        return decoded, causes | dict.fromkeys(long, cause)

    def take(
        self,
        records: Sequence[Record],
        values: Sequence[Any],
        settings: BoardSettings,
        arrival: float,
    ) -> Taken:
        """Read the decoded values of these records, as a board with these settings would."""
        if settings.keep not in self._streams:
            self._streams[settings.keep] = Stream(self.options, settings.keep)
        stream = self._streams[settings.keep]
        return stream.read(
            values,
            arrival,
            envelopes=self.envelopes(records) if stream.needs_envelopes else None,
            stamps=_stamps(records, arrival) if settings.stamp_time else None,
        )

    def envelopes(self, records: Sequence[Record]) -> Envelopes:
        keys = [record.key for record in records]
        return Envelopes(
            self._keys.decode(keys)[0] if self._keys else keys,
            [record.packed_headers and record.headers for record in records],
            [-1 if record.timestamp < 0 else record.timestamp // 1000 for record in records],
        )


def too_long(limit: str) -> str:
    return f"the message is over {limit}, so none of it counts; send it in parts"


def _stamps(records: Sequence[Record], arrival: float) -> list[int]:
    """Each message's time, unless it has none or the producer's clock is far ahead."""
    latest = 1000 * (arrival + limits.FUTURE_SECONDS)
    return [r.timestamp // 1000 if 0 <= r.timestamp <= latest else int(arrival) for r in records]
