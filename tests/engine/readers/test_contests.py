"""Tables with a row or a cell for each participant, PrefLib's orders, and doubles."""

import json
import random
import re
from unittest.mock import patch

import pandas as pd
import polars as pl
import pytest

import duelrank
from duelrank.errors import InputError, OptionError
from duelrank.options import BoardSettings, StreamOptions, ViewOptions
from duelrank.readers import files, records
from duelrank.readers.account import Notes
from duelrank.readers.fixtures import Fixtures
from duelrank.readers.options import ReadOptions
from duelrank.readers.sources import read
from duelrank.readers.stream import Stream
from tests.engine.events.test_lineups import tabled

RACES = "race,position,driver\n1,2,bo\n2,1,cy\n1,1,ana\n2,DNF,ana\n1,2,cy\n2,,bo\n2,DNS,di\n"
TASKS = "task,model,score\nmath,ana,0.5\nmath,bo,0.7\nmath,cy,0.6\ncode,ana,9\ncode,bo,8\n"
RANKED = "match,team,player,rank,win\n1,x,ana,1500,1\n1,x,bo,1400,1\n1,y,cy,1200,0\n"
FOUR = "player1,player2,player3,player4,score1,score2\nana,bo,cy,di,10,5\n"
GOALS = {"a_score": "score1", "b_score": "score2"}
PREFLIB = "# DATA TYPE: toi\n# NUMBER VOTERS: 6\n" + "".join(
    f"# ALTERNATIVE NAME {k}: {name}\n" for k, name in enumerate(["ana", "bo: b", "cy", "ana"], 1)
)


def shown(row):
    """Such as `ana > bo = cy+di | ed`, where the unplaced come after the bar."""
    if "teams" not in row:
        return f"{row['a']} > {row['b']}" if not row["outcome"] else f"{row['a']} = {row['b']}"
    places = {}
    for team, place in zip(row["teams"], row["places"], strict=True):
        places.setdefault(place, []).append("+".join(sorted(team)))
    below = sorted(places.pop(None, []))
    order = " > ".join(" = ".join(sorted(places[place])) for place in sorted(places))
    return " | ".join([order, *below])


