"""A header's guess is borne out by the values, or the run stops and names the flag."""

import io
import json
import zipfile
from datetime import datetime
from uuid import UUID

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import duelrank
from duelrank.errors import InputError
from duelrank.readers import files

SCORED = "date,team1,team2,score1,score2\n"


def notes(data, **options):
    return " ".join(duelrank.rank(data, intervals=False, **options).summary["notes"])


def test_a_weight_class_is_no_weight(results, file):
    path = file("weight,winner,loser\n141,oak,elm\n141,ash,oak\n285,fir,yew\n")
    with pytest.raises(InputError, match=r"weight classes.*--column weight="):
        results(path)
    assert sum(results(path, column={"weight": ""}).values()) == 3
    assert sum(results(path, column={"weight": "weight"}).values()) == 567
    assert results(file("weight,winner,loser\n141,a,b\n77,c,a\n90,b,c\n"))["c>a"] == 77


def test_one_id_on_different_results_stops_a_file(results, file):
    path = file("event_id,winner,loser\n9,oak,elm\n9,ash,fir\n9,oak,ash\n")
    for skip_bad in (False, True):
        with pytest.raises(InputError, match=r"line 3: the event_id '9'.*--column event_id="):
            results(path, skip_bad=skip_bad)
    assert len(results(path, column={"event_id": ""})) == 3
    events = pl.read_csv(path).to_dicts()
    assert "different results share an event_id" in notes(events)


def test_a_winner_decides_beside_scores(results, file):
    path = file("home,away,home_score,away_score,winner\noak,elm,2,2,elm\noak,ash,0,1,\n")
    assert results(path) == {"elm>oak": 1, "ash>oak": 1}
    assert results(file("home,away,hg,ag,winner\noak,elm,2,1,HOME_TEAM\n")) == {"oak>elm": 1}


def test_spaces_do_not_make_items(results, file):
    paths = [file("winner,loser\nOld  Oak,elm\n", "1")]
    paths.append(file("a,b,winner\nOld\xa0Oak,elm,Old Oak\nOld Oak,elm,Old Oak\n", "2"))
    assert results(paths) == {"Old  Oak>elm": 3}
    assert results(paths[::-1]) == {"Old Oak>elm": 3}
    assert "only in their spaces" in notes(paths)
    assert results(file("winner,loser\n" + "oak,elm\n" * 9 + "oak\0\0,elm\n")) == {"oak>elm": 10}


def test_namesakes_are_told_apart_by_their_ids(results, file):
    path = file("winner_id,winner_name,loser_id,loser_name\n1,Al,2,Bo\n2,Bo,3,Al\n1,Al,3,Al\n")
    assert results(path) == {"Al>Bo": 1, "Bo>Al (3)": 1, "Al>Al (3)": 1}
    assert "second id" in notes(path)
    assert len(duelrank.rank(path, column={"winner": "winner_name", "loser": "loser_name"})) == 2
    entries = file("winner_id,winner_name,loser_id,loser_name\n1,Al,2,Bo\n3,Al,4,Bo\n")
    assert results(entries) == {"Al>Bo": 2}


@pytest.mark.parametrize("keep", [{}, {"keep": []}])
def test_a_goalless_game_in_the_future_is_unplayed(file, keep):
    path = file(SCORED + "2020-01-01,oak,elm,0,0\n2020-01-02,oak,ash,1,0\n2999-01-01,elm,ash,0,0\n")
    summary = duelrank.rank(path, **keep).summary
    assert summary["events"] == 2
    assert "Skipped 1 row: 1 without a result." in summary["notes"]


def test_a_bye_is_no_item_unless_it_wins(results, file):
    path = file("winner,loser\noak,Bye\noak,elm\n")
    assert results(path) == {"oak>elm": 1}
    assert "1 against a bye" in notes(path)
    assert len(results(file("winner,loser\nhello,bye\nbye,ciao\n"))) == 2


def test_minus_one_is_a_score_only_among_other_negative_ones(results, file):
    path = file("a,b,a_score,b_score\noak,elm,2,1\nelm,oak,0,-1\n")
    with pytest.raises(InputError, match=r"line 3: .*disqualification.*--column a_score"):
        results(path)
    assert results(path, skip_bad=True) == {"oak>elm": 1}
    assert len(results(path, column={"a_score": "a_score", "b_score": "b_score"})) == 2
    for scores in ("oak,elm,-4,-1\n", "oak,elm,-1,1\n"):
        assert results(file("a,b,a_score,b_score\n" + scores)) == {"elm>oak": 1}


