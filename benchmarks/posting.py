"""What posts cost a real `serve`, from sending to published, by the clock and in CPU time.

    python -m benchmarks.posting [CHECKOUT]

CHECKOUT is the folder of another version, whose server gets the same posts in turn. Linux only.
"""

import os
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks import combined, wire, workloads
from benchmarks.http import post_all
from benchmarks.live import process_files
from benchmarks.measure import QUICK, report
from tests.servers.service import Service

# Whether events have every dimension; items, events in a post, connections, and events in all.
CASES = [
    (True, 3_000, 1_000, 1, 500_000),
    (True, 200, 1, 1, 500),
    (False, 200, 100, 4, 100_000),
    (False, 200, 1_000, 4, 1_000_000),
    (False, 200, 10_000, 4, 2_000_000),
    (False, 10_000, 1_000, 4, 1_000_000),
    (False, 200, 1, 1, 1_000),
    (False, 200, 1, 64, 5_000),
]


def cpu_seconds(service):
    stats = (stat.rpartition(")")[2].split() for stat in process_files(service, "stat"))
    return sum(int(fields[11]) + int(fields[12]) for fields in stats) / os.sysconf("SC_CLK_TCK")


def bodies_of(full, items, size, events):
    if full:
        return combined.bodies(combined.events(items, events), size)
    games = workloads.uniform(items, events)
    return wire.bodies(games.winner, games.loser, size)


def cost(service, board, bodies, connections):
    """Seconds, and the server's CPU seconds, until the ranking shows every event."""
    events = sum(body.count(b"\n") for body in bodies)
    cpu, started = cpu_seconds(service), time.perf_counter()
    post_all(service.port, board, bodies, connections)
    service.ranking(board, events=events)
    spent = time.perf_counter() - started, cpu_seconds(service) - cpu
    service.http.delete(f"/v1/boards/{board}").raise_for_status()
    return spent


def server_of(checkout):
    folders = (Path(checkout, name).resolve() for name in ("engine", "consumers", "service"))
    return Service(env={"PYTHONPATH": os.pathsep.join(map(str, folders))})


def main():
    rows = []
    with ExitStack() as stack:
        checkouts = Path(__file__).parents[1], *sys.argv[1:2]
        services = [stack.enter_context(server_of(each)) for each in checkouts]
        for number, (full, items, size, connections, events) in enumerate(CASES):
            events = max(size, events // 100) if QUICK else events
            bodies, spent = bodies_of(full, items, size, events), []
            for service in services:
                cost(service, f"warm-{number}", bodies[: len(bodies) // 10 + 1], connections)
                spent.append(cost(service, f"case-{number}", bodies, connections))
            (seconds, cpu), *others = spent
            row = {"events": "full" if full else "plain", "items": items, "events a post": size}
            row |= {"connections": connections, "events/s": events / seconds}
            row |= {"CPU, µs an event": 1e6 * cpu / events}
            for other in others:
                row |= {"times the other's rate": other[0] / seconds, "by CPU": other[1] / cpu}
            rows.append(row)
    report("Simulated events through `serve`, until the ranking shows them all", rows)


if __name__ == "__main__":
    main()
