"""Turn whatever a user passes into batches of tallies."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from duelrank.errors import InputError
from duelrank.events import Batch
from duelrank.index import Names
from duelrank.options import BoardSettings, ViewOptions
from duelrank.readers.options import ReadOptions
from duelrank.tallies import Tallies


def read(
    data: Any, options: ReadOptions, settings: BoardSettings, view: ViewOptions
) -> Iterator[Tallies]:
    if isinstance(data, Tallies):
        yield data
    elif isinstance(data, pl.DataFrame) and data.columns == ["winner", "loser"]:
        names = Names()
        a, b = (numbers.view(np.uint32) for numbers in names.add_columns(data))
        rows = pl.DataFrame({"a": a, "b": b, "outcome": np.zeros(len(a), np.uint8)})
        yield Tallies(names.values, rows)
    else:
        batch = Batch(time.time())
        events = data.to_dicts() if isinstance(data, pl.DataFrame) else data
        for number, event in enumerate(events, 1):
            try:
                batch.add_mapping(event)
            except InputError as error:
                raise InputError(f"event {number}: {error}") from None
        yield batch.tallies()
