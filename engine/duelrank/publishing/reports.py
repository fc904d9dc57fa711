"""What an edition adds to an answer whose rows are fresher. `reports_at` says how old it is."""

from collections.abc import Collection
from itertools import permutations

import numpy as np

from duelrank.publishing.editions import Edition
from duelrank.publishing.heads import Document, iso
from duelrank.views.rankings.rows import Row

LEADERS = 30  # in the table of matchups
_UNMET = {"wins": 0.0, "losses": 0.0, "ties": 0.0}


def of_item(edition: Edition | None, name: str, hidden: Collection[str]) -> Document:
    """Its record against each opponent, the most played first, and its history."""
    if edition is None:
        return {"opponents": [], "history": [], "reports_at": None}
    met = [row for row in edition.of("opponents", name).to_dicts() if row["opponent"] not in hidden]
    met.sort(key=lambda row: (-row["wins"] - row["losses"] - row["ties"], row["opponent"]))
    history = [row | {"time": iso(row["time"])} for row in edition.of("history", name).to_dicts()]
    return {"opponents": met, "history": history, "reports_at": edition.summary["published_at"]}


def among(edition: Edition | None, leaders: list[Row], link: str) -> Document:
    """For each ordered pair of these rows, its record and the chance that `a` beats `b`."""
    from duelrank.models.links import link_for  # Only this report needs any of the model.

    scores = {row["item"]: row["score"] for row in leaders}
    pairs, records = list(permutations(sorted(scores), 2)), {}
    if edition is not None:
        for name in scores:
            met = edition.of("opponents", name)
            for row in met.filter(met["opponent"].is_in(list(scores))).to_dicts():
                records[name, row.pop("opponent")] = row
    chances = link_for(link).probability(np.array([scores[a] - scores[b] for a, b in pairs]))
    cells = [
        {"a": a, "b": b, "probability": chance, **records.get((a, b), _UNMET)}
        for (a, b), chance in zip(pairs, chances.tolist(), strict=True)
    ]
    written = edition and edition.summary["published_at"]
    return {"items": list(scores), "cells": cells, "reports_at": written}
