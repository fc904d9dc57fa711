"""The manual's recipes, run as they are written but for the broker's address and the topic."""

import re
import shlex
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Event
from unittest.mock import patch

import pytest
from prometheus_client import REGISTRY
from typer.testing import CliRunner

from duelrank.storage import open_store
from duelrank.storage.replica import read_ledger
from duelrank_service import roles
from duelrank_service.cli import app
from tests.consumers.kafka.reading import rows, running
from tests.servers.support import wait_until

MANUAL = (Path(__file__).parents[3] / "docs" / "kafka.md").read_text()
TEN = 1_772_359_200  # 2026-03-01T10:00:00Z
DAY = TEN - TEN % 86_400


def blocks(title):
    section = re.search(rf"^#+ {title}\n(.*?)^#", MANUAL, re.M | re.S)[1]
    return dict(re.findall(r"^```(\w+)\n(.*?)^```", section, re.M | re.S))


def send(kafka, recipe):
    """Twice, as a producer may. Returns the topic and the number of messages."""
    topic = kafka.create_topic()
    values = [None if line == "null" else line.encode() for line in recipe["json"].splitlines()]
    headers = [(n, v.encode()) for n, v in re.findall(r"(.+): (.+)", recipe.get("text", ""))]
    with closing(kafka.producer()) as producer:
        for value in values * 2:
            producer.send(topic, value, key=b"k", headers=headers).get()
    return topic, 2 * len(values)


def passed_over():
    labels = {"board": "arena", "source": "kafka"}
    return REGISTRY.get_sample_value("duelrank_events_passed_over_total", labels) or 0


def consume(words, topic, messages):
    """Run the command until it has read so many. The process's signals and logs are left alone."""

    def run(service):
        with running(*service.roles):
            position = f"kafka:{topic}:0"
            wait_until(lambda: "arena" in service.store.boards())
            wait_until(
                lambda: service.store.positions("arena").get(position, "").endswith(f":{messages}")
            )

    with (
        patch.object(roles.Service, "run", run),
        patch.object(roles, "stop_on_signals", contextmanager(lambda: iter([Event()]))),
        patch.object(roles.logs, "start"),
    ):
        assert CliRunner().invoke(app, words, catch_exceptions=False).exit_code == 0


@pytest.mark.parametrize(
    ("title", "language", "winners", "details", "others"),
    [
        ("Nested JSON", "sh", ["elm"], {"time": DAY, "tag:map": "dust"}, 4),
        ("Nested JSON", "toml", ["elm"], {"time": DAY, "tag:map": "dust"}, 4),
        ("Structured CloudEvents", "sh", ["oak", "oak"], {"time": DAY}, 2),
        ("Binary CloudEvents", "sh", ["oak"], {"time": DAY}, 0),
        ("Debezium", "sh", ["elm"], {}, 2),
    ],
)
def test_a_recipe_counts_what_the_manual_says(
    kafka, tmp_path, monkeypatch, title, language, winners, details, others
):
    monkeypatch.chdir(tmp_path)
    recipe, before = blocks(title), passed_over()
    topic, messages = send(kafka, recipe)
    text = recipe[language].replace("localhost:9092", kafka.address).replace("matches", topic)
    if language == "toml":
        Path("duelrank.toml").write_text(text)
        text = "duelrank consume --config duelrank.toml"
    consume(shlex.split(text.replace("\\\n", ""))[1:], topic, messages)
    with open_store("duelrank.db") as store:
        assert store.dead_letters("arena") == ([], 0)
        assert all(details.items() <= row.items() for row in rows(store, "arena"))
        tallies = read_ledger(store, "arena").tallies()
    won = [
        tallies.items[row["ab"[row["outcome"]]]]
        for row in tallies.rows.iter_rows(named=True)
        for _ in range(int(row["weight"]))
    ]
    assert (won, tallies.rows["weight"].sum()) == (winners, len(winners))
    assert passed_over() - before == others


def test_preview_prints_what_the_manual_shows_and_leaves_no_trace(kafka, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(roles.logs, "start", lambda level: None)
    command, shown = blocks("Preview")["text"].split("\n", 1)
    topic = kafka.create_topic()
    match = b'{"matchId": "m1", "endedAt": %d, "result": {"winnerId": "oak", "loserId": "elm"}}'
    kafka.send(topic, [match % (1000 * TEN)])
    words = command.replace("localhost:9092", kafka.address).split()[2:-1]
    with kafka.admin() as admin:

        def traces():
            return set(admin.list_topics()), {group["group_id"] for group in admin.list_groups()}

        before = traces()
        assert CliRunner().invoke(app, [*words, topic], catch_exceptions=False).output == shown
        more = [*words, topic, "--store", "a.db", "--trust-redis", "--log-level", "error"]
        assert CliRunner().invoke(app, [*more, "--port", "0"]).output == shown
        mistyped = CliRunner().invoke(app, [*words, "mistyped"])
        assert "topic mistyped does not exist" in str(mistyped.exception)
        assert traces() == before
    assert list(tmp_path.iterdir()) == []
