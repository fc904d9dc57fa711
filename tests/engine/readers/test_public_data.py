import json

import polars as pl
import pytest

import duelrank


@pytest.mark.parametrize(
    ("pattern", "events", "items", "ties"),
    [
        ("football/results.csv", 49_520, 337, 11_258),
        ("llmfao/crowd-comparisons.csv", 8_931, 59, 3_471),
        ("tennis/*.csv", 11_712, 727, 0),  # Two players have two ids each.
        ("challengers/*.csv", 10_663, 1_353, 0),  # So have three of these.
        ("chess/*.pgn", 126, 36, 42),
        ("premier-league/*1993*", 462, 22, 142),
        ("premier-league/*2004*", 380, 20, 110),
        ("classics/baseball.csv", 273, 7, 0),
    ],
)
def test_results_files_give_their_counts(data, pattern, events, items, ties):
    ranking = duelrank.rank(sorted(data.glob(pattern)), intervals=False)
    assert (ranking.summary["events"], len(ranking)) == (events, items)
    assert ranking.table["ties"].sum() == 2 * ties


def test_dates_and_voters_are_found(rows, data):
    assert rows(data / "tennis/atp_matches_2024.csv")[0]["time"] == 1_704_067_200
    assert rows(data / "premier-league/Premier_1993-1994.csv")[0]["time"] == 745_286_400
    assert rows(data / "llmfao/crowd-comparisons.csv")[0]["voter"] == "58"


def test_the_arenas_counts(data):
    arena = json.loads((data / "arena/chatbotarena_20240814.json").read_text())
    pairs = zip(arena["X"], arena["Y"], strict=True)
    counts = [[arena["models"][i], arena["models"][j], *y] for (i, j), y in pairs]
    frame = pl.DataFrame(counts, ["a", "b", "a_wins", "b_wins", "ties", "both_bad"], orient="row")
    ranking = duelrank.rank(frame, intervals=False)
    assert (ranking.summary["events"], len(ranking)) == (1_670_250, 129)
