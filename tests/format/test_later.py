"""What a later release may store. Format 2 holds its bytes, and this release refuses them whole."""

from contextlib import closing
from hashlib import sha256

import msgspec
import polars as pl
import pytest
from msgspec.structs import replace

from duelrank.options import BoardSettings, ViewOptions
from duelrank.scheduler.compaction import compact
from duelrank.storage.backup import Backup
from duelrank.storage.contents import pack_snapshot
from duelrank.storage.format import FormatError, pack, unpack
from duelrank.storage.log import Commit, Manifest, random_id
from duelrank.storage.publications import Head
from duelrank.storage.replica import read_ledger
from tests.engine.scheduler.rig import Stepper, commit_of, feed, head, running, win
from tests.format.raw import raw_store
from tests.servers.support import wait_until

TOKEN = " 3f9c01d2a47be8560c1d"
ITEMS = pl.DataFrame({"item": [TOKEN, *(f"runner {k}" for k in range(1, 600))]})
PAIR = pl.DataFrame(
    {"a": [0], "b": [1], "outcome": [1], "sided": [True], "context": [2**64 - 1]},
    schema_overrides={"a": pl.UInt32, "b": pl.UInt32, "outcome": pl.UInt8, "context": pl.UInt64},
)
# What a later release might add, by the name that a refusal must give.
FRAMES = {
    "minutes": {"rows": PAIR.with_columns(minutes=7.0)},
    "handicaps": {
        "lineups": pl.DataFrame(
            {
                "teams": [[[0, 1], [2, 3, 4]], [[2 * k, 2 * k + 1] for k in range(300)]],
                "places": [[1, 1], [1, 2, 2, *range(4, 281), *[None] * 20]],
                "handicaps": [[13.0, 13.0], None],
                "both_bad": [True, False],
                "sided": [True, False],
                "weight": [1.0, -0.5],
                "voter": [TOKEN, None],
            },
            schema_overrides={"teams": pl.List(pl.List(pl.UInt32)), "places": pl.List(pl.UInt32)},
        )
    },
    "video": {
        "details": pl.DataFrame(
            {
                "item": [1, 2],
                "description": ["<b>é</b>\n\0", None],
                "link": ["https://example.org/?a=1", None],
                "video": [None, "https://example.org/2.png"],
                "attributes": [[{"name": "club", "value": "Oaks"}], []],
            },
            schema_overrides={"item": pl.UInt32},
        )
    },
    "colour": {"items": ITEMS.with_columns(colour=pl.lit("red"))},
}
# A place in the config, and its value.
FIELDS = {
    "settings.motto": "Trees <of> the year",
    "settings.reading": {"column": {"a_score": "score.ft.0"}, "later": True},
    "settings.keep": ["time", "weather"],
    "views.default.colour": "red",
    "views.default.link": "cauchit",
    "format": 3,
}

everywhere = pytest.mark.parametrize(
    "store_location", ["sqlite", "redis", "cluster"], indirect=True
)


@pytest.fixture
def raw(store, store_location):
    feed(store, win("oak", "elm"))
    with closing(raw_store(store_location)) as raw:
        yield raw


def with_field(config, place):
    *path, name = place.split(".")
    inner = config
    for step in path:
        inner = inner[step]
    inner[name] = FIELDS[place]
    return config


def assert_refused(calls, cause):
    for call in calls:
        with pytest.raises(FormatError, match=f"{cause}.*upgrade duelrank"):
            call()


@pytest.mark.parametrize("where", ["delta", "snapshot"])
@pytest.mark.parametrize("part", FRAMES)
def test_a_later_frame_or_column_is_kept_and_never_compacted_away(store, raw, part, where):
    board, frames = Stepper(store), {"items": ITEMS, "rows": PAIR} | FRAMES[part]
    board.step()
    if where == "snapshot":
        frames = unpack(pack_snapshot(read_ledger(store, "b").snapshot())) | frames
    store.commit("b", Commit(random_id(), pack(frames)))
    if where == "snapshot":
        compact(store, board.lease, pack(frames), store.status("b").last)
    before = raw.everything()
    assert_refused([lambda: board.step(after=9), lambda: Backup.of(store, "b")] * 2, part)
    assert raw.everything() == before

    generation = store.status("b").manifest.generation
    found = unpack(store.chunk("b", generation, 0) or store.deltas("b", 2, 2)[0].data)
    assert {name: (frame.schema, frame.rows()) for name, frame in found.items()} == {
        name: (frame.schema, frame.rows()) for name, frame in frames.items()
    }


