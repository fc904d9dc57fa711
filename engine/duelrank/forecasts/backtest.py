"""Replay a ledger in time order, forecast each period from the ones before, and score that."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace

from duelrank import progress
from duelrank.arrays.compiled import Floats
from duelrank.errors import FitError, OptionError
from duelrank.forecasts import scoring
from duelrank.forecasts.duels import Duels
from duelrank.forecasts.elo import Elo
from duelrank.forecasts.odds import Oddsmaker
from duelrank.forecasts.schedule import Schedule
from duelrank.ledger.ledger import Ledger
from duelrank.options import BoardSettings, ViewOptions
from duelrank.views.selection import Selection
from duelrank.views.timing import span_of
from duelrank.views.view import View


def backtest(
    ledger: Ledger,
    settings: BoardSettings,
    options: ViewOptions,
    period: str | None,
    start: int | None,
) -> dict[str, Any]:
    """`ledger` has every event, after repeats and retractions. `settings` are for the replay."""
    if options.split:
        raise OptionError("a backtest is of one ranking; choose it with where, in place of split")
    duels, notes = _counted(ledger, options)
    schedule = Schedule.of(duels.time, duels.results.sum(axis=1), period, start)
    first, last = int(schedule.starts[0]), int(duels.time[-1])
    # `as_of` has ended the duels. At each refit, ages count from the newest event so far.
    view = View(Ledger(settings), replace(options, as_of=None, anchor={}, top=1))
    chances = np.concatenate(list(_replayed(ledger, view, duels, schedule)))
    ours, results = chances @ [1, 0.5, 0], duels.results[-len(chances) :]

    elo, periods = (
        Elo.tuned(duels.between(int(duels.time[0]), first), schedule),
        schedule.floor(duels.time),
    )
    theirs, games = elo.points(duels, periods)[-len(ours) :], results.sum(axis=1)
    return {
        "events": round(float(games.sum()), 6),
        "span": span_of(int(duels.time[-len(ours)]), last, 1),
        "period": schedule.period,
        "periods": len(schedule.starts),
        **scoring.scores(ours, results),
        "ties": {
            "forecast": float(np.average(chances[:, 1], weights=games)),
            "observed": float(results[:, 1].sum() / games.sum()),
        },
        "elo": {"k": elo.k, "home": elo.home, **scoring.scores(theirs, results)},
        "difference": scoring.difference(ours, theirs, results, periods[-len(ours) :]),
        "notes": notes,
    }


def _counted(ledger: Ledger, options: ViewOptions) -> tuple[Duels, list[str]]:
    """What the view would count if it forgot nothing. Drift selects the events with a time."""
    if "time" not in ledger.columns:
        raise FitError(
            "a backtest needs events with a time, and none has one; "
            "name the column with --column time=COLUMN"
            if len(ledger)
            else "there are no results to backtest"
        )
    voters = (*options.exclude_voters, *ledger.settings.banned_voters)
    dated = replace(options, window=None, half_life=None, drift="auto", method="mle")
    selection = Selection(ledger, replace(dated, exclude_voters=voters))
    entries = selection.select(ledger.entries())
    if not len(entries):
        raise FitError("these options leave no events with a time to backtest")
    duels, notes = Duels.of(entries), selection.timing.notes()
    if len(duels.time) > len(entries):
        notes.append("An order is scored by each two of its sides, and counts as one event.")
    return duels, notes


def _replayed(ledger: Ledger, view: View, duels: Duels, schedule: Schedule) -> Iterator[Floats]:
    """The chances of each period's duels. The view's ledger gets only what came before them."""
    tallies = ledger.tallies().changed(lambda rows: rows.drop_nulls("time").sort("time"))
    view.ledger.names.add(tallies.items)  # so that both ledgers number them alike
    known = int(duels.time[0])
    with progress.track("backtest", len(schedule.starts)) as advance:
        for start in schedule.starts.tolist():
            view.ledger.add(tallies.changed(lambda rows: _between(rows, known, start)))  # noqa: B023
            try:
                view.refit()
            except FitError as error:
                raise FitError(f"before {span_of(start, start, 1)['first']}: {error}") from None
            ahead, known = duels.between(start, start + schedule.seconds), start
            yield Oddsmaker(view, len(ledger.names)).chances(ahead.sides, ahead.x)
            advance(1)


def _between(rows: pl.DataFrame, start: int, end: int) -> pl.DataFrame:
    return rows[rows["time"].search_sorted(start) : rows["time"].search_sorted(end)]
