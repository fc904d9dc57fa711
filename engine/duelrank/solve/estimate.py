"""Keep one graph's scores fitted as it grows, by the cheapest step that is accurate enough."""

import numpy as np

from duelrank.arrays.compiled import Floats, Ints
from duelrank.models.links import Logit
from duelrank.solve.balance import ALL, Balance, pick
from duelrank.solve.graph import Graph
from duelrank.solve.identify import identified_features, require_finite_scores
from duelrank.solve.models import Chain, Likelihood, Model
from duelrank.solve.newton import Newton
from duelrank.solve.prior import fit_with_auto_prior, paper_prior
from duelrank.solve.push import push
from duelrank.solve.spectral import rough_spectral

SMALL = 25_000  # edges; up to here, every refit is exact
LAG = 0.015  # standard errors by which a warm refit may leave an item out of balance
SOFT = 4.0  # Beyond this softness, forces too small to see locally add up to large errors.
GLOBAL_AFTER = 0.02  # of the weight, added by pushes
REVIEW_AFTER = 0.2  # of the weight, added since the prior was chosen


class Estimate:
    """Three kinds of refit, from dearest to cheapest:

    review  choose the prior and the usable features, and solve exactly
    global  Newton steps over all edges, to within LAG
    push    steps around the changed edges only, to within LAG
    """

    def __init__(self, graph: Graph, model: Model, prior: str | float) -> None:
        self.balance = Balance(graph, model)
        self.newton = Newton(self.balance)
        self.exact = False  # whether the last refit was a review
        self.converged = True
        self.steps = 0
        self.features = np.zeros(graph.x.shape[1], np.bool_)  # which are identified
        self._blank = self.features.copy()  # which were always zero at the last review
        self._prior = prior
        self._warm = self._failed = self._resumed = False
        self._since_review = self._since_global = np.inf  # the weight added, as a share
        self._shape = graph.shape_changes

    @property
    def soft(self) -> bool:
        return self.newton.softness > SOFT

    def start_from(self, scores: Floats, prior: float, resume: bool = False) -> None:
        """Start the first refit from an earlier one's scores, which may cover fewer items.

        With `resume`, the review is left to the second refit.
        """
        balance = self.balance
        start: Floats = np.zeros(balance.graph.n)
        start[: len(scores)] = scores
        start = balance.graph.groups.center(start)
        if not balance.model.symmetric:
            start -= np.log(balance.graph.groups.means(np.exp(np.clip(start, -300, 300))))
        balance.scores[:], balance.prior, self._warm = start, prior or 1.0, True
        # That prior will do for one refit, unless it came with virtual draws or fitted effects.
        usable = prior == self._prior or (self._prior == "auto" and prior * len(scores) > 100)
        self._resumed = resume and usable and prior > 0 and not len(self.features)

    def refit(self, edges: Ints | None, change: float) -> None:
        """Follow a change of weight on these edges, or on all; with no change, become exact.

        Raises Unbeaten and TooFarApart.
        """
        balance, graph = self.balance, self.balance.graph
        balance.grow()
        if not len(graph.groups.roots):
            self.exact, self.converged, self._since_review = True, True, np.inf
            self.features[:] = False
            return
        if not change and self.exact and self.converged and not self._failed:
            self.steps = 0
            return
        self._since_review += change / graph.weight
        self._since_global += change / graph.weight
        reshaped, self._shape = graph.shape_changes != self._shape, graph.shape_changes
        due = (self._since_review > REVIEW_AFTER or self._failed) and not self._resumed
        if self._blank.any():
            due |= bool(pick(graph.x, ALL if edges is None else edges)[:, self._blank].any())
        self._resumed = False
        self._failed = True  # until the end, so that whatever raises, the next refit is a review
        if self._prior == 0:
            require_finite_scores(graph)

        before = self.newton.steps
        self.exact = due or not change or graph.m <= SMALL
        if self.exact:
            self.converged = self._review()
            self._since_review = self._since_global = 0
        else:
            if balance.draws or (edges is not None and len(edges) > graph.m // 6):
                edges = None  # An item's virtual draws are spread over all of its edges.
            balance.evaluate(edges)
            if edges is None or reshaped or not self._push(edges):
                self.converged = self.newton.solve(2 * LAG, relative=True)
                self._since_global = 0
        self.steps, self._failed = self.newton.steps - (0 if self.exact else before), False

    def _push(self, edges: Ints) -> bool:
        local = self.converged and not self.soft and self._since_global < GLOBAL_AFTER
        return local and push(self.balance, edges, LAG, budget=self.balance.graph.m // 6)

    def _review(self) -> bool:
        balance, graph = self.balance, self.balance.graph
        self.newton = Newton(balance)
        tolerance = 1e-9 if graph.m <= SMALL else 2e-6
        if self._prior != "auto":
            balance.prior = paper_prior(graph) if self._prior == "paper" else float(self._prior)
        if len(self.features):
            self._review_features()
        model = balance.model
        if isinstance(model, Likelihood):
            if not self._warm:
                balance.scores[:] = rough_spectral(graph, balance.prior)
            balance.scores[:] = graph.groups.center(balance.scores)
        elif self._prior == "auto":
            self._borrow_prior(model)
        self._warm = True
        balance.evaluate()
        if self._prior == "auto" and isinstance(model, Likelihood):
            return fit_with_auto_prior(self.newton, tolerance)
        return self.newton.solve(tolerance)

    def _review_features(self) -> None:
        """Hold unidentified effects at zero, and the rest just enough to keep them finite."""
        balance, x = self.balance, self.balance.graph.x
        self.features, self._blank = identified_features(balance.graph), ~np.asarray(x.any(axis=0))
        size = np.maximum(np.einsum("ek,ek->k", x, x) / len(x), 1e-200)
        balance.effect_ridge = np.where(self.features, 1e-5 * size, 1e30)
        balance.effects *= self.features

    def _borrow_prior(self, model: Chain) -> None:
        """A chain has no evidence of its own, so it takes the prior that the MLE would."""
        graph = self.balance.graph
        likelihood = Balance(graph, Likelihood(Logit()))
        likelihood.scores[:] = rough_spectral(graph, likelihood.prior)
        likelihood.evaluate()
        fit_with_auto_prior(Newton(likelihood), 1e-6)
        games = graph.won + graph.lost
        rate = float(np.sum(games * model.rate(games)) / games.sum())  # of the average game
        self.balance.prior, self.balance.draws = likelihood.prior * rate, likelihood.draws
