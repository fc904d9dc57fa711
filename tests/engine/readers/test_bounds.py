"""Small files that unpack to a great deal are read, or refused, under a cap on memory."""

import gzip
import io
import json
import subprocess
import sys
import zipfile

import polars as pl
import pytest
import xlsxwriter

CAP = 600 << 20  # over what the process has once it has read a small file
CHILD = """
import json, re, resource, sys
from pathlib import Path
from duelrank.errors import InputError
from duelrank.options import BoardSettings, ViewOptions
from duelrank.readers.options import ReadOptions
from duelrank.readers.sources import read

def outcome(path):
    try:
        batches = read(path, ReadOptions(), BoardSettings(), ViewOptions())
        return sum(len(each.rows) for each in batches)
    except InputError as error:
        return str(error)

folder = Path(sys.argv[1])
for path in folder.glob("small*"):
    outcome(path)
used = int(re.search(r"VmData:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) << 10
resource.setrlimit(resource.RLIMIT_DATA, (used + int(sys.argv[2]),) * 2)
print(json.dumps({path.name: outcome(path) for path in folder.iterdir()}))
"""
EVENT = b'{"winner": "oak", "loser": "elm"}'


def packed(start, filling, mebibytes, end=b""):
    """A gzip file may have many members, so a large one takes no time to make."""
    return (
        gzip.compress(start) + gzip.compress(filling * (1 << 20)) * mebibytes + gzip.compress(end)
    )


def workbook(*cells):
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["winner", "loser"])
        sheet.write_row(1, 0, ["oak", "elm"])
        for cell in cells:
            sheet.write(*cell)
    return buffer.getvalue()


def padded_workbook():
    with zipfile.ZipFile(buffer := io.BytesIO(workbook()), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet2.xml", b" " * (80 << 20))
    return buffer.getvalue()


def parquet(text):
    pl.DataFrame({"winner": [text], "loser": "elm"}).write_parquet(
        buffer := io.BytesIO(), statistics=False
    )
    return buffer.getvalue()


CASES = {
    "small csv": (lambda: b"winner,loser\noak,elm\n", 1),
    "small workbook": (workbook, 1),
    "small parquet": (lambda: parquet("oak"), 1),
    "one line": (lambda: packed(b"", b"x", 950), "line 1 is over 64 MiB"),
    "one cell": (lambda: packed(b"winner,loser\noak,", b"x", 950), "line 2 is over 64 MiB"),
    "one event": (lambda: packed(b'{"winner": "', b"x", 950), "line 1 is over 64 MiB"),
    "one element": (lambda: packed(b'[{"winner": "', b"x", 950), "over 64 MiB"),
    "blank rows": (lambda: packed(b"winner,loser\n", b"\n", 62, b"oak,elm\n"), 1),
    "wide blank rows": (lambda: packed(b"x" + b",y" * 1500 + b"\n", b"\n", 62), "no known layout"),
    "blank lines": (lambda: packed(EVENT, b"\n", 20, EVENT), 2),
    "blank elements": (lambda: packed(b"[" + EVENT, b" ", 100, b"]"), 1),
    "only blanks": (lambda: packed(b"", b"\n", 62), "empty"),
    "gzipped parquet": (lambda: packed(b"PAR1", b"x", 950), "unpacks to over"),
    "gzipped workbook": (lambda: packed(b"PK\x03\x04", b"x", 950), "unpacks to over"),
    "parquet": (lambda: parquet("x" * (80 << 20)), "unpacks to over"),
    "padded workbook": (padded_workbook, "unpacks to over"),
    "far cell": (lambda: workbook(("XFD1048576", "x")), "reaches to XFD1048576"),
    "one long text": (
        lambda: workbook(*((row, 2, "x" * 32_000) for row in range(30_000))),
        "unpacks to over",
    ),
}


@pytest.mark.skipif(sys.platform != "linux", reason="The cap is Linux's.")
def test_no_small_file_takes_much_memory(tmp_path):
    for name, (content, _) in CASES.items():
        (tmp_path / name).write_bytes(content())
    found = json.loads(subprocess.check_output([sys.executable, "-c", CHILD, tmp_path, str(CAP)]))
    for name, (_, expected) in CASES.items():
        assert (
            expected in str(found[name]) if isinstance(expected, str) else found[name] == expected
        )
