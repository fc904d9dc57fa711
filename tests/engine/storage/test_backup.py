import pytest
from msgspec.structs import replace
from typer.testing import CliRunner

from duelrank.errors import Error
from duelrank.options import BoardSettings, ViewOptions
from duelrank.storage import open_store
from duelrank.storage.backup import Backup
from duelrank.storage.errors import Fenced
from duelrank.storage.letters import DeadLetter
from duelrank.storage.log import Move
from duelrank_service.cli import app
from tests.engine.scheduler.rig import Stepper, commit_of, feed, head, win, wins


def duelrank(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.mark.parametrize("store_location", ["sqlite", "redis", "cluster"], indirect=True)
def test_a_board_moves_to_another_store_and_back(store, store_location, tmp_path):
    store.create("b", BoardSettings(time_grain="1h"))
    store.put_view("b", "v", ViewOptions(top=1))
    board = Stepper(store)
    feed(store, win("a", "b", event_id=1), moves={"s": Move(None, "7")})
    board.step()
    board.step(after=9)
    feed(store, win("b", "c", event_id=2), dead_letters=[DeadLetter("http", "1", "bad", "x", 0)])
    _, before = store.checkpoint("b")

    file, other = tmp_path / "b.backup", tmp_path / "other.db"
    duelrank("backup", file, "--board", "b", "--store", store_location)
    duelrank("restore", file, "--store", other, "--board", "c")
    duelrank("backup", file, "--board", "c", "--store", other, "--overwrite")
    feed(store, win("later", "a"))
    with pytest.raises(Error, match="--overwrite"):
        duelrank("restore", file, "--store", store_location, "--board", "b")
    duelrank("restore", file, "--store", store_location, "--board", "b", "--overwrite")

    _, after = store.checkpoint("b")
    assert replace(after, config=replace(after.config, id=before.config.id)) == before
    with pytest.raises(Fenced):
        store.commit("b", commit_of(win("a", "b"), board_id=before.config.id))
    with pytest.raises(Fenced):
        board.step()
    feed(store, win("a", "b", event_id=1), win("b", "c", event_id=2), win("c", "a"))
    Stepper(store).step()
    assert wins(store) == {("a", "b"): 1, ("b", "c"): 1, ("c", "a"): 1}
    assert head(store, "v")["events"] == 3


def test_a_backup_holds_the_tallies_of_its_positions(store, monkeypatch):
    feed(store, win("a", "b"), moves={"s": Move(None, "1")})
    deltas = store.deltas

    def raced(*args):
        monkeypatch.undo()
        feed(store, win("a", "b"), moves={"s": Move("1", "2")})
        return deltas(*args)

    monkeypatch.setattr(store, "deltas", raced)
    Backup.of(store, "b").restore(store, "c")
    assert (store.positions("c"), wins(store, "c")) == ({"s": "1"}, {("a", "b"): 1})


def test_bad_files_are_refused(tmp_path):
    file, database = tmp_path / "b.backup", tmp_path / "db"
    with open_store(str(database)) as store:
        feed(store, win("a", "b"))
        backup = Backup.of(store, "b")
    backup.write(file)
    good = file.read_bytes()
    for path, overwrite, message in (
        (file, False, "--overwrite"),
        (database, True, "not a backup"),
        (tmp_path / "no" / "folder", False, "cannot write"),
    ):
        with pytest.raises(Error, match=message):
            backup.write(path, overwrite)
    for content, message in (
        (good[:-1], "damaged"),
        (b"winner,loser", "not a file from"),
        (good[:9] + b"\3" + good[10:], "upgrade"),
    ):
        file.write_bytes(content)
        with pytest.raises(Error, match=message):
            Backup.read(file)