@pytest.fixture
def orders(file):
    def orders(data, **options):
        return sorted(map(shown, tabled(file(data) if isinstance(data, str) else data, **options)))

    return orders


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (RACES, {}, ["ana > bo = cy", "cy | ana | bo"]),
        (
            RACES + "race,position,driver\n,,\n3,,ana\n3,,bo\n4,1,ana\n",
            {},
            ["ana > bo = cy", "cy | ana | bo"],
        ),
        (RACES, {"only": {"race": 1}}, ["ana > bo = cy"]),
        ("game,player,place\n1,ana,1st\n1,bo,T2\n1,cy,=2\n1,di,10.\n", {}, ["ana > bo = cy > di"]),
        ("game,player,rank\n1,ana,0\n1,bo,1\n2,bo,0\n2,cy,1\n", {}, ["ana > bo", "bo > cy"]),
        (TASKS, {}, ["ana > bo", "bo > cy > ana"]),
        (TASKS + "code,cy,\n", {}, ["ana > bo", "bo > cy > ana"]),
        (TASKS + "Average,ana,4\ncode,Total,17\n```\n", {}, ["ana > bo", "bo > cy > ana"]),
        (TASKS + "Code.,cy,7\n", {"case": "merge"}, ["ana > bo > cy", "bo > cy > ana"]),
        (TASKS, {"better": "lower"}, ["ana > cy > bo", "bo > ana"]),
        (TASKS, {"lower": ["code"]}, ["bo > ana", "bo > cy > ana"]),
        (
            "race,runner,time\n1,ana,1:00:02\n1,bo,59:58.5\n1,cy,\n1,di,DQ\n",
            {"better": "lower"},
            ["bo > ana | cy | di"],
        ),
        (
            "match,team,player,place\n1,x,ana,2\n1,y,bo,1\n1,x,cy,2\n1,,di,3\n1,,ed,3\n",
            {},
            ["bo > ana+cy > di = ed"],
        ),
        ("match,team,player,won\n1,x,ana,no\n1,x,bo,no\n1,y,cy,yes\n", {}, ["cy > ana+bo"]),
        ("race,team,driver,place\n1,x,ana,1\n1,y,bo,2\n1,x,cy,3\n", {}, ["ana > bo > cy"]),
        (
            "match,team,player,score\n1,x,ana,3\n1,x,bo,4\n1,y,cy,6\n",
            {"column": {"team": "team"}},
            ["ana+bo > cy"],
        ),
        ("match,team,points\n1,ana,1\n1,bo,3\n", {}, ["bo > ana"]),
        (
            "season,race,driver,place\n1,Spa,ana,1\n1,Spa,bo,2\n2,Spa,cy,1\n2,Spa,di,2\n",
            {},
            ["ana > bo", "cy > di"],
        ),
        (
            "x,y,who,at\n1,1,ana,1\n1,1,bo,2\n1,2,bo,1\n1,2,ana,2\n",
            {"column": {"contest": ["x", "y"], "item": "who", "place": "at"}},
            ["ana > bo", "bo > ana"],
        ),
        (
            "model,org,math,code,Average\nana,x,0.5,90%,1\nbo,y,0.7,80%,3\ncy,z,0.6,-,2\n",
            {},
            ["ana > bo", "bo > cy > ana"],
        ),
        ("task,ana,bo,cy\nmath,0.5,0.7,0.6\ncode,9,8,\n", {}, ["ana > bo", "bo > cy > ana"]),
        (
            "who,Spa,Monza\nana,1,DNF\nbo,2,1\ncy,3,\n",
            {"better": "lower", "column": {"item": "who"}},
            ["ana > bo > cy", "bo > ana"],
        ),
        (
            "model,math,math_stderr,code,Hub ❤️,Avg. Score\nana,.7,.01,.5,3,.1\nbo,.6,.02,.4,9,.2\n",
            {},
            ["ana > bo"] * 2,
        ),
        ("dataset,n_samples,ana,bo\niris,150,.9,.8\n", {}, ["ana > bo"]),
        (TASKS + "Mean,ana,4\nMean,bo,5\ncode,mean,1\n", {}, ["ana > bo > mean", "bo > cy > ana"]),
        (
            "task,model,metric,value\nt,ana,acc,9\nt,bo,acc,8\nt,ana,acc_stderr,1\nt,bo,acc_stderr,2\n",
            {},
            ["ana > bo"],
        ),
        (
            "| Model | x | y |\n|---|---|---|\n| ana | **7.5** | 1.5 |\n| bo | 6.5† | **2.5** |\n",
            {},
            ["ana > bo", "bo > ana"],
        ),
        ("prompt,model,score\n1,ana,9\n1,bo,\n1,cy,2\n", {}, ["ana > cy"]),
        *[
            (
                f"race,{part},runner,place\n1,2001,ana,1\n1,2001,bo,2\n1,2002,cy,1\n1,2002,di,2\n",
                {},
                ["ana > bo", "cy > di"],
            )
            for part in ("heat", "date", "gender")
        ],
        (
            "race,gender,runner,place\n1,f,ana,1\n1,m,bo,2\n1,m,cy,3\n1,f,di,4\n",
            {},
            ["ana > bo > cy > di"],
        ),
        (
            "match,team,gender,player,place\n1,x,f,ana,1\n1,x,m,bo,1\n1,y,m,cy,2\n1,y,f,di,2\n",
            {},
            ["ana+bo > cy+di"],
        ),
        ("lobby,player,place,win\n1,ana,1,1\n1,bo,2,0\n1,cy,3,0\n", {}, ["ana > bo > cy"]),
        (RANKED, {"column": {"won": "win"}}, ["ana+bo > cy"]),
        (FOUR, {"column": {"a": "player1", "b": "player2", **GOALS}}, ["ana > bo"]),
        (
            FOUR,
            {"column": {"a": ["player1", "player2"], "b": ["player3", "player4"], **GOALS}},
            ["ana+bo > cy+di"],
        ),
        ("model,ana,bo\nana,,1\nbo,0,\n", {}, ["ana > bo"]),
        (PREFLIB + "3: 2,{1, 4},3\n2: 3,1\n1: 2\n", {}, ["bo: b > ana = ana (4) > cy", "cy > ana"]),
        ("Ranking,2024\nwinner,loser,order\nana,bo,2\n", {}, ["ana > bo"]),
        ('{"order": 1, "games": [{"winner": "ana", "loser": "bo"}]}', {}, ["ana > bo"]),
        ("winner1,winner2,loser1,loser2\nana,bo,cy,\n", {}, ["ana+bo > cy"]),
        ("a1,a2,b1,b2,a_score,b_score\nana,bo,cy,di,3,10\n", {}, ["cy+di > ana+bo"]),
        (
            "winner1_name,winner2_name,loser1_name,loser2_name,loser2_id\nana,bo,cy,,7\n",
            {},
            ["ana+bo > 7+cy"],
        ),
    ],
    ids=lambda each: each[:30] if isinstance(each, str) else "",
)
def test_a_table_gives_its_orders(orders, text, options, expected):
    assert orders(text, **options) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RACES + "1,5,ana\n", "line 9: 'ana' is twice in the contest '1'.*--column contest="),
        (TASKS + "Code,cy,7\n", "'code' and 'Code' are spelled almost alike.*--case"),
        (RACES + "1,soon,di\n", "line 9: a place must be a number"),
        (RACES + "1,0,di\n", "line 9: a place of 0"),
        (RACES + "1,4,\n", "line 9: driver is missing"),
        (RACES + ",4,di\n", "line 9: race is missing"),
        (RACES + "1,4,di, Jr.\n", "line 9: the row has more cells"),
        *[
            (
                TASKS.replace("score", name),
                f"less of '{re.escape(name)}' may be better.*--better lower",
            )
            for name in ("time", "val_loss", "errorRate", "RMSE", "Latency (ms)")
        ],
        (TASKS.replace("code", "perplexity"), "less of 'perplexity'.*--lower NAME"),
        ("model,math,WER\nana,0.5,0.1\nbo,0.7,0.2\n", "less of 'WER'"),
        ("model,math,WER (clean)\nana,0.5,0.1\nbo,0.7,0.2\n", "less of 'WER .clean"),
        ("race,runner,score\n1,ana,20:01\n1,bo,21:30\n", "less of 'score'"),
        (RANKED, "'rank' and 'win' give different orders.*--column won=win"),
        (FOUR, "'player3' may be a further player"),
        ("winner,winner_partner,loser,loser_partner\nana,bo,cy,di\n", "Repeat --column winner="),
        ("model,math,code\nana,1,2\nbo,2,1\n", "places, times or scores.*--better"),
        ("driver,Spa,Monza\nana,71.5,80.1\nbo,72.5,79\n", "places, times or scores.*--better"),
        ("model,x,y\nana,.5,1\nbo,.7,2\ncy,oops,3\n", "line 4, column 'x': a score must be"),
        ("match,team,player,score\n1,x,ana,3\n1,x,bo,4\n1,y,cy,6\n", "--column team=team"),
        ("prompt,model,position,score\n1,ana,1,5\n1,bo,2,9\n1,cy,3,2\n", "--column score=score"),
        ("race,driver,place,feature:x\n1,ana,1,1\n1,bo,2,1\n", "features are for two sides"),
        ("race,driver,place,tag:x\n1,ana,1,u\n1,bo,2,v\n", "line 3: 'tag:x' differs within"),
        (PREFLIB + "6: 1,9\n", "line 7: alternative 9 has no"),
        (PREFLIB + "6: 1,{2\n", "line 7: .* is not a count and an order"),
        (PREFLIB + "6: 1,2,1\n", "line 7: 'ana' is in the event twice"),
        (PREFLIB + "5: 1,2\n", "cut short"),
        (PREFLIB.replace("toi", "wmd"), "holds no orders"),
    ],
    ids=lambda each: each[-30:],
)
def test_a_doubt_or_a_fault_stops_with_its_place(orders, text, message):
    with pytest.raises(InputError, match=message):
        orders(text)


