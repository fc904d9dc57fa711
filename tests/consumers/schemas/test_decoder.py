import json
import sys
from datetime import UTC, datetime
from decimal import Decimal
from io import BytesIO
from uuid import UUID

import fastavro
import pytest
from confluent_kafka.schema_registry import header_schema_id_serializer
from hypothesis import given
from hypothesis import strategies as st
from rich.pretty import pretty_repr

from duelrank.errors import OptionError
from duelrank.options import BoardSettings
from duelrank.readers.options import ReadOptions
from duelrank_consumers.kafka.messages import Messages
from duelrank_consumers.kafka.reading import Reading
from duelrank_consumers.kafka.records import Record
from duelrank_consumers.schemas import catalogue
from duelrank_consumers.schemas.base import SchemaError, Waiting
from duelrank_consumers.schemas.decoder import Decoder
from duelrank_consumers.schemas.frames import reframed
from duelrank_consumers.schemas.options import SchemaOptions
from tests.consumers.schemas.producing import WIN, avro, framed_json, proto, proto_class, record
from tests.servers.registry import Registry

PLAYER = 'syntax = "proto3"; package game; message Player { string name = 1; }'
MATCH = """
syntax = "proto3";
package game;
import "google/protobuf/any.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
import "parts/player.proto";
message Lobby { message Duel { string winner = 1; string loser = 2; } }
message Match {
  enum Result { TIE = 0; A = 1; B = 2; }
  repeated Player players = 1;
  Result winner = 2;
  int64 a_score = 3;
  optional double weight = 4;
  google.protobuf.Timestamp time = 5;
  map<string, string> tags = 6;
  google.protobuf.StringValue voter = 7;
  google.protobuf.Any extra = 8;
}
"""
DECODED = {
    "players": [{"name": "oak"}, {"name": "elm"}],
    "winner": "TIE",
    "a_score": 0,
    "time": 1_700_000_000,
    "tags": {"map": "dust"},
    "voter": "u7",
    "extra": {"type_url": "example/unknown", "value": b"?"},
}
STRAY = b"\x00\x00\x00\x03\xe7stray"


@pytest.fixture
def registry():
    with Registry() as running:
        yield running


@pytest.fixture(scope="module")
def match_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("proto")
    (folder / "parts").mkdir()
    (folder / "parts" / "player.proto").write_text(PLAYER)
    (folder / "match.proto").write_text(MATCH)
    return folder / "match.proto"


@pytest.fixture(scope="module")
def match(match_file):
    fields = DECODED | {"time": {"seconds": DECODED["time"]}, "voter": {"value": "u7"}}
    return proto_class(match_file, "game.Match")(**fields)


def decoder(registry=None, schema=None, **more):
    url, path = registry and registry.url, schema and str(schema)
    return Decoder(SchemaOptions(schema_registry=url, schema=path, **more))


def values(decoder, *messages):
    found, causes = decoder.decode(messages)
    assert causes == {}
    return list(found)


def cause(decoder, message):
    return decoder.decode([message])[1][0]


def avsc(folder, schema):
    (path := folder / "match.avsc").write_text(schema)
    return path


def bare(schema, value):
    fastavro.schemaless_writer(out := BytesIO(), json.loads(schema), value)
    return out.getvalue()


def test_each_message_is_read_by_its_own_schema_which_is_fetched_once(registry, match):
    swapped = avro(registry, record(loser="string", winner="string", mode="string"))
    messages = [avro(registry)(WIN), swapped(WIN | {"mode": "blitz"}), proto(registry, match)]
    messages += [framed_json(registry)(WIN), b'{"plain": 1}', None]
    reader = decoder(registry)
    old, new, message, text, plain, tombstone = values(reader, *messages)
    assert (old, new, message) == (WIN, WIN | {"mode": "blitz"}, DECODED)
    assert (json.loads(text), plain, tombstone) == (WIN, b'{"plain": 1}', None)
    registry.requests.clear()
    assert values(reader, *messages)[0] == WIN
    assert registry.requests == []


