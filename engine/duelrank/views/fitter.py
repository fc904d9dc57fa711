"""A view's side of the solver: its options and names in, and failures out in its user's words."""

import numpy as np
import polars as pl

from duelrank.errors import FitError, quote
from duelrank.models.links import link_for
from duelrank.models.prior import Prior
from duelrank.options import ViewOptions
from duelrank.solve.estimate import Fit, Start, first_fit, refit
from duelrank.solve.graph import Graph
from duelrank.solve.methods import Method, Mle, Spectral
from duelrank.solve.spectral import RANGE, TooFarApart
from duelrank.solve.unbeaten import Unbounded
from duelrank.views.live import Update
from duelrank.views.residuals import Forecaster
from duelrank.views.selection import Selection


class Fitter:
    def __init__(self, options: ViewOptions) -> None:
        self._options, self.link = options, link_for(options.link)
        self.method: Method = Mle(self.link)
        if options.method != "mle":
            self.method = Spectral(fractions=options.method == "rank-centrality")
        self.fit: Fit | None = None  # None without results, and after a failure
        self.exact = False
        self._earlier: tuple[pl.DataFrame, float | None] | None = None

    def start_from(self, scores: pl.DataFrame, prior: float | None) -> None:
        self._earlier = scores, prior

    def refit(self, selection: Selection, graph: Graph, update: Update) -> Fit | None:
        """Raises FitError."""
        last, self.fit, self.exact = self.fit, None, False
        selection.timing.check()
        method, prior = self.method, self._options.prior
        try:
            if not len(graph.groups.roots):
                pass
            elif last and not update.fresh:
                self.fit = refit(graph, method, prior, last, update.change)
            else:
                start = Start(last.scores) if last else self._earlier_start(selection, graph)
                self.fit = first_fit(graph, method, prior, start)
        except Unbounded as error:
            raise FitError(self._unbounded(selection, error)) from None
        except TooFarApart:
            raise FitError(
                f"some scores are over {RANGE:g} apart, which method {self._options.method} cannot "
                "resolve; use method mle, or a stronger prior"
            ) from None
        self.exact = self.fit is None or self.fit.exact
        return self.fit

    def forecaster(self, selection: Selection, graph: Graph) -> Forecaster:
        if (fit := self.fit) is None:
            return Forecaster(self.link, np.zeros(graph.n), {}, {})
        names, features = selection.features, fit.features
        effects = {
            name: float(fit.effects[k]) for k, name in enumerate(names) if features.usable[k]
        }
        limits = dict(zip(names, features.limit.tolist(), strict=True))
        return Forecaster(self.link, graph.groups.center(fit.scores), effects, limits)

    def _earlier_start(self, selection: Selection, graph: Graph) -> Start | None:
        if self._earlier is None:
            return None
        (frame, prior), self._earlier = self._earlier, None
        items, scores = selection.ledger.names.find(frame["item"]), np.zeros(graph.n)
        scores[items[items >= 0]] = frame["score"].to_numpy()[items >= 0]
        return Start(scores, Prior(prior) if prior else None)

    def _unbounded(self, selection: Selection, error: Unbounded) -> str:
        values = selection.naming.values
        names, hidden = sorted(values.gather(error.items)), set(values.gather(selection.hidden()))
        shown = ["a hidden item" if name in hidden else quote(name) for name in names[:5]]
        who = f"{shown[0]} is unbeaten" if error.unbeaten else f"{shown[0]} has only lost"
        if len(names) > 1:
            more = f" and {len(names) - 5:,} more" * (len(names) > 5)
            fate = "are unbeaten by" if error.unbeaten else "have only lost to"
            who = f"{', '.join(shown)}{more} {fate} the other items"
        return f"{who}, so with prior 0 no finite scores exist; use prior auto or a positive number"