def test_winners_without_a_team_are_said_to_tie(caplog):
    with caplog.at_level("INFO", "duelrank.readers"):
        ranking = duelrank.rank(pl.DataFrame({"match": 1, "player": [*"xyz"], "win": [1, 1, 0]}))
    assert ranking.table["ties"].to_list() == [1, 1, 0]
    assert "read as tied; if they are a team" in caplog.text


def test_a_gap_is_not_taken_for_the_best_time(orders):
    with pytest.raises(InputError, match="line 3: a gap to the winner"):
        orders("race,driver,time\n1,ana,1:37:33.5\n1,bo,+5.6\n", better="lower")


def test_rows_in_any_order_and_any_block_by_every_route(orders, file):
    rows = [
        {"lobby": k, "team": place, "player": f"p{(k + 2 * place + member) % 11}", "place": place}
        for k in range(30)
        for place in (1, 2, 3)
        for member in (0, 1)
    ]
    events = [
        {"order": [[row["player"] for row in rows[k + j : k + j + 2]] for j in (0, 2, 4)]}
        for k in range(0, len(rows), 6)
    ]
    random.Random(0).shuffle(rows)
    frame = pl.DataFrame(rows)
    with patch.object(files, "BLOCK_BYTES", 256), patch.object(records, "BATCH_RECORDS", 7):
        for data in (
            rows,
            frame,
            frame.lazy(),
            pd.DataFrame(rows),
            frame.write_csv(),
            json.dumps(rows),
        ):
            assert orders(data) == orders(events)


