"""Reports that read all of a view's tallies: records against opponents, and voters."""

import msgspec
import numpy as np
import polars as pl

from duelrank.fit.models import margins
from duelrank.values import Outcome
from duelrank.views.selection import Selection
from duelrank.views.view import View


def opponents(view: View) -> pl.DataFrame:
    """Columns item, opponent, wins, losses and ties: both directions of every pair that has met."""
    entries = Selection(view.ledger, view.options).select(view.ledger.entries())
    wins, losses, ties, both_bad = entries.counts.T
    names = view.ledger.names
    hidden = names.find(pl.Series(view.options.hidden, dtype=pl.String)).tolist()
    forth = pl.DataFrame(
        {
            "item": entries.a,
            "opponent": entries.b,
            "wins": wins,
            "losses": losses,
            "ties": ties + both_bad,
        }
    ).filter(
        entries.counts.any(axis=1), ~pl.col("item").is_in(hidden), ~pl.col("opponent").is_in(hidden)
    )
    back = forth.select(item="opponent", opponent="item", wins="losses", losses="wins", ties="ties")
    both = pl.concat([forth, back])
    if not Selection(view.ledger, view.options).plain:
        both = both.group_by("item", "opponent", maintain_order=True).sum()
    return both.with_columns(
        names.values.gather(both[side]).alias(side) for side in ("item", "opponent")
    )


def voters(view: View) -> pl.DataFrame:
    """How each voter compares with the view's last fit, most suspicious first.

    votes      the weight of their events, also where the view excludes them
    infit      their squared surprises over what the fit expects: near 1 for a typical voter
    infit_z    that excess in standard errors; random and contrary voters score high
    side_bias  how much more often than expected they chose side a, from -1 to 1
    side_z     that in standard errors
    favourite  the item that gained most from them, and `favourite_z`, by how many standard errors
    """
    options = msgspec.structs.replace(view.options, exclude_voters=())
    selection = Selection(view.ledger, options)
    entries = selection.select(view.ledger.entries())
    if view.estimate is None or "voter" not in entries.details.columns:
        return pl.DataFrame(schema=_VOTER_SCHEMA)
    entries = entries.filter(entries.details["voter"].is_not_null().to_numpy())
    balance, counts = view.estimate.balance, entries.counts
    scores = np.pad(balance.scores, (0, len(view.ledger.names) - len(balance.scores)))
    shift = np.zeros(0)
    if selection.features and selection.features == view.live.selection.features:
        shift = selection.feature_values(entries).to_numpy() @ balance.effects
    p = view.link.probability(margins(scores, shift, entries.a, entries.b))
    votes, wins, losses = counts.sum(axis=1), counts[:, Outcome.A], counts[:, Outcome.B]
    ties, variance = votes - wins - losses, p * (1 - p)
    rows = pl.DataFrame(
        {
            "voter": entries.details["voter"].cast(pl.String),
            "a": entries.a,
            "b": entries.b,
            "votes": votes,
            "excess": wins + ties / 2 - votes * p,
            "squares": wins * (1 - p) ** 2 + losses * p**2 + ties * (0.5 - p) ** 2,
            "variance": votes * variance,
            "wobble": votes * variance * (1 - 4 * variance),  # the variance of `squares`
            # Ties surprise less than the model's wins and losses do.
            "expected": votes * variance - ties / 4,
        }
    )
    excess, spread = pl.col("excess"), (pl.col("variance") + 1e-9).sqrt()
    gains = (
        pl.concat(
            rows.select("voter", "variance", item=side, excess=sign * excess)
            for side, sign in (("a", 1), ("b", -1))
        )
        .group_by("voter", "item")
        .sum()
        # The 1 keeps a single upset from looking like a campaign.
        .select("voter", "item", favourite_z=excess / (pl.col("variance") + 1).sqrt())
        .sort("favourite_z", "item")
        .unique("voter", keep="last")
    )
    gains = gains.with_columns(favourite=view.ledger.names.values.gather(gains["item"]))
    sided = bool(losses.any())  # With winner and loser, side a always wins.
    surplus = pl.col("squares") - pl.col("expected")
    return (
        rows.group_by("voter")
        .sum()
        .with_columns(
            infit=1 + surplus / spread**2,
            infit_z=surplus / (pl.col("wobble") + 0.05).sqrt(),
            side_bias=pl.when(sided).then(2 * excess / pl.col("votes")),
            side_z=pl.when(sided).then(excess / spread),
            excluded=pl.col("voter").is_in(list(view.options.exclude_voters)),
        )
        .join(gains, on="voter")
        .sort(
            pl.max_horizontal("infit_z", pl.col("side_z").abs(), "favourite_z"),
            "voter",
            descending=[True, False],
        )
        .select(list(_VOTER_SCHEMA))
    )


_VOTER_SCHEMA = pl.Schema(
    {
        "voter": pl.String,
        **dict.fromkeys(("votes", "infit", "infit_z", "side_bias", "side_z"), pl.Float64),
        "favourite": pl.String,
        "favourite_z": pl.Float64,
        "excluded": pl.Boolean,
    }
)
