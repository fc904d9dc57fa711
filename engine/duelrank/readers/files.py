"""Open a file or standard input, and tell its format from its content."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import BinaryIO, Literal

from duelrank.errors import InputError
from duelrank.events.tallies import Tallies
from duelrank.progress import track
from duelrank.readers.convert import Converter
from duelrank.readers.formats import json, pgn, preflib
from duelrank.readers.formats.delimited import delimited_table
from duelrank.readers.formats.packed import check_unpacked
from duelrank.readers.formats.text import blocks, in_utf8
from duelrank.readers.records import Batch, batched, tables

STDIN = "-"
BLOCK_BYTES = 1 << 24

_GZIP, _PARQUET, _WORKBOOKS = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class _Counted(io.RawIOBase):
    """A stream that knows how much was read from it, as a pipe does not."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self.size = stream, 0

    def read(self, size: int = -1) -> bytes:
        data = self._stream.read(size)
        self.size += len(data)
        return data


def read_file(path: str, converter: Converter) -> Iterator[Tallies]:
    try:
        with ExitStack() as stack:
            file = Path(path).expanduser()
            raw = sys.stdin.buffer if path == STDIN else stack.enter_context(file.open("rb"))
            size = file.stat().st_size if path != STDIN and raw.seekable() else None
            packed = isinstance(raw, io.BufferedReader) and raw.peek(2).startswith(_GZIP)
            counted = _Counted(raw)
            stream = gzip.GzipFile(fileobj=counted, mode="rb") if packed else counted
            advance = stack.enter_context(track(f"Reading {converter.account.source}", size))

            def chunks() -> Iterator[bytes]:
                done, unpacked, whole = 0, 0, False
                while chunk := stream.read(
                    _block_size(raw) if size and not packed else BLOCK_BYTES
                ):
                    whole |= not unpacked and chunk.startswith((_PARQUET, *_WORKBOOKS))
                    unpacked += len(chunk)
                    if whole:
                        check_unpacked(unpacked, counted.size, "unpack it first")
                    yield chunk
                    advance(counted.size - done)
                    done = counted.size

            yield from _read(chunks(), file if size and not packed else None, converter)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(getattr(error, "strerror", None) or str(error)) from None


def _block_size(file: BinaryIO) -> int:
    """Up to the end of a line if one is near, since a block that ends elsewhere must be copied."""
    start = file.tell()
    file.seek(start + BLOCK_BYTES)
    rest = file.readline(BLOCK_BYTES >> 8)
    file.seek(start)
    return BLOCK_BYTES + len(rest)


def read_records(
    batches: Iterable[Batch], kind: Literal["records", "dicts"], converter: Converter
) -> Iterator[Tallies]:
    for table in tables(batches, kind, converter.request.fits):
        yield from converter.convert(table)


def _read(chunks: Iterator[bytes], file: Path | None, converter: Converter) -> Iterator[Tallies]:
    request, start = converter.request, next(chunks, b"")
    chunks = chain([start], chunks)
    if start.startswith(_PARQUET):
        from duelrank.readers.formats.parquet import parquet_table

        return converter.convert(parquet_table(file.resolve() if file else b"".join(chunks)))
    if start.startswith(_WORKBOOKS):
        from duelrank.readers.formats.workbook import workbook_table

        table = workbook_table(b"".join(chunks), request.options.sheet, request.is_header)
        return converter.convert(table)

    def detected(encoding: str) -> None:
        if encoding != "utf-8":
            remark = f"read as {encoding}; if names look wrong, set --encoding"
            converter.account.remark("encoding", remark)

    text = in_utf8(chunks, request.options.encoding, detected)
    start = next(text, b"")
    if len(start) < BLOCK_BYTES // 2:  # The whole of a small file is judged together.
        start += next(text, b"\n" * (not start.endswith(b"\n")))
    if json.is_json(start):
        return read_records(json.records(start, text), "records", converter)
    lines = blocks(chain([start], text))
    first = next(lines, b"")
    if not first or first.isspace():
        raise InputError("the file is empty, or starts with a great many blank lines")
    if preflib.is_preflib(first):
        return converter.convert(preflib.preflib_table(chain([first], lines)))
    if pgn.is_pgn(first):
        return read_records(batched(pgn.games(chain([first], lines))), "records", converter)
    return converter.convert(delimited_table(first, lines, request.is_header))
