import logging

import pytest

from duelrank.errors import InputError, OptionError

EXPECTED = {"oak>elm": 1, "ash>elm": 1, "ash=oak": 1}


@pytest.mark.parametrize(
    ("header", "won", "lost", "tied"),
    [
        ("a,b,winner", "A", "b", "draw"),
        ("a,b,winner", "oak", "ash", "tie"),
        ("Model A,Model B,Winner", "model_a", "model_b", "tie (bothbad)"),
        ("left,right,winner", "left", "right", "tie"),
        ("player1,player2,result", "player1", "player2", "tie"),
        ("HomeTeam,AwayTeam,FTR", "H", "A", "D"),
        ("home,away,result", "10-9", "0:2", "1 - 1"),
        ("home_team,away_team,home_score,away_score", "10,9", "0,2", "1,1.0"),
        ("home,away,winner,home_goals,away_goals", "oak,1,0", "ash,0,1", ",0,0"),
        ("White,Black,Result", "1-0", "0-1", "1/2-1/2"),
        ("a,b,wins_a,wins_b,ties", "1,0,0", "0,1,", "0,0,1"),
    ],
)
def test_layouts_need_no_flags(results, file, header, won, lost, tied):
    assert results(file(f"{header}\noak,elm,{won}\nelm,ash,{lost}\noak,ash,{tied}\n")) == EXPECTED


def test_names_beat_ids_and_counts_weigh(results, file):
    path = file("winner_id,winner_name,loser_id,loser_name,count\n1,oak,2,elm,3\n2,elm,1,oak,0\n")
    assert results(path) == {"oak>elm": 3}


def test_a_flag_marks_ties_between_a_winner_and_a_loser(results, file):
    assert results(file("winner,loser,draw\na,b,yes\na,b,no\n")) == {"a=b": 1, "a>b": 1}
    assert results(file("winner,loser,draw\na,b,1\na,b,128\n")) == {"a>b": 2}


def test_home_has_the_advantage_except_on_neutral_ground(rows, file):
    path = file("home,away,result,neutral\noak,elm,H,FALSE\noak,elm,H,True\noak,elm,H,\n")
    assert [row["feature:advantage"] for row in rows(path)] == [1, 0, 1]


def test_an_unknown_layout_lists_the_columns_and_the_flag_maps_them(rows, file):
    path = file("Mandante;Visitante;GM;GV;Estádio;Dias\noak;elm;0;2;Sul;1,5\n")
    with pytest.raises(InputError, match=r"'Mandante', 'Visitante'.*--column"):
        rows(path)
    column = {"a": "mandante", "b": "Visitante", "a_score": "GM", "b_score": "GV"}
    column |= {"tag:ground": "Estádio", "feature:rest": "Dias"}
    expected = {"a": "oak", "b": "elm", "outcome": 1, "tag:ground": "Sul", "feature:rest": 1.5}
    expected |= {"a_score": 0, "b_score": 2}
    assert rows(path, column=column) == [expected]
    with pytest.raises(OptionError, match="'wieght' is not a field"):
        rows(path, column=column | {"wieght": "Dias"})
    with pytest.raises(InputError, match="'Peso' is not among"):
        rows(path, column=column | {"weight": "Peso"})


def test_a_view_names_its_tags_and_features(rows, file):
    path = file("winner,loser,Kind,gap,other\noak,elm,code,2,x\n")
    [row] = rows(path, view={"where": {"kind": "code"}, "features": ["gap"]})
    assert row == {"a": "oak", "b": "elm", "outcome": 0, "tag:kind": "code", "feature:gap": 2}


def test_a_field_can_be_left_unread(results, file):
    assert results(file("winner,loser,weight\noak,elm,Heavy\n"), column={"weight": ""}) == {
        "oak>elm": 1
    }


def test_the_winner_column_is_read_one_way(results, file):
    assert results(file("a,b,winner\nb,a,a\nc,a,c\n")) == {"a>b": 1, "c>a": 1}
    assert results(file("a,b,winner\nb,a,a\nc,d,b\n")) == {"b>a": 1, "d>c": 1}
    assert results(file("a,b,winner\nB,A,A\n")) == {"A>B": 1}
    with pytest.raises(InputError, match=r"line 2: .*ambiguous"):
        results(file("a,b,winner\nb,a,a\n"))
    with pytest.raises(InputError, match=r"line 3: .*holds items' names"):
        results(file("a,b,winner\noak,elm,oak\noak,elm,a\n"))


def test_words_for_missing_values_are_names(results, file):
    assert results(file("winner,loser\nNA,007\nnull,7\n")) == {"NA>007": 1, "null>7": 1}


