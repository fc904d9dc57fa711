"""Parquet as a table, of which only the wanted columns are read."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa  # type: ignore[import-untyped]
import pyarrow.parquet as pq  # type: ignore[import-untyped]
from polars.io.plugins import register_io_source

from duelrank.errors import InputError
from duelrank.events.paths import inside
from duelrank.readers.formats.frames import BATCH_ROWS, polars_table
from duelrank.readers.formats.packed import check_unpacked
from duelrank.readers.tables import Rows, Table


def parquet_table(source: Path | bytes) -> Table:
    try:
        file = pq.ParquetFile(pa.BufferReader(source) if isinstance(source, bytes) else source)
        schema = file.schema_arrow
    except pa.ArrowException as error:
        raise InputError(f"this is not Parquet that can be read ({error})") from None
    known = pa.schema(map(_in_utc, schema))
    frame = pl.scan_parquet(source, glob=False) if known == schema else _scan(file, known)
    ids = [field.name for field in schema if field.type == pa.uuid()]
    table = polars_table(frame.with_columns(_uuid(pl.col(name)) for name in ids))

    def read(wanted: Mapping[str, int]) -> Iterator[Rows]:
        _check_sizes(file.metadata, [table.header[number] for number in wanted.values()])
        return table.read(wanted)

    return replace(table, read=read)


def _check_sizes(metadata: Any, names: list[str]) -> None:
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for column in map(group.column, range(group.num_columns)):
            if any(inside(column.path_in_schema, name) for name in names):
                sizes = column.total_uncompressed_size, column.total_compressed_size
                check_unpacked(*sizes, "write it in smaller row groups")


def _in_utc(field: Any) -> Any:
    """polars panics at a zone such as +05:30. The moments are stored in UTC anyway."""
    kind = field.type
    if pa.types.is_timestamp(kind) and kind.tz:
        return field.with_type(pa.timestamp(kind.unit, "UTC"))
    if pa.types.is_struct(kind):
        return field.with_type(pa.struct(map(_in_utc, kind)))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        listed = pa.list_ if pa.types.is_list(kind) else pa.large_list
        return field.with_type(listed(_in_utc(kind.value_field)))
    return field


def _scan(file: Any, schema: Any) -> pl.LazyFrame:
    def batches(columns: list[str] | None, *_: object) -> Iterator[pl.DataFrame]:
        for batch in file.iter_batches(BATCH_ROWS, columns=columns):
            yield pl.DataFrame(batch.cast(pa.schema(map(schema.field, batch.schema.names))))

    return register_io_source(batches, schema=pl.DataFrame(schema.empty_table()).schema)


def _uuid(column: pl.Expr) -> pl.Expr:
    groups = "^(.{8})(.{4})(.{4})(.{4})"
    return column.cast(pl.Binary).bin.encode("hex").str.replace(groups, "${1}-${2}-${3}-${4}-")
