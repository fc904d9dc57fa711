"""Compare each voter with the consensus, so that an operator knows whom to exclude."""

import polars as pl

from duelrank.arrays.compiled import Floats
from duelrank.ledger.ledger import Entries


def judge_voters(voter: pl.Series, entries: Entries, p: Floats, names: pl.Series) -> pl.DataFrame:
    """One row a voter, most suspicious first, given each entry's chance `p` that side a wins.

    votes      the weight of their events
    infit      their squared surprises over what the fit expects: near 1 for a typical voter
    side_bias  how much more often than expected they chose side a, from -1 to 1
    favourite  the item that gained most from them
    …_z        each of those three in standard errors
    """
    wins, losses, ties, both_bad = entries.counts.T
    ties, variance = ties + both_bad, p * (1 - p)
    votes = wins + losses + ties
    rows = pl.DataFrame(
        {
            "voter": voter,
            "a": entries.a,
            "b": entries.b,
            "votes": votes,
            "excess": wins + ties / 2 - votes * p,
            "variance": votes * variance,
            # Squared surprise beyond the expected one is (1 - 2p) times the surprise itself.
            "misfit": (1 - 2 * p) * (wins + ties / 2 - votes * p),
            "misfit_variance": votes * variance * (1 - 2 * p) ** 2,
        }
    )
    favourites = _favourites(rows)
    favourites = favourites.with_columns(favourite=names.gather(favourites["item"]))
    excess, variances = pl.col("excess"), pl.col("variance") + 1e-9
    sided = bool(losses.any())  # With the fields winner and loser, side a always wins.
    suspicion = pl.max_horizontal("infit_z", pl.col("side_z").abs(), "favourite_z")
    return (
        rows.group_by("voter")
        .sum()
        .join(favourites, on="voter")
        .select(
            "voter",
            "votes",
            infit=1 + pl.col("misfit") / variances,
            infit_z=pl.col("misfit") / (pl.col("misfit_variance") + 0.1).sqrt(),
            side_bias=pl.when(sided).then(2 * excess / pl.col("votes")),
            side_z=pl.when(sided).then(excess / variances.sqrt()),
            favourite="favourite",
            favourite_z="favourite_z",
        )
        .sort(suspicion, "voter", descending=[True, False])
    )


def _favourites(rows: pl.DataFrame) -> pl.DataFrame:
    sides = (
        rows.select("voter", "variance", item=side, excess=sign * pl.col("excess"))
        for side, sign in (("a", 1), ("b", -1))
    )
    return (
        pl.concat(sides)
        .group_by("voter", "item")
        .sum()
        # The 1 keeps a single upset from looking like a campaign.
        .select("voter", "item", favourite_z=pl.col("excess") / (pl.col("variance") + 1).sqrt())
        .sort("favourite_z", "item")
        .unique("voter", keep="last")
    )
