"""The consumer against a real broker. tests/faults has the processes that die."""

import re
import subprocess
import sys
from contextlib import closing

import pytest
from kafka import TopicPartition, errors
from kafka.net.selector import NetworkSelector
from prometheus_client import REGISTRY

from duelrank.options import BoardSettings
from duelrank.storage import open_store
from duelrank.storage.base import Commit, Move, Unavailable
from duelrank_consumers.kafka.clients import SourceError
from duelrank_consumers.kafka.positions import positions_in
from duelrank_consumers.kafka.topic import Topic
from tests.consumers.kafka.reading import await_wins, consuming, failure, rows, win, wins
from tests.servers.support import free_port, wait_until


def metric(name, **labels):
    return REGISTRY.get_sample_value(f"duelrank_{name}", labels)


def offsets(store, topic):
    return {p: at.offset for p, at in positions_in(topic, store.positions(topic)).items()}


def group(kafka, board):
    with kafka.admin() as admin:
        return admin.describe_groups([f"duelrank-{board}"])[f"duelrank-{board}"]


def expire(kafka, topic, partition, before):
    with kafka.admin() as admin:
        admin.delete_records({TopicPartition(topic, partition): before})


def delete(kafka, topic):
    with kafka.admin() as admin:
        admin.delete_topics([topic])
        wait_until(lambda: topic not in admin.list_topics())


def code_in(error):
    assert isinstance(error, SourceError)
    return re.search(r"--accept-gap (\w+)", str(error))[1]


def read_all(store, kafka, topic, settings=None, **expected):
    with consuming(store, kafka.address, topic, **settings or {}):
        await_wins(store, topic, **expected)


def test_events_dead_letters_positions_and_group_offsets_agree(store, kafka):
    topic = kafka.create_topic(2)
    kafka.send(topic, [win()] * 5_000 + [None, b"\n".join([win("ash"), b"{", win("ash")])])
    read_all(store, kafka, topic, oak=5_000, ash=2)
    letters = {(letter.source, letter.position) for letter in store.dead_letters(topic)[0]}
    assert letters == {
        (f"kafka:{topic}:0", "offset 2500, line 1"),
        (f"kafka:{topic}:1", "offset 2500, line 2"),
    }
    assert offsets(store, topic) == {0: 2_501, 1: 2_501}
    with kafka.admin() as admin:
        (told,) = admin.list_group_offsets({f"duelrank-{topic}": None}).values()
    assert [each.offset for each in told.values()] == [2_501, 2_501]
    assert metric("events_accepted_total", board=topic, source="kafka") == 5_002
    assert metric("events_rejected_total", board=topic, source="kafka") == 2

    kafka.send(topic, [win("yew")])
    read_all(store, kafka, topic, oak=5_000, ash=2, yew=1)


def test_every_codec_is_read(store, kafka):
    topic = kafka.create_topic()
    codecs = dict.fromkeys(["gzip", "snappy", "lz4", "zstd"], 50)
    for codec in codecs:
        kafka.send(topic, [win(codec)] * 50, compression_type=codec)
    read_all(store, kafka, topic, **codecs)


def test_two_boards_each_get_the_whole_topic(store, kafka):
    topic = kafka.create_topic(2)
    with (
        consuming(store, kafka.address, topic, "one"),
        consuming(store, kafka.address, topic, "two"),
    ):
        kafka.send(topic, [win()] * 10)
        await_wins(store, "one", oak=10)
        await_wins(store, "two", oak=10)


def test_a_board_of_another_store_cannot_take_a_share_of_the_topic(store, kafka, tmp_path):
    topic = kafka.create_topic(2)
    kafka.send(topic, [win()] * 2)
    with consuming(store, kafka.address, topic), open_store(str(tmp_path / "other.db")) as other:
        await_wins(store, topic, oak=2)
        error = failure(other, kafka.address, topic, connect_timeout=0.5)
        assert "a group of its own" in str(error)