def test_an_avro_file_beside_a_registry_renames_fields_and_fills_defaults(registry, tmp_path):
    wanted = record(
        victor={"type": "string", "aliases": ["winner"], "default": ""},
        mode={"type": "string", "default": "rapid"},
    )
    found = values(decoder(registry, avsc(tmp_path, wanted)), avro(registry)(WIN))
    assert found == [{"victor": "oak", "mode": "rapid"}]


def test_avro_follows_references(registry):
    registry.register("player", schema=record("Player", name="string"))
    references = [{"name": "Player", "subject": "player", "version": 1}]
    registry.register("votes", schema=record(winner="Player"), references=references)
    assert values(decoder(registry), b"\0\0\0\0\2\6oak") == [{"winner": {"name": "oak"}}]


def test_protobuf_is_compiled_from_the_text_that_a_real_registry_gives(registry, match):
    marked = PLAYER.replace(" = 1;", ' = 1 [(confluent.field_meta).doc = "x"];').replace(
        "message", 'import "confluent/meta.proto"; import "google/type/date.proto"; message'
    )
    registry.register("parts/player.proto", schema=marked, schemaType="PROTOBUF")
    references = [{"name": "parts/player.proto", "subject": "parts/player.proto", "version": 1}]
    registry.register("votes", schema=MATCH, schemaType="PROTOBUF", references=references)
    second, nested = b"\0\0\0\0\2\2\2" + match.SerializeToString(), b"\0\0\0\0\2\4\0\0\n\3oak"
    reader = decoder(registry)
    assert values(reader, second, nested) == [DECODED, {"winner": "oak", "loser": ""}]
    assert "names no message" in cause(reader, b"\0\0\0\0\2\2\x20")
    assert "not Protobuf of type game.Match" in cause(reader, second[:-1])


def test_a_reference_is_never_written_outside_its_folder(registry, tmp_path):
    registry.register("player", schema=PLAYER, schemaType="PROTOBUF")
    references = [{"name": str(tmp_path / "player.proto"), "subject": "player", "version": 1}]
    registry.register("votes", schema=MATCH, schemaType="PROTOBUF", references=references)
    with pytest.raises(SchemaError, match="no plain path"):
        decoder(registry).decode([b"\0\0\0\0\2\0"])
    assert list(tmp_path.iterdir()) == []


def test_a_protobuf_file_reads_framed_and_bare_messages(registry, match_file, match):
    named = decoder(schema=match_file, schema_message="Match")
    assert values(named, proto(registry, match), match.SerializeToString()) == [DECODED] * 2
    assert "--schema-message: one of Lobby, Match" in cause(decoder(schema=match_file), b"\x10\1")


def test_an_avro_file_reads_framed_and_bare_messages(registry, tmp_path):
    schema = record(voter=["null", "string"], winner="string", loser="string")
    event, reader = WIN | {"voter": None}, decoder(schema=avsc(tmp_path, schema))
    assert bare(schema, event)[0] == 0
    assert values(reader, bare(schema, event), avro(registry, schema)(event)) == [event] * 2
    assert "left over" in cause(reader, bare(schema, event | {"voter": "u7"}) + b"\2")


def test_an_avro_file_is_not_trusted_for_two_schemas(registry, tmp_path):
    messages = avro(registry)(WIN), avro(registry, record(loser="string", winner="string"))(WIN)
    with pytest.raises(SchemaError, match=r"schemas 1 and 2.*--schema-registry"):
        decoder(schema=avsc(tmp_path, record())).decode(messages)


def test_a_json_schema_file_only_takes_the_frame_off(registry, tmp_path):
    (path := tmp_path / "match.json").write_text("{}")
    found = values(decoder(schema=path), framed_json(registry)(WIN), json.dumps(WIN).encode())
    assert list(map(json.loads, found)) == [WIN] * 2


