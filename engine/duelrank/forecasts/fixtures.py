"""Odds for the rows that are yet to be played."""

import numpy as np
import polars as pl

from duelrank.arrays.lineups import Lineups
from duelrank.errors import FitError, InputError, OptionError, quote
from duelrank.events.tallies import FEATURE, TAG
from duelrank.forecasts.odds import Oddsmaker
from duelrank.options import ViewOptions
from duelrank.views.selection import SIDE
from duelrank.views.view import View

# Errors are exact for as many fixtures as come to so many tallies, and always for so few.
EXACT_TALLIES, EXACT_FIXTURES = 5_000_000, 10
ODDS = "p_win", "p_tie", "p_loss"


def forecast(view: View, fixtures: pl.DataFrame) -> pl.DataFrame:
    """For a view that has just been refitted, and a frame from `readers.fixtures`."""
    if view.options.split:
        raise OptionError("a forecast is of one ranking; choose it with where, in place of split")
    if view.fitter.fit is None:
        raise FitError("there are no results to forecast from")
    fixtures, naming = _selected(fixtures, view.options), view.live.selection.naming
    sides = pl.concat([fixtures["a"], fixtures["b"]])[
        np.arange(2 * len(fixtures)).reshape(2, -1).T.ravel()
    ]
    names = sides.explode(empty_as_null=False)
    distinct = names.unique(maintain_order=True)
    numbers, known = naming.find(distinct), len(view.ledger.names)
    numbers = np.where(numbers < 0, known + np.arange(len(numbers)), numbers)
    members = names.replace_strict(distinct, pl.Series(numbers), return_dtype=pl.Int32).to_numpy()
    starts = np.append(0, sides.list.len().cum_sum()).astype(np.int32)
    first_side = np.arange(0, len(starts), 2, dtype=np.int32)
    duels = Lineups(first_side, starts, members, np.tile([1, 2], len(fixtures)))

    x = {c.name.removeprefix(FEATURE): c.to_numpy() for c in fixtures if c.name.startswith(FEATURE)}
    exact = len(duels) <= max(EXACT_TALLIES // len(view.ledger), EXACT_FIXTURES)
    maker = Oddsmaker(view, known + len(numbers))
    chances = maker.chances(duels, x | {SIDE: np.ones(len(duels))}, exact)
    if view.forecaster.extra is None:  # No result shows what an extra member is worth.
        chances[(fixtures["a"].list.len() != fixtures["b"].list.len()).to_numpy()] = np.nan
    unrated = distinct.filter(~maker.rated[numbers]).implode()
    teams = len(names) > len(sides)
    return fixtures.select(
        pl.from_epoch("time").dt.replace_time_zone("UTC"),
        pl.col("a", "b") if teams else pl.col("a", "b").list.first(),
        *(pl.Series(name, chances[:, k], nan_to_null=True) for k, name in enumerate(ODDS)),
        unrated=pl.concat_list("a", "b").list.filter(pl.element().is_in(unrated)),
    )


def _selected(fixtures: pl.DataFrame, options: ViewOptions) -> pl.DataFrame:
    """Under their new names; without those that `where` leaves out, or with a hidden item."""
    for tag in options.where:
        if TAG + tag in fixtures.columns:
            fixtures = fixtures.filter(pl.col(TAG + tag).is_in(options.allowed(tag)))
    fixtures = fixtures.with_columns(
        pl.col("a", "b").list.eval(pl.element().replace(options.aliases))
    )
    both = pl.concat_list("a", "b").list
    if len(twice := fixtures.filter(both.n_unique() < both.len())):
        a, b = twice.select("a", "b").row(0)
        raise InputError(
            f"after aliases, the fixture of {quote(a)} and {quote(b)} has an item twice"
        )
    hidden = [options.aliases.get(name, name) for name in options.hidden]
    return fixtures.filter(~both.eval(pl.element().is_in(hidden)).list.any())
