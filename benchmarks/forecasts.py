"""Week-ahead forecasts of real matches, and style control against arena-rank.

Each method's settings are chosen on one stretch of matches and judged on the later ones.
"""

import re
from collections import Counter, defaultdict
from functools import partial
from itertools import product

import numpy as np
import polars as pl
from openskill.models import BradleyTerryFull
from scipy.special import expit, logit

import duelrank
from benchmarks import arena_rank
from benchmarks.measure import DATA, QUICK, report

FEATURES = ["advantage", "experience"]


def football():
    points = (pl.col("home_score") - pl.col("away_score")).sign() / 2 + 0.5
    matches = pl.read_csv(DATA / "football" / "results.csv", try_parse_dates=True).select(
        a="home_team", b="away_team", points=points, time="date", advantage=1.0 - pl.col("neutral")
    )
    return matches.filter(pl.col("time").dt.year() >= 1990)


def tennis(folder="tennis"):
    files = sorted((DATA / folder).glob("*.csv"))
    return (
        pl.concat(pl.read_csv(path, infer_schema=False) for path in files)
        .select(a="winner_name", b="loser_name", time=pl.col("tourney_date").str.to_date("%Y%m%d"))
        .with_columns(points=1.0, advantage=0.0)
        .filter(pl.col("a") != pl.col("b"))
    )


def with_experience(weeks):
    """Add the difference in log(1 + matches played in earlier weeks)."""
    played = Counter()
    for week in weeks:
        a, b = (np.log1p([played[name] for name in week[side]]) for side in "ab")
        yield week.with_columns(experience=a - b)
        played.update([*week["a"], *week["b"]])


def with_duelrank(weeks, start, half_life, prior, features=("advantage",)):
    board = duelrank.Board(half_life=half_life, prior=prior)

    def add(matches):
        winner = pl.col("points").replace_strict({1.0: "a", 0.0: "b", 0.5: "tie"})
        board.add(matches.select("a", "b", "time", winner=winner, features=pl.struct(features)))

    add(pl.concat(weeks[:start]))
    for week in weeks[start:]:
        ranking = board.refit()
        fit, table = ranking.summary["fit"], ranking.table

        def of(side, column, newcomer):
            known = table["item"], table[column]  # noqa: B023
            return week[side].replace_strict(*known, default=newcomer).to_numpy()  # noqa: B023

        margin = of("a", "score", 0.0) - of("b", "score", 0.0)
        margin += sum(week[k].to_numpy() * each["value"] for k, each in fit["effects"].items())
        # Averaging over the errors pulls a forecast towards even, as Glicko's does.
        unknown = table["score"].std() if prior == "auto" else fit["prior"] ** -0.5
        variance = sum(of(side, "se", unknown) ** 2 for side in "ab")
        yield from margin / np.sqrt(1 + np.pi * variance / 8)
        add(week)


def with_elo(weeks, start, k, home):
    scores = defaultdict(float)
    for number, week in enumerate(weeks):
        matches = week.select("a", "b", "advantage", "points").rows()
        if number >= start:
            yield from [scores[a] - scores[b] + home * advantage for a, b, advantage, _ in matches]
        for a, b, advantage, points in matches:
            change = (
                k * np.log(10) / 400 * (points - expit(scores[a] - scores[b] + home * advantage))
            )
            scores[a] += change
            scores[b] -= change


def with_openskill(weeks, start, beta, tau, home):
    model = BradleyTerryFull(beta=beta, tau=tau)
    ratings = defaultdict(model.rating)
    for number, week in enumerate(weeks):
        matches = week.select("a", "b", "advantage", "points").rows()
        if number >= start:
            for a, b, advantage, _ in matches:
                chance = model.predict_win([[ratings[a]], [ratings[b]]])[0]
                yield logit(np.clip(chance, 1e-6, 1 - 1e-6)) + home * advantage
        for a, b, _, points in matches:
            [ratings[a]], [ratings[b]] = model.rate(
                [[ratings[a]], [ratings[b]]], scores=[points, 1 - points]
            )


def log_loss(method, weeks, start, settings):
    margin = np.fromiter(method(weeks, start, **settings), float)
    points = pl.concat(weeks[start:])["points"].to_numpy()
    return float(
        np.mean(points * np.logaddexp(0, -margin) + (1 - points) * np.logaddexp(0, margin))
    )


def contest(name, matches, tuned_from, judged_from, half_lives, priors, homes):
    matches = matches.sort("time", maintain_order=True).with_columns(
        week=pl.col("time").dt.truncate("1w")
    )
    weeks = list(with_experience(matches.partition_by("week")))
    seen = np.cumsum([len(week) for week in weeks]) / len(matches)
    tune, judge = np.searchsorted(seen, [tuned_from, judged_from])
    ours = {"half_life": half_lives, "prior": priors}
    grids = {
        "duelrank, all defaults": (with_duelrank, {"half_life": [None], "prior": ["auto"]}),
        "duelrank, automatic prior": (with_duelrank, ours | {"prior": ["auto"]}),
        "duelrank": (with_duelrank, ours),
        "duelrank, with experience": (partial(with_duelrank, features=FEATURES), ours),
        "Elo": (with_elo, {"k": [12, 16, 20, 24, 32, 40, 48, 64], "home": homes}),
        "openskill": (
            with_openskill,
            {"beta": [4, 8, 12, 18], "tau": [0.08, 0.25, 0.5, 1], "home": homes[::2]},
        ),
    }
    for label, (method, grid) in grids.items():
        choices = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
        best = min(
            choices[: 1 if QUICK else None],
            key=lambda each: log_loss(method, weeks[:judge], tune, each),
        )
        settings = ", ".join(f"{key} {value}" for key, value in best.items())
        loss = f"{log_loss(method, weeks, judge, best):.4f}"
        yield {"data": name, "method": label, "settings": settings, "log loss": loss}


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
    style_control()
    rows = [
        *contest(
            "football",
            football(),
            0.7,
            0.85,
            ["3y", "4y", "6y"],
            [0.1, 0.3, 1],
            [0.3, 0.4, 0.5, 0.6, 0.7],
        ),
        *contest("tennis", tennis(), 0.35, 0.6, ["180d", "270d", "1y"], [0.7, 1, 2, 4], [0]),
        *contest(
            "challengers", tennis("challengers"), 0.35, 0.6, ["180d", "1y"], [0.7, 1, 2, 4], [0]
        ),
    ]
    report("Week-ahead log loss", rows)


if __name__ == "__main__":
    main()
