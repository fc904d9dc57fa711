"""What a fit predicts. It shares nothing that a later refit changes."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self, cast

import numpy as np

from duelrank.arrays.compiled import Floats, Ints
from duelrank.models import ties
from duelrank.models.links import Link
from duelrank.solve.estimate import Fit
from duelrank.solve.groups import Groups
from duelrank.solve.joint.method import JointMle
from duelrank.solve.joint.objective import Joint
from duelrank.solve.joint.readout import SIZE, TIE
from duelrank.solve.joint.timeline import Timeline


@dataclass(frozen=True)
class Curves:
    """Under drift, each node's score, on the scale of the items' scores now."""

    timeline: Timeline
    scores: Floats
    debut: float  # the score that an item is expected to start with
    drift: float  # the variance that a score gains in a second

    def at(self, items: Ints, times: Ints) -> Floats:
        """In each item's latest period by then, or else its first."""
        timeline, (order, keys) = self.timeline, self._sorted
        first = np.pad(timeline.first, (0, int(items.max(initial=0)) + 1), constant_values=-1)[
            items
        ]
        node = order[keys.searchsorted(_key(items, times // timeline.period), "right") - 1]
        node = np.where(timeline.item[node] == items, node, first)
        return np.where(first < 0, self.debut, self.scores[node])

    @cached_property
    def _sorted(self) -> tuple[Ints, Ints]:
        keys = _key(self.timeline.item, self.timeline.slot)
        order = keys.argsort()
        return order, keys[order]


@dataclass(frozen=True)
class Forecaster:
    link: Link
    scores: Floats  # (n,) about each group's mean
    effects: dict[str, float] = field(default_factory=dict)  # of the usable features
    limits: dict[str, float] = field(default_factory=dict)  # on the values of all features
    extra: float | None = None  # the effect of one more, average member, where sides differ in size
    log_tie: float | None = None  # under Davidson's model
    curves: Curves | None = None

    @classmethod
    def of(cls, fit: Fit, theta: Floats, link: Link, groups: Groups, names: list[str]) -> Self:
        """`theta` is the fit's own, or a change in it."""
        equations, features = fit.equations, fit.features
        effects = {name: float(theta[k]) for k, name in enumerate(names) if features.usable[k]}
        limits, scores = (
            dict(zip(names, features.limit.tolist(), strict=True)),
            equations.scores(theta),
        )
        if not isinstance(equations, Joint):
            return cls(link, groups.center(scores), effects, limits)
        readout, means, curves = equations.readout, groups.means(scores), None
        values = dict(
            zip(readout.extras, readout.effects(theta)[len(names) :].tolist(), strict=True)
        )
        if timeline := readout.timeline:
            debut = -float(means[groups.size.argmax()])
            curves = Curves(
                timeline,
                readout.nodes(theta) - means[timeline.item],
                debut,
                cast(JointMle, fit.method).model.drift,
            )
        return cls(link, scores - means, effects, limits, values.get(SIZE), values.get(TIE), curves)

    @property
    def debut(self) -> float:
        """The score that is expected of an item without results."""
        return self.curves.debut if self.curves else 0.0

    def points(self, margins: Floats) -> Floats:
        """The chance of winning a duel, with a tie as half."""
        if self.log_tie is None:
            return self.link.probability(margins)
        win, tie, _ = ties.chances(margins, self.log_tie)
        return win + tie / 2


def _key(items: Ints, slots: Ints) -> Ints:
    return np.asarray((items.astype(np.int64) << 33) + slots + (1 << 32))
