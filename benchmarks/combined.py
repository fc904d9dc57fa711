"""Options alone and together, through each interface, on events that carry every dimension."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import duelrank
from benchmarks import workloads
from benchmarks.measure import QUICK, best_of, report, timed
from duelrank.storage import open_store
from tests.servers.kafka import Kafka
from tests.servers.service import Service, command

SIZES = [(60, 5_000)] if QUICK else [(60, 5_000), (3_000, 500_000)]
INTERVAL = 0.1  # the default
OPTIONS = {
    "plain": {"features": []},
    "features": {"features": ["length"]},
    "features, half-life": {"features": ["length"], "half_life": "90d"},
    "probit": {"features": [], "link": "probit"},
    "spectral": {"features": [], "method": "spectral"},
    "window, ban": {"features": [], "window": "90d", "exclude_voters": ["u1"]},
    "split in 8": {"features": [], "split": "topic"},
}


def events(items, count):
    random = np.random.default_rng(3)
    return (
        workloads.uniform(items, count, seed=3)
        .frame()
        .with_row_index("event_id")
        .with_columns(
            time=1_700_000_000 + np.sort(random.integers(365 * 86_400, size=count)),
            voter="u" + pl.Series(random.integers(2_000, size=count)).cast(pl.String),
            tags=pl.struct(topic=pl.Series(random.integers(8, size=count)).cast(pl.String)),
            features=pl.struct(length=pl.Series(random.normal(size=count).round(3))),
        )
    )


def flags(options):
    for name, value in options.items():
        for each in (value or [""]) if isinstance(value, list) else [value]:
            yield from (f"--{name.replace('_', '-')}", each)


def in_batch(frame, path, options):
    board = duelrank.Board(**options)
    board.add(frame[:-500])
    board.refit()
    warm = [
        timed(lambda b=b: (board.add(b), board.refit()))[0] for b in frame[-500:].iter_slices(100)
    ]
    run = command("rank", path, *flags(options))
    return {
        "rank(), s": best_of(2, lambda: duelrank.rank(frame, **options).table)[0],
        "refit after 100 events, s": float(np.median(warm)),
        "command on Parquet, s": timed(
            lambda: subprocess.run(run, check=True, capture_output=True)
        )[0],
    }


def bodies(frame, size):
    return [part.write_ndjson().encode() for part in frame.iter_slices(size)]


def set_up(service, boards, views):
    names = [f"b{k}" for k in range(boards)]
    for name in names:
        service.http.put(f"/v1/boards/{name}", content="{}").raise_for_status()
        for k in range(1, views):
            options = json.dumps({"where": {"topic": str(k % 8)}, "half_life": f"{30 + k}d"})
            service.http.put(f"/v1/boards/{name}/views/v{k}", content=options).raise_for_status()
    return names


def lags(boards, views, *arguments):
    """Every board gets 20 events in each refit interval. How long does a commit wait, in those?

    A sample is the age of a board's oldest commit that some view has yet to publish.
    """
    rounds, seen = 10 if QUICK else 150, []
    first, *later = bodies(events(60, 20 * rounds + 20), 20)
    with (
        Service(*arguments) as service,
        open_store(str(service.folder / "duelrank.db")) as store,
        ThreadPoolExecutor(4) as pool,
    ):
        names = set_up(service, boards, views)
        for name in names:
            post(service, name, [first])
        for name in names:
            service.ranking(name, events=20)

        def send():
            for body in later:
                started = time.monotonic()
                list(pool.map(lambda name, body=body: post(service, name, [body]), names))
                time.sleep(max(0, started + INTERVAL - time.monotonic()))

        time.sleep(1 if QUICK else 8)  # for the workers to share out the boards
        sending = pool.submit(send)
        while not sending.done():
            seen.append(store.staleness(names[len(seen) % boards]) or 0)
            time.sleep(0.01)
        sending.result()
    settled = np.array(seen[len(seen) // 5 :]) / INTERVAL
    return {"median": float(np.median(settled)), "99th": float(np.quantile(settled, 0.99))}


def served(frame, send, boards, views, *arguments):
    """Events a second until every ranking shows them, and then the delay of a small batch."""
    with Service(*arguments) as service:
        names = set_up(service, boards, views)
        share, shown = frame[: len(frame) // boards], 0

        def feed(part):
            nonlocal shown
            prepared, shown, started = bodies(part, 1_000), shown + len(part), time.perf_counter()
            for name in names:
                send(service, name, prepared)
            for name in names:
                service.ranking(name, events=shown)
            return time.perf_counter() - started

        feed(share[:100])
        rate = boards * (len(share) - 400) / feed(share[100:-300])
        return rate, float(np.median([feed(part) for part in share[-300:].iter_slices(100)]))


def post(service, board, prepared):
    for body in prepared:
        service.http.post(f"/v1/boards/{board}/events", content=body).raise_for_status()


def main():
    rows = []
    with TemporaryDirectory() as folder:
        for items, count in SIZES:
            frame, path = events(items, count), f"{folder}/events.parquet"
            frame.write_parquet(path)
            for name, options in OPTIONS.items():
                rows.append(
                    {"items": items, "events": count, "options": name}
                    | in_batch(frame, path, options)
                )
        report("In Python and on the command line", rows)

        runs = {"HTTP": served(frame, post, 1, 1), "HTTP, 20 views": served(frame, post, 1, 20)}
        runs["HTTP, 50 boards"] = served(events(60, 100_000), post, 50, 1)
        with Kafka(Path(folder)) as broker:
            topic, producer = broker.create_topic(), broker.producer()

            def produce(_service, _board, prepared):
                for body in prepared:
                    producer.send(topic, body)
                producer.flush()

            runs["Kafka"] = served(
                frame, produce, 1, 1, "--brokers", broker.address, "--topic", topic, "--board", "b0"
            )
            producer.close()
    rows = [
        {"through": name, "events/s": rate, "100 more shown in, s": delay}
        for name, (rate, delay) in runs.items()
    ]
    report("Through `serve`, until the default view shows every event", rows)
    rows = [
        {"boards": boards, "views": views, "workers": name} | lags(boards, views, *arguments)
        for boards, views in ((50, 1), (1, 20))
        for name, arguments in (("default", ()), ("0", ("--workers", 0)))
    ]
    report("Refit intervals for which a commit to a busy board has waited", rows)


if __name__ == "__main__":
    main()
