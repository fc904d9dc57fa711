"""Naive, dense twins of the engine's numerics, and short ways to write events."""

import numpy as np
from scipy import optimize, special


def record(a, b, wins, losses=0, **more):
    """`record("oak", "elm", 3, 1)`: three wins and one loss for oak."""
    return [
        {"a": a, "b": b, "winner": side, "weight": count, **more}
        for side, count in (("a", wins), ("b", losses))
        if count
    ]


def column(ranking, name="score"):
    return dict(ranking.table.select("item", name).rows())


def simulate(items, events, seed, ties=0.0, effects=None):
    random = np.random.default_rng(seed)
    truth, made = random.normal(size=items), []
    for _ in range(events):
        a, b = random.choice(items, 2, replace=False)
        features = {name: float(random.normal()) for name in effects or {}}
        margin = truth[a] - truth[b] + sum(effects[k] * value for k, value in features.items())
        winner = (
            "tie" if random.random() < ties else "ba"[int(random.random() < special.expit(margin))]
        )
        made.append({"a": f"i{a}", "b": f"i{b}", "winner": winner, "features": features})
    return made


def design(events):
    names = sorted({event[side] for event in events for side in "ab"})
    features = sorted({name for event in events for name in event.get("features", {})})
    x = np.zeros((len(events), len(names) + len(features)))
    for row, event in zip(x, events, strict=True):
        row[names.index(event["a"])], row[names.index(event["b"])] = 1, -1
        row[len(names) :] = [event.get("features", {}).get(name, 0) for name in features]
    won = np.array([{"a": 1, "b": 0}.get(event["winner"], 0.5) for event in events])
    return names, features, x, won, np.array([event.get("weight", 1) for event in events])


def dense_mle(events, prior, log_cdf=special.log_expit):
    """Scores and effects by name, from a general optimizer on the objective alone."""
    names, features, x, won, weight = design(events)

    def loss(point):
        margin = x @ point
        fit = weight @ (won * log_cdf(margin) + (1 - won) * log_cdf(-margin))
        return prior / 2 * np.sum(point[: len(names)] ** 2) - fit

    best = optimize.minimize(loss, np.zeros(x.shape[1]), jac="3-point", options={"gtol": 1e-8}).x
    return dict(zip(names + features, best, strict=True))


def dense_spectral(events, prior, fractions):
    """The stationary vector of the whole chain, with the virtual opponent as its last state."""
    names, _, x, won, weight = design(events)
    n, a, b = len(names), x.argmax(axis=1), x.argmin(axis=1)
    rates = np.zeros((n + 1, n + 1))
    np.add.at(rates, (b, a), weight * won)
    np.add.at(rates, (a, b), weight * (1 - won))
    if fractions:
        rates /= np.maximum(rates + rates.T, 1)
    rates[n, :n] = rates[:n, n] = 2 * prior
    flow = (rates - np.diag(rates.sum(axis=1))).T
    scores = np.log(np.linalg.solve(flow[:n, :n], -flow[:n, n]))
    return dict(zip(names, scores - scores.mean(), strict=True))


def dense_errors(a, b, scores, prior, anchor=None):
    """Standard errors of the MLE on one connected graph without ties, by a dense inverse."""
    n = len(scores)
    stiffness = special.expit(scores[a] - scores[b]) * special.expit(scores[b] - scores[a])
    hessian = np.zeros((n, n))
    np.add.at(hessian, (a, b), -stiffness)
    hessian += hessian.T
    hessian -= np.diag(hessian.sum(axis=1) - prior)
    inverse = np.linalg.inv(hessian + 1 / n)
    with_origin = inverse.mean(axis=1) if anchor is None else inverse[anchor]
    origin = with_origin.mean() if anchor is None else with_origin[anchor]
    return np.sqrt(np.maximum(inverse.diagonal() - 2 * with_origin + origin, 0))
