"""Simulated Kafka messages. All but the plain have an id, a time, a voter, a tag and a feature."""

import json
from io import BytesIO

import fastavro
import msgspec
import numpy as np
from google.protobuf.message_factory import GetMessageClass

from duelrank_consumers.schemas import protobuf
from duelrank_consumers.schemas.base import Schema

ITEMS, VOTERS, START = 1_000, 10_000, 1_700_000_000
FLAT = {"tag:mode": "mode", "feature:ping": "ping"}
NESTED = {
    "winner": "result.winner.id",
    "loser": "result.loser.id",
    "event_id": "id",
    "time": "endedAt",
    "voter": "judge.id",
    "tag:mode": "match.mode",
    "feature:ping": "match.ping",
}
TYPES = dict.fromkeys(("winner", "loser", "event_id", "voter", "mode"), "string")
TYPES |= {"time": "long", "ping": "double"}


def simulated(shape, events, registry):
    """Each event's bytes, and the options that read them."""
    encode = msgspec.json.encode
    match shape:
        case "plain":
            return [encode({"winner": e["winner"], "loser": e["loser"]}) for e in flat(events)], {}
        case "rich":
            return [encode(rich(**event)) for event in flat(events)], {}
        case "nested":
            return [encode(nested(**event)) for event in flat(events)], {"column": NESTED}
    write = {"Avro": avro, "Protobuf": proto}[shape](registry)
    return list(map(write, flat(events))), {"column": FLAT, "schema_registry": registry.url}


def flat(events):
    random = np.random.default_rng(0)
    winners = random.integers(ITEMS, size=events)
    losers = (winners + random.integers(1, ITEMS, size=events)) % ITEMS
    columns = winners, losers, random.integers(VOTERS, size=events), random.integers(-9, 10, events)
    for n, (winner, loser, voter, ping) in enumerate(np.column_stack(columns).tolist()):
        yield {
            "winner": f"item-{winner}",
            "loser": f"item-{loser}",
            "event_id": f"event-{n}",
            "time": START + n // 100,
            "voter": f"voter-{voter}",
            "mode": ("blitz", "rapid", "classic")[n % 3],
            "ping": ping / 10,
        }


def rich(mode, ping, **event):
    return event | {"tags": {"mode": mode}, "features": {"ping": ping}}


def nested(winner, loser, event_id, time, voter, **match):
    result = {"winner": {"id": winner}, "loser": {"id": loser}}
    return {
        "id": event_id,
        "endedAt": 1000 * time,
        "judge": {"id": voter},
        "match": match,
        "result": result,
    }


def avro(registry):
    fields = [{"name": name, "type": kind} for name, kind in TYPES.items()]
    schema = {"type": "record", "name": "Match", "fields": fields}
    frame = registry.register("avro", schema=json.dumps(schema))["id"].to_bytes(5)
    parsed = fastavro.parse_schema(schema)

    def write(event):
        fastavro.schemaless_writer(out := BytesIO(), parsed, event)
        return frame + out.getvalue()

    return write


def proto(registry):
    fields = "".join(f"{kind} {name} = {n};" for n, (name, kind) in enumerate(TYPES.items(), 1))
    text = f'syntax = "proto3"; message Match {{ {fields.replace("long", "int64")} }}'
    frame = registry.register("proto", schema=text, schemaType="PROTOBUF")["id"].to_bytes(5)
    pool = protobuf.from_registry(Schema("PROTOBUF", text), ())._pool
    kind = GetMessageClass(pool.FindMessageTypeByName("Match"))
    return lambda event: frame + b"\0" + kind(**event).SerializeToString()
