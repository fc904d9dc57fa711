"""Any two items or teams of a ranking, side by side."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from duelrank.arrays.compiled import Floats
from duelrank.certainty.forecast import forecast, p_better
from duelrank.certainty.probed import Unsolved
from duelrank.errors import FitError, OptionError, nearest, quote
from duelrank.events.values import parse_feature, parse_name
from duelrank.views.residuals import Forecaster
from duelrank.views.table import Table

Side = str | int | Iterable[str | int]  # an item, or a team


@dataclass(frozen=True)
class Comparer:
    table: Table
    forecaster: Forecaster
    aliases: Mapping[str, str]

    def win_probability(self, a: Side, b: Side, features: Mapping[str, float]) -> float:
        margin = self._weights(a, b) @ self.forecaster.scores + self._shift(features)[0]
        return float(self.forecaster.link.probability(np.array([margin]))[0])

    def compare(self, a: Side, b: Side, features: Mapping[str, float]) -> dict[str, float]:
        weights, (shift, x), errors = self._weights(a, b), self._shift(features), self.table.errors
        if errors is None:
            raise OptionError("compare needs standard errors; leave the option intervals on")
        difference = float(weights @ self.forecaster.scores)
        try:
            se = errors.of_margin(weights, 0 * x)
            doubt = errors.of_margin(weights, x) if x.any() else se
        except Unsolved:
            raise FitError("their standard error cannot be found; use a stronger prior") from None
        odds = forecast(
            self.forecaster.link, difference + shift, doubt, 1 - errors.sampling.dispersion
        )
        return {"difference": difference, "se": se, "p_better": p_better(difference, se), **odds}

    def _weights(self, a: Side, b: Side) -> Floats:
        """(n,): 1 for each member of `a`, and -1 for each of `b`."""
        first, second = self._members(a), self._members(b)
        if len(first) != len(second):
            raise OptionError("these teams differ in size, and no result shows what that is worth")
        weights = np.zeros(len(self.forecaster.scores))
        weights[first] += 1
        weights[second] -= 1
        if self.table.standings.groups.totals(weights).any():
            raise FitError(f"no chain of comparisons joins {quote(a)} and {quote(b)}")
        return weights

    def _members(self, side: Side) -> list[int]:
        team = isinstance(side, Iterable) and not isinstance(side, str | bytes)
        members = [self._find(item) for item in (side if team else [side])]  # type: ignore[union-attr]
        if not members or len(set(members)) < len(members):
            raise OptionError(f"the team {quote(side)} must name its members, each once")
        return members

    def _find(self, item: object) -> int:
        name, standings = parse_name(item, "item"), self.table.standings
        found = standings.names.index_of(self.aliases.get(name, name))
        if found is None or not standings.shown[found]:
            hint = nearest(name, standings.names.filter(standings.shown))
            raise FitError(f"{quote(item)} is not an item of this ranking{hint}")
        return found

    def _shift(self, features: Mapping[str, float]) -> tuple[float, Floats]:
        """What these values add to a margin, and the values in the order of the effects."""
        effects, limits = self.forecaster.effects, self.forecaster.limits
        for name in features:
            if name not in effects:
                raise OptionError(f"the feature {quote(name)} is not among {list(effects)}")
        x = {name: parse_feature(features.get(name, 0), name) for name in limits}
        return sum(x[name] * effects[name] for name in effects), np.array(list(x.values()))