def test_new_settings_apply_to_the_next_message(store, kafka):
    topic = kafka.create_topic()
    with consuming(store, kafka.address, topic), closing(kafka.producer()) as producer:
        producer.send(topic, win(), timestamp_ms=7_000_000).get()
        await_wins(store, topic, oak=1)
        store.put_settings(topic, BoardSettings(stamp_time=True, time_grain="1s"))
        producer.send(topic, win(), timestamp_ms=8_000_000).get()
        await_wins(store, topic, oak=2)
    assert [row.get("time") for row in rows(store, topic)] == [None, 8_000]


def test_a_new_partition_is_read_from_its_start(store, kafka):
    topic = kafka.create_topic()
    kafka.send(topic, [win()])
    with consuming(store, kafka.address, topic), kafka.admin() as admin:
        await_wins(store, topic, oak=1)
        admin.create_partitions({topic: 2})
        wait_until(lambda: 1 in offsets(store, topic))
        kafka.send(topic, [win("ash")], partition=1)
        await_wins(store, topic, oak=1, ash=1)


def test_a_commit_whose_answer_was_lost_is_repeated_as_it_was(store, kafka, monkeypatch):
    topic, commit, sent = kafka.create_topic(), store.commit, []

    def unanswered(board, what):
        commit(board, what)
        if what.delta:
            sent.append(what)
            if len(sent) < 3:
                raise Unavailable("timed out")

    monkeypatch.setattr(store, "commit", unanswered)
    kafka.send(topic, [win() + b"\n" + win()])
    with consuming(store, kafka.address, topic):
        wait_until(lambda: metric("events_accepted_total", board=topic, source="kafka") == 2)
    assert sent == [sent[0]] * 3
    assert wins(store, topic) == {"oak": 2}


def test_a_backlog_pauses_the_consumer_in_its_group_and_shows_as_lag(store, kafka):
    topic, limit = kafka.create_topic(), store.log_limit
    kafka.send(topic, [win()])
    with consuming(store, kafka.address, topic, session_timeout=2):
        await_wins(store, topic, oak=1)
        (member,) = group(kafka, topic)["members"]
        store.log_limit = 1
        for lag in (3, 6, 9):  # Lag is measured each second, so this outlasts the session.
            kafka.send(topic, [win()] * 3)
            wait_until(lambda lag=lag: metric("consumer_lag_messages", board=topic) == lag)
        assert wins(store, topic) == {"oak": 1}
        store.log_limit = limit
        await_wins(store, topic, oak=10)
        wait_until(lambda: metric("consumer_lag_messages", board=topic) == 0)
        assert group(kafka, topic)["members"] == [member]


def test_an_idle_topic_is_read_again_when_the_store_loses_its_board(store, kafka):
    topic, settings = kafka.create_topic(), BoardSettings(keep=())
    store.create(topic, settings)
    kafka.send(topic, [win()] * 3)
    with consuming(store, kafka.address, topic):
        await_wins(store, topic, oak=3)
        store.delete(topic)
        await_wins(store, topic, oak=3)
        with consuming(store, kafka.address, topic):  # It knows only the new board.
            wait_until(lambda: len(group(kafka, topic)["members"]) == 2)
    assert store.config(topic).settings == settings


def test_deleting_only_aborted_messages_and_markers_is_no_gap(store, kafka):
    topic = kafka.create_topic()
    with closing(kafka.producer(transactional_id=topic)) as producer:
        producer.init_transactions()
        for item, end in ("oak", producer.commit_transaction), ("ash", producer.abort_transaction):
            producer.begin_transaction()
            producer.send(topic, win(item)).get()
            end()
    with consuming(store, kafka.address, topic):
        await_wins(store, topic, oak=1)
        wait_until(lambda: offsets(store, topic) == {0: 4})
    expire(kafka, topic, 0, 4)
    kafka.send(topic, [win()])
    read_all(store, kafka, topic, oak=2)


