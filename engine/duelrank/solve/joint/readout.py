"""From the general model's parameters to what is shown: each item's score now, and the effects."""

from dataclasses import dataclass

import numpy as np

from duelrank.arrays.compiled import Floats
from duelrank.solve.groups import Groups
from duelrank.solve.joint.timeline import Timeline

# The effects that a model may add after the features
SIZE = "size"  # of one more member on a side
EXPERIENCE = "experience"  # of log(1 + an item's games so far)
TIE = "tie"  # the log of Davidson's parameter; its column of X is zero


@dataclass(frozen=True)
class Readout:
    """θ holds `k` effects, of which the `extras` come last, and then the nodes.

    All of it is linear, and takes (p,) or (p, s) arrays.
    """

    k: int
    extras: tuple[str, ...]
    groups: Groups
    timeline: Timeline | None

    def place(self, extra: str) -> int:
        return self.k - len(self.extras) + self.extras.index(extra)

    def scores(self, theta: Floats) -> Floats:
        """After each item's last game."""
        if not (timeline := self.timeline):
            return theta[self.k :]
        return timeline.latest(theta[self.k :]) + self._gained(timeline.experience_now, theta)

    def nodes(self, theta: Floats) -> Floats:
        """Each node's score."""
        gained = self._gained(self.timeline.experience, theta) if self.timeline else 0.0
        return theta[self.k :] + gained

    def transposed(self, weights: Floats) -> Floats:
        """The (p, s) weights on θ that these (n, s) weights on `scores` amount to."""
        timeline, effects = self.timeline, np.zeros((self.k, weights.shape[1]))
        if not timeline:
            return np.concatenate([effects, weights])
        nodes, played = np.zeros((len(timeline.item), weights.shape[1])), timeline.last >= 0
        nodes[timeline.last[played]] = weights[played]
        if EXPERIENCE in self.extras:
            effects[self.place(EXPERIENCE)] = timeline.experience_now @ weights
        return np.concatenate([effects, nodes])

    def effects(self, theta: Floats) -> Floats:
        """Scores are shown about their mean, so an extra member is an average one."""
        effects = theta[: self.k].copy()
        if SIZE in self.extras:
            effects[self.place(SIZE)] += self._average @ self.scores(theta)
        return effects

    def of_effects(self) -> Floats:
        """The (p, k) weights on θ that give `effects`."""
        weights = np.zeros((len(self.groups.label), self.k))
        if SIZE in self.extras:
            weights[:, self.place(SIZE)] = self._average
        functionals = self.transposed(weights)
        functionals[: self.k] += np.eye(self.k)
        return functionals

    @property
    def _average(self) -> Floats:
        largest = self.groups.own_size == self.groups.size.max()
        return np.asarray(largest / largest.sum())

    def _gained(self, experience: Floats, theta: Floats) -> Floats | float:
        if EXPERIENCE not in self.extras:
            return 0.0
        return np.asarray(np.multiply.outer(experience, theta[self.place(EXPERIENCE)]))