def test_a_contest_has_what_its_rows_share(file):
    text = "race,date,horse,place,weight,time\n1,,ana,1,55,61.2\n1,1970-01-02,bo,2,57,62.0\n"
    assert tabled(file(text)) == [{"a": "ana", "b": "bo", "outcome": 0, "time": 86_400}]


def test_a_contest_is_a_context_only_where_events_share_it(file):
    assert not any("context" in row for row in tabled(file(TASKS)))
    runs = [("math", 1), ("math", 2), ("code", 1)]
    text = "task,seed,model,score\n" + "".join(f"{t},{s},ana,2\n{t},{s},bo,1\n" for t, s in runs)
    math = tabled([{"order": ["x", "y"], "context": "math"}])[0]["context"]
    assert [row.get("context") for row in tabled(file(text))] == [math, math, None]


@pytest.mark.parametrize(
    ("text", "options", "scores"),
    [
        ("match,player,score\n1,ana,7\n1,bo,13\n", {}, (13, 7)),
        ("match,player,score\n1,ana,70\n1,bo,68\n", {"better": "lower"}, (-68, -70)),
        ("match,player,place,score\n1,ana,2,7\n1,bo,1,13\n", {}, (13, 7)),
    ],
)
def test_two_sides_keep_their_scores(file, text, options, scores):
    [row] = tabled(file(text), **options)
    assert (row["a"], row["a_score"], row["b_score"]) == ("bo", *scores)


def test_a_stream_has_no_rows_of_participants():
    with pytest.raises(OptionError, match="send each as one event"):
        Stream(StreamOptions(column={"contest": "race"}))


@pytest.mark.parametrize(
    ("pattern", "events", "members", "unplaced"),
    [
        ("doubles/*.csv", 6_631, 4 * 6_631, 0),  # One more has the same id for two unnamed players.
        ("races/nascar*", 36, 36 * 43, 0),
        (
            "races/Formula1*",
            22,
            440,
            49,
        ),  # In three races, the only non-finisher is simply the last.
        ("ballots/netflix.soc", 588, 588 * 4, 0),
        ("ballots/cities.soi", 392, 392 * 6, 0),
        ("ballots/skaters.toc", 9, 9 * 30, 0),
    ],
)
def test_public_line_ups_need_no_flags(data, pattern, events, members, unplaced):
    rows = [(row, row.get("weight", 1)) for row in tabled(sorted(data.glob(pattern)))]
    assert sum(weight for _, weight in rows) == events
    assert sum(weight * sum(map(len, row["teams"])) for row, weight in rows) == members
    assert sum(row["places"].count(None) for row, _ in rows) == unplaced


@pytest.mark.parametrize(
    ("path", "first"),
    [
        ("football/results.csv", (0, 0)),
        ("premier-league/Premier_1993-1994.csv", (0, 3)),
        ("exports/nfl_games.csv", (48, 0)),
        ("exports/en.1.json", (0, 3)),
    ],
)
def test_public_scores_are_kept(data, path, first):
    scores = [(row["a_score"], row["b_score"]) for row in tabled(data / path)]
    assert scores[0] == first


def fixtures_of(data):
    fixtures, notes = Fixtures(), Notes()
    batches = read(
        data, ReadOptions(), BoardSettings(), ViewOptions(), notes=notes, fixtures=fixtures
    )
    return sum(each.size for each in batches), fixtures.frame().rows(), notes.skipped.total()


def test_the_unplayed_rows_of_a_file(file):
    text = (
        "date,home,away,home_score,away_score,neutral\n1970-01-01,ana,bo,1,0,false\n"
        "2100-01-01,bo,cy,,,false\n2100-01-02,cy,ana,0,0,true\n,ana,cy,NA,NA,\n2100-01-03,ana,,,,\n"
    )
    expected = [
        (["bo"], ["cy"], 4_102_444_800, 1),
        (["cy"], ["ana"], 4_102_531_200, 0),
        (["ana"], ["cy"], None, 1),
    ]
    assert fixtures_of(file(text)) == (1, expected, 4)
    assert fixtures_of(file(RACES))[1] == []


def test_unplayed_teams_and_dicts_keep_their_order():
    events = [
        {"a": ["ana", "bo"], "b": "cy", "features": {"rest": 2}},
        {"winner": "ana", "loser": "bo"},
        {"a": "di", "b": "ana"},
    ]
    expected = [(["ana", "bo"], ["cy"], None, 2), (["di"], ["ana"], None, 0)]
    assert fixtures_of(events) == (1, expected, 2)
