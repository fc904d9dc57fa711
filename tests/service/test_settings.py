import json
import logging

import pytest

from duelrank.errors import OptionError
from duelrank.options import BoardSettings, ViewOptions
from duelrank.storage.backup import Backup
from duelrank_service import roles
from duelrank_service.logs import JsonFormatter
from duelrank_service.settings import ApiSettings, ProcessSettings, SettingsFile
from tests.engine.scheduler.rig import feed, win

TEXT = """
port = 9000
log_level = "debug"

[kafka]
brokers = ["one:9092", "two:9092"]
topic = "votes"
board = "arena"

[boards.arena]
time_grain = "1h"

[boards.arena.views.default]
hidden = ["secret-model"]

[boards.arena.views.march]
as_of = 2026-03-01
"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "s.toml").write_text(text)
        return SettingsFile.read(tmp_path / "s.toml")

    return read


def test_what_is_given_comes_before_the_file(read):
    file = read(TEXT)
    assert file.under({"port": "1"}, ProcessSettings) == ProcessSettings(port=1, log_level="debug")
    board, kafka, _ = roles.kafka_source(file, "", {"topic": "other"})
    assert (board, kafka.topic, kafka.addresses) == ("arena", "other", ["one:9092", "two:9092"])
    with pytest.raises(OptionError, match="--brokers and --board"):
        roles.kafka_source(read(""), "", {"topic": "other"})


def test_the_file_supplies_only_what_the_store_lacks(read, store, caplog):
    file = read(TEXT)
    store.create("arena", BoardSettings(time_grain="1h"))  # as by `duelrank load`
    for _ in range(2):
        file.supply(store)
    config = store.config("arena")
    assert (config.settings.time_grain, config.views["default"].hidden) == ("1h", ("secret-model",))
    assert not caplog.records

    store.put_view("arena", "default", ViewOptions(top=3))
    store.delete_view("arena", "march")
    file.supply(store)
    assert store.config("arena").views == {**config.views, "default": ViewOptions(top=3)}
    [entry] = [json.loads(JsonFormatter().format(record)) for record in caplog.records]
    assert (entry["board"], entry["view"], entry["options"]) == (
        "arena",
        "default",
        ["top", "hidden"],
    )
    assert "secret-model" not in str(entry)


def test_an_entry_that_changed_is_applied_and_the_others_leave_edits_alone(read, store):
    read(TEXT).supply(store)
    store.put_view("arena", "default", ViewOptions(top=3, hidden=("edited",)))
    Backup.of(store, "arena").restore(store, "arena", overwrite=True)
    for text, hidden in (
        (TEXT, ("edited",)),
        (TEXT.replace("secret-model", "newer"), ("newer",)),
        (TEXT.replace("hidden", "# hidden"), ()),
    ):
        read(text).supply(store)
        assert store.config("arena").views["default"] == ViewOptions(top=3, hidden=hidden)


def test_the_file_discards_detail_only_if_it_says_so(read, store):
    read(TEXT).supply(store)
    feed(store, win("oak", "elm", time=3_600), board="arena")
    with pytest.raises(OptionError, match=r"boards.arena.*time of 1 events.*discard = true"):
        read(TEXT.replace('time_grain = "1h"', "")).supply(store)
    assert store.config("arena").settings.time_grain == "1h"
    read(TEXT.replace('time_grain = "1h"', "discard = true")).supply(store)
    assert store.config("arena").settings.time_grain == "1d"


def test_a_board_from_before_the_record_keeps_its_own_and_shows_no_more(read, store, caplog):
    settings = BoardSettings(keep=("time", "voter", "tags", "features"), time_grain="1h")
    store.create("arena", settings)
    store.put_view("arena", "default", ViewOptions(top=3))
    read(TEXT).supply(store)
    config = store.config("arena")
    assert config.settings == settings
    assert config.views["default"] == ViewOptions(top=3, hidden=("secret-model",))
    assert [record.options for record in caplog.records] == [["top"]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("prot = 1", "'prot' is not a setting"),
        ("port = ", "line 1"),
        ("boards = 3", "`boards`"),
        ('[boards."a b"]', "cannot name a board"),
        ("[boards.a]\nkep = []", r"\[boards.a\].*use keep"),
        ('[boards.a.views.v]\nwindow = "1h"', r"\[boards.a.views.v\].*time_grain"),
    ],
)
def test_a_bad_file_is_refused_with_the_place(read, text, words):
    with pytest.raises(OptionError, match=f"s.toml: .*{words}"):
        read(text + "\n")


@pytest.mark.parametrize(
    "given",
    [{"vote_token": "s3"}, {"private": True}, {"token": ""}, {"token": "s3", "vote_token": "s3"}],
)
def test_tokens_that_would_protect_nothing_are_refused(given):
    with pytest.raises(OptionError) as refusal:
        ApiSettings.parse(given)
    assert "s3" not in str(refusal.value)


def test_a_log_entry_is_one_line_with_its_fields():
    record = logging.makeLogRecord({"msg": "a\n%s", "args": ("b",), "board": "\x1b[2J"})
    line = JsonFormatter().format(record)
    assert line.isprintable()
    assert (json.loads(line)["message"], json.loads(line)["board"]) == ("a\nb", "\x1b[2J")
