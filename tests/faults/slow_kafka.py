"""Tests that need brokers of their own. pytest runs this file only when it is named."""

import pytest

from duelrank.storage import open_store
from duelrank_consumers.kafka.positions import positions_in
from tests.consumers.kafka.reading import await_wins, consuming, win
from tests.servers.kafka import KafkaCluster
from tests.servers.old_kafka import OldKafka
from tests.servers.support import wait_until


@pytest.fixture
def store(tmp_path):
    with open_store(str(tmp_path / "boards.db")) as opened:
        yield opened


def test_an_upgrade_that_gives_the_topic_an_id_is_no_gap(store, tmp_path):
    def topic_id(board):
        return positions_in(topic, store.positions(board))[0].topic_id

    with OldKafka(tmp_path / "kafka") as kafka:
        topic = kafka.create_topic(2)
        kafka.send(topic, [win()] * 100)
        with consuming(store, kafka.address, topic, "stopped"):
            await_wins(store, "stopped", oak=100)
        with consuming(store, kafka.address, topic, "running"):
            await_wins(store, "running", oak=100)
            assert topic_id("running") == ""
            kafka.stop()
            kafka.version = "2.8.2"
            kafka.start()
            kafka.send(topic, [win("ash")] * 10)
            with consuming(store, kafka.address, topic, "stopped"):
                await_wins(store, "stopped", oak=100, ash=10)
            await_wins(store, "running", oak=100, ash=10)
        assert topic_id("stopped") != ""
        assert store.dead_letters("running") == store.dead_letters("stopped") == ([], 0)


def test_a_partition_without_a_leader_holds_up_no_other(store, tmp_path, caplog):
    with KafkaCluster(tmp_path / "kafka") as kafka:
        topic = kafka.create_topic(3)
        kafka.send(topic, [win()] * 3)
        kafka.place(topic, 2, [3])
        with consuming(store, kafka.address, topic, "early"):
            await_wins(store, "early", oak=3)
            kafka.nodes[3].stop()
            wait_until(lambda: kafka.leader(topic, 2) == -1)
            kafka.send(topic, [win("ash")], partition=0)
            with consuming(store, kafka.address, topic, "late"):
                await_wins(store, "early", oak=3, ash=1)
                await_wins(store, "late", oak=2, ash=1)
                assert f"partition 2 of topic {topic} has no leader" in caplog.text
                assert "TLS" not in caplog.text
                kafka.nodes[3].start()
                await_wins(store, "late", oak=3, ash=1)
