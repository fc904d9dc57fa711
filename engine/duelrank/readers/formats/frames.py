"""polars and pandas frames as tables. A struct's fields are columns NAME.FIELD."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import NoneType
from typing import Any

import numpy as np
import polars as pl

from duelrank.events.columns import Column
from duelrank.events.fields import key
from duelrank.readers.layout import CONTEXTS
from duelrank.readers.tables import Rows, Table, counting

BATCH_ROWS = 1_000_000


def polars_table(frame: pl.DataFrame | pl.LazyFrame) -> Table:
    paths: list[tuple[str, ...]] = []
    objects = set()
    for name, dtype in frame.collect_schema().items():
        paths.append((name,))
        if isinstance(dtype, pl.Struct):
            paths += [(name, field.name) for field in dtype.fields]
        if isinstance(dtype, pl.Struct | pl.Map) and key(name) not in CONTEXTS:
            objects.add(name)

    def column(source: Any, number: int) -> Any:
        name, *inner = paths[number]
        return source(name).struct.field(inner[0]) if inner else source(name)

    def read(wanted: Mapping[str, int]) -> Iterator[Rows]:
        if isinstance(frame, pl.DataFrame):
            chosen = {name: column(frame.get_column, n) for name, n in wanted.items()}
            yield Rows(chosen, len(frame), counting("row", 1))
            return
        first = 1
        query = frame.select(column(pl.col, n).alias(str(n)) for n in wanted.values())
        for batch in query.collect_batches(chunk_size=BATCH_ROWS):
            yield Rows(dict(zip(wanted, batch, strict=True)), len(batch), counting("row", first))
            first += len(batch)

    return Table([".".join(path) for path in paths], read, objects=objects)


def pandas_table(frame: Any) -> Table:
    """Converts only the wanted columns, and needs no pyarrow."""
    names = [str(name) for name in frame.columns]
    objects = {
        name
        for number, name in enumerate(names)
        if name in ("tags", "features")
        and any(isinstance(c, Mapping) for c in frame.iloc[:, number])
    }

    def read(wanted: Mapping[str, int]) -> Iterator[Rows]:
        columns = {name: _from_pandas(frame.iloc[:, n]) for name, n in wanted.items()}
        yield Rows(columns, len(frame), counting("row", 1))

    return Table(names, read, objects=objects)


def _from_pandas(column: Any) -> Column:
    dtype = column.dtype
    if getattr(dtype, "storage", None) == "pyarrow":
        return pl.Series(column.array.__arrow_array__())
    if dtype.kind == "M":
        return pl.Series(column.to_numpy("datetime64[us]"))
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return pl.Series(column.to_numpy())
    if dtype.name == "category" and isinstance(
        values := _from_pandas(column.cat.categories.to_series()), pl.Series
    ):
        return values.gather(pl.Series(column.cat.codes.to_numpy()).replace(-1, None))
    cells: list[Any] = np.asarray(column, object).tolist()
    if (types := set(map(type, cells))) != {str}:
        cells = [None if blank else cell for cell, blank in zip(cells, column.isna(), strict=True)]
        types = set(map(type, cells))
    if types <= {str, NoneType}:
        with suppress(UnicodeError):
            return pl.Series(cells, dtype=pl.String)
    return cells