def test_a_game_listed_from_both_sides_stops_the_run(results, file):
    games = ["5,oak,elm,3,1", "5,elm,oak,1,3", "6,elm,ash,2,2", "6,ash,elm,2,2"]
    path = file("\n".join(["game_id,team1,team2,score1,score2", *games]))
    with pytest.raises(InputError, match=r"two rows.*--column event_id=game_id"):
        results(path)
    assert duelrank.rank(path, column={"event_id": "game_id"}).summary["events"] == 2
    assert duelrank.rank(path, column={"event_id": ""}).summary["events"] == 4
    assert results(file("a,b,winner\nx,y,a\ny,x,b\nx,z,a\nz,x,b\n")) == {"x>y": 2, "x>z": 2}


@pytest.mark.parametrize("size", [40, 1 << 20])
def test_pgn_reads_no_tags_in_comments_and_trusts_no_contradiction(
    results, file, monkeypatch, size
):
    monkeypatch.setattr(files, "BLOCK_BYTES", size)
    game = '[White "oak"]\n[Black "elm"]\n[Result "1-0"]\n\n1. e4 {}\n\n'
    quoted = '{ as in\n[White "ash"]\n[Black "fir"]\n[Result "0-1"]\n0-1 } 1-0 ; 0-1'
    path = file(game.format(quoted) + game.format("0-1 {resigns}"))
    with pytest.raises(
        InputError, match="line 11: the tag Result is 1-0, but the moves end in 0-1"
    ):
        results(path)
    assert results(path, skip_bad=True) == {"oak>elm": 1}


def test_unknown_labels_ask_for_their_meaning_and_cannot_be_skipped_wholesale(results, file):
    path = file("R,B,Winner\noak,elm,Red\nelm,ash,Blue\noak,ash,Draw\noak,ash,NC\n")
    column = {"a": "R", "b": "B"}
    with pytest.raises(InputError, match=r"most rows, 3 of 4.*--label 'Red=a'"):
        results(path, column=column, skip_bad=True)
    label = {"Red": "a", "blue": "b", "NC": "skip"}
    assert results(path, column=column, label=label) == {"oak>elm": 1, "ash>elm": 1, "ash=oak": 1}


def test_a_filter_leaves_rows_out_and_says_so(results, file):
    path = file("Mode,winner,loser\nblitz,oak,elm\nrapid,elm,\nbullet,ash,elm\n")
    assert results(path, only={"mode": ["blitz", "bullet"]}) == {"oak>elm": 1, "ash>elm": 1}
    assert "2 left out by --only" in notes(path, only={"mode": "blitz"})
    assert results(path, only={"mode": "daily"}) == {}
    with pytest.raises(InputError, match="'mood' is not among"):
        results(path, only={"mood": "blitz"})


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            ",oak,elm,ash\noak,-,2,0\nelm,1,-,\nash,0,3,-\n",
            {"oak>elm": 2, "elm>oak": 1, "ash>elm": 3},
        ),
        ('{"chosen_model": "oak", "rejected_model": "elm"}', {"oak>elm": 1}),
        ("candidate_chosen,candidate_not_chosen\noak,elm\n", {"oak>elm": 1}),
        ("Season,WTeamID,WScore,LTeamID,LScore\n2024,11,70,12,60\n", {"11>12": 1}),
        (
            "generator_1,generator_2,preference\nx,y,1\nx,y,2\nx,y,0\n",
            {"x>y": 1, "y>x": 1, "x=y": 1},
        ),
        (
            "model_1,model_2,g1_winner,g2_winner\nx,y,model_2,model_2\nx,y,model_1,model_2\n",
            {"y>x": 1, "x=y": 1},
        ),
        (
            '{"name": "Cup", "rounds": [{"name": "1", "matches": '
            '[{"team1": "oak", "team2": "elm", "score": {"ft": [0, 1]}}]}]}',
            {"elm>oak": 1},
        ),
        ('{"winner": "oak", "loser": "elm", "weight": "1.5", "wait": NaN}', {"oak>elm": 1.5}),
        ("winner,loser\nx^2,elm\n", {"x^2>elm": 1}),
    ],
    ids=range(9),
)
def test_further_layouts_need_no_flags(results, file, content, expected):
    assert results(file(content)) == expected


def test_a_preference_of_0_or_1_is_not_guessed(results, file):
    path = file("model_1,model_2,preference\nx,y,0\nx,y,1\n")
    with pytest.raises(InputError, match="--label 0=tie"):
        results(path)
    assert results(path, label={0: "a", 1: "b"}) == {"x>y": 1, "y>x": 1}


