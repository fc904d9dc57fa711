"""Frames from confluent-kafka's own serializers."""

import json

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf.message_factory import GetMessageClass

from duelrank_consumers.schemas import protobuf

WIN = {"winner": "oak", "loser": "elm"}


def record(name="Match", /, **fields):
    """An Avro schema, whose fields are given by their types or in full."""
    listed = [
        {"name": n, **(f if isinstance(f, dict) and "default" in f else {"type": f})}
        for n, f in (fields or {"winner": "string", "loser": "string"}).items()
    ]
    return json.dumps({"type": "record", "name": name, "fields": listed})


def proto_class(path, name):
    return GetMessageClass(protobuf.from_file(path)._pool.FindMessageTypeByName(name))


def _framing(kind, registry, schema, conf, headers=None, field=MessageField.VALUE):
    client = SchemaRegistryClient({"url": registry.url})
    conf = {"subject.name.strategy.type": "TOPIC", **conf}
    serializer = (
        kind(client, schema, conf=conf)
        if kind is AvroSerializer
        else kind(schema, client, conf=conf)
    )
    return lambda value: serializer(value, SerializationContext("votes", field, headers))


def avro(registry, schema=None, headers=None, field=MessageField.VALUE, **conf):
    return _framing(AvroSerializer, registry, schema or record(), conf, headers, field)


def proto(registry, message):
    return _framing(ProtobufSerializer, registry, type(message), {})(message)


def framed_json(registry):
    return _framing(JSONSerializer, registry, '{"title": "Match", "type": "object"}', {})
