"""Messages as what the intake reads: dicts, or JSON's bytes. It maps and checks nothing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from duelrank import limits
from duelrank.errors import InputError
from duelrank_consumers.schemas import files
from duelrank_consumers.schemas.base import Paths, Read, SchemaError
from duelrank_consumers.schemas.catalogue import Catalogue
from duelrank_consumers.schemas.frames import UNFRAMED, frame_of, schema_id
from duelrank_consumers.schemas.options import SchemaOptions


class Decoder:
    """Raises OptionError."""

    def __init__(self, options: SchemaOptions, never_zero: Paths = frozenset()) -> None:
        path, name = options.schema, options.schema_message
        self._file = files.load(Path(path), name, never_zero) if path else None
        self._avro = self._file.avro if self._file else None
        self._catalogue = (
            Catalogue(options, self._avro, never_zero) if options.schema_registry else None
        )
        self._file_frame = b""  # the frame that an Avro file has been taken to describe
        self.has_schemas = bool(self._file or self._catalogue)

    @property
    def assumes_schema(self) -> bool:
        """Whether an Avro file has been taken, unchecked, for the schema that a frame names."""
        return bool(self._file_frame)

    def decode(self, messages: Sequence[bytes | None]) -> tuple[Sequence[Any], dict[int, str]]:
        """A value for each message, and the cause for those that have none, by index.

        A tombstone stays None. Raises Waiting and SchemaError.
        """
        if not self._file and min(filter(None, messages), default=UNFRAMED) >= UNFRAMED:
            return messages, {}
        frames = [frame_of(message or b"") for message in messages]
        readers = self._catalogue.readers(Counter(filter(None, frames))) if self._catalogue else {}
        values, causes = list[Any](messages), {}
        for index, (message, frame) in enumerate(zip(messages, frames, strict=True)):
            if message is not None and (frame or self._file):
                try:
                    values[index] = self._read(message, frame, readers)
                except InputError as error:
                    values[index], causes[index] = None, str(error)
        return values, causes

    def _read(self, message: bytes, frame: bytes, readers: Mapping[bytes, Read]) -> Any:
        if len(message) > limits.EVENT_BYTES:
            raise InputError(f"the event is over {limits.EVENT_BYTES:,} bytes long")
        if frame in readers:
            return readers[frame](message[len(frame) :])
        if frame and self._catalogue:
            url = self._catalogue.url
            raise InputError(
                f"the schema registry at {url} does not know schema {schema_id(frame)}"
            )
        if self._file is None:
            raise InputError(unexpected(frame))
        if not frame:
            return self._file.bare(message)
        if self._avro is None:
            return self._file.framed(message[len(frame) :])
        return self._read_avro(self._file, message, frame)

    def _read_avro(self, file: files.SchemaFile, message: bytes, frame: bytes) -> Any:
        with suppress(InputError):  # Bare Avro can start like a frame, with a null or a zero.
            return file.bare(message)
        try:
            record = file.framed(message[len(frame) :])
        except InputError as error:
            hint = f"--schema-registry would read it by its own schema, {schema_id(frame)}"
            raise InputError(f"{error}; {hint}") from None
        self._file_frame = self._file_frame or frame
        if frame != self._file_frame:  # Two fields that changed places would be read silently.
            raise SchemaError(
                f"the messages have Avro schemas {schema_id(self._file_frame)} and "
                f"{schema_id(frame)}, and one file cannot describe both; give --schema-registry"
            )
        return record


def unexpected(frame: bytes) -> str:
    """What to say of a framed message where no schema is set."""
    return (
        f"the message is Avro, Protobuf or JSON in a schema registry's frame, with schema "
        f"{schema_id(frame)}; give --schema-registry URL, or --schema FILE"
    )
