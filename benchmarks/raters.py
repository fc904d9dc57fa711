"""Other ways to rate through time. Each yields log-odds for the weeks from `start` on."""

import math
from collections import defaultdict

import numpy as np
from scipy.special import expit, logit

POINTS = 400 / math.log(10)


def matches_of(week):
    """Each side's members, a's advantage, and a's points."""
    rows = week.select("a", "b", "advantage", "points").rows()
    return [([a], [b], *rest) if isinstance(a, str) else (a, b, *rest) for a, b, *rest in rows]


def elo(weeks, start, k, home):
    scores = defaultdict(float)

    def margin(a, b, advantage):
        return sum(scores[each] for each in a) - sum(scores[each] for each in b) + home * advantage

    for number, week in enumerate(weeks):
        matches = matches_of(week)
        if number >= start:
            yield from [margin(*match[:3]) for match in matches]
        for a, b, advantage, points in matches:
            change = k / POINTS * (points - expit(margin(a, b, advantage)))
            for side, sign in ((a, 1), (b, -1)):
                for each in side:
                    scores[each] += sign * change


def openskill(weeks, start, beta, tau, home):
    from openskill.models import BradleyTerryFull

    model = BradleyTerryFull(beta=beta, tau=tau)
    ratings = defaultdict(model.rating)

    def teams(*sides):
        return [[ratings[each] for each in side] for side in sides]

    for number, week in enumerate(weeks):
        matches = matches_of(week)
        if number >= start:
            for a, b, advantage, _ in matches:
                chance = model.predict_win(teams(a, b))[0]
                yield logit(np.clip(chance, 1e-6, 1 - 1e-6)) + home * advantage
        for a, b, _, points in matches:
            first, second = model.rate(teams(a, b), scores=[points, 1 - points])
            ratings.update(zip(a + b, first + second, strict=True))


def glicko2(weeks, start, deviation, volatility, home, tau=0.5):
    """Glickman's Glicko-2, with weeks as rating periods. A deviation is in rating points."""
    first = (deviation / POINTS) ** 2
    held = {}  # score, variance, volatility, and the week that they are of

    def state(name, now):
        score, variance, sigma, then = held.get(name, (0.0, first, volatility, now))
        return score, min(variance + max(now - then - 1, 0) * sigma**2, first), sigma

    for number, week in enumerate(weeks):
        now, sums = week["week"][0].toordinal() // 7, defaultdict(lambda: [0.0, 0.0])
        for [a], [b], advantage, points in matches_of(week):
            (one, one_variance, _), (other, other_variance, _) = state(a, now), state(b, now)
            margin = one - other + home * advantage
            if number >= start:
                yield _damping(one_variance + other_variance) * margin
            sides = (a, margin, other_variance, points), (b, -margin, one_variance, 1 - points)
            for name, lead, doubt, earned in sides:
                damping = _damping(doubt)
                expected = 1 / (1 + math.exp(-damping * lead))
                sums[name][0] += damping**2 * expected * (1 - expected)
                sums[name][1] += damping * (earned - expected)
        for name, (information, surprise) in sums.items():
            held[name] = *glicko2_step(*state(name, now), information, surprise, tau), now


def glicko2_step(score, variance, sigma, information, surprise, tau):
    """One rating period. The volatility's equation is solved by iterating it."""
    noise, start = variance + 1 / information, 2 * math.log(sigma)
    x = start
    for _ in range(5):
        total = noise + math.exp(x)
        pull = tau**2 * math.exp(x) * ((surprise / information) ** 2 - total) / (2 * total**2)
        x = start + min(pull, 1.0)
    variance = 1 / (1 / (variance + math.exp(x)) + information)
    return score + variance * surprise, variance, math.exp(x / 2)


def _damping(variance):
    return (1 + 3 * variance / math.pi**2) ** -0.5


class Kickscore:
    """A constant plus a Wiener process for each item. `wander` is a variance for each year."""

    def __init__(self, spread, wander, draw=0.0):
        import kickscore

        self._kernels, self._spread, self._wander = kickscore.kernel, spread, wander
        self.model = kickscore.TernaryModel(draw) if draw else kickscore.BinaryModel()
        self.model.add_item("\0home", kickscore.kernel.Constant(1.0))

    def observe(self, week):
        for first, second, time, points in self._matches(week):
            winner, loser = (first, second) if points else (second, first)
            self.model.observe(winner, loser, time, **{"tie": True} if points == 0.5 else {})

    def forecast(self, week):
        for first, second, time, _ in self._matches(week):
            chances = self.model.probabilities(first, second, time)
            yield logit(np.clip((1 + chances[0] - chances[-1]) / 2, 1e-6, 1 - 1e-6))

    def _matches(self, week):
        for date, (a, b, advantage, points) in zip(week["time"], matches_of(week), strict=True):
            time = date.toordinal() / 365
            for name in a + b:
                if name not in self.model.item:
                    kernel = self._kernels.Wiener(self._wander, time, self._spread)
                    self.model.add_item(name, kernel)
            yield a + ["\0home"] * bool(advantage), b, time, points


def kickscore(weeks, start, spread, wander, draw, every=1):
    """Fitted to convergence at the start, and then by two more sweeps `every` so many weeks."""
    rater = Kickscore(spread, wander, draw)
    for week in weeks[:start]:
        rater.observe(week)
    rater.model.fit(tol=1e-2)
    for first in range(start, len(weeks), every):
        ahead = weeks[first : first + every]
        for week in ahead:
            yield from rater.forecast(week)
        for week in ahead:
            rater.observe(week)
        rater.model.fit(max_iter=2)


def published(weeks, start):
    """The forecasts that came with the data, each made on the eve of its game."""
    for week in weeks[start:]:
        yield from logit(week["published"].to_numpy())
