import gzip
import io
import json
import time

import polars as pl
import pytest
import xlsxwriter

import duelrank
from duelrank.errors import InputError
from duelrank.readers import files
from duelrank.readers.stream import Stream

CSV = "a,b,winner\nCuraçao,São Tomé,a\nSão Tomé,Réunion,tie\nRéunion,Curaçao,b\n"
EXPECTED = {"Curaçao>São Tomé": 1, "Réunion=São Tomé": 1, "Curaçao>Réunion": 1}
FRAME = pl.read_csv(CSV.encode())
RECORDS = FRAME.to_dicts()


def parquet():
    FRAME.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def workbook(**sheets):
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows, 2):
                sheet.write_row(number, 1, row)
    return buffer.getvalue()


FORMS = {
    "tabs": CSV.replace(",", "\t"),
    "semicolons under a title": "sep=;\nResults, 2024\n\n" + CSV.replace(",", ";"),
    "windows": "\ufeff" + CSV.replace("\n", "\r\n"),
    "old mac": CSV.replace("\n", "\r").rstrip(),
    "quoted": FRAME.write_csv(quote_style="always"),
    "quoted after spaces": FRAME.write_csv(quote_style="always").replace(",", ", "),
    "ragged": CSV.replace("tie\n", 'tie,,5" tall\n,,\n \n'),
    "decomposed": CSV.replace("é", "e\u0301", 1),
    "utf-16": CSV.encode("utf-16"),
    "utf-16 without a mark": CSV.encode("utf-16-le"),
    "cp1252": CSV.encode("cp1252"),
    "a stray byte in an unused cell": CSV.encode().replace(b"tie", b"tie,\xa0"),
    "a damaged letter in an unused cell": CSV.encode().replace(b"tie", b"tie,caf\xe9", 1),
    "a cell that declares an encoding": CSV.replace("tie", "tie,<meta charset=koi8-r>"),
    "gzip": gzip.compress(CSV.encode()),
    "json lines": FRAME.write_ndjson(),
    "json array": FRAME.write_json(),
    "indented json": json.dumps(RECORDS, indent=2),
    "indented objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "json table": json.dumps([{**row, "judge": "u", "x": float("nan")} for row in RECORDS]),
    "parquet": parquet(),
    "gzipped parquet": gzip.compress(parquet()),
    "workbook": workbook(notes=[["Read me"]], games=[["Title"], FRAME.columns, *FRAME.rows()]),
    "pgn": "".join(
        f'[White "{a}"]\n[Black "{b}"]\n[Result "{result}"]\n\n1. e4 {{\n[%clk 0:01] }} *\n\n'
        for (a, b, _), result in zip(FRAME.rows(), ("1-0", "1/2-1/2", "0-1"), strict=True)
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_results_whatever_the_file_is_called(results, file, form):
    assert results(file(FORMS[form], "results [1].dat")) == EXPECTED


@pytest.mark.parametrize("size", [31, 32, 33, 47, 64])
def test_blocks_may_end_anywhere(results, file, monkeypatch, size):
    monkeypatch.setattr(files, "BLOCK_BYTES", size)
    body = 'oak,elm,a,"one\r\ntwo, ""three""\r\n"\r\nélm,oak,b,\r\n' * 9
    path = file("a,b,winner,note\r\n" + body + "oak,elm,ash,\r\n")
    with pytest.raises(InputError, match="line 38:"):
        results(path)
    assert results(path, skip_bad=True) == {"oak>elm": 9, "oak>élm": 9}


def test_json_lines_give_what_the_service_gives(rows, file):
    events = [
        {"a": " oak", "b": 7, "winner": "B", "event_id": 1, "time": 1.5, "id": [1]},
        {"winner": "oak", "loser": "elm", "retract": True, "voter": 3, "tags": {"n": 1.0}},
        {"left": "oak", "right": "elm", "winner": "oak", "weight": 2, "features": {"f": -1}},
    ]
    lines = [json.dumps(event).encode() for event in events]
    assert rows(file(b"\n".join(lines))) == rows(Stream().read(lines, time.time()).tallies)


def test_bad_json_names_its_line_and_spares_its_neighbours(results, file):
    good = '{"winner": "oak", "loser": "elm"}\n'
    path = file(good + '{"winner": "oak", "loser": "oak"}\n\n{"winner": \n' + good)
    with pytest.raises(InputError, match="line 4: not a JSON event"):
        results(path)
    assert results(path, skip_bad=True) == {"oak>elm": 2}
    assert results(file(good[9:] + good), skip_bad=True) == {"oak>elm": 1}


def test_a_workbook_names_its_rows_and_asks_which_sheet(results, file):
    header = ["a", "b", "winner"]
    path = file(workbook(one=[header, [7, "007", "a"]], two=[header, ["oak", "elm", "ash"]]))
    with pytest.raises(InputError, match=r"'one', 'two'.*--sheet"):
        results(path)
    assert results(path, sheet="one") == {"7>007": 1}
    with pytest.raises(InputError, match="sheet 'two', row 4"):
        results(path, sheet="two")


def test_pgn_skips_unfinished_games_and_keeps_a_known_year(rows, file):
    game = '[Date "2024.??.??"]\n[White "\\"Doc\\" H"]\n[Black "elm"]\n[Result "{}"]\n'
    [row] = rows(file(game.format("*") + game.format("1-0")))
    assert row.pop("time") == 1_704_067_200
    assert row == {"a": '"Doc" H', "b": "elm", "outcome": 0, "feature:advantage": 1}


@pytest.mark.parametrize(
    "content",
    [
        b"",
        FORMS["gzip"][:-12],
        FORMS["parquet"][:-12],
        FORMS["workbook"][:-99],
        FORMS["json array"][:-1],
        FORMS["json array"][:-9],
        '[{"a":' + "[" * 100_000,
        bytes(range(256)),
    ],
    ids=range(8),
)
def test_a_damaged_file_is_refused_by_name(results, file, content):
    with pytest.raises(InputError, match=r"results\.txt: "):
        results(file(content), skip_bad=True)


def test_a_missing_file_and_a_folder_are_refused(results, tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match=path.name):
            results(path)


@pytest.mark.parametrize("field", ["weight", "feature:length"])
def test_a_formula_error_does_not_pass_for_a_blank(tmp_path, field):
    with xlsxwriter.Workbook(path := tmp_path / "votes.xlsx") as book:
        sheet = book.add_worksheet("Votes")
        sheet.write_row("B3", ["winner", "loser", field, "note"])
        for row in "B4", "B5", "B6":
            sheet.write_row(row, ["oak", "elm"])
        sheet.write_formula("E4", "=1/0", None, "#DIV/0!")
        sheet.write_formula("D5", "=1/0", None, "#DIV/0!")
    with pytest.raises(InputError, match=f"row 5: '{field}' holds a formula's error"):
        duelrank.rank(path)
    assert duelrank.rank(path, skip_bad=True).summary["events"] == 2
