"""A schema file, whose suffix names its format."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from duelrank.errors import OptionError
from duelrank_consumers.schemas.base import Paths, Read, Schema, SchemaError, extra

_PROTOBUF = (".proto", ".desc", ".pb", ".binpb")


@dataclass(frozen=True)
class SchemaFile:
    bare: Read  # for a message without a frame
    framed: Read  # for what follows a frame
    avro: Any = None  # the parsed schema, if it is Avro's


def load(path: Path, message: str | None, never_zero: Paths) -> SchemaFile:
    """Raises OptionError."""
    try:
        content = path.read_bytes()
        if path.suffix in _PROTOBUF:
            types = extra("protobuf").from_file(path, never_zero)
            return SchemaFile(types.bare(message), types.framed)
        if path.suffix == ".avsc":
            avro = extra("avro")
            parsed = avro.parse(Schema("AVRO", content.decode("utf-8-sig", "replace")))
            return SchemaFile(avro.reader(parsed), avro.reader(parsed), parsed)
    except OSError as error:
        raise OptionError(f"cannot read the schema {path}: {error.strerror}") from None
    except SchemaError as error:
        raise OptionError(f"cannot use the schema {path}: {error}") from None
    if path.suffix == ".json":  # JSON names its own fields, so only the frame is in the way.
        return SchemaFile(bytes, bytes)
    raise OptionError(
        f"the schema {path} must end in .avsc for Avro, .proto or .desc for Protobuf, "
        "or .json for framed JSON"
    )
