"""What stops a consumer at its start, and what only makes it wait, on a real broker."""

import json
from contextlib import closing

import pytest

from duelrank.options import BoardSettings
from duelrank.readers.options import ReadOptions
from duelrank_consumers.kafka import trial
from duelrank_consumers.kafka.clients import SourceError
from duelrank_consumers.kafka.messages import Messages, read_sample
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


@pytest.mark.parametrize(
    ("only", "advice"),
    [
        ({"mode": "rankd"}, "'mode' is never 'rankd', but 'ranked'"),
        ({"mode": "competitive"}, "'mode' is never 'competitive', but 'ranked'"),
        ({"mod": "ranked"}, "none has 'mod'; the nearest is 'mode'"),
    ],
)
def test_a_mistyped_filter_stops_it_before_it_moves(store, kafka, only, advice):
    topic = kafka.create_topic(2)
    kafka.send(topic, [win(mode="ranked")] * 20 + [b"bad"])
    assert advice in str(failure(store, kafka.address, topic, only=only))
    assert offset(store, topic) == 0
    with consuming(store, kafka.address, topic, only=only, skip_bad=True):
        wait_until(lambda: offset(store, topic) == 21)


def test_a_rare_value_is_found_wherever_it_is(store, kafka, monkeypatch):
    monkeypatch.setattr(trial, "STEP", 70)
    topic, casual, only = kafka.create_topic(), [win(mode="casual")] * 300, {"mode": "ranked"}
    kafka.send(topic, [*casual, win("ash", mode="ranked"), *casual])
    reading = Reading(ReadOptions(only=only))
    first = read_sample([Record(topic, 0, 0, 0, None, casual[0])] * 10, reading, BoardSettings())
    source = KafkaSettings(brokers=kafka.address, topic=topic)
    trial.Trial(source, reading).judge(first, BoardSettings(), {0: 0})
    monkeypatch.setattr(trial, "SEARCHED", 100)
    with pytest.raises(SourceError, match="none of its newest 140 messages"):
        trial.Trial(source, reading).judge(first, BoardSettings(), {0: 0})
    trial.Trial(source, reading).judge(first, BoardSettings(), {0: 591})  # a restart


def test_messages_that_are_no_results_are_passed_over_until_the_first_one(store, kafka):
    topic = kafka.create_topic()
    kafka.send(topic, [b'{"type": "joined"}'] * 200)
    with consuming(store, kafka.address, topic, only={"type": "finished"}):
        wait_until(lambda: topic in store.boards() and offset(store, topic) == 200)
        kafka.send(topic, [win(type="finished")])
        await_wins(store, topic, oak=1)


def test_a_truncate_stops_it_until_it_is_told_to_go_on(store, kafka):
    topic, column = kafka.create_topic(), {"event": "after", "previous": "before"}
    insert = json.dumps({"op": "c", "before": None, "after": WIN}).encode()
    kafka.send(topic, [insert])
    with consuming(store, kafka.address, topic, column=column) as running:
        await_wins(store, topic, oak=1)
        kafka.send(topic, [b'{"op": "t", "before": null, "after": null}', insert])
        assert "offset 1 in partition 0" in str(running.exception(60))
    assert offset(store, topic) == 1
    with consuming(store, kafka.address, topic, column=column, skip_bad=True):
        await_wins(store, topic, oak=2)
    assert "truncated" in store.dead_letters(topic)[0][0].reason


def test_a_label_that_skips_everything_is_warned_of_on_a_slow_topic(caplog):
    reading = Reading(ReadOptions(label={"void": "skip"}))
    judge = trial.Trial(KafkaSettings(brokers="127.0.0.1:1", topic="t"), reading).judge
    batch = Messages(BoardSettings(), 0, reading)
    batch.add([Record("t", 0, 0, 0, None, b'{"a": "oak", "b": "elm", "winner": "void"}')])
    for _ in range(2 * trial.SAMPLE):
        judge(batch, BoardSettings(), {0: 0})
    assert caplog.text.count("every message so far was passed over") == 1
