"""The alternatives, each from columns of names to scores by name."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array


def factorize(winners, losers):
    codes, names = pd.factorize(pd.concat([winners, losers], ignore_index=True))
    return codes[: len(winners)], codes[len(winners) :], names


def scikit_learn(winners, losers):
    """Logistic regression on the sparse design, with equal rows merged. This is `prior=1`."""
    from sklearn.linear_model import LogisticRegression

    winner, loser, names = factorize(winners, losers)
    n = len(names)
    pairs, weight = np.unique(winner * n + loser, return_counts=True)
    winner, loser = np.divmod(pairs, n)
    sign = np.where(winner < loser, 1.0, -1.0)  # The model needs both classes.
    design = csr_array(
        (
            np.column_stack([sign, -sign]).ravel(),
            np.column_stack([winner, loser]).ravel().astype(np.int32),
            np.arange(0, 2 * len(pairs) + 1, 2, dtype=np.int32),
        ),
        shape=(len(pairs), n),
    )
    model = LogisticRegression(C=1, fit_intercept=False, solver="newton-cg", tol=1e-10)
    return pd.Series(model.fit(design, sign > 0, sample_weight=weight).coef_[0], names)


def evalica(winners, losers):
    import evalica

    wins = [evalica.Winner.X] * len(winners)
    return np.log(evalica.bradley_terry(winners, losers, wins).scores)


def choix_mle(winners, losers):
    import choix

    return _choix(choix.ilsr_pairwise, winners, losers)


def choix_rank_centrality(winners, losers):
    import choix

    return _choix(choix.rank_centrality, winners, losers)


def _choix(method, winners, losers):
    winner, loser, names = factorize(winners, losers)
    pairs = list(zip(winner.tolist(), loser.tolist(), strict=True))
    return pd.Series(method(len(names), pairs, alpha=1e-4), names)