def test_the_frame_may_be_in_a_header(registry):
    headers, conf = [], {"schema.id.serializer": header_schema_id_serializer}
    message = avro(registry, headers=headers, **conf)(WIN)
    assert values(decoder(registry), reframed(message, headers)) == [WIN]


def test_logical_types_and_a_framed_key_reach_the_intake(registry):
    schema = record(
        winner={"type": "string", "logicalType": "uuid"},
        loser="long",
        time={"type": "long", "logicalType": "timestamp-micros"},
        weight={"type": "bytes", "logicalType": "decimal", "precision": 4, "scale": 1},
    )
    event = {"winner": UUID(int=1), "loser": 7, "weight": Decimal("1.5")}
    message = avro(registry, schema)(event | {"time": datetime.fromtimestamp(5_000, UTC)})
    key = avro(registry, record("Key", user="string"))({"user": "u7"})
    options = ReadOptions(column={"voter": "message:key.user"})
    reading = Reading(options, SchemaOptions(schema_registry=registry.url))
    messages = Messages(BoardSettings(keep=("time", "voter")), 6_000, reading)
    messages.add([Record("t", 0, 0, 0, key, message)])
    assert messages.dead_letters == []
    assert messages.tallies().items.to_list() == [str(UUID(int=1)), "7"]
    assert messages.tallies().rows["time", "voter", "weight"].row(0) == (5_000, "u7", 1.5)


ZEROS = """
syntax = "proto3";
message Vote {
  message Row {
    int64 a = 1; int64 b = 2; int32 a_score = 3; int32 b_score = 4;
    int64 event_id = 5; int64 time = 6; double weight = 7; int64 voter = 8;
    optional int64 round = 9;
  }
  repeated Row rows = 1;
  Row after = 2;
  Row before = 3;
}
"""


@pytest.mark.parametrize("source", ["schema", "schema_registry"])
def test_a_protobuf_number_that_was_not_set_is_no_id_time_weight_or_voter(
    registry, tmp_path, source
):
    (path := tmp_path / "vote.proto").write_text(ZEROS)
    vote, unset = proto_class(path, "Vote"), {"b": 1, "b_score": 2}
    given = unset | {"event_id": 7, "time": 5_000, "weight": 2, "voter": 3, "round": 0}
    schemas = SchemaOptions(**{source: str(path) if source == "schema" else registry.url})

    def read(column, *votes):
        reading = Reading(ReadOptions(column=column), schemas)
        messages = Messages(BoardSettings(keep=("time", "voter")), 6_000, reading)
        messages.add([Record("t", 0, 0, 0, None, proto(registry, vote(**v))) for v in votes])
        assert messages.dead_letters == []
        assert messages.tallies().items.to_list() == ["0", "1"]
        return messages.tallies().rows

    column = {"event": "rows.0", "event_id": ("rows.0.event_id", "rows.0.round", "rows.0.a")}
    rows = read(column, {"rows": [unset | {"round": 0}]}, {"rows": [given]})
    assert rows["time", "weight", "voter"].rows() == [(None, 1, None), (5_000, 2, "3")]
    assert rows["id"].is_null().to_list() == [True, False]
    assert read({"event": "after"}, {"after": unset}, {"after": given})["id"].null_count() == 1
    rows = read({"event": "after", "previous": "before"}, {"before": unset, "after": given})
    assert rows["time", "weight"].rows() == [(None, -1), (5_000, 2)]


def test_a_frame_without_a_schema_setting_says_what_it_is(registry):
    said = cause(decoder(), avro(registry)(WIN))
    assert "schema registry's frame, with schema 1; give --schema-registry URL" in said


@pytest.mark.parametrize("answer", [(500, {}), (404, "a proxy's page"), (200, []), (429, {})])
def test_a_registry_that_fails_is_waited_for(registry, answer):
    message, reader = avro(registry)(WIN), decoder(registry, skip_unknown_schemas=True)
    registry.answer = answer
    with pytest.raises(Waiting, match=f"answered {answer[0]}"):
        reader.decode([message])
    registry.answer = None
    assert values(reader, message) == [WIN]


