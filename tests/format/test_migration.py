"""A format 1 store becomes format 2 at its first write, whatever happens on the way."""

import json
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from threading import Barrier

import msgspec
import polars as pl
import pytest
from redis import ResponseError

from duelrank.events.tallies import Tallies
from duelrank.options import BoardSettings, ViewOptions
from duelrank.storage import config, format1, open_store
from duelrank.storage.backup import Backup
from duelrank.storage.errors import Unavailable
from duelrank.storage.format import FormatError, pack_tallies
from duelrank.storage.log import Commit, Move, random_id
from duelrank.storage.redis.server import Server
from duelrank.storage.replica import read_ledger
from tests.engine.scheduler.rig import Stepper
from tests.format import contents
from tests.format.conftest import FOLDER
from tests.format.contents import BOARD
from tests.format.raw import raw_store

EXPECTED = json.loads((FOLDER / "expected.json").read_text())


def on(*kinds):
    return pytest.mark.parametrize("store_location", kinds, indirect=True)


everywhere = on("sqlite", "redis", "cluster")


@pytest.fixture
def raw(store_location, request):
    """The store at `store_location`, filled by format 1."""
    if "://" not in store_location:
        shutil.copyfile(FOLDER / "store.sqlite", store_location)
    with closing(raw_store(store_location)) as raw:
        if "://" in store_location:
            rewind(raw, request.getfixturevalue("format_1_keys"))
        yield raw


@pytest.fixture
def old(raw, store_location):
    with open_store(store_location) as store:
        yield store


def rewind(raw, keys):
    raw.client.flushall()
    for key, value in keys.items():
        raw.client.restore(key, 0, value)


def write(store):
    store.commit(BOARD, Commit(random_id(), None))


def assert_whole(store):
    for part, found in contents.stored(store).items():
        assert found == EXPECTED[part], part
    assert contents.ranking(store, "default") == EXPECTED["rankings"]["default"]


def assert_migrated(raw):
    stored = raw.config(BOARD)
    assert raw.format() == stored["format"] == 2
    assert set(stored["settings"]) == set(BoardSettings.__struct_fields__)
    assert all(set(view) == set(ViewOptions.__struct_fields__) for view in stored["views"].values())


@everywhere
def test_reading_changes_nothing_and_the_first_write_migrates(raw, store_location):
    before = raw.everything()
    with open_store(store_location) as store:
        assert_whole(store)
        Backup.of(store, BOARD)
        assert raw.everything() == before
        write(store)
        assert_migrated(raw)
        assert_whole(store)


@everywhere
def test_many_may_migrate_at_once(raw, store_location, old):
    together = Barrier(6)

    def start(number):
        with open_store(store_location) as store:
            together.wait()
            store.put_view(BOARD, f"v{number}", ViewOptions(top=number + 1))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(start, range(6)))
    assert_migrated(raw)
    for number in range(6):
        assert old.config(BOARD).views[f"v{number}"].top == number + 1
        old.delete_view(BOARD, f"v{number}")
    assert_whole(old)


def test_a_file_is_whole_after_a_kill_at_any_statement(tmp_path):
    command = [sys.executable, "-m", "tests.format.dying", FOLDER / "store.sqlite", tmp_path]
    subprocess.run(command, check=True, cwd=FOLDER.parents[2])
    copies = sorted(tmp_path.glob("*[0-9]"), key=lambda path: int(path.name))
    formats = []
    for path in copies:
        with open_store(str(path)) as store, closing(raw_store(str(path))) as raw:
            formats.append((raw.format(), raw.config(BOARD).get("format", 1)))
            assert_whole(store)
            write(store)
            assert_migrated(raw)
    assert len(formats) > 12
    assert formats == [(1, 1)] * (len(formats) - 1) + [(2, 2)]


@on("redis", "cluster")
@pytest.mark.parametrize("applied", [False, True])
def test_redis_is_whole_after_a_failure_at_any_script(
    raw, old, format_1_keys, monkeypatch, applied
):
    run, failed = Server.run, []

    def failing(server, script, *arguments):
        if next(calls) != fatal:
            return run(server, script, *arguments)
        failed.append(script)
        if applied:
            run(server, script, *arguments)
        raise Unavailable("lost")

    for fatal in range(1, 5):  # noqa: B007
        rewind(raw, format_1_keys)
        calls = count()
        with monkeypatch.context() as patch, pytest.raises(Unavailable):
            patch.setattr(Server, "run", failing)
            write(old)
        assert_whole(old)
        write(old)
        assert_migrated(raw)
        assert_whole(old)
    assert failed == ["migrate_store", "field", "migrate_board", "commit"]


@on("redis")
def test_an_edit_by_format_1_in_the_middle_of_the_migration_is_kept(raw, old, monkeypatch):
    def overtaken(data):
        monkeypatch.undo()
        edited = raw.config(BOARD)
        edited["views"]["late"] = {"top": 2}
        raw.set_config(BOARD, edited)
        return config.upgraded(data)

    monkeypatch.setattr("duelrank.storage.redis.migration.upgraded", overtaken)
    write(old)
    assert_migrated(raw)
    assert old.config(BOARD).views["late"].top == 2


