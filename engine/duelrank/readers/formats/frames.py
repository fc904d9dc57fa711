"""polars and pandas frames, and Parquet, as tables. A struct's fields are columns NAME.FIELD."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from duelrank.readers.layout import CONTEXTS, key
from duelrank.readers.tables import Rows, Table, counting, nan_is_blank, text_column

BATCH_ROWS = 1_000_000


def polars_table(frame: pl.DataFrame | pl.LazyFrame) -> Table:
    paths: list[tuple[str, ...]] = []
    for name, dtype in frame.collect_schema().items():
        if not isinstance(dtype, pl.Struct) or key(name) in CONTEXTS:
            paths.append((name,))
        if isinstance(dtype, pl.Struct):
            paths += [(name, field.name) for field in dtype.fields]

    def column(source: Any, number: int) -> Any:
        name, *inner = paths[number]
        return source(name).struct.field(inner[0]) if inner else source(name)

    def read(wanted: Mapping[str, int]) -> Iterator[Rows]:
        if isinstance(frame, pl.DataFrame):
            chosen = {field: column(frame.get_column, n) for field, n in wanted.items()}
            yield Rows(pl.DataFrame(chosen), counting("row", 1))
            return
        first = 1
        query = frame.select(**{field: column(pl.col, n) for field, n in wanted.items()})
        for batch in query.collect_batches(chunk_size=BATCH_ROWS):
            yield Rows(batch, counting("row", first))
            first += len(batch)

    return Table([".".join(path) for path in paths], read)


def pandas_table(frame: Any) -> Table:
    """Converts only the wanted columns, and needs no pyarrow."""
    paths: list[tuple[int, Any]] = []
    for number, name in enumerate(frame.columns):
        inner: dict[Any, None] = {}
        if name in ("tags", "features"):
            cells = (cell for cell in frame.iloc[:, number] if isinstance(cell, Mapping))
            inner = {field: None for cell in cells for field in cell}
        paths += [(number, field) for field in inner or [None]]

    def read(wanted: Mapping[str, int]) -> Iterator[Rows]:
        faults: dict[int, str] = {}
        columns = {}
        for field, (number, inner) in ((field, paths[n]) for field, n in wanted.items()):
            column = frame.iloc[:, number]
            if inner is not None:
                cells = [cell.get(inner) if isinstance(cell, Mapping) else None for cell in column]
                columns[field] = text_column(field, cells, faults)
            else:
                columns[field] = _from_pandas(field, column, faults)
        yield Rows(pl.DataFrame(columns), counting("row", 1), faults)

    names = [str(name) for name in frame.columns]
    return Table([names[n] + ("" if inner is None else f".{inner}") for n, inner in paths], read)


def _from_pandas(field: str, column: Any, faults: dict[int, str]) -> pl.Series:
    dtype = column.dtype
    if getattr(dtype, "storage", None) == "pyarrow":
        return pl.Series(column.array.__arrow_array__())
    if dtype.kind == "M":
        return pl.Series(column.to_numpy("datetime64[us]"))
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return pl.Series(column.to_numpy(), nan_to_null=nan_is_blank(field))
    if dtype.name == "category":
        numbers = pl.Series(column.cat.codes.to_numpy()).replace(-1, None)
        return text_column(field, list(column.cat.categories), {}).gather(numbers)
    cells = np.asarray(column, object).tolist()
    if set(map(type, cells)) == {str}:
        with suppress(UnicodeError):
            return pl.Series(cells, dtype=pl.String)
    blanks = zip(cells, column.isna(), strict=True)
    return text_column(field, [None if blank else cell for cell, blank in blanks], faults)
