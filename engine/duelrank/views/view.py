"""One view of a ledger, refitted at a cost that follows what changed."""

import time

import msgspec
import numpy as np
import polars as pl

from duelrank import limits
from duelrank.arrays.compiled import Floats
from duelrank.certainty.direct import Direct
from duelrank.certainty.errors import Errors, Inflation
from duelrank.certainty.joint import JointSampling
from duelrank.certainty.probed import Known, Unsolved
from duelrank.certainty.sampling import Sampling, sampling_of
from duelrank.events.tallies import TAG
from duelrank.ledger.ledger import Ledger
from duelrank.options import ViewOptions, seconds
from duelrank.solve.estimate import Fit
from duelrank.solve.graph import Graph
from duelrank.solve.policy import SOFT
from duelrank.views.audits.audit import Audit
from duelrank.views.fitter import Fitter
from duelrank.views.forecaster import Forecaster
from duelrank.views.live import LiveGraph, Update
from duelrank.views.rankings.candidates import Meetings
from duelrank.views.rankings.description import describe
from duelrank.views.rankings.notes import notes_on, on_span
from duelrank.views.rankings.ranking import Ranking
from duelrank.views.rankings.standings import Standings
from duelrank.views.rankings.table import Table
from duelrank.views.selection import Selection
from duelrank.views.timing import Span
from duelrank.views.unmatched import Advice


