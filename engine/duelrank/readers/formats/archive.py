"""A workbook's zip archive, checked before its sheets are laid out in memory."""

import io
import re
import zipfile
import zlib
from collections import Counter

from duelrank import limits
from duelrank.errors import InputError
from duelrank.readers.formats.packed import check_unpacked

_ADVICE = "save the results as CSV"
_ERROR = re.compile(rb"(<(?:\w+:)?v>)#[A-Z_]+!(?=</)")  # The library knows only the oldest ones.
_COLUMN, _ROW = re.compile(rb" r=[\"']([A-Z]+)\d"), re.compile(rb" r=[\"'][A-Z]*(\d{1,12})")
_SHARED = re.compile(rb't="s"[^>]{0,200}><(?:\w+:)?v>(\d{1,12})<')


def checked(content: bytes) -> bytes:
    """The same workbook, uncompressed and with each formula's error as #VALUE!."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_unpacked(
                sum(each.file_size for each in archive.infolist()), len(content), _ADVICE
            )
            # Reading stops at the declared size, so a false one is a damaged archive.
            parts = {e.filename: archive.open(e).read(e.file_size + 1) for e in archive.infolist()}
    except (zipfile.BadZipFile, zlib.error, RuntimeError, ValueError) as error:
        raise InputError(f"this is not a workbook that can be read ({error})") from None
    strings = parts.get("xl/sharedStrings.xml", b"")
    lengths = dict(enumerate(map(len, re.split(rb"</(?:\w+:)?si>", strings))))
    text = 0
    with zipfile.ZipFile(plain := io.BytesIO(), "w") as archive:
        for name, part in parts.items():
            if b"sheetData" in part:
                _check_extent(part)
                uses = Counter(_SHARED.findall(part))
                text += sum(lengths.get(int(number), 0) * count for number, count in uses.items())
                check_unpacked(text, len(content), _ADVICE)
            archive.writestr(name, _ERROR.sub(rb"\1#VALUE!", part) if b't="e"' in part else part)
    return plain.getvalue()


def _check_extent(sheet: bytes) -> None:
    """A sheet is held as a full rectangle, however few of its cells are filled."""
    sheet = re.sub(rb"<(?:\w+:)?(?:c|row) [^>]{0,400}/>", b"", sheet)  # Formatted, but empty.
    last = max(set(_COLUMN.findall(sheet)), key=lambda each: (len(each), each), default=b"A")
    columns = sum(26**place * (letter - 64) for place, letter in enumerate(last[:9][::-1]))
    rows = max(map(int, set(_ROW.findall(sheet))), default=1)
    if rows * columns > limits.SHEET_CELLS:
        raise InputError(
            f"a sheet reaches to {last[:9].decode()}{rows}, which is over {limits.SHEET_CELLS:,} "
            f"cells; clear its far cells, or {_ADVICE}"
        )
