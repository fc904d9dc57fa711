"""Avro, by fastavro."""

import json
from io import BytesIO
from typing import Any

import fastavro

from duelrank.errors import InputError
from duelrank_consumers.schemas.base import Read, Schema, SchemaError


def parse(schema: Schema) -> Any:
    named: dict[str, Any] = {}
    try:
        for text in schema.references.values():
            fastavro.parse_schema(json.loads(text), named)
        return fastavro.parse_schema(json.loads(schema.text), named)
    except Exception as error:  # fastavro's errors have no common base.
        raise SchemaError(f"it is not an Avro schema: {error}") from None


def reader(written: Any, wanted: Any = None) -> Read:
    """Read what was written with one parsed schema, in the shape of another if that is given."""

    def read(payload: bytes) -> Any:
        stream = BytesIO(payload)
        try:
            record = fastavro.schemaless_reader(stream, written, wanted)
        except Exception as error:
            raise InputError(
                f"not Avro of this schema: {str(error)[:200] or 'it ends early'}"
            ) from None
        # Avro has no field names, so bytes left over are often the only sign of another schema.
        if stream.tell() < len(payload):
            raise InputError("not Avro of this schema: bytes are left over")
        if type(record) is not dict:
            raise InputError("the Avro value is not a record")
        return record

    return read
