"""One consumer against a real broker and Redis, beside the two usual yardsticks."""

import json
import tempfile
import threading
import time
import uuid
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import numpy as np
from kafka import ConsumerRebalanceListener, KafkaConsumer

from benchmarks import football
from benchmarks.measure import QUICK, report
from duelrank.storage import open_store
from duelrank.storage.replica import read_ledger
from duelrank_consumers.kafka.consumer import consume
from duelrank_consumers.kafka.member import POLLING, Member
from duelrank_consumers.kafka.positions import Position
from duelrank_consumers.kafka.settings import KafkaSettings
from tests.servers.kafka import Kafka
from tests.servers.redis import RedisServer

ITEMS = 1_000
PARTITIONS = 4
EVENTS = {1: 5_000, 100: 20_000} if QUICK else {1: 600_000, 100: 2_000_000}  # by events a message
REPEATS = 1 if QUICK else 3
RESULTS = Path(__file__).parents[2] / "shared" / "data" / "football" / "results.csv"


def simulated(events, each):
    random = np.random.default_rng(0)
    winners = random.integers(ITEMS, size=events)
    losers = (winners + random.integers(1, ITEMS, size=events)) % ITEMS
    lines = [
        b'{"winner": "item-%d", "loser": "item-%d"}' % pair
        for pair in zip(winners.tolist(), losers.tolist(), strict=True)
    ]
    return [b"\n".join(lines[start : start + each]) for start in range(0, events, each)]


class Joined(ConsumerRebalanceListener):
    """Every contender's clock starts when the group hands it the partitions."""

    def on_partitions_revoked(self, revoked):
        pass

    def on_partitions_assigned(self, assigned):
        self.at = time.perf_counter()


def polling(kafka, topic, messages, handle):
    """Seconds for a plain consumer with duelrank's poll settings."""
    options = POLLING | {"auto_offset_reset": "earliest", "group_id": uuid.uuid4().hex}
    with closing(KafkaConsumer(bootstrap_servers=kafka.address, **options)) as consumer:
        consumer.partitions_for_topic(topic)  # Else its first assignment may be empty.
        consumer.subscribe([topic], listener=(joined := Joined()))
        while messages:
            for records in consumer.poll(200).values():
                handle(records)
                messages -= len(records)
        return time.perf_counter() - joined.at


def incrementing(client):
    def handle(records):
        pipeline = client.pipeline(transaction=False)
        for record in records:
            for line in record.value.split(b"\n"):
                event = json.loads(line)
                pipeline.hincrby("wins", f"{event['winner']}\t{event['loser']}", 1)
        pipeline.execute()

    return handle


def consuming(kafka, topic, messages, events, url):
    """Seconds for duelrank to commit every message."""
    board, stop, joined, offsets, ends = uuid.uuid4().hex, threading.Event(), Joined(), {}, []
    with open_store(url) as store:
        commit, assign = store.commit, Member.on_partitions_assigned

        def watched_assign(member, assigned):
            joined.on_partitions_assigned(assigned)
            assign(member, assigned)

        def watched_commit(board, what):
            commit(board, what)
            offsets.update({key: Position.parse(m.new).offset for key, m in what.moves.items()})
            if sum(offsets.values()) == messages:
                ends.append(time.perf_counter())
                stop.set()

        store.commit = watched_commit
        with patch.object(Member, "on_partitions_assigned", watched_assign):
            consume(store, board, KafkaSettings(brokers=kafka.address, topic=topic), stop)
        assert read_ledger(store, board).entries().counts.sum() == events
    return ends[0] - joined.at


def compare(kafka, redis, each, events):
    topic, messages = kafka.create_topic(PARTITIONS), events // each
    kafka.send(topic, simulated(events, each))
    contenders = {
        "bare poll loop": lambda: polling(kafka, topic, messages, len),
        "HINCRBY an event": lambda: polling(kafka, topic, messages, incrementing(redis.client)),
        "duelrank": lambda: consuming(kafka, topic, messages, events, redis.url),
    }
    rates = dict.fromkeys(contenders, 0.0)
    for _ in range(REPEATS):
        for name, run in contenders.items():
            redis.flush()
            rates[name] = max(rates[name], events / run())
    return {
        "events a message": each,
        **rates,
        "of bare poll": f"{rates['duelrank'] / rates['bare poll loop']:.0%}",
        "times HINCRBY": rates["duelrank"] / rates["HINCRBY an event"],
    }


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Kafka(Path(folder, "kafka")) as kafka,
        RedisServer(Path(folder, "redis"), appendfsync="everysec") as redis,
    ):
        rows = [compare(kafka, redis, each, events) for each, events in EVENTS.items()]
        report(f"One Kafka consumer, in simulated events a second among {ITEMS:,} items", rows)
        if not RESULTS.exists():
            print("\nThe football results are absent, so the whole path was not run.")
            return
        events = football.matches(RESULTS)[: 2_000 if QUICK else None]
        outcome = football.stream(kafka, redis, events)
        report(
            "Football through a producer, Kafka, two consumers, Redis and a scheduler",
            [{"events": len(events), "events a second": len(events) / outcome.seconds}],
        )
        top = enumerate(outcome.top, 1)
        report("Its top 10", [{"rank": n, "item": item, "rating": r} for n, (item, r) in top])


if __name__ == "__main__":
    main()
