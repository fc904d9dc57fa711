"""What stops a consumer at its start, and what only makes it wait, on a real broker."""

import json
from contextlib import closing

from duelrank.options import BoardSettings
from duelrank.readers.options import ReadOptions
from duelrank_consumers.kafka import trial
from duelrank_consumers.kafka.messages import Messages
from duelrank_consumers.kafka.positions import positions_in
from duelrank_consumers.kafka.reading import Reading
from duelrank_consumers.kafka.records import Record
from duelrank_consumers.kafka.settings import KafkaSettings
from tests.consumers.kafka.reading import await_wins, consuming, failure, rows, win, wins
from tests.consumers.schemas.producing import WIN, avro, record
from tests.servers.registry import Registry
from tests.servers.support import wait_until

NESTED = json.dumps({"result": {"winnerId": "oak", "loserId": "elm"}}).encode()
COLUMN = {"winner": "result.winnerId", "loser": "result.loserId"}


def offset(store, topic):
    return sum(each.offset for each in positions_in(topic, store.positions(topic)).values())


def test_the_wrong_options_stop_it_with_advice_before_it_moves(store, kafka):
    topic = kafka.create_topic(2)
    kafka.send(topic, [NESTED] * 40 + [win("ash")])
    error = str(failure(store, kafka.address, topic))
    assert "--column winner=result.winnerId --column loser=result.loserId" in error
    assert "duelrank preview" in error
    assert (offset(store, topic), store.dead_letters(topic)) == (0, ([], 0))
    with consuming(store, kafka.address, topic, column=COLUMN):
        await_wins(store, topic, oak=40)


def test_a_restart_that_forgets_the_options_stops_too(store, kafka):
    topic = kafka.create_topic()
    kafka.send(topic, [NESTED] * 10)
    with consuming(store, kafka.address, topic, column=COLUMN):
        await_wins(store, topic, oak=10)
    kafka.send(topic, [NESTED])
    assert "--skip-bad" in str(failure(store, kafka.address, topic))
    assert offset(store, topic) == 10
    with consuming(store, kafka.address, topic, skip_bad=True):
        wait_until(lambda: offset(store, topic) == 11)


def test_one_bad_message_or_a_bad_stretch_only_makes_dead_letters(store, kafka):
    topic = kafka.create_topic()
    kafka.send(topic, [b"bad\n" * 50])
    with consuming(store, kafka.address, topic):
        wait_until(lambda: topic in store.boards() and len(store.dead_letters(topic)[0]) == 50)
        kafka.send(topic, [win()])
        await_wins(store, topic, oak=1)
        kafka.send(topic, [b"bad"] * 300)
        wait_until(lambda: len(store.dead_letters(topic)[0]) == 350)
    kafka.send(topic, [b"bad"] * 300)
    with consuming(store, kafka.address, topic):
        wait_until(lambda: len(store.dead_letters(topic)[0]) == 650)


def test_a_registry_that_is_down_pauses_it_and_nothing_is_lost(store, kafka, caplog):
    topic = kafka.create_topic()
    with Registry() as registry:
        old = avro(registry)(WIN)
        new = avro(registry, record(loser="string", winner="string"))(WIN | {"winner": "ash"})
        kafka.send(topic, [old] * 5)
        assert "give --schema-registry URL" in str(failure(store, kafka.address, topic))
        with consuming(store, kafka.address, topic, schema_registry=registry.url):
            await_wins(store, topic, oak=5)
            registry.stop()
            kafka.send(topic, [new, old])
            wait_until(lambda: "cannot reach the schema registry" in caplog.text)
            assert offset(store, topic) == 5
            registry.start()
            await_wins(store, topic, oak=6, ash=1)
    assert store.dead_letters(topic) == ([], 0)


def test_the_key_and_the_timestamp_can_be_fields(store, kafka):
    topic = kafka.create_topic()
    with closing(kafka.producer()) as producer:
        producer.send(topic, win(), key=b"ash", timestamp_ms=3 * 86_400_000).get()
    column = {"winner": "message:key", "time": "message:timestamp"}
    with consuming(store, kafka.address, topic, column=column):
        await_wins(store, topic, ash=1)
    assert rows(store, topic)[0]["time"] == 3 * 86_400


def test_a_restart_does_not_trust_an_avro_file_for_a_second_schema(kafka, store, tmp_path):
    (path := tmp_path / "match.avsc").write_text(record())
    topic = kafka.create_topic()
    with Registry() as registry:
        first = avro(registry)(WIN)
        swapped = avro(registry, record(loser="string", winner="string"))(WIN)
    for count in (1, 2):
        kafka.send(topic, [first])
        with consuming(store, kafka.address, topic, schema=str(path)):
            await_wins(store, topic, oak=count)
    kafka.send(topic, [swapped])
    stopped = failure(store, kafka.address, topic, schema=str(path))
    assert "one file cannot describe both" in str(stopped)
    assert wins(store, topic) == {"oak": 2}


def test_a_filter_that_matches_nothing_is_warned_of_on_a_slow_topic(caplog):
    reading = Reading(ReadOptions(only={"type": "mistyped"}))
    judge = trial.Trial(KafkaSettings(brokers="127.0.0.1:1", topic="t"), reading).judge
    batch = Messages(BoardSettings(), 0, reading)
    batch.add([Record("t", 0, 0, 0, None, win())])
    for _ in range(2 * trial.SAMPLE):
        judge(batch, BoardSettings(), {0: 0})
    assert caplog.text.count("every message so far was passed over") == 1
