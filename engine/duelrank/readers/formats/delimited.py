"""CSV and TSV as a table, a block at a time."""

import csv
import io
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice

import polars as pl

from duelrank.errors import InputError
from duelrank.events.columns import Column
from duelrank.readers.formats.text import BLOCK_LINES
from duelrank.readers.tables import TITLE_ROWS, IsHeader, Rows, Table, counting, filled, listed

SEPARATORS = ",\t;|"
BLOCK_CELLS = 1 << 23
HEADER_BYTES = 1 << 17  # of a line, among which the header is sought
CELL_BYTES = 1 << 24  # A quote that is open for longer than this was never closed.
_COMPRESSED = (b"x\x01", b"x^", b"x\x9c", b"x\xda", b"\x1f\x8b", b"(\xb5/\xfd")  # to polars


def delimited_table(first: bytes, blocks: Iterator[bytes], is_header: IsHeader) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), 4 * CELL_BYTES))
    top = list(islice(io.BytesIO(first), TITLE_ROWS))
    header, separator, above = _find_header(top, is_header)
    body = chain([first[sum(map(len, top[:above])) :]], blocks)

    def read(wanted: Mapping[str, int]) -> Iterator[Rows]:
        line, rest = above + 1, b""
        for given in _narrowed(filter(None, body), len(wanted)):
            block, rest = rest + given, b""
            frame = _regular(block, separator, wanted)
            if frame is not None:
                columns = {name: frame[str(number)] for name, number in wanted.items()}
                yield Rows(columns, len(frame), counting("line", line))
                line += len(frame)
            else:
                rows, line, rest = _irregular(block, separator, wanted, line, last=False)
                yield rows
        if rest:
            yield _irregular(rest, separator, wanted, line, last=True)[0]

    return Table(header, read, "delimited")


def _narrowed(blocks: Iterator[bytes], columns: int) -> Iterator[bytes]:
    """Halve blocks until their cells are few enough, as even a blank line has them all."""
    for block in blocks:
        crowded = columns * BLOCK_LINES > BLOCK_CELLS and columns * block.count(b"\n") > BLOCK_CELLS
        if crowded:
            middle = (block.rfind(b"\n", 0, len(block) // 2) + 1) or block.find(b"\n") + 1
            yield from _narrowed(iter([block[:middle], block[middle:]]), columns)
        else:
            yield block


def _find_header(top: list[bytes], is_header: IsHeader) -> tuple[list[str], str, int]:
    """The header, the separator, and the number of lines before the first row."""
    lines, tried = [line[:HEADER_BYTES].decode(errors="replace") for line in top], []
    for start in range(len(lines)):
        for separator in SEPARATORS:
            reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
            with suppress(csv.Error):
                row = next(reader)
                tried.append((row, separator, start + reader.line_num))
                if len(row) > 1 and is_header(row):
                    return tried[-1]
    if not any(filled(row) for row, _, _ in tried):
        raise InputError(f"there is no header in the first {TITLE_ROWS} lines")
    return max(tried, key=lambda each: filled(each[0]))


def _regular(block: bytes, separator: str, wanted: Mapping[str, int]) -> pl.DataFrame | None:
    """Parse a block in which each line is one well-formed row; None for any other."""
    quoted = b'"' in block
    if quoted and (block.count(b'"') % 2 or f'{separator} "'.encode() in block):
        return None
    numbers = sorted(set(wanted.values()))
    if block.startswith(_COMPRESSED):
        return None
    try:
        frame = pl.read_csv(
            block,
            has_header=False,
            separator=separator,
            quote_char='"' if quoted else None,
            schema={str(number): pl.String for number in range(numbers[-1] + 1)},
            columns=numbers,
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
        )
    except (pl.exceptions.PolarsError, OSError):
        return None
    if quoted and len(frame) != block.count(b"\n"):
        return None
    return frame


def _irregular(
    block: bytes, separator: str, wanted: Mapping[str, int], line: int, last: bool
) -> tuple[Rows, int, bytes]:
    """Parse a block row by row. Also gives the next line's number, and an unfinished last row."""
    lines = io.StringIO(block.decode(errors="surrogateescape")).readlines()
    cells: dict[str, list[str | None]] = {field: [] for field in wanted}
    starts: list[int] = []
    faults: dict[int, str] = {}

    def add(row: list[str]) -> None:
        starts.append(line + done)
        for field, number in wanted.items():
            cells[field].append(row[number] if number < len(row) else None)

    done, rest = 0, b""
    while done < len(lines) and not rest:
        start = done
        remaining = (lines[k] for k in range(start, len(lines)))
        reader = csv.reader(remaining, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                add(row)
                done = start + reader.line_num
        except csv.Error as error:
            if "end of data" in str(error) and not last:
                rest = "".join(lines[done:]).encode(errors="surrogateescape")
                if len(rest) <= CELL_BYTES:
                    break
                rest = b""
            if lines[done].count('"') % 2 or "limit" in str(error):
                faults[len(starts)] = "a quote is opened and never closed"
                add([])
            else:  # Text follows a closing quote, as in `"Doc" Holliday`.
                add(_loosely(lines[done], separator))
            done += 1
    columns = {name: _column(texts) for name, texts in cells.items()}
    return Rows(columns, len(starts), listed("line", starts), faults), line + done, rest


def _column(texts: list[str | None]) -> Column:
    try:
        return pl.Series(texts, dtype=pl.String)
    except UnicodeError:  # An invalid byte spoils only its own cell.
        return texts


def _loosely(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