def test_an_unknown_id_is_given_up_only_if_it_is_a_stray(registry, monkeypatch):
    good, reader = avro(registry)(WIN), decoder(registry)
    with pytest.raises(Waiting, match="does not know schema 999"):
        reader.decode([good, STRAY])  # The registry may lag behind.
    monkeypatch.setattr(catalogue, "CATCH_UP_SECONDS", 0)
    with pytest.raises(Waiting, match="producers' registry"):
        decoder(registry).decode([STRAY])  # It may be the wrong one.
    with pytest.raises(Waiting, match="--skip-unknown-schemas"):
        reader.decode([STRAY] * (catalogue.STRAYS + 1))  # It may have lost a schema.
    for _ in range(catalogue.STRAYS):
        assert "does not know schema 999" in cause(reader, STRAY)
    with pytest.raises(Waiting):
        reader.decode([STRAY])
    assert "does not know" in cause(decoder(registry, skip_unknown_schemas=True), STRAY)
    registry.schemas[999] = {"schema": "{}", "schemaType": "JSON"}
    assert values(reader, STRAY) == [b"stray"]


def test_a_password_is_sent_and_never_shown():
    with Registry("ann:hunter/2") as registry:
        registry.register("votes", schema="{}", schemaType="JSON")
        inside = registry.url.replace("//", "//ann:hunter%2F2@")
        apart = {"schema_registry_username": "ann", "schema_registry_password": "hunter/2"}
        for login in ({"schema_registry": inside}, {"schema_registry": registry.url, **apart}):
            options = SchemaOptions(**login)
            assert values(Decoder(options), b"\0\0\0\0\1{}") == [b"{}"]
            assert "hunter" not in f"{options} {options!r} {pretty_repr(options)}"
        with pytest.raises(SchemaError, match="denied access") as denied:
            Decoder(SchemaOptions(schema_registry=inside.replace("2@", "3@"))).decode([STRAY])
    with pytest.raises(Waiting, match="cannot reach") as away:
        Decoder(SchemaOptions(schema_registry=inside)).decode([STRAY])
    with pytest.raises(OptionError, match="write schema_registry as") as mistyped:
        SchemaOptions(schema_registry=inside.replace("%2F", "/"))
    assert "hunter" not in f"{denied.value} {away.value} {mistyped.value}"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.avsc", "{", "not an Avro schema"),
        ("a.proto", "message {", "protoc refused it"),
        ("a.desc", "", "not a descriptor set"),
        ("a.txt", "", "must end in .avsc"),
        ("a.avsc", None, "cannot read the schema"),
    ],
)
def test_a_bad_schema_file_is_refused_at_once(tmp_path, name, text, message):
    if text is not None:
        (tmp_path / name).write_text(text)
    with pytest.raises(OptionError, match=message):
        decoder(schema=tmp_path / name)


def test_a_missing_extra_says_how_to_install_it(registry, tmp_path, monkeypatch):
    message = avro(registry)(WIN)
    monkeypatch.delitem(sys.modules, "duelrank_consumers.schemas.avro", raising=False)
    monkeypatch.setitem(sys.modules, "fastavro", None)
    with pytest.raises(OptionError, match=r'pip install "\.\[avro\]"'):
        decoder(schema=avsc(tmp_path, record()))
    with pytest.raises(SchemaError, match=r'pip install "\.\[avro\]"'):
        decoder(registry).decode([message])


def test_any_bytes_give_a_record_or_a_cause(tmp_path, match_file):
    schema = record(winner=["null", "string"], tags={"type": "map", "values": "long"})
    readers = (
        decoder(schema=avsc(tmp_path, schema)),
        decoder(schema=match_file, schema_message="Match"),
    )

    @given(st.binary(min_size=1), st.sampled_from([b"", b"\0\0\0\0\1"]))
    def check(payload, frame):
        for reader in readers:
            (value,), causes = reader.decode([frame + payload])
            assert isinstance(value, dict) != bool(causes)

    check()
