"""The odds of many duels at once, from a view that has just been refitted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from duelrank.arrays.compiled import Floats, Ints, Mask
from duelrank.arrays.lineups import Lineups
from duelrank.certainty.forecast import forecast
from duelrank.certainty.probed import Unsolved
from duelrank.errors import FitError
from duelrank.views.view import View

CHUNK = 4_096  # duels at a time, so that their grids stay in the cache


def signs_of(duels: Lineups, items: int) -> csr_array:
    """(duels, items): 1 for each member of the first side, and -1 for each of the second."""
    signs = np.repeat(np.tile([1.0, -1.0], len(duels)), np.diff(duels.first_member))
    return csr_array((signs, duels.members, duels.first_member[::2]), shape=(len(duels), items))


@dataclass(frozen=True)
class Oddsmaker:
    """Items are the ledger's, and then as many unknown ones as make up `items`.

    One without results has the score expected of a newcomer, give or take the field's spread. So
    has the mean of a group that no result joins to the main one.
    """

    view: View
    items: int

    def chances(self, duels: Lineups, x: dict[str, Floats], exact: bool = False) -> Floats:
        """(duels, 3): of a win, a tie and a loss for the first side. `x` has features by name.

        Errors are taken as independent, unless `exact`, which costs a solve for each duel.
        """
        forecaster, signs = self.view.forecaster, signs_of(duels, self.items)
        names = self.view.live.selection.features
        values = np.zeros((len(duels), len(names) + (forecaster.extra is not None)))
        effects = np.zeros(values.shape[1])
        for k, name in enumerate(names):
            if name in x and name in forecaster.effects:
                values[:, k], effects[k] = x[name], forecaster.effects[name]
        if forecaster.extra is not None:
            values[:, -1], effects[-1] = signs.sum(axis=1), forecaster.extra
        margins = signs @ self._scores + values @ effects
        errors = np.sqrt(self._variances(signs, values, exact))
        chances, known = np.empty((len(duels), 3)), self.view.table.errors
        ties = 1 - known.sampling.dispersion if known else 0.0, forecaster.log_tie
        for start in range(0, len(duels), CHUNK):
            rows = slice(start, start + CHUNK)
            chances[rows] = forecast(forecaster.link, margins[rows], errors[rows], *ties)
        return chances

    @cached_property
    def rated(self) -> Mask:
        return self._padded(self.view.table.standings.groups.active).astype(np.bool_)

    @cached_property
    def _joined(self) -> Mask:
        return self._padded(self.view.table.standings.main).astype(np.bool_)

    @cached_property
    def _scores(self) -> Floats:
        forecaster = self.view.forecaster
        return self._padded(forecaster.scores) * self.rated + forecaster.debut * ~self._joined

    def _variances(self, signs: csr_array, values: Floats, exact: bool) -> Floats:
        errors, spread = self.view.table.errors, self.view.table.spread
        if errors is None or spread is None:
            return np.zeros(len(values))
        if exact:
            try:
                rows = (signs[[k]].toarray()[0] * self.rated for k in range(len(values)))
                known = np.square(
                    [
                        errors.of_margin(w[: len(spread)], x)
                        for w, x in zip(rows, values, strict=True)
                    ]
                )
            except Unsolved:
                raise FitError("the odds' errors cannot be found; use a stronger prior") from None
        else:
            known = abs(signs) @ (self._padded(spread) * self.rated) ** 2
            known += values**2 @ errors.effects[: values.shape[1]] ** 2
        return np.asarray(known + self._between_groups(signs, spread))

    def _between_groups(self, signs: csr_array, spread: Floats) -> Floats:
        """The variance from the levels of groups, where an unrated item is one of its own."""
        standings = self.view.table.standings
        main, strays = standings.main, np.flatnonzero(~self._joined)
        field = self.view.forecaster.scores[main].var() + np.mean(spread[main] ** 2)
        label: Ints = np.arange(self.items)
        label[: len(main)] = standings.groups.label
        level = np.bincount(label)[label[strays]] ** -0.5
        groups = csr_array((level, (strays, label[strays])), shape=(self.items, self.items))
        return np.asarray(field * (signs @ groups).power(2).sum(axis=1))

    def _padded(self, values: Floats | Mask) -> Floats:
        return np.pad(values, (0, self.items - len(values))).astype(np.float64)
