"""The sheet of a workbook that holds results, as a table."""

from collections.abc import Iterator, Mapping

import fastexcel
import polars as pl

from duelrank.errors import InputError, quote
from duelrank.readers.formats.archive import checked
from duelrank.readers.tables import TITLE_ROWS, IsHeader, Rows, Table, counting, filled


def workbook_table(content: bytes, sheet: str | None, is_header: IsHeader) -> Table:
    try:
        book = fastexcel.read_excel(checked(content) if content.startswith(b"PK") else content)
        if sheet is not None and sheet not in book.sheet_names:
            names = ", ".join(map(quote, book.sheet_names))
            raise InputError(f"there is no sheet {quote(sheet)}; use --sheet with one of {names}")
        sheets = {
            name: _cells(book, name) for name in (book.sheet_names if sheet is None else [sheet])
        }
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"this is not a workbook that can be read ({cause})") from None
    rows = [
        (name, number, [cell or "" for cell in row])
        for name, (frame, _) in sheets.items()
        for number, row in enumerate(frame.head(TITLE_ROWS).rows(), 1)
    ]
    if not rows:
        raise InputError("the workbook is empty")
    headers = [row for row in rows if is_header(row[2])]
    if len(fitting := dict.fromkeys(name for name, _, _ in headers)) > 1:
        names = ", ".join(map(quote, fitting))
        raise InputError(f"the sheets {names} all hold results; choose one with --sheet")
    name, above, header = headers[0] if headers else max(rows, key=lambda row: filled(row[2]))

    def read(wanted: Mapping[str, int]) -> Iterator[Rows]:
        cells, errors = sheets[name]
        body = cells[above:]
        columns = {key: body.to_series(number) for key, number in wanted.items()}
        spoiled = {
            key: [row - above for row, column in errors if row >= above and column == number]
            for key, number in wanted.items()
        }
        place = counting(f"sheet {quote(name)}, row", above + 1)
        yield Rows(columns, len(body), place, errors=spoiled)

    return Table(header, read)


def _cells(book: fastexcel.ExcelReader, name: str) -> tuple[pl.DataFrame, list[tuple[int, int]]]:
    """A sheet as text, and the row and column of each cell that holds an error."""
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    cells, found = sheet.to_arrow_with_errors()
    return pl.DataFrame(cells), [error.offset_position for error in found.errors] if found else []
