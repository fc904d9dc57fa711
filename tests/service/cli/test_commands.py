from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from duelrank.errors import OptionError
from duelrank.storage import open_store
from duelrank.storage.replica import read_ledger
from duelrank_service.cli import app

ROOT = Path(__file__).parents[3]
SETTINGS = """
store = "chosen.db"

[boards.arena]
time_grain = "1h"

[boards.arena.views.default]
split = "category"
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def test_load_backup_and_restore_follow_the_settings_file(run, monkeypatch):
    Path("duelrank.toml").write_text(SETTINGS)
    monkeypatch.setenv("DUELRANK_CONFIG", "duelrank.toml")
    run("load", ROOT / "examples" / "votes.csv", "--board", "arena")
    run("backup", "arena.backup", "--board", "arena")
    run("restore", "arena.backup", "--board", "copy")
    assert not Path("duelrank.db").exists()
    with open_store("chosen.db") as store:
        assert store.config("copy").settings.time_grain == "1h"
        assert "tag:category" in read_ledger(store, "copy").columns


def test_backing_up_a_mistyped_store_does_not_create_it(run):
    with pytest.raises(OptionError, match="there is no store"):
        run("backup", "arena.backup", "--board", "arena", "--store", "typo.db")
    assert list(Path().iterdir()) == []


def test_the_reference_lists_every_command():
    text = (ROOT / "docs" / "settings.md").read_text()
    assert [name for name in get_command(app).commands if f"| `duelrank {name}" not in text] == []
