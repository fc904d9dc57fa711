"""Show how a topic's newest messages would be read. Nothing is stored, committed or created."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import Any

import polars as pl
from kafka import errors

from duelrank.errors import quote
from duelrank.events.tallies import FEATURE, TAG
from duelrank.events.values import Outcome
from duelrank.options import BoardSettings
from duelrank_consumers.kafka.clients import SourceError
from duelrank_consumers.kafka.consumer import explain
from duelrank_consumers.kafka.filters import unseen
from duelrank_consumers.kafka.messages import Messages, read_sample
from duelrank_consumers.kafka.proposal import applied, as_flags, leaves_of, objects, propose
from duelrank_consumers.kafka.reading import Reading
from duelrank_consumers.kafka.records import Record
from duelrank_consumers.kafka.sample import Sampler
from duelrank_consumers.kafka.settings import KafkaSettings
from duelrank_consumers.kafka.topic import Topic

SAMPLE = 100  # the fewest messages that the totals and the proposal rest on
LINES = 3  # shown of a message's events, and of its dead letters
NAMES = 10  # shown of an order's sides, and of a team's members
PATHS = 30

_VERBS = {
    Outcome.A: "{a} beats {b}",
    Outcome.B: "{b} beats {a}",
    Outcome.TIE: "{a} ties with {b}",
    Outcome.BOTH_BAD: "{a} and {b} are both bad",
}


def newest(source: KafkaSettings, count: int) -> list[Record]:
    """Raises duelrank.Error."""
    try:
        with closing(Topic(source)) as topic:
            partitions = sorted(topic.extent().first)
        with closing(Sampler(source, partitions)) as sampler:
            return sampler.newest(max(count, SAMPLE))
    except errors.KafkaError as error:
        raise SourceError(explain(error, source, source.group or "duelrank-BOARD")) from None


def report(
    records: Sequence[Record], shown: int, reading: Reading, settings: BoardSettings
) -> Iterator[str]:
    """Lines for a person. They hold the messages' text as it is."""
    if not records:
        yield "The topic holds no messages."
        return
    reading = reading.for_samples()
    yield from _section(records, shown, reading, settings)
    if fault := unseen(records, reading):
        yield f"--only lets none of them through: {fault.advice}."
    if proposal := propose(records, reading, settings):
        yield from ("", "Proposed flags, to add to yours:", "", f"  {as_flags(proposal)}", "")
        yield "With them:"
        reading = Reading(applied(reading.options, proposal), reading.schemas)
        yield from _section(records, shown, reading, settings)
    if not read_sample(records, reading, settings).accepted:
        for _, value in list(objects(records, reading))[-1:]:
            yield from ("", "The newest message has these paths, for --column FIELD=PATH:")
            leaves = list(leaves_of(value).items())[:PATHS]
            yield from (f"  {path} = {quote(leaf)}" for path, leaf in leaves)
            yield "The fields are a, b, and winner or a_score and b_score; winner, loser; or order."


def _section(
    records: Sequence[Record], shown: int, reading: Reading, settings: BoardSettings
) -> Iterator[str]:
    for record in records[-shown:]:
        place = f"  partition {record.partition}, offset {record.offset}"
        yield from (f"{place}: {line}" for line in _fate(read_sample([record], reading, settings)))
    whole = read_sample(records, reading, settings)
    yield (
        f"Of the newest {len(records):,} message{'s' * (len(records) > 1)}: "
        f"{whole.accepted:,} read, {len(whole.dead_letters):,} rejected, "
        f"{whole.passed_over:,} passed over."
    )


def _fate(message: Messages) -> Iterator[str]:
    if message.accepted:
        tallies = message.tallies()
        rows = [row for frame in tallies.frames for row in frame.head(LINES).iter_rows(named=True)]
        yield from (_told(row, tallies.items) for row in rows[:LINES])
    yield from (f"rejected: {letter.reason}" for letter in message.dead_letters[:LINES])
    if more := max(message.accepted - LINES, 0) + max(len(message.dead_letters) - LINES, 0):
        yield f"and {more:,} more"
    if message.passed_over:
        yield "passed over" if message.passed_over == 1 else f"{message.passed_over:,} passed over"


def _result(row: Mapping[str, Any], items: pl.Series) -> str:
    teams = row.get("teams") or [[row["a"]], [row["b"]]]
    sides = [
        " + ".join(items.gather(team[:NAMES])) + " + …" * (len(team) > NAMES) for team in teams
    ]
    if len(sides) > 2:
        placed = zip(row["places"], sides[:NAMES], strict=False)
        shown = ", ".join(
            f"{place}. {side}" if place else f"unplaced {side}" for place, side in placed
        )
        return shown + f", … of {len(sides):,}" * (len(sides) > NAMES)
    outcome = row.get("outcome")
    if outcome is None:
        even = Outcome.BOTH_BAD if row.get("both_bad") else Outcome.TIE
        outcome = {(1, 2): Outcome.A, (2, 1): Outcome.B}.get(tuple(row["places"]), even)
    scores = row.get("scores") or [row.get("a_score"), row.get("b_score")]
    first, second = scores[:: -1 if outcome == Outcome.B else 1]
    margin = "" if first is None else f" {first:g}-{second:g}"
    return _VERBS[outcome].format(a=sides[0], b=sides[1]) + margin


def _told(row: Mapping[str, Any], items: pl.Series) -> str:
    weight = row.get("weight", 1)
    parts = ["takes back that " * (weight < 0) + _result(row, items)]
    if abs(weight) != 1:
        parts.append(f"weight {abs(weight):g}")
    for name, value in row.items():
        if value is None:
            continue
        if name == "time":
            moment = datetime.fromtimestamp(0, UTC) + timedelta(seconds=value)
            parts.append(f"at {moment:%Y-%m-%d %H:%M:%S} UTC")
        elif name in ("id", "context"):
            parts.append("with an id" if name == "id" else "with a context")
        elif name == "voter" or name.startswith((TAG, FEATURE)):
            parts.append(f"{name}={value}")
    return ", ".join(parts)
