"""What a producer can send, through a real broker, and what it may cost."""

import tracemalloc
from contextlib import closing

import pytest
from kafka import KafkaConsumer, TopicPartition
from kafka.record.memory_records import MemoryRecords, MemoryRecordsBuilder

from duelrank import limits
from duelrank.storage.replica import read_ledger
from duelrank_consumers.kafka.member import POLLING
from duelrank_consumers.kafka.records import TOO_LONG, _Batches, bound
from tests.consumers.kafka.reading import await_wins, consuming, win
from tests.servers.support import wait_until

CODECS = [None, "gzip", "snappy", "lz4", "zstd"]
MB = 1 << 20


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


@pytest.mark.parametrize("codec", CODECS)
def test_messages_are_unpacked_as_the_library_does(codec):
    values = [None, b"", *(b"v" * size for size in (1, 57, 58, 64, 8_192, 70_000))]
    extras = [(None, []), (b"", [("h", None)]), (b"k" * 200, [("h", b"x"), ("i", b"y")])]
    data = packed(codec, *((key, value, headers) for value in values for key, headers in extras))
    ours, theirs = (
        [(each.offset, each.timestamp, each.value, each.size_in_bytes) for each in b.next_batch()]
        for b in (_Batches(MemoryRecords(data)), MemoryRecords(data))
    )
    assert ours == theirs


@pytest.mark.parametrize("codec", ["gzip", "lz4", "zstd"])
def test_a_huge_message_is_never_held(codec):
    data = packed(codec, (None, bytes(limits.MESSAGE_BYTES), []), (None, b"next", []))
    tracemalloc.start()
    try:
        values = [record.value for record in _Batches(MemoryRecords(data)).next_batch()]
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
