"""A view's side of the solver: its options and names in, and failures out in its user's words."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import polars as pl

from duelrank.arrays.compiled import Ints
from duelrank.errors import FitError, quote
from duelrank.models.links import link_for
from duelrank.models.prior import Prior
from duelrank.options import POINTS, YEAR, ViewOptions
from duelrank.solve.estimate import Fit, Start, first_fit, refit
from duelrank.solve.graph import Graph
from duelrank.solve.joint.broken import as_pairs
from duelrank.solve.joint.contests import Contests
from duelrank.solve.joint.determined import Undetermined
from duelrank.solve.joint.method import JointMle
from duelrank.solve.joint.model import Model
from duelrank.solve.methods import Method, Mle, Spectral
from duelrank.solve.spectral import RANGE, TooFarApart
from duelrank.solve.unbeaten import Unbounded
from duelrank.views.forecaster import Forecaster
from duelrank.views.live import Update
from duelrank.views.selection import Selection

_USE_A_PRIOR = "use prior auto or a positive number"


class Fitter:
    def __init__(self, options: ViewOptions, grain: int) -> None:
        self._options, self._grain, self.link = options, grain, link_for(options.link)
        self.fit: Fit | None = None  # None without results, and after a failure
        self.exact = False
        self._earlier: tuple[pl.DataFrame, float | None] | None = None

    def start_from(self, scores: pl.DataFrame, prior: float | None) -> None:
        self._earlier = scores, prior

    def refit(self, selection: Selection, graph: Graph | Contests, update: Update) -> Fit | None:
        """Raises FitError."""
        last, self.fit, self.exact = self.fit, None, False
        selection.timing.check()
        if last and last.graph is graph and len(graph.groups.roots):
            with self._explaining(selection):
                self.fit = refit(self._options.prior, last, update.change)
        elif len(graph.groups.roots):
            start = Start(last.scores) if last else self._earlier_start(selection, graph)
            self.fit = self.first_fit(selection, graph, start)
        self.exact = self.fit is None or self.fit.exact
        return self.fit

    def first_fit(self, selection: Selection, graph: Graph | Contests, start: Start | None) -> Fit:
        """Of any graph like the view's. Raises FitError."""
        options = self._options
        method: Method = Mle(self.link)
        if isinstance(graph, Contests):
            self._require_meaning(graph)
            drift = options.drift
            drift = (drift / POINTS) ** 2 / YEAR if isinstance(drift, float) else drift
            model = Model(self.link, options.ties == "model")
            method = JointMle(model, options.margins, drift, self._grain)
        if options.method != "mle":
            method = Spectral(fractions=options.method == "rank-centrality")
            graph = as_pairs(graph) if isinstance(graph, Contests) else graph
        with self._explaining(selection):
            return first_fit(graph, method, options.prior, start)

    def forecaster(self, selection: Selection, graph: Graph | Contests) -> Forecaster:
        if (fit := self.fit) is None:
            return Forecaster(self.link, np.zeros(graph.n))
        return Forecaster.of(fit, fit.theta, self.link, graph.groups, selection.features)

    def _require_meaning(self, contests: Contests) -> None:
        method, kinds = self._options.method, contests.kinds
        if kinds.orders and self._options.link != "logit":
            raise FitError("finishing orders follow Plackett-Luce, which needs the link logit")
        if kinds.teams and method != "mle":
            raise FitError(f"teams need method mle, since {method} cannot add up their members")
        if method == "rank-centrality":
            raise FitError("finishing orders need method mle or spectral, not rank-centrality")

    @contextmanager
    def _explaining(self, selection: Selection) -> Iterator[None]:
        try:
            yield
        except Unbounded as error:
            many, who = len(error.items) > 1, _named(selection, error.items)
            fate = ["has only lost", "is unbeaten"][error.unbeaten]
            if many:
                fate = ["have only lost to", "are unbeaten by"][error.unbeaten] + " the other items"
            raise FitError(
                f"{who} {fate}, so with prior 0 no finite scores exist; {_USE_A_PRIOR}"
            ) from None
        except Undetermined as error:
            raise FitError(
                f"with prior 0 no score is determined for {_named(selection, error.items)}, who "
                f"may be unbeaten, have only lost or always play together; {_USE_A_PRIOR}"
            ) from None
        except TooFarApart:
            raise FitError(
                f"some scores are over {RANGE:g} apart, which method {self._options.method} cannot "
                "resolve; use method mle, or a stronger prior"
            ) from None

    def _earlier_start(self, selection: Selection, graph: Graph | Contests) -> Start | None:
        if self._earlier is None:
            return None
        (frame, prior), self._earlier = self._earlier, None
        items, scores = selection.ledger.names.find(frame["item"]), np.zeros(graph.n)
        scores[items[items >= 0]] = frame["score"].to_numpy()[items >= 0]
        return Start(scores, Prior(prior) if prior else None)


def _named(selection: Selection, items: Ints) -> str:
    values = selection.naming.values
    names, hidden = sorted(values.gather(items)), set(values.gather(selection.hidden()))
    shown = ["a hidden item" if name in hidden else quote(name) for name in names[:5]]
    return ", ".join(shown) + f" and {len(names) - 5:,} more" * (len(names) > 5)