def test_names_that_differ_by_case_stop_the_run_even_across_files(results, file):
    paths = [file("a,b,winner\nOak,elm,a\n", "1"), file("a,b,winner\noak,elm,oak\n", "2")]
    with pytest.raises(InputError, match=r"'Oak' and 'oak'.*--case merge.*--case keep"):
        results(paths)
    assert results(paths, case="merge") == {"Oak>elm": 2}
    assert results(paths, case="keep") == {"Oak>elm": 1, "oak>elm": 1}


def test_rows_without_a_comparison_are_counted(results, file, caplog):
    caplog.set_level(logging.INFO, "duelrank.readers")
    body = "oak,elm,1,0,2024-01-31\n\noak,ash,NA,NA,TBD\nelm,oak,,,2999-01-01\noak, oak,1,0,\n"
    assert results(file("home,away,home_score,away_score,date\n" + body)) == {"oak>elm": 1}
    assert "4 rows: 1 blank, 2 without a result, 1 of an item against itself" in caplog.text


@pytest.mark.parametrize(
    ("header", "good", "bad", "cause"),
    [
        ("a,b,winner", "oak,elm,oak", "oak,elm,ash", "winner 'ash' is neither"),
        ("a,b,winner", "oak,elm,a", ",,a", "a is missing"),
        ("winner,loser", "oak,elm", "oak", "loser is missing"),
        ("winner,loser", "oak,elm", "oak," + "x" * 257, "loser .* is over 256"),
        ("winner,loser", "oak,elm", "Smith, J,elm", "the row has more cells"),
        ("winner,loser,note", "oak,elm,", 'oak,elm,"open', "a quote is opened"),
        ("winner,loser,weight", "oak,elm,1", "oak,elm,NaN", "weight must be from"),
        ("winner,loser,weight", "oak,elm,1", "oak,elm,-1", "weight must be from"),
        ("a,b,a_score,b_score", "oak,elm,1,0", "oak,elm,1,", "one of the two scores"),
        ("a,b,a_score,b_score", "oak,elm,1,0", "oak,elm,x,y", "a_score must be a number"),
        ("a,b,a_wins,b_wins", "oak,elm,1,0", "oak,elm,x,0", "a_wins must be a number"),
        ("winner,loser,weight,count", "oak,elm,1,1", "oak,elm,1e9,2", "weight times count"),
        ("winner,loser,date", "oak,elm,2024-01-31", "oak,elm,soon", "time 'soon' is not"),
        ("winner,loser,time", "oak,elm,1", "oak,elm,9700000000000", "time .* future"),
    ],
)
def test_an_unreadable_row_names_its_line_or_is_skipped(results, file, header, good, bad, cause):
    path = file(f"{header}\n{good}\n{bad}\n{good}\n")
    with pytest.raises(InputError, match=f"results.txt, line 3: {cause}"):
        results(path)
    assert results(path, skip_bad=True) == {"oak>elm": 2}


def test_a_date_matters_only_where_it_is_used(rows, file):
    path = file("winner,loser,date\noak,elm,1970-01-02\noak,elm,soon\n")
    assert [row.get("time") for row in rows(path, strict=False)] == [86_400, None]
    with pytest.raises(InputError, match="line 3"):
        rows(path, strict=False, view={"window": "9d"})


@pytest.mark.parametrize(
    "date",
    [
        *("2024-01-31", "20240131", "31/01/2024", "1/31/24", "31.01.2024", "2024/01/31"),
        *("2024.01.31", "31 Jan 2024", '"January 31, 2024"', "45322", "1706659200"),
        *("2024-01-31 01:00:00+01:00", "1/31/2024 12:00 AM", "Wed 31/01/2024", "31-Jan-24"),
    ],
)
def test_date_spellings(rows, file, date):
    assert rows(file(f"winner,loser,date\noak,elm,{date}\n"))[0]["time"] == 1_706_659_200


def test_day_and_month_are_never_guessed(rows, file):
    path = file("winner,loser,date\noak,elm,01/02/1970\n")
    with pytest.raises(InputError, match="--date-order"):
        rows(path)
    assert "time" not in rows(path, strict=False)[0]
    assert rows(path, date_order="mdy")[0]["time"] == 86_400
    assert rows(path, date_order="dmy")[0]["time"] == 31 * 86_400


def test_the_decimal_mark_is_never_guessed(results, file):
    assert results(file("winner;loser;weight\na;b;1.234\na;b;0,5\n")) == {"a>b": 1234.5}
    assert results(file('winner,loser,weight\na,b,"1,234"\na,b,0.5\n')) == {"a>b": 1234.5}
    path = file("winner;loser;weight\na;b;1,234\n")
    with pytest.raises(InputError, match="--decimal"):
        results(path)
    assert results(path, decimal="comma") == {"a>b": 1.234}
