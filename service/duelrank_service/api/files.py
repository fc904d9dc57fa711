"""Read a results file that was sent. Imported on first use, since file readers load numba."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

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
from duelrank.storage.base import Store
from duelrank_consumers.files import load_upload
from duelrank_consumers.http import TooLarge
from duelrank_consumers.http.lines import LINES
from duelrank_service.api.previews import Preview, Sample

SAMPLES = 8


class _Showing(Converter):
    """Gives the headings of a table that has no known layout too, so that they can be chosen."""

    def convert(self, table: Table) -> Iterator[Tallies]:
        self.request.headings.update(table.header)
        return super().convert(table)

    def batches(self, path: Path) -> Iterator[Tallies]:
        yield from read_file(str(path), self)
        yield from self.finish()


def preview(body: bytes, options: ReadOptions, settings: BoardSettings) -> Preview:
    """Read the whole file, as a load would. Raises TooLarge."""
    with _on_disk(body) as path:
        return _preview(path, options, settings)


def check(body: bytes, options: ReadOptions, settings: BoardSettings) -> None:
    if cause := preview(body, options, settings).problem:
        raise InputError(cause)


def load(store: Store, board: str, body: bytes, options: ReadOptions) -> int:
    with _on_disk(body) as path:
        return load_upload(store, board, str(path), options)


@contextmanager
def _on_disk(body: bytes) -> Iterator[Path]:
    with TemporaryDirectory(prefix="duelrank-") as folder:
        path = Path(folder).resolve() / "upload"
        path.write_bytes(body)
        yield path


def _preview(path: Path, options: ReadOptions, settings: BoardSettings) -> Preview:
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
