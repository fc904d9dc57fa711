"""What a general fit assumes, and its objective on some contests."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from duelrank.arrays.compiled import Floats
from duelrank.models import ties
from duelrank.models.links import Link
from duelrank.models.margins import Margins
from duelrank.models.orders import SIDE, Orders
from duelrank.models.prior import Prior
from duelrank.solve.features import Features
from duelrank.solve.joint.contests import Contests
from duelrank.solve.joint.objective import Joint
from duelrank.solve.joint.outcomes import Outcomes
from duelrank.solve.joint.readout import EXPERIENCE, SIZE, TIE
from duelrank.solve.joint.timeline import Timeline

# Priors that a handful of results outweigh: an extra member is worth up to some 6 logits, and
# an item gains up to about one as its games grow e-fold.
PRECISIONS = {SIZE: 0.1, EXPERIENCE: 4.0, TIE: ties.PRECISION}
FAINT = 1e-10  # a ridge that changes no finite estimate, and stops one that would run away


@dataclass(frozen=True)
class Model:
    link: Link
    davidson: bool
    experience: float | None = None  # how far its effect is believed in, if it is fitted
    timeline: Timeline | None = None
    drift: float = 0.0  # the variance that a score gains in a second
    noise: float = 1.0  # the results' dispersion, in whose units the priors are
    margins: Margins | None = None

    def following(self, contests: Contests) -> Self:
        return replace(self, timeline=self.timeline and self.timeline.following(contests))

    def objective(self, contests: Contests, prior: Prior, features: Features) -> Joint:
        design, columns = contests.design, dict[str, Floats]()
        if contests.kinds.unequal:
            columns[SIZE] = _relative(contests, design.predict(np.ones(contests.n)))
        if self.timeline:
            design = replace(design, members=self.timeline.members)
            if self.experience is not None:
                columns[EXPERIENCE] = _relative(contests, design.predict(self.timeline.experience))
        if self.davidson:
            columns[TIE] = np.zeros(contests.m)
        x = features.values(contests.x)
        design = replace(design, x=np.column_stack([x, *columns.values()]) if columns else x)
        priors = PRECISIONS | {
            EXPERIENCE: PRECISIONS[EXPERIENCE] / ((self.experience or 0) ** 4 + 1e-9)
        }
        effects = np.append(features.precision, [priors[name] for name in columns])
        virtual = prior.ties_a_game(contests.games) if prior.ties else None
        outcomes = Outcomes(contests, self.link, self.davidson, self.margins, virtual)
        unset = Joint(design, outcomes, effects, contests.groups, (*columns,), self.timeline, None)
        return self.under(unset, prior)

    def under(self, objective: Joint, prior: Prior) -> Joint:
        """With this model's springs, and the prior's precision on each item's first score."""
        ridge = np.maximum(prior.precision(objective.outcomes.contests.games), FAINT)
        if timeline := self.timeline:
            ridge = ridge[timeline.item]
            ridge[timeline.later] = 0
            objective = replace(objective, springs=timeline.springs(self.noise / self.drift))
        return replace(objective, precision=np.append(objective.precision[: objective.k], ridge))

    def start(self, objective: Joint) -> Floats:
        """All are equal, and tie as often as the contests did."""
        theta, contests = np.zeros(objective.shape[1]), objective.outcomes.contests
        if self.davidson:
            decided = max(contests.weight - contests.tied, 0)
            theta[objective.readout.place(TIE)] = math.log(
                2 * (contests.tied + 0.01) / (decided + 0.01)
            )
        return theta


def _relative(contests: Contests, values: Floats) -> Floats:
    """In an order, only differences between its sides matter."""
    if not contests.kinds.orders:
        return values
    return values - Orders(contests.marks).means(values) * (contests.marks & SIDE > 0)
