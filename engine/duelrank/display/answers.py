"""Histories, forecasts, backtests and teams, as cells and sentences."""

from collections.abc import Sequence
from datetime import datetime, time

from duelrank.display.cells import Row, amount, percent
from duelrank.errors import printable
from duelrank.options import POINTS

Columns = dict[str, list[str]]
POINTS_SHOWN = 20  # of one item's history, in a terminal
JOINER = " + "  # between a team's members


def team(side: str | Sequence[str]) -> str:
    return side if isinstance(side, str) else JOINER.join(side)


def moments(times: Sequence[datetime | None]) -> list[str | None]:
    """As dates where all are midnights."""
    dates = all(each.time() == time() for each in times if each)
    return [
        each.isoformat()[: 10 if dates else 19] + "Z" * (not dates) if each else None
        for each in times
    ]


def history(rows: Sequence[Row]) -> Columns:
    """Evenly thinned, but for each item's first, last and highest rating."""
    shown: list[Row] = []
    for item in dict.fromkeys(row["item"] for row in rows):
        own = [row for row in rows if row["item"] == item]
        places = {k * (len(own) - 1) // (POINTS_SHOWN - 1) for k in range(POINTS_SHOWN)}
        peak = max(own, key=lambda row: row["rating"])
        shown += [row for k, row in enumerate(own) if k in places or row is peak]
    reach = [row["rating_high"] and row["rating_high"] - row["rating"] for row in shown]
    return {
        "item": [row["item"] for row in shown],
        "time": [row["time"] for row in shown],
        "rating": [f"{row['rating']:z.0f}" for row in shown],
        "95%": ["" if each is None else f"±{each:.0f}" for each in reach],
    }


def forecast(rows: Sequence[Row]) -> tuple[Columns, list[str]]:
    def side(row: Row, name: str) -> str:
        members = [row[name]] if isinstance(row[name], str) else row[name]
        return team([each + "?" * (each in row["unrated"]) for each in members])

    def odds(name: str) -> list[str]:
        return [percent(row[name]) if row[name] else "" for row in rows]

    columns = {
        "time": [row["time"] or "" for row in rows],
        **{name: [side(row, name) for row in rows] for name in "ab"},
        "a wins": odds("p_win"),
        "tie": odds("p_tie"),
        "b wins": odds("p_loss"),
    }
    lines = ["? marks an item without results."] * any(row["unrated"] for row in rows)
    return columns, lines


def backtest(found: Row) -> tuple[Columns, Columns, list[str]]:
    """The scores, the calibration, and what goes under them."""
    elo, span, gap = found["elo"], found["span"], found["difference"]
    both = found, elo
    scores = {
        "method": ["duelrank", "Elo"],
        "log loss": [f"{each['log_loss']:.4f}" for each in both],
        "Brier": [f"{each['brier']:.4f}" for each in both],
        "accuracy": ["" if (a := each["accuracy"]) is None else f"{a:.1%}" for each in both],
    }
    bands = sorted({(band["low"], band["high"]) for each in both for band in each["calibration"]})
    calibration = {"favourite": [f"{100 * low:.0f}-{high:.0%}" for low, high in bands]}
    for prefix, each in (("", found), ("Elo's ", elo)):
        by_band = {(band["low"], band["high"]): band for band in each["calibration"]}
        for name in ("events", "forecast", "observed"):
            cell = amount if name == "events" else "{:.1%}".format
            cells = [cell(by_band[band][name]) if band in by_band else "" for band in bands]
            calibration[prefix + name] = cells
    home = f" and a home advantage of {elo['home']:g}" * bool(elo["home"])
    verdict = (
        f"The log loss is {abs(gap['value']):.4f} {'above' if gap['value'] > 0 else 'below'} Elo's"
    )
    if gap["se"] is not None:
        verdict += f", ±{1.96 * gap['se']:.4f} at 95%"
    lines = [
        f"{amount(found['events'])} events from {span['first']} to {span['last']}, in "
        f"{found['periods']:,} periods of {found['period']}, each forecast from those before it.",
        f"{verdict}; lower is better.",
        f"Elo has K {elo['k']:g}{home}, chosen on earlier events.",
    ]
    if (ties := found["ties"])["observed"]:
        lines.append(
            f"Ties count as half a win. They were {ties['observed']:.1%} of results, "
            f"and {ties['forecast']:.1%} were forecast."
        )
    return scores, calibration, [*lines, *found["notes"]]


def balance(found: Row) -> list[str]:
    teams = found["teams"]
    lines = [f"Team {k}: {team(members)}" for k, members in enumerate(teams, 1)]
    lines.append(
        f"Team 1 is {POINTS * found['difference']:.0f} rating points above team {len(teams)}, "
        f"and {percent(found['p_win'])} likely to beat it."
    )
    if found["unrated"]:
        lines.append(f"Without results, and taken as newcomers: {', '.join(found['unrated'])}.")
    return [printable(line) for line in lines]
