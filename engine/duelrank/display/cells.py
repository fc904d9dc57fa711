"""The cells and sentences that every display of a ranking document shares."""

from collections.abc import Callable, Mapping
from typing import Any

from duelrank.errors import printable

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
    totals = f"{amount(document['events'])} events, {document['item_count']:,} items."
    if top.get("probability") is not None and top.get("separation") is not None:
        state = "settled" if top["settled"] else "not settled"
        totals += (
            f" The top {top['k']} is {state}: {percent(top['probability'])} likely to be right."
        )
    lines.append(totals)
    for name, effect in (document.get("fit") or {}).get("effects", {}).items():
        error = "" if effect["se"] is None else f" (se {effect['se']:.3g})"
        lines.append(f"Effect of {name}: {effect['value']:+.3g}{error}.")
    if any(row["provisional"] for row in document["items"]):
        lines.append("? marks a provisional rating, with too few results to say much.")
    return [printable(line) for line in [*lines, *document["notes"]]]
