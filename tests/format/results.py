"""What a board with line-ups holds, as plain values that any release can be compared with."""

from collections import Counter

from duelrank.events.tallies import SCORES
from duelrank.storage.config import spelled_out
from duelrank.storage.replica import read_ledger
from tests.format.contents import BOARD, plain

PLACES = [[1, 2], [2, 1], [1, 1], [1, 1]]  # by outcome


def results(tallies):
    """Which side comes first is the ledger's choice unless the event said, so go by name."""
    rows = [] if tallies.lineups is None else tallies.lineups.to_dicts()
    for row in tallies.rows.to_dicts():
        outcome, scores = row.pop("outcome"), [row.pop(name, None) for name in SCORES]
        shape = {"teams": [[row.pop("a")], [row.pop("b")]], "places": PLACES[outcome]}
        scores = None if None in scores else scores
        rows.append(row | shape | {"both_bad": outcome == 3, "scores": scores})
    weights = Counter()
    for row in rows:
        teams = [tuple(sorted(tallies.items[k] for k in team)) for team in row.pop("teams")]
        scores = row.pop("scores", None) or [None] * len(teams)
        sides = list(zip(teams, row.pop("places"), scores, strict=True))
        if not row.get("sided"):
            if teams[0] > teams[1]:
                row |= {k: -v for k, v in row.items() if k.startswith("feature:") and v}
            sides.sort()
        weight = row.pop("weight")
        weights[("sides", tuple(sides)), *sorted((k, v) for k, v in row.items() if v)] += weight
    return sorted((dict(key, weight=weight) for key, weight in weights.items() if weight), key=repr)


def stored(store):
    ledger = read_ledger(store, BOARD)
    names, config = ledger.names.values, plain(spelled_out(store.config(BOARD)))
    del config["id"], config["format"]  # A restore renews one, and a later release the other.
    return plain(
        {
            "config": config,
            "alias_order": list(config["views"]["default"]["aliases"]),
            "positions": store.positions(BOARD),
            "dead_letters": store.dead_letters(BOARD),
            "declared": sorted(names.gather(ledger.declared)),
            "erased": sorted(ledger.erased),
            "details": sorted(
                (row | {"item": names[row["item"]]} for row in ledger.item_details.to_dicts()),
                key=repr,
            ),
            "ids": ledger.snapshot().ids.tolist(),
            "repeats": ledger.repeats,
            "overflow": ledger.overflow,
            "unmatched": ledger.unmatched,
            "horizon": ledger.horizon,
            "results": results(ledger.tallies()),
        }
    )
