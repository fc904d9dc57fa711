"""One view of a ledger, refitted at a cost that follows what changed."""

import time
from collections.abc import Iterable

import msgspec
import numpy as np
import polars as pl

from duelrank import limits
from duelrank.arrays.compiled import Ints
from duelrank.certainty.errors import Errors
from duelrank.certainty.probed import Known, Probed
from duelrank.certainty.sampling import Sampling
from duelrank.errors import FitError, quote
from duelrank.events.tallies import TAG
from duelrank.ledger.ledger import Ledger
from duelrank.models.links import link_for
from duelrank.options import ViewOptions
from duelrank.solve.estimate import Estimate
from duelrank.solve.identify import Unbeaten
from duelrank.solve.models import Chain, Likelihood, Model
from duelrank.solve.newton import RANGE, TooFarApart
from duelrank.views.live import LiveGraph
from duelrank.views.notes import notes_on
from duelrank.views.ranking import Ranking
from duelrank.views.standings import Standings


class View:
    """Follows a ledger. Like the ledger, it belongs to one thread; its rankings do not."""

    def __init__(self, ledger: Ledger, options: ViewOptions) -> None:
        ledger.settings.admit(options)
        self.ledger, self.options = ledger, options
        self.live = LiveGraph(ledger, options)
        self.link = link_for(options.link)
        self.estimate: Estimate | None = None
        self._start: tuple[pl.DataFrame, float] | None = None
        self._known: Known | None = None
        self._known_shape = 0
        self._parts: dict[str, View] = {}
        self._values_read: dict[int, int] = {}
        self._more_values = False

    @property
    def changed(self) -> bool:
        """Whether the ledger has had a batch since the last refit."""
        return self.live.changed

    @property
    def exact(self) -> bool:
        """False while the last refit lags a batch fit; a refit with nothing new then catches up."""
        return self.estimate is not None and self.estimate.exact

    def start_from(self, scores: pl.DataFrame, prior: float) -> None:
        """Warm the first refit with the columns item and score of an earlier ranking."""
        self._start = scores, prior

    def refit(self) -> Ranking:
        """Raises FitError, after which the view still follows the ledger."""
        started = time.perf_counter()
        edges, change = self.live.update()
        estimate = self._fit(edges, change)
        standings = Standings.of(self.ledger, estimate.balance, self.options)
        errors = self._errors(estimate, standings, change) if self.options.intervals else None
        notes = notes_on(self.live.selection, estimate, standings, self._more_values)
        fit = self._describe(estimate, errors)
        return Ranking(standings, errors, self.link, self.options, fit, notes, started)

    def parts(self) -> dict[str, "View"]:
        """A view for each value of the tag `split`, in order of first appearance."""
        tag, ledger = self.options.split, self.ledger
        if tag and TAG + tag in ledger.columns:
            start = self._values_read.get(ledger.horizon, 0)  # A roll-up renumbers the tallies.
            self._values_read = {ledger.horizon: len(ledger)}
            values = ledger.details[TAG + tag][start:].drop_nulls().unique(maintain_order=True)
            if (wanted := self.options.where.get(tag)) is not None:
                values = values.filter(
                    values.is_in([wanted] if isinstance(wanted, str) else wanted)
                )
            for value in values:
                if value in self._parts:
                    continue
                if len(self._parts) == limits.PARTS:
                    self._more_values = True
                    break
                where = {**self.options.where, tag: value}
                options = msgspec.structs.replace(self.options, split=None, where=where)
                self._parts[value] = View(ledger, options)
        return self._parts

    def _fit(self, edges: Ints | None, change: float) -> Estimate:
        graph, before = self.live.graph, self.estimate
        if before is not None and before.balance.graph is graph:
            estimate = before
        else:
            estimate = self.estimate = Estimate(graph, self._model(), self.options.prior)
            self._known = None
            if before is not None:
                estimate.start_from(before.balance.scores, before.balance.prior)
            elif self._start is not None:
                (frame, prior), self._start = self._start, None
                items, scores = self.ledger.names.find(frame["item"]), np.zeros(graph.n)
                scores[items[items >= 0]] = frame["score"].to_numpy()[items >= 0]
                estimate.start_from(scores, prior, resume=True)
        try:
            estimate.refit(edges, change)
        except Unbeaten as error:
            raise FitError(self._unbeaten(self.ledger.names.values.gather(error.items))) from None
        except TooFarApart:
            raise FitError(
                f"some scores are over {RANGE:g} apart, which method {self.options.method} cannot "
                "resolve; use method mle, or a stronger prior"
            ) from None
        return estimate

    def _model(self) -> Model:
        method = self.options.method
        return Likelihood(self.link) if method == "mle" else Chain(method == "rank-centrality")

    def _errors(self, estimate: Estimate, standings: Standings, change: float) -> Errors | None:
        graph = self.live.graph
        if not len(graph.groups.roots):
            return None
        reusable = not estimate.exact and self._known_shape == graph.shape_changes
        known, drift = self._known if reusable else None, change / graph.weight
        errors = Errors(
            Sampling.of(estimate.balance), standings.anchor, estimate.soft, known, drift
        )
        errors.shown(standings.head)
        self._known = errors.inverse.known() if isinstance(errors.inverse, Probed) else None
        self._known_shape = graph.shape_changes
        return errors

    def _describe(self, estimate: Estimate, errors: Errors | None) -> dict[str, object]:
        options, balance = self.options, estimate.balance
        effects = {
            name: {
                "value": float(balance.effects[k]),
                "se": float(errors.effects[k]) if errors else None,
            }
            for k, name in enumerate(self.live.selection.features)
            if estimate.features[k]
        }
        return {
            "method": options.method,
            "link": options.link if isinstance(options.link, str) else "custom",
            "prior": float(options.prior if isinstance(options.prior, float) else balance.prior),
            "converged": estimate.converged,
            "iterations": estimate.steps,
            "effects": effects,
        }

    def _unbeaten(self, names: Iterable[str]) -> str:
        names = sorted(names)
        shown = ["a hidden item" if name in self.options.hidden else quote(name) for name in names]
        who = f"{shown[0]} is unbeaten"
        if len(names) > 1:
            more = f" and {len(names) - 5:,} more" * (len(names) > 5)
            who = f"{', '.join(shown[:5])}{more} are unbeaten by the other items"
        return f"{who}, so with prior 0 no finite scores exist; use prior auto or a positive number"
