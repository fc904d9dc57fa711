"""Any two items or teams of a ranking, side by side."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from duelrank.arrays.compiled import Floats
from duelrank.certainty.forecast import forecast, p_better
from duelrank.certainty.probed import Unsolved
from duelrank.errors import FitError, OptionError, nearest, quote
from duelrank.events.values import parse_feature, parse_name
from duelrank.views.forecaster import Forecaster
from duelrank.views.rankings.balance import LOBBY, fairest
from duelrank.views.rankings.table import Table

Side = str | int | Iterable[str | int]  # an item, or a team


@dataclass(frozen=True)
class Comparer:
    table: Table
    forecaster: Forecaster
    aliases: Mapping[str, str]

    def win_probability(self, a: Side, b: Side, features: Mapping[str, float]) -> float:
        weights = self._weights(a, b)
        margin = self._difference(weights) + self._shift(features)[0]
        return float(self.forecaster.points(np.array([margin]))[0])

    def compare(self, a: Side, b: Side, features: Mapping[str, float]) -> dict[str, float]:
        weights, (shift, x), errors = self._weights(a, b), self._shift(features), self.table.errors
        if errors is None:
            raise OptionError("compare needs standard errors; leave the option intervals on")
        forecaster, difference = self.forecaster, self._difference(weights)
        extra = [] if forecaster.extra is None else [weights.sum()]  # the effect after the features
        try:
            se = errors.of_margin(weights, np.append(0 * x, extra))
            doubt = errors.of_margin(weights, np.append(x, extra)) if x.any() else se
        except Unsolved:
            raise FitError("their standard error cannot be found; use a stronger prior") from None
        tie_rate, margin = 1 - errors.sampling.dispersion, np.array([difference + shift])
        chances = forecast(forecaster.link, margin, np.array([doubt]), tie_rate, forecaster.log_tie)
        odds = dict(zip(("p_win", "p_tie", "p_loss"), chances[0].tolist(), strict=True))
        return {"difference": difference, "se": se, "p_better": p_better(difference, se), **odds}

    def balance(self, players: Iterable[str | int], teams: int) -> dict[str, Any]:
        """`Ranking.balance`."""
        names = [
            parse_name(each, "player")
            for each in ([players] if isinstance(players, str) else players)
        ]
        if not 2 <= teams <= len(names) <= LOBBY:
            raise OptionError(
                f"balance needs at least two teams, a player for each, and at most {LOBBY} players"
            )
        if len({self.aliases.get(name, name) for name in names}) < len(names):
            raise OptionError("the lobby must name each player once")
        names.sort()
        items, forecaster = [self._number(name) for name in names], self.forecaster
        if len(names) % teams:
            self._require_sizes()
        scores = np.array([forecaster.debut if k is None else forecaster.scores[k] for k in items])
        scores += forecaster.extra or 0.0
        team = fairest(scores, teams)
        totals = np.bincount(team, scores)
        difference = float(np.ptp(totals))
        return {
            "teams": [
                [n for n, own in zip(names, team, strict=True) if own == k]
                for k in np.argsort(-totals)
            ],
            "difference": difference,
            "p_win": float(forecaster.points(np.array([difference]))[0]),
            "unrated": [name for name, item in zip(names, items, strict=True) if item is None],
        }

    def _difference(self, weights: Floats) -> float:
        forecaster = self.forecaster
        return float(weights @ forecaster.scores + weights.sum() * (forecaster.extra or 0.0))

    def _require_sizes(self) -> None:
        if self.forecaster.extra is None:
            raise OptionError("these teams differ in size, and no result shows what that is worth")

    def _weights(self, a: Side, b: Side) -> Floats:
        """(n,): 1 for each member of `a`, and -1 for each of `b`."""
        first, second, groups = self._members(a), self._members(b), self.table.standings.groups
        if len(first) != len(second):
            self._require_sizes()
        weights = np.zeros(len(self.forecaster.scores))
        weights[first] += 1
        weights[second] -= 1
        if np.count_nonzero(groups.totals(weights)) > (len(first) != len(second)):
            raise FitError(f"no chain of comparisons joins {quote(a)} and {quote(b)}")
        return weights

    def _members(self, side: Side) -> list[int]:
        team = isinstance(side, Iterable) and not isinstance(side, str | bytes)
        members = [self.find(item) for item in (side if team else [side])]  # type: ignore[union-attr]
        if not members or len(set(members)) < len(members):
            raise OptionError(f"the team {quote(side)} must name its members, each once")
        return members

    def find(self, item: object) -> int:
        """The number of an item that the ranking shows. Raises FitError."""
        name, standings = parse_name(item, "item"), self.table.standings
        if (found := self._number(name)) is None:
            hint = nearest(name, standings.names.filter(standings.shown))
            raise FitError(f"{quote(item)} is not an item of this ranking{hint}")
        return found

    def _number(self, name: str) -> int | None:
        standings = self.table.standings
        found = standings.names.index_of(self.aliases.get(name, name))
        return found if found is not None and standings.shown[found] else None

    def _shift(self, features: Mapping[str, float]) -> tuple[float, Floats]:
        """What these values add to a margin, and the values in the order of the effects."""
        effects, limits = self.forecaster.effects, self.forecaster.limits
        for name in features:
            if name not in effects:
                raise OptionError(f"the feature {quote(name)} is not among {list(effects)}")
        x = {name: parse_feature(features.get(name, 0), name) for name in limits}
        return sum(x[name] * effects[name] for name in effects), np.array(list(x.values()))
