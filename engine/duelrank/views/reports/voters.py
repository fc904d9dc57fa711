"""Compare each voter with the consensus, so that an operator knows whom to exclude."""

import polars as pl

from duelrank.views.audits.residuals import Members, Residuals


def judge_voters(voter: pl.Series, residuals: Residuals, names: pl.Series) -> pl.DataFrame:
    """One row a voter, most suspicious first.

    votes      the weight of their events
    infit      their squared surprises over a typical voter's: near 1, and more for a random one
    side_bias  how far they moved from the expected choices to always side a (1) or side b (-1)
    favourite  the item that gained most from them
    …_z        each of those three in standard errors
    """
    p = residuals.p
    sided, points, lean = residuals.side_a()
    variance, misfit, misfit_variance = residuals.surprise()
    rows = pl.DataFrame(
        {
            "voter": voter,
            "votes": residuals.games,
            "variance": variance,
            "misfit": misfit,
            "misfit_variance": misfit_variance,
            "sided": sided,
            "lean": lean,
            "expected": points - lean,  # side a's points
            "lean_variance": sided * p * (1 - p),
        }
    )
    favourites = _favourites(voter, residuals.members)
    favourites = favourites.with_columns(favourite=names.gather(favourites["item"]))
    # A prior makes the fit expect more surprises than its own results hold, from every voter alike.
    typical = 1 + pl.col("misfit").sum() / (pl.col("variance").sum() + 1)
    misfits = (pl.col("misfit") + pl.col("variance")) / typical - pl.col("variance")
    leans, has_sides = pl.col("lean"), pl.col("sided") > 0
    room = pl.when(leans > 0).then(pl.col("sided") - pl.col("expected")).otherwise("expected")
    suspicion = pl.max_horizontal("infit_z", pl.col("side_z").abs(), "favourite_z")
    return (
        rows.group_by("voter")
        .sum()
        .join(favourites, on="voter")
        .select(
            "voter",
            "votes",
            infit=1 + misfits / (pl.col("variance") + 1e-9),
            infit_z=misfits / (pl.col("misfit_variance") + 0.1).sqrt(),
            side_bias=pl.when(has_sides).then(leans / (room + 1e-12)),
            side_z=pl.when(has_sides).then(leans / (pl.col("lean_variance") + 1e-9).sqrt()),
            favourite="favourite",
            favourite_z="favourite_z",
        )
        .sort(suspicion, "voter", descending=[True, False])
    )


def _favourites(voter: pl.Series, members: Members) -> pl.DataFrame:
    columns = {"item": members.item, "excess": members.excess, "variance": members.variance}
    return (
        pl.DataFrame({"voter": voter.gather(members.entry), **columns})
        .group_by("voter", "item")
        .sum()
        # The 1 keeps a single upset from looking like a campaign.
        .select("voter", "item", favourite_z=pl.col("excess") / (pl.col("variance") + 1).sqrt())
        .sort("favourite_z", "item")
        .unique("voter", keep="last")
    )