@pytest.mark.parametrize("place", FIELDS)
def test_a_later_config_is_kept_and_never_edited(store, raw, place):
    board = Stepper(store)
    raw.set_config("b", config := with_field(raw.config("b"), place))
    before = raw.everything()
    calls = [
        lambda: store.create("b", BoardSettings()),
        lambda: store.put_settings("b", BoardSettings()),
        lambda: store.put_view("b", "v", ViewOptions()),
        lambda: Backup.of(store, "b"),
        lambda: board.step(after=9),
    ]
    assert_refused(calls, place.split(".")[-1])
    assert (raw.everything(), raw.config("b")) == (before, config)
    store.delete("b")
    assert store.boards() == []


@pytest.mark.parametrize("store_location", ["sqlite"], indirect=True)
def test_a_backup_with_anything_later_is_not_restored(store, raw, tmp_path):
    file, backup = tmp_path / "b.backup", Backup.of(store, "b")

    def refuse(cause, edit):
        backup.write(file, overwrite=True)
        fields = msgspec.msgpack.decode(file.read_bytes()[42:])
        edit(fields)
        body = msgspec.msgpack.encode(fields)
        file.write_bytes(file.read_bytes()[:10] + sha256(body).digest() + body)
        assert_refused([lambda: Backup.read(file)], cause)

    for part, frames in FRAMES.items():
        snapshot = pack(unpack(backup.snapshot) | frames)
        refuse(part, lambda fields, snapshot=snapshot: fields.update(snapshot=snapshot))
    for place in FIELDS:
        name = place.split(".")[-1]
        refuse(name, lambda fields, place=place: with_field(fields["checkpoint"]["config"], place))
    letter = {"source": "", "position": "", "reason": "", "payload": "", "time": 0, "colour": 1}
    refuse("colour", lambda fields: fields.update(colour=1))
    refuse("colour", lambda fields: fields["checkpoint"].update(colour=1))
    refuse("colour", lambda fields: fields["checkpoint"].update(dead_letters=[letter]))


@everywhere
def test_a_running_process_changes_nothing_once_its_store_is_newer(store, raw):
    lease, (status, checkpoint) = store.acquire("b", "me", []), store.checkpoint("b")
    other = replace(checkpoint, config=replace(checkpoint.config, id=random_id()))
    raw.set_format(3, "b")
    before = raw.everything()
    calls = [
        store.ping,
        store.boards,
        lambda: store.create("c", BoardSettings()),
        lambda: store.config("b"),
        lambda: store.put_view("b", "v", ViewOptions()),
        lambda: store.delete("b"),
        lambda: store.commit("b", commit_of(win("oak", "elm"))),
        lambda: store.status("b"),
        lambda: store.heartbeat("me", 60),
        lambda: store.acquire("b", "you", []),
        lambda: store.release("b", "me"),
        lambda: store.put_chunk(lease, "g", 0, memoryview(b"x")),
        lambda: store.switch(lease, Manifest(status.last)),
        lambda: store.trim(lease),
        lambda: store.sweep(lease),
        lambda: store.publish(lease, "v", Head(b"{}", []), {}),
        lambda: store.unpublish(lease, "v"),
        lambda: store.caught_up(lease, 1),
        lambda: store.install("b", other, b"snapshot", overwrite=True),
    ]
    assert_refused(calls, "format 3")
    assert raw.everything() == before


def test_a_scheduler_serves_the_other_boards_and_says_why_not_this_one(store, raw, caplog):
    raw.set_config("b", with_field(raw.config("b"), "settings.motto"))
    feed(store, win("oak", "elm"), board="c")
    with running(store):
        wait_until(lambda: any("motto" in getattr(each, "cause", "") for each in caplog.records))
        feed(store, win("oak", "elm"), board="c")
        wait_until(lambda: head(store, board="c").get("events") == 2)
    assert (store.published("b"), store.status("b").log_deltas) == ([], 1)
