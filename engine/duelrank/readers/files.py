"""Open a file or standard input, and tell its format from its content."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

import polars as pl

from duelrank.errors import InputError
from duelrank.events.tallies import Tallies
from duelrank.progress import track
from duelrank.readers.convert import Converter
from duelrank.readers.formats import json, pgn
from duelrank.readers.formats.delimited import delimited_table
from duelrank.readers.formats.frames import polars_table
from duelrank.readers.formats.text import blocks
from duelrank.readers.records import read_records

STDIN = "-"
BLOCK_BYTES = 1 << 24

_GZIP, _PARQUET, _WORKBOOKS = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_file(path: str, converter: Converter) -> Iterator[Tallies]:
    try:
        with ExitStack() as stack:
            file = Path(path).expanduser()
            raw = sys.stdin.buffer if path == STDIN else stack.enter_context(file.open("rb"))
            size = file.stat().st_size if path != STDIN and raw.seekable() else None
            packed = isinstance(raw, io.BufferedReader) and raw.peek(2).startswith(_GZIP)
            stream = gzip.GzipFile(fileobj=raw) if packed else raw
            advance = stack.enter_context(track(f"Reading {converter.account.source}", size))

            def chunks() -> Iterator[bytes]:
                done = 0
                while chunk := stream.read(BLOCK_BYTES):
                    yield chunk
                    before, done = done, raw.tell() if size else done + len(chunk)
                    advance(done - before)

            yield from _read(chunks(), file if size and not packed else None, converter)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(getattr(error, "strerror", None) or str(error)) from None


def _read(chunks: Iterator[bytes], file: Path | None, converter: Converter) -> Iterator[Tallies]:
    request, start = converter.request, next(chunks, b"")
    chunks = chain([start], chunks)
    if start.startswith(_PARQUET):
        source = file.resolve() if file else b"".join(chunks)
        return converter.convert(polars_table(pl.scan_parquet(source, glob=False)))
    if start.startswith(_WORKBOOKS):
        from duelrank.readers.formats.workbook import workbook_table

        table = workbook_table(b"".join(chunks), request.options.sheet, request.is_header)
        return converter.convert(table)
    text = blocks(chunks, request.options.encoding, converter.account)
    first = next(text, b"")
    if not first or first.isspace():
        raise InputError("the file is empty")
    if json.is_json(first):
        return read_records(json.records(first, text), "line", converter)
    if pgn.is_pgn(first):
        return read_records(pgn.games(chain([first], text)), "line", converter)
    return converter.convert(delimited_table(first, text, request.is_header))
