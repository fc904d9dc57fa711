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
from benchmarks.messages import ITEMS, simulated
from duelrank.storage import open_store
from duelrank.storage.replica import read_ledger
from duelrank_consumers.kafka.consumer import consume
from duelrank_consumers.kafka.member import POLLING, Member
from duelrank_consumers.kafka.options import parse
from duelrank_consumers.kafka.positions import Position
from duelrank_consumers.kafka.reading import Reading
from tests.servers.kafka import Kafka
from tests.servers.redis import RedisServer
from tests.servers.registry import Registry

PARTITIONS = 4
RUNS = [  # the events' shape, how many are in a message, and how many in all
    *((shape, 1, 200_000) for shape in ("plain", "rich", "nested", "Avro", "Protobuf")),
    ("plain", 1_000, 1_000_000),
    ("rich", 1_000, 1_000_000),
]
REPEATS = 1 if QUICK else 3
RESULTS = Path(__file__).parents[2] / "shared" / "data" / "football" / "results.csv"


def now():
    """The clock, and this process's CPU time, which other work on the machine disturbs less."""
    return np.array([time.perf_counter(), time.process_time()])


class Joined(ConsumerRebalanceListener):
    """Every contender's clock starts when the group hands it the partitions."""

    def on_partitions_revoked(self, revoked):
        pass

    def on_partitions_assigned(self, assigned):
        self.at = now()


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
        return now() - joined.at


def incrementing(client):
    def handle(records):
        pipeline = client.pipeline(transaction=False)
        for record in records:
            for line in record.value.split(b"\n"):
                event = json.loads(line)
                pipeline.hincrby("wins", f"{event['winner']}\t{event['loser']}", 1)
        pipeline.execute()

    return handle


def consuming(kafka, topic, messages, events, url, options):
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
                ends.append(now())
                stop.set()

        store.commit = watched_commit
        with patch.object(Member, "on_partitions_assigned", watched_assign):
            source, *reading = parse({"brokers": kafka.address, "topic": topic, **options})
            consume(store, board, source, stop, Reading(*reading))
        assert read_ledger(store, board).entries().counts.sum() == events
    return ends[0] - joined.at


def compare(kafka, redis, registry, shape, each, events):
    topic, messages = kafka.create_topic(PARTITIONS), events // each
    values, options = simulated(shape, events, registry)
    kafka.send(topic, [b"\n".join(values[k : k + each]) for k in range(0, events, each)])
    contenders = {
        "bare poll loop": lambda: polling(kafka, topic, messages, len),
        "duelrank": lambda: consuming(kafka, topic, messages, events, redis.url, options),
    }
    if shape == "plain":
        increment = incrementing(redis.client)
        contenders["HINCRBY an event"] = lambda: polling(kafka, topic, messages, increment)
    costs = {name: [] for name in contenders}
    for repeat in range(REPEATS):
        for name, run in list(contenders.items())[: 2 if repeat else None]:  # HINCRBY is slow.
            redis.flush()
            costs[name].append(run())
    rates = {name: events / np.min(runs, axis=0) for name, runs in costs.items()}
    by_clock, by_cpu = rates["duelrank"] / rates["bare poll loop"]
    return {
        "events": shape,
        "in a message": each,
        "of bare poll": f"{by_clock:.0%}",
        "by CPU time": f"{by_cpu:.0%}",
        **{name: float(rate[0]) for name, rate in rates.items()},
    }


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Kafka(Path(folder, "kafka")) as kafka,
        RedisServer(Path(folder, "redis"), appendfsync="everysec") as redis,
        Registry() as registry,
    ):
        rows = [
            compare(kafka, redis, registry, shape, each, events // (50 if QUICK else 1))
            for shape, each, events in RUNS
        ]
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
