"""The cells and sentences that every display of a ranking document shares."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from duelrank.errors import printable
from duelrank.options import POINTS

Row = Mapping[str, Any]


def percent(probability: float) -> str:
    """Never rounds a doubt to 0% or 100%."""
    if 0 < probability < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= probability < 1 else f"{probability:.0%}"


def amount(count: float) -> str:
    return f"{count:,.0f}" if count == int(count) else f"{count:,.1f}"


def _ranks(row: Row) -> str:
    best, worst = row["best_rank"], row["worst_rank"]
    return f"{best:,}" if best == worst else f"{best:,}-{worst:,}"


def _span(document: Row) -> str:
    first, last = (
        (document.get("span") or {}).get("first"),
        (document.get("span") or {}).get("last"),
    )
    if last is None:
        return ""
    return (
        f", up to {last}"
        if not first
        else f", on {last}"
        if first == last
        else f", {first} to {last}"
    )


def _effect(value: float, se: float | None) -> str:
    """For one unit of the feature, to the digits that its error leaves meaning."""

    def figure(unit: float) -> str:
        size = se or abs(value) / 10
        digits = max(1 - math.floor(math.log10(unit * size)), 0) if size > 1e-12 else 0
        error = "" if se is None else f" (se {unit * se:.{digits}f})"
        return f"{unit * value:+z.{digits}f}{error}"

    return f"{figure(POINTS)} in rating points, {figure(1)} in score"


def comparison(a: str, b: str, found: Row) -> list[str]:
    """What `Ranking.compare` found, in sentences."""
    gap, reach = POINTS * found["difference"], 1.96 * POINTS * found["se"]
    tie = f", a tie {percent(found['p_tie'])}" * (found["p_tie"] > 0)
    lines = [
        f"{a} is {abs(gap):.0f} ±{reach:.0f} rating points {'below' if gap < 0 else 'above'} {b}, "
        f"and {percent(found['p_better'])} likely to be the better.",
        f"In their next game: {a} wins {percent(found['p_win'])}{tie}, "
        f"{b} wins {percent(found['p_loss'])}.",
    ]
    return [printable(line) for line in lines]


def fragility(found: Row, k: int) -> str:
    """What `Board.fragility` found, in a sentence."""
    if found["events"] is None:
        return f"No set of events was found whose removal changes the top {k}."
    return printable(
        f"Without {found['events']:,} of the events, {found['leaves']} leaves the top {k} "
        f"and {found['enters']} enters."
    )


def grid(document: Row) -> dict[str, list[str]]:
    """Each column's cells, by its heading. Columns without any value are left out."""
    columns: list[tuple[str, str, Callable[[Row], str]]] = [
        ("#", "item", lambda row: "-" if row["rank"] is None else f"{row['rank']:,}"),
        ("item", "item", lambda row: printable(row["item"])),
        ("rating", "rating", lambda row: f"{row['rating']:z.0f}" + "?" * row["provisional"]),
        ("95%", "rating_high", lambda row: f"±{row['rating_high'] - row['rating']:.0f}"),
        ("ranks", "best_rank", _ranks),
        (f"in top {document['top']['k']}", "p_top", lambda row: percent(row["p_top"])),
        ("won", "wins", lambda row: amount(row["wins"])),
        ("lost", "losses", lambda row: amount(row["losses"])),
        ("tied", "ties", lambda row: amount(row["ties"])),
    ]
    items = document["items"]
    return {
        heading: ["" if row.get(needed) is None else cell(row) for row in items]
        for heading, needed, cell in columns
        if any(row.get(needed) is not None for row in items)
    }


def remarks(document: Row) -> list[str]:
    """What goes under the table: the totals, how sure the top is, the effects and the notes."""
    top, lines = document["top"], []
    totals = (
        f"{amount(document['events'])} events, {document['item_count']:,} items{_span(document)}."
    )
    if top.get("probability") is not None and top.get("separation") is not None:
        state = "settled" if top["settled"] else "not settled"
        chance = percent(top["probability"] or 1e-9)  # Sampling can miss a chance, not rule it out.
        totals += f" The top {top['k']} is {state}: {chance} likely to be right."
    lines.append(totals)
    fit = document.get("fit") or {}
    for name, effect in fit.get("effects", {}).items():
        lines.append(f"Effect of {name}: {_effect(effect['value'], effect['se'])}.")
    if ties := fit.get("ties"):
        lines.append(f"Equals tie {percent(1 / (1 + 2 * math.exp(-ties['value'])))} of the time.")
    if drift := fit.get("drift"):
        lines.append(
            f"Ratings are as of the end, and wander by {drift['points']:,.0f} points a year."
        )
    if any(row["provisional"] for row in document["items"]):
        lines.append("? marks a provisional rating, with too few results to say much.")
    return [printable(line) for line in [*lines, *document["notes"]]]
