"""Items' ratings by the time of their events."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import msgspec
import numpy as np
import polars as pl

from duelrank import limits
from duelrank.arrays.compiled import Floats, Ints, dot
from duelrank.certainty.joint import JointSampling
from duelrank.certainty.ranks import Z95
from duelrank.errors import FitError, OptionError
from duelrank.ledger.rollup import ROLLED_UP
from duelrank.options import DAY, POINTS, seconds
from duelrank.solve.joint.contests import Contests
from duelrank.solve.linear.banded import WIDEST
from duelrank.views.forecaster import Curves
from duelrank.views.rankings.comparison import Comparer
from duelrank.views.rankings.table import Table
from duelrank.views.view import View

ITEMS = 50  # at once
# Without drift, each date is ranked afresh. There are as many as the work of fitting so many
# plain tallies allows, which takes a second or two.
DATES, WORK = (8, 60), 3_000_000

Point = tuple[int, int, float, float]  # an item, a time, a rating and the error of its score


def history(view: View, items: Iterable[str | int]) -> pl.DataFrame:
    """For a view that has just been refitted: item, time, rating, rating_low and rating_high.

    Under drift it is the smoothed curve, about the field of each time. Otherwise it is the ranking
    as of each of some dates. Either way it ends with the item's row in the table.
    """
    table, now = view.table, view.live.selection.timing.now
    names = [items] if isinstance(items, str | int) else list(items)
    if not 0 < len(names) <= ITEMS:
        raise OptionError(f"history takes from 1 to {ITEMS} items")
    comparer = Comparer(table, view.forecaster, view.options.aliases)
    numbers = np.array(list(dict.fromkeys(map(comparer.find, names))), np.int32)
    if view.forecaster.curves:
        points = list(_smoothed(view, view.forecaster.curves, numbers))
    else:
        dates = _dates(view)
        points, now = list(_as_of(view, dates[:-1], numbers)), now or dates[-1]
    points += _rows(table, numbers, now or 0)
    place = {item: k for k, item in enumerate(numbers.tolist())}
    points.sort(key=lambda point: (place[point[0]], point[1]))
    frame = pl.DataFrame(
        points, {"item": int, "time": int, "rating": float, "se": float}, orient="row"
    )
    reach = Z95 * POINTS * pl.col("se").fill_nan(None)
    return frame.unique(["item", "time"], keep="last", maintain_order=True).select(
        pl.lit(table.standings.names).gather("item").alias("item"),
        pl.from_epoch("time").dt.replace_time_zone("UTC"),
        "rating",
        rating_low=pl.col("rating") - reach,
        rating_high=pl.col("rating") + reach,
    )


def _rows(table: Table, items: Ints, time: int) -> list[Point]:
    standings = table.standings
    items = items[standings.shown[items]]
    ratings = standings.origin(items) + POINTS * standings.scores[items]
    errors = table.errors.shown(items) if table.errors else np.full(len(items), np.nan)
    return [
        (i, time, r, e)
        for i, r, e in zip(*(v.tolist() for v in (items, ratings, errors)), strict=True)
    ]


def _dates(view: View) -> list[int]:
    """Evenly spread, each the time of an event, and the newest last."""
    entries = view.live.entries()
    times = entries.details.get_column(
        "time", default=pl.Series(dtype=pl.Int64).clear(len(entries))
    )
    dated = np.unique(times.filter(np.asarray(entries.counts.any(axis=1))).drop_nulls().to_numpy())
    dated = dated[(dated > ROLLED_UP // 2) & (dated <= view.ledger.present + limits.FUTURE_SECONDS)]
    if not len(dated):
        raise FitError("history needs events with a time, and none has one that the board keeps")
    graph = view.live.graph
    work = len(entries) + min(graph.n, WIDEST) ** 3 // 3_000  # The second is for the exact errors.
    count = int(
        np.clip(
            WORK // (work + 10 * len(graph.members) if isinstance(graph, Contests) else work),
            *DATES,
        )
    )
    even = dated.searchsorted(np.linspace(dated[0], dated[-1], count), "right") - 1
    return list((dated if len(dated) <= count else dated[np.unique(even)]).tolist())


def _as_of(view: View, dates: list[int], items: Ints) -> Iterator[Point]:
    grain = seconds(view.ledger.settings.time_grain)
    for date in dates:
        moment = datetime.fromtimestamp(0, UTC) + timedelta(seconds=date)
        as_of = moment.date() if grain == DAY else moment
        then = View(view.ledger, msgspec.structs.replace(view.options, as_of=as_of.isoformat()))
        with suppress(FitError):  # as before an anchor's first game
            then.refit()
            joined = then.table.standings.main[items] | ~view.table.standings.main[items]
            yield from _rows(then.table, items[joined], date)  # Another group has another scale.


def _smoothed(view: View, curves: Curves, items: Ints) -> Iterator[Point]:
    fit, standings, errors = view.fitter.fit, view.table.standings, view.table.errors
    assert fit and isinstance(fit.graph, Contests)
    timeline, groups, design = curves.timeline, standings.groups, fit.graph.design
    times = np.full(len(timeline.item), ROLLED_UP)  # of each node's last game
    np.maximum.at(times, timeline.members, np.repeat(fit.graph.time, design.stop - design.start))
    nodes = np.flatnonzero(np.isin(timeline.item, items))
    owner, weights = timeline.item[nodes], groups.weights(standings.reference)
    weights = np.where(groups.totals(weights)[groups.label] > 0, weights, 1 / groups.own_size)

    def about_the_field(scores: Floats) -> Floats:
        """Of (nodes, s) scores. Before its first game and after its last, an item stands still."""
        field = np.zeros((len(nodes), scores.shape[1]))
        steps, stepping = (
            scores[timeline.later] - scores[timeline.earlier],
            timeline.item[timeline.later],
        )
        taken = timeline.slot[timeline.later].searchsorted(timeline.slot[nodes], "right")
        for label in np.unique(groups.label[owner]):
            own, shares = groups.label[owner] == label, weights * (groups.label == label)
            levels = np.vstack([shares @ scores[timeline.first], shares[stepping, None] * steps])
            field[own] = levels.cumsum(axis=0)[taken[own]]
        return np.asarray(scores[nodes] - field)

    ratings = standings.origin(owner) + POINTS * about_the_field(curves.scores[:, None])[:, 0]
    error = np.full(len(nodes), np.nan)
    if errors and isinstance(sampling := errors.sampling, JointSampling):
        known, own, whole = sampling.of_nodes()
        rest = about_the_field(whole) - own[nodes] * (1 - weights[owner, None])
        variance = known[nodes] * (1 - weights[owner]) ** 2 + dot(rest.T, rest.T)
        within = curves.drift * timeline.period / 3 * (weights[owner] < 1)
        error = np.sqrt(errors.scale[owner] ** 2 * variance + within)
    yield from zip(*(each.tolist() for each in (owner, times[nodes], ratings, error)), strict=True)