class View:
    """Follows a ledger. Like the ledger, it belongs to one thread; its rankings do not."""

    def __init__(self, ledger: Ledger, options: ViewOptions) -> None:
        ledger.settings.admit(options)
        self.ledger, self.options = ledger, options
        if banned := ledger.settings.banned_voters:
            voters = (*options.exclude_voters, *banned)
            options = msgspec.structs.replace(options, exclude_voters=voters)
        self.live, self.fitter = (
            LiveGraph(ledger, options),
            Fitter(options, seconds(ledger.settings.time_grain)),
        )
        self.link = self.fitter.link
        self.forecaster = Forecaster(self.link, np.zeros(0))  # of the last fit
        self.span: Span | None = None  # of events whose times the ledger did not keep
        self.reading_notes: list[str] = []  # on what was skipped or guessed in reading the events
        self.advice: list[str] = []  # the last ranking's notes that are for an operator alone
        self.table: Table  # of the last ranking
        self._advice = Advice()
        self._audit: Audit | None = None
        self._known: Known | Direct | None = None
        self._parts: dict[str, View] = {}
        self._values_read = -1, 0  # the ledger's revision, and its tallies so far
        self._more_values = False
        self._clashes = ledger.repeats.differing  # as of the last refit, for its notes

    @property
    def changed(self) -> bool:
        """Whether the ledger has had a batch since the last refit, or an event's time has come."""
        return self.live.changed or self._clashes != self.ledger.repeats.differing

    @property
    def exact(self) -> bool:
        """False while the last refit lags a batch fit; a refit with nothing new then catches up."""
        return self.fitter.exact and not (self._audit and self._audit.lag)

    def start_from(self, scores: pl.DataFrame, prior: float | None) -> None:
        """Warm the first refit with the columns item and score of an earlier ranking.

        `prior` is its λ, if that was its whole prior.
        """
        self.fitter.start_from(scores, prior)

    def refit(self) -> Ranking:
        """Raises FitError, after which the view still follows the ledger."""
        started, self._clashes = time.perf_counter(), self.ledger.repeats.differing
        update, selection, graph = self.live.update(), self.live.selection, self.live.graph
        audit, known = (None, None) if update.fresh else (self._audit, self._known)
        self._audit = self._known = None  # If this refit fails, they miss its change.

        shape = self.fitter.fit and self.fitter.fit.shape
        fit = self.fitter.refit(selection, graph, update)
        self.forecaster = self.fitter.forecaster(selection, graph)
        standings = Standings.of(self.live, self.forecaster)
        errors = None
        if fit and self.options.intervals:
            sampling = sampling_of(fit, self.link)
            self._audit = self._audited(audit, update, fit, sampling)
            inflation = self._audit.dependence.inflation(graph.games)
            known = None if fit.exact or fit.shape != shape else known
            if isinstance(known, Known):
                known = known.after(update.change.weight / graph.weight)
            errors = self._errors(fit, sampling, inflation, standings, known)
        self.table = table = Table(standings, errors, self.options.intervals)
        self.advice = list(self._advice.notes(selection))
        span = selection.timing.span() or self.span
        about = {
            "span": span,
            "fit": describe(selection, fit, self.forecaster, table, self._audit),
            "notes": [
                *notes_on(selection, fit, self._audit, table, self._more_values),
                *on_span(span, self.options),
                *self.advice,
                *self.reading_notes,
            ],
        }
        return Ranking(table, self.forecaster, self._meetings(), self.options, about, started)

    def parts(self) -> dict[str, "View"]:
        """A view for each value of the tag `split`, in order of first appearance."""
        tag, ledger, (revision, read) = self.options.split, self.ledger, self._values_read
        if not tag or (revision, read) == (ledger.revision, len(ledger)):
            return self._parts
        before, self._values_read = self._parts, (ledger.revision, len(ledger))
        if revision != ledger.revision:
            self._parts, self._more_values, read = {}, False, 0
        for value in self._values(tag, read):
            if value in self._parts:
                continue
            if len(self._parts) == limits.PARTS:
                self._more_values = True
                break
            where = {**self.options.where, tag: value}
            options = msgspec.structs.replace(self.options, split=None, where=where)
            self._parts[value] = before.get(value) or View(ledger, options)
        return self._parts

    def _values(self, tag: str, start: int) -> list[str]:
        """Those of the tallies from `start` on, less any that are cancelled or hidden."""
        if TAG + tag not in self.ledger.columns:
            return []
        entries, selection = self.ledger.entries(), Selection(self.ledger, self.options)
        counted = np.asarray(entries.counts[start:].any(axis=1))
        if self.options.hidden:
            newer = entries.filter(entries.tally >= start)
            counted &= selection.public(selection.renamed(newer)[0])
        values = entries.details[TAG + tag][start:].filter(counted)
        values = values.drop_nulls().unique(maintain_order=True)
        if tag in self.options.where:
            values = values.filter(values.is_in(self.options.allowed(tag)))
        return values.to_list()

    def _audited(
        self, last: Audit | None, update: Update, fit: Fit, sampling: Sampling | JointSampling
    ) -> Audit:
        selection, graph = self.live.selection, self.live.graph
        if last and last.follow(selection, update.entries, update.change.weight / graph.weight):
            return last
        read = (lambda: update.entries[0]) if update.fresh else self.live.entries
        return Audit.of(selection, read, graph, fit, self.forecaster, sampling)

    def _errors(
        self,
        fit: Fit,
        sampling: Sampling | JointSampling,
        inflation: Inflation,
        standings: Standings,
        known: Known | Direct | None,
    ) -> Errors | None:
        try:
            inverse = sampling.inverse(fit.linear.softness > SOFT, known)
            errors = Errors(sampling, inverse, inflation, standings.reference, self._wandered())
            errors.shown(standings.head)
        except Unsolved:
            return None
        self._known = inverse.known()
        return errors

    def _meetings(self) -> Meetings | None:
        graph, audit = self.live.graph, self._audit
        if (
            isinstance(graph, Graph)
            and audit
            and (repeats := audit.dependence.correlations.get("pair"))
        ):
            return Meetings(graph.a, graph.b, graph.won + graph.lost, repeats)
        return None

    def _wandered(self) -> Floats | None:
        """The variance that each score has gained since its last period's mean."""
        if not (curves := self.forecaster.curves):
            return None
        since = self.live.rested() + curves.timeline.period / 3
        return np.asarray(curves.drift * since * self.live.graph.groups.active)
