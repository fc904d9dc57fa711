"""The long fault suite: every fault on every store, in a shuffled order, with exact counts."""

import argparse
import random
import shutil
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from threading import Event

from benchmarks.measure import report
from tests.faults.faults import OF_STORE, faults_of, suffer
from tests.faults.rig import Rig
from tests.servers.kafka import Kafka, KafkaCluster

KAFKAS = {1: Kafka, 3: KafkaCluster}


def run(kind, brokers, folder, faults, events, seed, failed):
    """Return how often each fault struck one store, and the events that it counted."""
    names = list(faults_of(kind, brokers))
    shuffle = random.Random(f"{kind} {seed}").shuffle
    shuffle(names)
    plan = list(islice(cycle(names), faults))
    shuffle(plan)
    name = "starting"
    try:
        with KAFKAS[brokers](folder / "kafka") as kafka, Rig(kafka, folder, kind, seed) as rig:
            for number, name in enumerate(plan, 1):
                if failed.is_set():
                    break
                suffer(rig, name, events)
                print(f"{kind} {number}/{faults}: exact after {name}", flush=True)
            with rig.traffic.held:
                rig.verify()
                return Counter(plan), rig.traffic.events
    except BaseException:
        failed.set()
        print(f"{kind}: FAILED at {name}; the logs are in {folder}", flush=True)
        raise


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    parser.add_argument("--faults", type=int, default=200, help="at least this many in all")
    parser.add_argument("--events", type=int, default=5_000_000, help="at least this many in all")
    parser.add_argument("--stores", nargs="+", choices=list(OF_STORE), default=list(OF_STORE))
    parser.add_argument("--brokers", type=int, choices=list(KAFKAS), default=1)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    faults = -(-given.faults // len(given.stores))
    events = max(2, -(-given.events // given.faults))
    folder, began, failed = Path(tempfile.mkdtemp(prefix="faults-")), time.monotonic(), Event()
    # The stores run side by side, since most of a fault is waiting for a timeout.
    with ThreadPoolExecutor(len(given.stores)) as pool:
        try:
            runs = {
                kind: pool.submit(
                    run, kind, given.brokers, folder / kind, faults, events, given.seed, failed
                )
                for kind in given.stores
            }
            results = {kind: running.result() for kind, running in runs.items()}
        finally:
            failed.set()
    shutil.rmtree(folder)

    struck = {kind: counts for kind, (counts, _) in results.items()}
    total = sum(struck.values(), Counter())
    rows = [{"fault": name} | {k: struck[k][name] for k in struck} for name in sorted(total)]
    report("Faults, each followed by exact counts", rows)
    counted, seconds = sum(events for _, events in results.values()), time.monotonic() - began
    print(f"\n{total.total()} faults and {counted:,} events in {seconds:.0f} s")


if __name__ == "__main__":
    main()