def test_retention_stops_the_source_and_one_code_crosses_one_gap(store, kafka):
    topic = kafka.create_topic(2)
    kafka.send(topic, [win()], partition=0)
    read_all(store, kafka, topic, oak=1)
    kafka.send(topic, [win("ash")] * 10, partition=1)  # a partition that was never read
    expire(kafka, topic, 1, 4)
    error = failure(store, kafka.address, topic)
    assert "partition 1: retention deleted offsets 0 to 3" in str(error)
    assert wins(store, topic) == {"oak": 1}

    expire(kafka, topic, 1, 6)  # Retention does not wait for the operator.
    accepting = {"accept_gap": code_in(error)}
    read_all(store, kafka, topic, accepting, oak=1, ash=4)
    (letter,) = store.dead_letters(topic)[0]
    assert "offsets 0 to 5" in letter.reason

    kafka.send(topic, [win("ash")] * 10, partition=1)
    expire(kafka, topic, 1, 15)
    assert code_in(failure(store, kafka.address, topic, **accepting)) != code_in(error)


def test_retention_stops_a_running_consumer_that_fell_behind(store, kafka):
    topic, limit = kafka.create_topic(), store.log_limit
    kafka.send(topic, [win()])
    with consuming(store, kafka.address, topic) as running:
        await_wins(store, topic, oak=1)
        store.log_limit = 1
        for lag in (1, 2, 3):
            kafka.send(topic, [win()])
            wait_until(lambda lag=lag: metric("consumer_lag_messages", board=topic) == lag)
        expire(kafka, topic, 0, 4)
        store.log_limit = limit
        assert "retention deleted" in str(running.exception(60))


def test_a_recreated_topic_is_never_read_from_the_old_offset(store, kafka, monkeypatch):
    topic, commit = kafka.create_topic(), store.commit

    def commit_then_recreate(board, what):
        commit(board, what)
        if what.delta:
            store.commit = commit
            delete(kafka, topic)
            kafka.create_topic(2, topic)
            kafka.send(topic, [win("ash")] * 10)

    monkeypatch.setattr("duelrank_consumers.kafka.feed.REVIEW_SECONDS", 600)  # no lucky review
    store.commit = commit_then_recreate
    kafka.send(topic, [win()])
    error = failure(store, kafka.address, topic)
    assert "re-created" in str(error)
    assert wins(store, topic) == {"oak": 1}
    read_all(store, kafka, topic, {"accept_gap": code_in(error)}, oak=1, ash=10)


def test_a_missing_topic_is_an_error_and_is_not_created(store, kafka):
    topic = kafka.create_topic()
    kafka.send(topic, [win()])
    with consuming(store, kafka.address, topic, connect_timeout=1) as running:
        await_wins(store, topic, oak=1)
        delete(kafka, topic)
        assert f"topic {topic} does not exist" in str(running.exception(60))
    assert "does not exist" in str(failure(store, kafka.address, topic, connect_timeout=1))


def test_a_topic_that_comes_soon_after_the_start_is_awaited(store, kafka, caplog):
    with consuming(store, kafka.address, "late", connect_timeout=60):
        wait_until(lambda: "does not exist" in caplog.text)
        kafka.send(kafka.create_topic(name="late"), [win()])
        await_wins(store, "late", oak=1)


def test_a_long_outage_is_outwaited_and_does_not_block_a_stop(store, kafka, monkeypatch, caplog):
    monkeypatch.setattr("duelrank_consumers.kafka.feed.OUTAGE_SECONDS", 0)
    topic = kafka.create_topic()
    kafka.send(topic, [win()])
    with consuming(store, kafka.address, topic, connect_timeout=1, session_timeout=2):
        try:
            with consuming(store, kafka.address, topic, "stopped"):
                await_wins(store, topic, oak=1)
                await_wins(store, "stopped", oak=1)
                kafka.kill()
            wait_until(lambda: caplog.text.count("retrying: cannot reach Kafka") >= 2)
        finally:
            kafka.restart()
        kafka.send(topic, [win()])
        await_wins(store, topic, oak=2)


