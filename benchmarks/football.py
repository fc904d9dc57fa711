"""The whole path on real data: football through Kafka, two consumers, Redis and a scheduler."""

import csv
import json
import time
from contextlib import ExitStack
from dataclasses import dataclass

from tests.servers.service import Service
from tests.servers.support import wait_until


@dataclass
class Outcome:
    document: dict  # as the scheduler published it
    top: list  # items and ratings, from ZRANGE
    accepted: list  # events, by consumer
    exit_codes: list
    seconds: float  # from the first message written to the last one ranked


def matches(results):
    """Each row of results.csv as a JSON event."""
    events = []
    with results.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            lead = int(row["home_score"]) - int(row["away_score"])
            winner = "a" if lead > 0 else "b" if lead < 0 else "tie"
            event = {"a": row["home_team"], "b": row["away_team"], "winner": winner}
            events.append(json.dumps(event).encode())
    return events


def stream(kafka, redis, events):
    """Send the events, one a message, to services that are already running."""
    board = kafka.create_topic(4)
    source = "--brokers", kafka.address, "--topic", board, "--board", board
    with ExitStack() as stack:
        services = [
            stack.enter_context(Service("--store", redis.url, *flags, command=role))
            for role, flags in (("consume", source), ("consume", source), ("schedule", ()))
        ]
        with kafka.admin() as admin:
            wait_until(lambda: _sharing(admin, f"duelrank-{board}") == 2)

        def complete():
            document = json.loads(redis.client.get(f"duelrank:{{{board}}}:ranking:default") or "{}")
            return document.get("events") == len(events) and document

        began = time.perf_counter()
        kafka.send(board, events)
        wait_until(complete, 180)
        seconds = time.perf_counter() - began
        accepted = [_accepted(consumer) for consumer in services[:2]]
        exit_codes = [service.stop() for service in services]
        top = redis.client.zrange(f"duelrank:{{{board}}}:top:default", 0, 9, True, True)
        named = [(item.decode(), rating) for item, rating in top]
        return Outcome(complete(), named, accepted, exit_codes, seconds)


def _sharing(admin, group):
    described = admin.describe_groups([group])[group]
    return len(described["members"]) if described["group_state"] == "Stable" else 0


def _accepted(consumer):
    lines = consumer.http.get("/metrics").text.splitlines()
    counts = (line for line in lines if line.startswith("duelrank_events_accepted_total"))
    return sum(int(float(line.split()[-1])) for line in counts)
