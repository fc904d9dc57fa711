"""The likelihood of a view's contests: the sum of those that its kinds of result call for."""

from dataclasses import dataclass

import numpy as np

from duelrank.arrays.compiled import ALL, Floats, Rows, pick
from duelrank.models import ties
from duelrank.models.likelihood import Duels
from duelrank.models.links import Link
from duelrank.models.margins import Margins
from duelrank.models.orders import Curvature, Orders
from duelrank.solve.joint.contests import Contests

_NONE = np.zeros(0)


@dataclass(frozen=True)
class Outcomes:
    """A row's terms are its slope and its diagonal of W; with orders, the rest of its
    `Curvature`; and last, under Davidson's model, the three terms of the tie parameter.
    """

    contests: Contests
    link: Link
    davidson: bool
    margins: Margins | None
    virtual: Floats | None  # (n,) each item's virtual ties for each of its games
    flat: Floats | None = None  # (m,) how much averaging over an unsure η flattens the link

    @property
    def width(self) -> int:
        kinds = self.contests.kinds
        return 2 + 2 * kinds.orders + kinds.tied_orders + 3 * self.davidson

    def value(self, eta: Floats, log_tie: float) -> float:
        contests, virtual = self.contests, self._virtual(ALL)
        results = contests.won, contests.lost
        value = self._duels(ALL, virtual).value(eta, ALL)
        if self.davidson:
            value += ties.value(eta, log_tie, *results, contests.ties)
        if self.margins:
            value += self.margins.value(eta, contests.margin, *results)
        return value + Orders(contests.marks).value(eta, contests.count, virtual)

    def terms(self, eta: Floats, log_tie: float, rows: Rows) -> tuple[Floats, ...]:
        contests, kinds, virtual = self.contests, self.contests.kinds, self._virtual(rows)
        eta = eta if self.flat is None else eta * pick(self.flat, rows)
        terms = np.zeros((5 + 3 * self.davidson if self.width > 2 else 2, len(eta)))
        won, lost = pick(contests.won, rows), pick(contests.lost, rows)
        if kinds.duels and (len(virtual) or not self.davidson):
            terms[0], terms[1] = self._duels(rows, virtual).derivatives(eta, rows)
        if self.davidson:
            found = ties.terms(eta, log_tie, won, lost, pick(contests.ties, rows))
            terms[:2] += found[:2]
            terms[5:] = found[2:]
        if self.margins:
            terms[:2] += self.margins.terms(eta, pick(contests.margin, rows), won, lost)
        if kinds.orders:
            terms[2] = terms[1]
            orders = Orders(pick(contests.marks, rows))
            orders.add_terms(eta, pick(contests.count, rows), virtual, terms)
        used = [0, 1, *[2, 3] * kinds.orders, *[4] * kinds.tied_orders, *[5, 6, 7] * self.davidson]
        if self.flat is not None:
            for bend in {1, 2, 4, 7}.intersection(used):
                terms[bend] *= pick(self.flat, rows)
        return tuple(terms[each] for each in used)

    def curvature(self, terms: tuple[Floats, ...]) -> Curvature:
        kinds = self.contests.kinds
        if not kinds.orders:
            return Curvature(terms[1], _NONE, _NONE)
        return Curvature(terms[2], terms[3], terms[4] if kinds.tied_orders else _NONE)

    def _duels(self, rows: Rows, virtual: Floats) -> Duels:
        won, lost = pick(self.contests.won, rows), pick(self.contests.lost, rows)
        half = virtual * (won + lost > 0) / 2 if len(virtual) else 0.0
        real = not self.davidson
        return Duels(self.link, lambda _: (won * real + half, lost * real + half))

    def _virtual(self, rows: Rows) -> Floats:
        if self.virtual is None:
            return _NONE
        part, orders = self.contests.design.part(rows), Orders(pick(self.contests.marks, rows))
        mean = orders.means(part.over_members(self.virtual) / (part.stop - part.start))
        return np.asarray(2 * mean * pick(self.contests.count, rows))
