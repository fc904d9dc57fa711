"""What a board holds and has published, as plain values that any release can be compared with."""

from collections import Counter

import msgspec

from duelrank.ledger.rollup import rolled_up
from duelrank.options import seconds
from duelrank.publishing import Reader
from duelrank.storage.replica import read_ledger

BOARD = "trees"


def plain(value):
    return msgspec.json.decode(msgspec.json.encode(value))


def horizon(ledger):
    """Format 1's release rolled up by the newest event alone. Later ones may keep more detail."""
    horizon = ledger.details["time"].max() - seconds(ledger.settings.detail_for) + 1
    assert ledger.horizon <= horizon
    return horizon


def tallies(store):
    """As format 1 had them, where only a voter or a feature kept two sides apart.

    Which side of a tally an item is on is the ledger's choice, so put them in name order.
    """
    ledger = read_ledger(store, BOARD)
    held, weights = ledger.tallies(), Counter()
    for row in (
        rolled_up(held.rows, horizon(ledger)).drop("sided", strict=False).iter_rows(named=True)
    ):
        a, b, weight = held.items[row.pop("a")], held.items[row.pop("b")], row.pop("weight")
        if a > b:
            row["outcome"] = {0: 1, 1: 0}.get(row["outcome"], row["outcome"])
            row |= {k: -v for k, v in row.items() if k.startswith("feature:") and v}
        details = [(k, v) for k, v in sorted(row.items()) if v or k == "outcome"]
        side = a > b and any(k == "voter" or k.startswith("feature:") for k, _ in details)
        weights[side, ("a", min(a, b)), ("b", max(a, b)), *details] += weight
    found = [dict(fields, weight=weight) for (_, *fields), weight in weights.items() if weight]
    return sorted(found, key=repr)


def stored(store):
    config, ledger = store.config(BOARD), read_ledger(store, BOARD)
    return plain(
        {
            "settings": config.settings,
            "views": config.views,
            "positions": store.positions(BOARD),
            "dead_letters": store.dead_letters(BOARD),
            "declared": sorted(ledger.names.values.gather(ledger.declared)),
            "unmatched": ledger.unmatched,
            "horizon": horizon(ledger),
            "tallies": tallies(store),
        }
    )


def ranking(store, view):
    page = Reader(store, BOARD, view, operator=True).page(100)
    fields = "item", "rank", "rating", "se", "wins", "losses", "ties"
    rows = [{field: row.get(field) for field in fields} for row in page["items"]]
    return {"events": page["events"], "items": rows}


def reports(store):
    reader = Reader(store, BOARD, "default", operator=True)
    item = reader.item("oak")
    return {
        "opponents": item["opponents"],
        "last_rank": item["history"][-1]["rank"],
        "leaders": reader.matchups(3)["items"],
        "voters": {row["voter"]: row["votes"] for row in reader.voters(100)["voters"]},
    }
