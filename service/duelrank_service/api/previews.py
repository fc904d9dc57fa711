"""How a results file is read, for an organiser to check before it is stored."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import polars as pl
from msgspec import Meta, Struct

from duelrank.errors import InputError
from duelrank.events.tallies import Tallies
from duelrank.events.values import Outcome
from duelrank.options import BoardSettings, ViewOptions
from duelrank.readers.account import Account
from duelrank.readers.convert import Converter
from duelrank.readers.files import read_file
from duelrank.readers.options import ReadOptions
from duelrank.readers.request import Request
from duelrank.readers.spellings import Spellings
from duelrank.readers.tables import Table
from duelrank_consumers.http import TooLarge
from duelrank_consumers.http.lines import LINES

SAMPLES = 8


class Sample(Struct):
    sides: Annotated[list[list[str]], Meta(description="The members of each side.")]
    places: Annotated[list[int | None], Meta(description="From 1. Equal places are a tie.")]
    weight: float
    day: str | None
    voter: str | None


class Preview(Struct, kw_only=True):
    problem: Annotated[str | None, Meta(description="Why the file cannot be read so.")] = None
    headings: list[str] = []
    layout: str = ""
    notes: list[str] = []
    events: float = 0
    item_count: int = 0
    first_day: str | None = None
    last_day: str | None = None
    samples: list[Sample] = []


class _Showing(Converter):
    """Gives the headings of a table that has no known layout too, so that they can be chosen."""

    def convert(self, table: Table) -> Iterator[Tallies]:
        self.request.headings.update(table.header)
        return super().convert(table)

    def batches(self, path: Path) -> Iterator[Tallies]:
        yield from read_file(str(path), self)
        yield from self.finish()


def preview(path: Path, options: ReadOptions, settings: BoardSettings) -> Preview:
    """Read the whole file, as a load would. Raises TooLarge."""
    headings, account = set[str](), Account("the file", options.skip_bad)
    spellings = Spellings(options.case)
    request = Request(options, settings, ViewOptions(), True, spellings, headings, set())
    found, items, times, rows = Preview(), set[str](), list[int](), 0
    try:
        for batch in _Showing(request, account).batches(path):
            items.update(batch.items)
            found.samples = [*found.samples, *_samples(batch)][:SAMPLES]
            for frame in (batch.rows, *([] if batch.lineups is None else [batch.lineups])):
                found.events += float(frame["weight"].sum() if "weight" in frame else len(frame))
                if "time" in frame and frame["time"].count():
                    times += frame.select(pl.min("time"), last=pl.max("time")).row(0)
                rows += len(frame)
            if rows > LINES:
                raise TooLarge(f"a file sent here has at most {LINES:,} results; use duelrank load")
        account.close()
    except TooLarge:
        raise
    except (InputError, pl.exceptions.PolarsError) as error:
        return Preview(problem=str(error).strip().partition("\n")[0], headings=sorted(headings))
    found.problem = None if rows else "the file holds no results"
    found.headings, found.item_count = sorted(headings), len(items)
    found.layout, found.notes = account.layout, account.notes.sentences()
    found.first_day, found.last_day = _day(min(times, default=None)), _day(max(times, default=None))
    return found


def _samples(batch: Tallies) -> list[Sample]:
    places = {Outcome.A: [1, 2], Outcome.B: [2, 1]}
    pairs: list[dict[str, Any]] = [
        row | {"teams": [[row["a"]], [row["b"]]], "places": places.get(row["outcome"], [1, 1])}
        for row in batch.rows.head(SAMPLES).to_dicts()
    ]
    lineups = [] if batch.lineups is None else batch.lineups.head(SAMPLES).to_dicts()
    return [
        Sample(
            [batch.items.gather(team).to_list() for team in row["teams"]],
            row["places"],
            row.get("weight", 1),
            _day(row.get("time")),
            row.get("voter"),
        )
        for row in pairs + lineups
    ]


def _day(time: int | None) -> str | None:
    return None if time is None else datetime.fromtimestamp(time, UTC).date().isoformat()
