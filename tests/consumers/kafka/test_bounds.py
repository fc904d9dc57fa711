"""What a producer can send, through a real broker, and what it may cost."""

import tracemalloc
from contextlib import closing
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st
from kafka import KafkaConsumer, TopicPartition
from kafka.record.memory_records import MemoryRecords, MemoryRecordsBuilder

from duelrank import limits
from duelrank.storage.replica import read_ledger
from duelrank_consumers.kafka.member import POLLING
from duelrank_consumers.kafka.records import TOO_LONG, _Batches, _Fetched, bound
from tests.consumers.kafka.reading import await_wins, consuming, win
from tests.servers.support import wait_until

CODECS = [None, "gzip", "snappy", "lz4", "zstd"]
MB = 1 << 20
SIZED = st.none() | st.sampled_from([0, 1, 20, 63, 64, 200, 8_191, 8_192]).map(b"x".__mul__)


def send_together(kafka, topic, codec, messages):
    """In one of the producer's batches, which is compressed as a whole."""
    sizes = {"batch_size": 200 * MB, "max_request_size": 200 * MB, "linger_ms": 60_000}
    with closing(kafka.producer(compression_type=codec, **sizes)) as producer:
        sent = [producer.send(topic, **message) for message in messages]
        producer.flush()
        for future in sent:
            future.get()


def packed(codec, *messages):
    builder = MemoryRecordsBuilder(2, CODECS.index(codec), 1 << 30)
    for time, (key, value, headers) in enumerate(messages, 5_000):
        builder.append(time, key, value, headers)
    builder.close()
    return builder.buffer()


def unpacked(data):
    batch = _Batches(MemoryRecords(data), "t", 0).next_batch()
    return (record for run in batch for record in run.value)


def parts(records):
    return [(each.offset, each.timestamp, each.key, each.value, each.headers) for each in records]


@pytest.mark.parametrize("codec", CODECS)
def test_messages_are_unpacked_as_the_library_does(codec):
    values = [None, b"", *(b"v" * size for size in (1, 57, 58, 64, 8_192, 70_000, 300_000))]
    extras = [(None, []), (b"", [("h", None)]), (b"k" * 200, [("h", b"x"), ("i", b"y")])]
    data = packed(codec, *((key, value, headers) for value in values for key, headers in extras))
    assert parts(unpacked(data)) == parts(MemoryRecords(data).next_batch())


@given(st.lists(st.tuples(SIZED, SIZED, st.integers(0, 1 << 40)), min_size=1, max_size=80))
def test_messages_are_whole_wherever_a_block_ends(messages):
    builder = MemoryRecordsBuilder(2, 0, 1 << 30)
    for key, value, time in messages:
        builder.append(time, key, value, [("h", key)] if time % 2 else [])
    builder.close()
    data = builder.buffer()
    for block in (32, 33, 100, 1_000):
        with patch("duelrank_consumers.kafka.records._BLOCK_BYTES", block):
            assert parts(unpacked(data)) == parts(MemoryRecords(data).next_batch())


@pytest.mark.parametrize("version", [1, 2])
def test_a_fetch_starts_at_its_offset_in_either_format(version):
    builder = MemoryRecordsBuilder(version, 0, MB)
    for number in range(5):
        builder.append(5_000, b"k", b"%d" % number, [])
    builder.close()
    fetched = _Fetched(3, TopicPartition("t", 0), MemoryRecords(builder.buffer()))
    assert parts(fetched.take(10)) == [(3, 5_000, b"k", b"3", []), (4, 5_000, b"k", b"4", [])]


@pytest.mark.parametrize("codec", ["gzip", "lz4", "zstd"])
def test_a_huge_message_is_never_held(codec):
    data = packed(codec, (None, bytes(limits.MESSAGE_BYTES), []), (None, b"next", []))
    tracemalloc.start()
    try:
        values = [record.value for record in unpacked(data)]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert values == [TOO_LONG, b"next"]
    assert peak < limits.MESSAGE_BYTES / 4


def test_a_huge_message_is_a_dead_letter_and_its_batch_counts(store, kafka):
    topic, huge = kafka.create_topic(), b" " * limits.MESSAGE_BYTES
    messages = [
        {"value": win()},
        {"value": win("ash") + huge},
        {"value": win("ash"), "key": huge},
        {"value": win("ash"), "headers": [("h", huge)]},
        {"value": win()},
    ]
    send_together(kafka, topic, "zstd", messages)
    with consuming(store, kafka.address, topic):
        await_wins(store, topic, oak=2)
    letters, _ = store.dead_letters(topic)
    assert sorted(each.position for each in letters) == [f"offset {n}, line 1" for n in (1, 2, 3)]
    assert all("over 33,554,432 bytes" in each.reason for each in letters)


def test_a_poll_takes_a_few_megabytes_of_many_large_messages(kafka):
    topic, sizes = kafka.create_topic(), []
    send_together(kafka, topic, "zstd", [{"value": bytes(MB)}] * 40)
    with closing(KafkaConsumer(bootstrap_servers=kafka.address, **POLLING)) as consumer:
        bound(consumer)
        consumer.assign([partition := TopicPartition(topic, 0)])
        consumer.seek(partition, 0)

        def all_read():
            sizes.append(sum(len(each.value) for each in consumer.poll(200).get(partition, [])))
            return sum(sizes) >= 40 * MB

        wait_until(all_read)
    assert sum(sizes) == 40 * MB
    assert max(sizes) <= 5 * MB


def test_many_tag_names_cost_later_votes_nothing(store, kafka):
    topic = kafka.create_topic()
    tagged = [win("ash", tags={f"tag-{number}": "x"}) for number in range(257)]
    kafka.send(topic, tagged + [win(event_id=str(number)) for number in range(2_000)])
    with consuming(store, kafka.address, topic):
        await_wins(store, topic, ash=257, oak=2_000)
    assert store.dead_letters(topic) == ([], 0)
    assert read_ledger(store, topic).tallies().rows["weight"].sum() == 2_257