@pytest.mark.parametrize(
    ("header", "lacking"),
    [("model_a,model_b,note", "winner, or a score"), ("winner,x", "loser"), ("home,result", "b")],
)
def test_a_layout_that_lacks_a_field_says_which(results, file, header, lacking):
    with pytest.raises(InputError, match=f"but {lacking}.* is missing"):
        results(file(f"{header}\n1,2\n"))


@pytest.mark.parametrize("form", [list, pl.DataFrame, pd.DataFrame])
def test_a_path_leads_into_any_nested_source(results, form):
    data = form([{"game": {"sides": [{"id": "oak"}, {"id": "elm"}]}, "goals": [0, 1]}])
    column = {"a": "game.sides.0.id", "b": "game.sides.1.id"}
    column |= {"a_score": "goals.0", "b_score": "goals.1"}
    assert results(data, column=column) == {"elm>oak": 1}
    with pytest.raises(InputError, match=r"no row has 'goals\.2'"):
        results(data, column=column | {"b_score": "goals.2"})


def test_a_log_of_changes_is_read_as_a_stream_reads_it(results):
    row = {"winner": "oak", "loser": "elm"}
    log = [{"after": row}, {"op": "u", "before": row, "after": {"winner": "elm", "loser": "oak"}}]
    assert results(log, column={"event": "after", "previous": "before"}) == {
        "oak>elm": 0,
        "elm>oak": 1,
    }


def test_a_count_is_read_wherever_it_first_appears(results):
    events = [{"winner": "oak", "loser": "elm"}] * 300 + [
        {"winner": "oak", "loser": "elm", "count": 9}
    ]
    assert results(events) == results(events[::-1]) == {"oak>elm": 309}


def test_a_blank_does_not_give_a_tag_a_point():
    frame = pd.DataFrame({"winner": "oak", "loser": "elm", "year": [2024, None]})
    assert duelrank.rank(frame, where={"year": "2024"}).summary["events"] == 1


@pytest.mark.parametrize("time", ["30 Jan 2024 7:00:00 PM GMT-5", "2024-01-31 02:00 UTC+02:00"])
def test_an_offset_from_gmt_is_as_written(rows, file, time):
    assert rows(file(f"winner,loser,time\noak,elm,{time}\n"))[0]["time"] == 1_706_659_200


@pytest.mark.parametrize("zone", ["+05:30", None])
def test_parquet_with_an_offset_a_uuid_and_a_map(rows, file, zone):
    table = {
        "winner": pa.array([UUID(int=1).bytes], pa.uuid()),
        "loser": ["elm"],
        "time": pa.array([86_400_000], pa.timestamp("ms", zone)),
        "unused": pa.array([datetime(2024, 1, 1)], pa.timestamp("us", zone)),
        "tags": pa.array([[("kind", "code")]], pa.map_(pa.string(), pa.string())),
    }
    pq.write_table(pa.table(table), buffer := io.BytesIO())
    expected = {"a": str(UUID(int=1)), "b": "elm", "outcome": 0, "time": 86_400, "tag:kind": "code"}
    assert rows(file(buffer.getvalue())) == [expected]


def test_a_newer_formula_error_spoils_only_its_row(results, file):
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([["winner", "loser", "weight", "note"], *[["oak", "elm"]] * 3]):
            sheet.write_row(row, 0, cells)
        for cell in "D2", "C3":
            sheet.write_formula(cell, "=A1:A9", None, "#NUM!")
    with zipfile.ZipFile(buffer) as old, zipfile.ZipFile(spilled := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"#NUM!", b"#SPILL!"))
    with pytest.raises(InputError, match="row 3: 'weight' holds a formula's error"):
        results(path := file(spilled.getvalue()))
    assert results(path, skip_bad=True) == {"oak>elm": 2}


@pytest.mark.parametrize("column", [{}, {"time": "date", "voter": "judge"}])
@pytest.mark.parametrize("date", ["01/02/2024", "soon", "2999-01-01", "99999999", "1e400"])
def test_a_detail_that_the_view_does_not_need_never_stops_it(file, date, column):
    row = {"winner": "oak", "loser": "elm", "date": date, "judge": "x" * 300, "task": "\0"}
    for content in (pl.DataFrame([row]).write_csv(), json.dumps(row | {"judge": [1], "task": [1]})):
        summary = duelrank.rank(file(content), column=column).summary
        assert summary["events"] == 1
        assert "Rows count without a time where it cannot be read." in summary["notes"]