def test_an_unknown_topic_just_after_a_long_outage_is_outwaited(store, kafka, monkeypatch):
    monkeypatch.setattr("duelrank_consumers.kafka.feed.OUTAGE_SECONDS", 0)
    monkeypatch.setattr("duelrank_consumers.kafka.consumer.RETRY_SECONDS", 0.5)
    topic, describe, answers = kafka.create_topic(), Topic.describe, []

    def restarting(self):
        if answers:
            raise answers.pop(0)
        return describe(self)

    monkeypatch.setattr(Topic, "describe", restarting)
    kafka.send(topic, [win()])
    with consuming(store, kafka.address, topic, connect_timeout=2) as running:
        await_wins(store, topic, oak=1)
        answers += [errors.KafkaConnectionError] * 5 + [errors.UnknownTopicOrPartitionError]
        kafka.send(topic, [win()])
        wait_until(lambda: running.done() or (not answers and wins(store, topic) == {"oak": 2}))
        assert not running.done()


def test_a_topic_that_gains_an_id_is_read_on(store, kafka, monkeypatch):
    """tests/faults/slow_kafka.py upgrades a real broker."""
    topic, describe = kafka.create_topic(2), Topic.describe
    monkeypatch.setattr(Topic, "describe", lambda self: ("", describe(self)[1]))
    kafka.send(topic, [win()] * 100)
    with consuming(store, kafka.address, topic):
        await_wins(store, topic, oak=100)
        monkeypatch.undo()
        wait_until(lambda: not any(at.startswith(":") for at in store.positions(topic).values()))
        kafka.send(topic, [win("ash")])
        await_wins(store, topic, oak=100, ash=1)


def test_a_partition_without_a_leader_waits_alone(store, kafka, monkeypatch, caplog):
    """tests/faults/slow_kafka.py stops a real leader."""
    topic, describe = kafka.create_topic(2), Topic.describe
    monkeypatch.setattr(Topic, "describe", lambda self: (describe(self)[0], {0: 1, 1: -1}))
    kafka.send(topic, [win(), win("ash")] * 3)
    with consuming(store, kafka.address, topic):
        await_wins(store, topic, oak=3)
        assert f"partition 1 of topic {topic} has no leader" in caplog.text
        monkeypatch.undo()
        await_wins(store, topic, oak=3, ash=3)


def test_unreachable_brokers_are_named(store):
    address = f"127.0.0.1:{free_port()}"
    error = failure(store, address, "votes", connect_timeout=0.3)
    assert isinstance(error, SourceError)
    assert f"cannot reach Kafka at {address}" in str(error)


@pytest.mark.parametrize(("module", "heavy"), [("settings", "polars"), ("consumer", "numba")])
def test_imports_stay_light(module, heavy):
    code = f"import sys, duelrank_consumers.kafka.{module}; sys.exit({heavy!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_batch_that_was_read_for_one_board_never_reaches_its_successor(store, kafka, monkeypatch):
    topic, commit = kafka.create_topic(), store.commit
    first = store.create(topic, BoardSettings(keep=()))
    kafka.send(topic, [win(voter="u1")])

    def overtaken(board, change):
        if change.delta and store.config(board).id == first.id:
            # As a restore does: another board, at the very same positions.
            positions = {name: Move(None, at) for name, at in store.positions(board).items()}
            store.delete(board)
            store.create(board, BoardSettings())
            commit(board, Commit("restored", None, positions))
        commit(board, change)

    monkeypatch.setattr(store, "commit", overtaken)
    with consuming(store, kafka.address, topic):
        await_wins(store, topic, oak=1)
    assert [row.get("voter") for row in rows(store, topic)] == ["u1"]


def test_a_busy_process_gets_no_warnings_about_the_event_loop(store, kafka, caplog, monkeypatch):
    monkeypatch.setitem(NetworkSelector.DEFAULT_CONFIG, "slow_task_threshold_secs", 1e-9)
    topic = kafka.create_topic()
    kafka.send(topic, [win()])
    caplog.clear()
    read_all(store, kafka, topic, oak=1)
    assert "blocking the event loop" not in caplog.text
