"""Week-ahead forecasts of real matches, and style control against arena-rank.

Each method's settings are chosen on one stretch of matches and judged on the later ones.
`python -m benchmarks.forecasts tennis nfl --method drift` runs only some.
"""

import argparse
import re
from collections import Counter
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import polars as pl
from scipy.special import logit

import duelrank
from benchmarks import arena_rank, raters
from benchmarks.measure import DATA, QUICK, report
from duelrank.events.scores import games_won

FEATURES = ["advantage", "experience"]
POINTS = (pl.col("a_score") - pl.col("b_score")).sign() / 2 + 0.5
AT_HOME = 1.0 - pl.col("neutral")


def football(since=1990):
    matches = pl.read_csv(DATA / "football" / "results.csv", try_parse_dates=True).select(
        a="home_team",
        b="away_team",
        a_score="home_score",
        b_score="away_score",
        time="date",
        advantage=AT_HOME,
    )
    return matches.with_columns(points=POINTS).filter(pl.col("time").dt.year() >= since)


def nfl():
    games = pl.read_csv(
        DATA / "exports" / "nfl_games.csv", try_parse_dates=True, infer_schema_length=None
    )
    return games.select(
        a="team1",
        b="team2",
        a_score="score1",
        b_score="score2",
        time="date",
        advantage=AT_HOME,
        published="elo_prob1",
    ).with_columns(points=POINTS)


def tennis(folder="tennis", a="winner_name", b="loser_name"):
    files = sorted((DATA / folder).glob("*.csv"))
    read = partial(pl.read_csv, infer_schema=False, truncate_ragged_lines=True)
    matches = pl.concat(map(read, files))
    won, lost = (pl.Series(games, nan_to_null=True) for games in games_won(matches["score"]))
    return (
        matches.select(a=a, b=b, time=pl.col("tourney_date").str.to_date("%Y%m%d"))
        .with_columns(a_score=won, b_score=lost, points=1.0, advantage=0.0)
        .filter(pl.col("a") != pl.col("b"))
    )


def doubles():
    a, b = (pl.concat_list(f"{side}1_name", f"{side}2_name") for side in ("winner", "loser"))
    four = pl.concat_list("a", "b").list.drop_nulls().list.n_unique() == 4
    return tennis("doubles", a, b).filter(four)


@dataclass
class Contest:
    """The stretches are shares of the matches. The rest are the settings to choose from."""

    matches: object
    tuned_from: float
    judged_from: float
    half_lives: tuple = ("180d", "1y")
    priors: tuple = (0.7, 1, 2, 4)
    homes: tuple = (0,)
    wanders: tuple = (0.01, 0.04, 0.16)  # kickscore's, like its band of draws
    draw: float = 0.0


HOMES = 0.3, 0.4, 0.5, 0.6, 0.7
CONTESTS = {
    "football": Contest(
        football, 0.7, 0.85, ("3y", "4y", "6y"), (0.1, 0.3, 1), HOMES, (0.003, 0.01, 0.03), 0.38
    ),
    "tennis": Contest(tennis, 0.35, 0.6, ("180d", "270d", "1y")),
    "challengers": Contest(partial(tennis, "challengers"), 0.35, 0.6),
    "nfl": Contest(nfl, 0.7, 0.85, ("180d", "1y"), (1, 2, 4), HOMES, (0.02, 0.06, 0.18), 0.02),
    "doubles": Contest(doubles, 0.4, 0.65, ("1y", "2y")),
}


def with_experience(weeks):
    """Add the difference in log(1 + matches played in earlier weeks)."""
    played = Counter()
    for week in weeks:
        sides = [match[:2] for match in raters.matches_of(week)]
        logs = np.log1p([[[played[name] for name in side] for side in both] for both in sides])
        yield week.with_columns(experience=logs.sum(axis=2) @ [1, -1])
        played.update(name for a, b in sides for name in a + b)


def events_of(matches, features=("advantage",)):
    winner = pl.col("points").replace_strict({1.0: "a", 0.0: "b", 0.5: "tie"})
    return matches.select(
        "a", "b", "a_score", "b_score", "time", winner=winner, features=pl.struct(features)
    )


def with_duelrank(weeks, start, features=("advantage",), **options):
    board = duelrank.Board(**options)
    board.add(events_of(pl.concat(weeks[:start]), features))
    for week in weeks[start:]:
        events = events_of(week, features)
        fixtures = events.select("a", "b", "features", winner=pl.lit(None, pl.String))
        odds = board.forecast(fixtures)
        yield from logit((odds["p_win"] + odds["p_tie"] / 2).to_numpy())
        board.add(events)


def log_loss(method, weeks, start, settings):
    margin = np.fromiter(method(weeks, start, **settings), float)
    points = pl.concat(weeks[start:])["points"].to_numpy()
    return float(
        np.mean(points * np.logaddexp(0, -margin) + (1 - points) * np.logaddexp(0, margin))
    )