@on("redis", "cluster")
def test_a_board_that_goes_back_to_format_1_is_migrated_again(raw, old, format_1_keys):
    old.commit(BOARD, Commit(random_id(), None, {"lost": Move(None, "1")}))
    rewind(raw, format_1_keys | {b"duelrank:{_}:format": raw.client.dump("duelrank:{_}:format")})
    assert_whole(old)
    write(old)
    assert_migrated(raw)


@on("sqlite")
def test_a_running_format_1_process_can_no_longer_write_to_the_file(raw, old):
    writes = [
        "INSERT INTO boards (name, id, revision, manifest, last) VALUES ('c', '', '', '', '')",
        "UPDATE boards SET revision = 'edited'",
        "DELETE FROM boards",
        f"INSERT INTO receipts VALUES ('{BOARD}', 'commit', 0)",
        "REPLACE INTO schedulers VALUES ('old', 1e12)",
    ]
    raw.db.execute("UPDATE boards SET holder = 'old', token = 'its own'")
    raw.db.execute(writes[-1])
    assert old.heartbeat("new", 60) == ["new"]
    assert old.status(BOARD).token == ""
    for statement in writes:
        with pytest.raises(sqlite3.Error, match="upgrade duelrank"):
            raw.db.execute(statement)


@on("redis", "cluster")
def test_a_running_format_1_process_can_no_longer_reach_a_board_on_redis(raw, old):
    raw.client.hset(f"duelrank:{{{BOARD}}}:meta", mapping={"holder": "old", "token": "its own"})
    raw.client.zadd("duelrank:{_}:schedulers", {"old": 1e15})
    write(old)
    old.create("new", BoardSettings())
    assert (old.heartbeat("new", 60), old.status(BOARD).token) == (["new"], "")
    for board in (BOARD, "new"):
        with pytest.raises(ResponseError, match="WRONGTYPE"):
            raw.client.hget(f"duelrank:{{{board}}}:meta", "id")
    with pytest.raises(ResponseError, match="WRONGTYPE"):
        raw.client.zadd("duelrank:{_}:schedulers", {"old": 1e15})


@everywhere
def test_a_config_that_cannot_be_read_is_left_as_it_is(raw, old):
    raw.set_config(BOARD, odd := raw.config(BOARD) | {"colour": "red"})
    write(old)
    assert (raw.format(), raw.config(BOARD)) == (2, odd)
    with pytest.raises(FormatError, match="colour"):
        old.config(BOARD)
    assert old.create("other", BoardSettings()).settings == BoardSettings()


class LaterSettings(BoardSettings, frozen=True, kw_only=True):
    keep: tuple[str, ...] = ("time",)


class LaterOptions(ViewOptions, frozen=True, kw_only=True):
    top: int = 25
    fresh: bool = True


@pytest.mark.parametrize("number", [1, 2])
def test_stored_options_keep_their_meaning_when_a_default_changes(monkeypatch, number):
    stored = b'{"settings": {}, "views": {"default": {}}, "id": "x"}'
    if number == 2:
        stored = config.upgraded(stored)
    monkeypatch.setattr(config, "BoardSettings", LaterSettings)
    monkeypatch.setattr(config, "ViewOptions", LaterOptions)
    found = config.decode_config(stored)
    assert found.settings.keep == ("time", "voter", "tags", "features")
    assert (found.views["default"].top, found.views["default"].fresh) == (10, True)


def test_the_frozen_defaults_cover_every_option_of_format_1():
    assert set(format1.SETTINGS) == set(EXPECTED["settings"])
    assert set(format1.VIEW) == {option for view in EXPECTED["views"].values() for option in view}


def test_a_backup_spells_out_every_option(tmp_path):
    Backup.read(FOLDER / "board.backup").write(file := tmp_path / "new.backup")
    stored = msgspec.msgpack.decode(file.read_bytes()[42:])["checkpoint"]["config"]
    assert set(stored["views"]["topics"]) == set(ViewOptions.__struct_fields__)
    assert Backup.read(file) == Backup.read(FOLDER / "board.backup")


def vote(outcome, voter, number=1):
    """Oak against elm, as a delta in this format."""
    columns = {"a": [0], "b": [1], "outcome": [outcome], "voter": [voter]}
    types = {"a": pl.UInt32, "b": pl.UInt32, "outcome": pl.UInt8, "voter": pl.String}
    packed = pack_tallies(Tallies(pl.Series(["oak", "elm"]), pl.DataFrame(columns, types)))
    return packed[:4] + number.to_bytes(2) + packed[6:]


@on("sqlite")
@pytest.mark.parametrize(
    ("deltas", "sides"),
    [
        ([vote(0, "u"), vote(0, "v"), vote(1, "u"), vote(0, None), vote(0, "u", 2)], [2, 1, 0, 0]),
        ([vote(0, "u"), vote(1, None), vote(1, "u", 2)], None),
    ],
    ids=["b won a vote", "b never did"],
)
def test_votes_of_format_1_are_sided_if_b_won_any_on_the_board(store, deltas, sides):
    def found():
        held = read_ledger(store, "b").entries().sides
        return None if held is None else held[:, 0].sum(axis=0).tolist()

    board = Stepper(store)
    for delta in deltas:
        store.commit("b", Commit(random_id(), delta))
    assert found() == sides
    board.step()
    board.step(after=9)
    assert (store.status("b").log_deltas, found()) == (0, sides)