def test_a_boards_notes_add_up_what_was_skipped(file):
    board, path = duelrank.Board(), file("winner,loser\noak,elm\noak,oak\n\n")
    board.add(path)
    board.refit()
    board.add(file("winner,loser\noak,oak\n"))
    assert "Skipped 2 rows: 2 of an item against itself." in board.refit().summary["notes"]


@pytest.mark.parametrize(
    ("name", "first", "second", "ties"),
    [("annotations.json", 584, 205, 16), ("pairwise-judgments.jsonl", 56, 12, 12)],
)
def test_judges_exports(rows, data, name, first, second, ties):
    outcomes = [row["outcome"] for row in rows(data / "exports" / name)]
    assert [outcomes.count(each) for each in range(3)] == [first, second, ties]


def test_a_season_inside_an_object(data):
    ranking = duelrank.rank(data / "exports/en.1.json", intervals=False)
    assert (ranking.summary["events"], len(ranking)) == (380, 20)


def test_a_record_of_another_shape_is_never_taken_for_a_blank_one(results, file):
    lines = ['{"winner": "oak", "loser": "elm"}', '{"winner": null, "note": ""}', "{}"]
    assert results(file("\n".join(lines))) == {"oak>elm": 1}
    other = '{"match": {"won": "elm", "lost": "oak"}}'
    with pytest.raises(InputError, match="line 4: an event needs a, b and winner"):
        results(file("\n".join([*lines, other])))
    table = file('{"white": "oak", "black": "elm", "result": "1-0"}\n' + other)
    assert "Skipped 1 row: 1 without a result." in duelrank.rank(table).summary["notes"]


def test_a_flood_of_tag_names_displaces_none_that_the_board_has(monkeypatch):
    win = {"winner": "oak", "loser": "elm"}
    rare = win | {"tags": {"rare": "x"}}
    flood = [win | {"tags": {f"t{number}": "x"}} for number in range(2_000)]
    board = duelrank.Board(where={"rare": "x"})
    board.add(rare)
    board.add([*flood, rare])
    assert board.refit().summary["events"] == 2
    monkeypatch.setattr("duelrank.readers.records.BATCH_RECORDS", 2_001)
    ranking = duelrank.rank([rare, *flood, *flood, rare], where={"rare": "x"})
    assert ranking.summary["events"] == 2


def test_one_header_is_read_as_each_call_asks(results):
    games = [{"a": "oak", "b": "elm", "winner": "red", "n": 3}]
    assert results(games, label={"red": "a"}) == {"oak>elm": 1}
    assert results(games, label={"red": "b"}) == {"elm>oak": 1}
    assert results(games, label={"red": "b"}, column={"count": "n"}) == {"elm>oak": 3}
    assert results(games, label={"red": "b"}, only={"n": 4}) == {}


def test_a_missing_or_respelled_id_makes_no_namesake(results, file):
    header = "winner_name,loser_name,winner_id,loser_id\n"
    for again in ("NA", "nan", "2.0"):
        games = file(f"{header}oak,elm,1,2\nelm,oak,{again},1\n")
        assert results(games) == {"oak>elm": 1, "elm>oak": 1}


def test_a_code_for_the_winning_side_is_not_taken_for_a_team_with_that_number(results, file):
    games = file(
        "home,away,home_score,away_score,winner\n7,1,3,0,1\n7,8,2,0,1\n2,8,0,1,2\n8,7,0,1,2\n"
    )
    assert results(games) == {"7>1": 1, "7>8": 2, "8>2": 1}


@pytest.mark.parametrize("keep", [{}, {"keep": []}])
@pytest.mark.parametrize(("age", "items"), [(21.4, 2), (17.4, 3), ("", 3)])
def test_a_new_id_is_the_same_person_if_the_ages_agree(file, keep, age, items):
    header = "tourney_date,winner_name,loser_name,winner_id,loser_id,winner_age,loser_age\n"
    first = file(header + "20190107,Al,Bo,1,2,17.3,30\n", "first.csv")
    later = file(header + f"20230206,Bo,Al,2,3,34,{age}\n", "later.csv")
    assert len(duelrank.rank([first, later], **keep)) == items


@pytest.mark.parametrize("wrong", ["20230229", "20241301", "20240100", "20240431"])
def test_a_date_in_digits_must_be_in_the_calendar(rows, file, wrong):
    games = "winner,loser,date\noak,elm,20240229\noak,elm,19691231\noak,elm,\n"
    assert [row.get("time") for row in rows(file(games))] == [1_709_164_800, -86_400, None]
    with pytest.raises(InputError, match=f"line 5: time '{wrong}' is not a date"):
        rows(file(f"{games}oak,elm,{wrong}\n"))