def methods(contest, matches):
    """Each with the grid of its settings."""
    ours, homes = {"half_life": contest.half_lives, "prior": contest.priors}, contest.homes
    grids = {
        "duelrank, all defaults": (with_duelrank, {}),
        "duelrank, drift": (with_duelrank, {"drift": ["auto"]}),
        "duelrank, drift and margins": (with_duelrank, {"drift": ["auto"], "margins": [True]}),
        "duelrank, half-life": (with_duelrank, ours | {"prior": ["auto"]}),
        "duelrank, half-life and prior": (with_duelrank, ours),
        "duelrank, half-life and experience": (partial(with_duelrank, features=FEATURES), ours),
        "Elo": (raters.elo, {"k": [6, 8, 12, 16, 20, 24, 32, 40, 48, 64], "home": homes}),
        "openskill": (
            raters.openskill,
            {"beta": [4, 8, 12, 18, 27, 40], "tau": [0.08, 0.25, 0.5, 1], "home": homes[::2]},
        ),
        "Glicko-2": (
            raters.glicko2,
            {
                "deviation": [50, 80, 120, 200, 350],
                "volatility": [0.015, 0.03, 0.06, 0.12],
                "home": homes[::2],
            },
        ),
        "kickscore": (
            raters.kickscore,
            {"spread": [0.1, 0.3, 1], "wander": contest.wanders, "draw": [contest.draw]},
        ),
    }
    if matches["a"].dtype != pl.String:
        del grids["Glicko-2"]  # It has no teams.
    if "published" in matches.columns:
        grids["FiveThirtyEight"] = raters.published, {}
    return grids


def judged(name, wanted):
    contest = CONTESTS[name]
    matches = contest.matches().sort("time", maintain_order=True)
    matches = matches.tail(600) if QUICK else matches
    weeks = matches.with_columns(week=pl.col("time").dt.truncate("1w")).partition_by("week")
    weeks = list(with_experience(weeks))
    seen = np.cumsum([len(week) for week in weeks]) / len(matches)
    tune, judge = np.searchsorted(seen, [contest.tuned_from, contest.judged_from])
    for label, (method, grid) in methods(contest, matches).items():
        if not re.search(wanted, label):
            continue
        choices = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
        best, trial = choices[0], method
        if method is raters.kickscore:  # Weekly refits of every choice would take hours.
            trial = partial(method, every=max((judge - tune) // 10, 1))
        if len(choices) > 1 and not QUICK:
            best = min(choices, key=partial(log_loss, trial, weeks[:judge], tune))
        settings = ", ".join(f"{key} {value}" for key, value in best.items())
        loss = f"{log_loss(method, weeks, judge, best):.4f}"
        yield {"method": label, "settings": settings, "log loss": loss}


STYLE = {
    "tokens": r"\S+",
    "headers": r"^#{1,6} ",
    "bold": r"\*\*[^*\n]+\*\*",
    "lists": r"^\s*(?:[-*+]|\d+\.) ",
}


def llmfao_with_style():
    """The votes, with (a - b) / (a + b) of each count of style in the two answers."""
    answers = pl.read_ndjson(DATA / "llmfao" / "results.jsonl").select("name", "prompt", "result")
    texts = {(name, prompt): text or "" for name, prompt, text in answers.rows()}
    votes = pl.read_csv(DATA / "llmfao" / "crowd-comparisons.csv")
    for feature, pattern in STYLE.items():
        a, b = (
            np.array(
                [
                    len(re.findall(pattern, texts[key], re.M))
                    for key in votes.select(side, "prompt").rows()
                ]
            )
            for side in ("left", "right")
        )
        votes = votes.with_columns(pl.Series(feature, (a - b) / np.maximum(a + b, 1)))
    return votes


def style_control():
    votes = llmfao_with_style()
    ranking = duelrank.rank(votes, features=list(STYLE), prior=0)
    effects = {name: each["value"] for name, each in ranking.summary["fit"]["effects"].items()}
    winner = pl.col("winner").replace({"left": "model_a", "right": "model_b"})
    _, theirs = arena_rank.run(
        votes.select(*effects, model_a="left", model_b="right", winner=winner), features=effects
    )
    difference = ranking.table["score"] - ranking.table["item"].replace_strict(theirs)
    rows = [
        {"what": name, "duelrank": f"{value:.5f}", "arena-rank": f"{theirs[name]:.5f}"}
        for name, value in effects.items()
    ]
    largest = (difference - difference.mean()).abs().max()
    report(f"Style effects on LLMFAO; scores differ by at most {largest:.1g}", rows)


def main():
    parser, names = argparse.ArgumentParser(description=__doc__), ["style", *CONTESTS]
    parser.add_argument("data", nargs="*", default=names, help=", ".join(names))
    parser.add_argument("--method", default="", help="a regular expression for their labels")
    given = parser.parse_args()
    if unknown := set(given.data) - set(names):
        parser.error(f"{', '.join(sorted(unknown))}: choose from {', '.join(names)}")
    for name in given.data:
        if name == "style":
            style_control()
        else:
            report(f"Week-ahead log loss on {name}", list(judged(name, given.method)))


if __name__ == "__main__":
    main()
