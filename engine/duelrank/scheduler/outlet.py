"""One view or part, and the publisher that shows it."""

import logging
import math
import time

from duelrank.errors import FitError, OptionError
from duelrank.ledger.entries import Inbox
from duelrank.options import ViewOptions
from duelrank.publishing import Pace, Publisher
from duelrank.publishing.audiences import PRIVATE, Seal
from duelrank.scheduler import metrics
from duelrank.storage.errors import StoreError
from duelrank.storage.format import FormatError
from duelrank.storage.leases import Lease
from duelrank.storage.publications import Publications
from duelrank.views.rankings.ranking import Ranking
from duelrank.views.view import View

log = logging.getLogger(__name__)


class Outlet:
    """A failure of the view is published in place of its ranking, and harms no other."""

    def __init__(
        self, store: Publications, lease: Lease, name: str, pace: Pace, seal: Seal
    ) -> None:
        self.view: View | None = None
        self.publisher = Publisher(store, lease, name, pace, seal)
        self._labels = {"board": lease.board, "view": name}
        # Users' tag values would be unbounded labels, and metrics are public.
        self._measured = ":" not in name and not name.startswith(PRIVATE)
        self._owed = False  # a publish, even if the ledger has nothing new
        self._rough = False  # The last ranking lagged a batch fit.
        self._broken: Inbox | None = None  # what has changed since an unexpected failure
        self._described = 0, 0  # as last published: the details' revision, and the declared items
        self._error: str | None = None
        self._top: set[str] | None = None

    def show(self, view: View) -> None:
        if self.view is not None and self.view.options != view.options:
            self.publisher.reset()
        try:
            if start := self.publisher.warm_start():
                view.start_from(*start)
        except FormatError as error:
            log.warning("starting cold", extra={**self._labels, "cause": str(error)})
        self.view, self._owed, self._error, self._broken = view, True, None, None

    def refuse(self, message: str, options: ViewOptions) -> None:
        self.view = None
        self._fail(message, options)

    def refresh(self, settle: bool) -> bool:
        """Refit and publish if there is cause, and say whether there was."""
        if self._broken is not None and self.view is not None:
            if self._broken.changes == []:
                return False
            self.view, self._broken = View(self.view.ledger, self.view.options), None
        view = self.view
        if view is None:
            return False
        before = self._described
        self._described = view.ledger.details_revision, len(view.ledger.declared)
        owed = self._owed or self._described != before
        if not (owed or view.changed or (settle and self._rough)):
            return False
        self._owed = self._rough = False
        try:
            ranking = view.refit()
            self.publisher.publish(ranking, view)
        except (FitError, OptionError, FormatError) as error:
            self._fail(str(error), view.options)
        except StoreError:
            raise
        except Exception:
            log.exception("refit failed", extra=self._labels)
            # Its state cannot be trusted, so the next change gets a new view.
            self._broken = view.ledger.follow()
            self._broken.take()
            message = "the refit failed unexpectedly; the scheduler's log has the cause"
            self._fail(message, view.options)
        else:
            self._error, self._rough = None, not view.exact and not settle
            if self._measured:
                self._measure(ranking)
        return True

    def tick(self) -> None:
        try:
            if self.view is not None:
                self.publisher.tick(self.view)
        except StoreError:
            raise
        except Exception:
            log.exception("could not build the reports", extra=self._labels)

    def _fail(self, message: str, options: ViewOptions) -> None:
        if message != self._error:
            self.publisher.publish_error(message, options)
            self._error = message
        if self._measured:
            metrics.CONVERGED.labels(**self._labels).set(0)

    def _measure(self, ranking: Ranking) -> None:
        summary, labels = ranking.summary, self._labels
        fit, probability = summary["fit"], summary["top"]["probability"]
        before, self._top = self._top, set(ranking.top()["item"])
        metrics.REFIT.labels(**labels).observe(fit["seconds"])
        metrics.ITERATIONS.labels(**labels).set(fit["iterations"])
        metrics.CONVERGED.labels(**labels).set(fit["converged"])
        metrics.LAST_PUBLISH.labels(**labels).set(time.time())
        metrics.TOP_PROBABILITY.labels(**labels).set(
            math.nan if probability is None else probability
        )
        metrics.TOP_CHURN.labels(**labels).inc(len(self._top - before) if before else 0)
