import choix
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import sparse, special, stats
from scipy.sparse.linalg import spsolve

import duelrank
from benchmarks import prior, workloads
from duelrank import rank
from duelrank.models.links import link_for
from duelrank.solve import estimate
from tests.engine.plain import column, dense_mle, dense_spectral, record, simulate

graphs = st.builds(
    simulate, st.integers(2, 9), st.integers(1, 60), st.integers(0, 999), st.just(0.2)
)
priors = st.sampled_from([0.05, 1, 7])


@given(graphs, priors)
def test_the_mle_equals_a_naive_optimizer(events, prior):
    assert column(rank(events, prior=prior)) == approx(dense_mle(events, prior), abs=1e-5)


@given(graphs, priors, st.booleans())
def test_the_spectral_methods_equal_a_dense_stationary_vector(events, prior, fractions):
    table = rank(events, prior=prior, method="rank-centrality" if fractions else "spectral").table
    expected = pl.col("item").replace_strict(dense_spectral(events, prior, fractions))
    error = pl.col("score") - expected
    assert table.select((error - error.mean().over("group")).abs().max()).item() < 1e-7


@pytest.mark.parametrize(
    ("link", "log_cdf"),
    [
        ("logit", special.log_expit),
        ("probit", special.log_ndtr),
        (stats.hypsecant, stats.hypsecant.logcdf),
        (stats.laplace, stats.laplace.logcdf),
    ],
)
def test_every_link_fits_features_with_the_scores(link, log_cdf):
    events = simulate(8, 400, seed=1, ties=0.1, effects={"length": 0.5, "bold": -0.2})
    ranking = rank(events, prior=0.5, link=link)
    effects = {name: each["value"] for name, each in ranking.summary["fit"]["effects"].items()}
    assert column(ranking) | effects == approx(dense_mle(events, 0.5, log_cdf), abs=1e-5)


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_link_terms_are_the_likelihoods_derivatives(link):
    link, t, step = link_for(link), np.linspace(-4, 4, 17), 1e-4

    def likelihood(t):
        return 3 * np.log(link.probability(t)) + 2 * np.log(link.probability(-t))

    slope, curve = link.terms(t, np.full(17, 3.0), np.full(17, 2.0))
    below, at, above = likelihood(t - step), likelihood(t), likelihood(t + step)
    assert slope == approx((above - below) / (2 * step), abs=1e-6)
    assert curve == approx((2 * at - above - below) / step**2, abs=1e-4)


def test_choix_agrees():
    workload = workloads.uniform(30, 3_000)
    pairs = list(zip(workload.winner, workload.loser, strict=True))
    for expected, options in (
        (choix.rank_centrality(30, pairs), {"method": "rank-centrality", "prior": 0}),
        (choix.ilsr_pairwise(30, pairs), {"prior": 0}),
        (choix.opt_pairwise(30, pairs, alpha=1, tol=1e-9), {"prior": 2}),
    ):
        table = rank(workload.frame(), **options).table
        assert table["score"].to_numpy() == approx(
            expected[workloads.numbers(table["item"])], abs=1e-6
        )


@pytest.mark.parametrize("prior", [1, 1e-4])
@pytest.mark.parametrize("widest", [0, 1_000])
def test_a_ladder_converges_in_its_slow_modes(prior, widest, monkeypatch):
    monkeypatch.setattr("duelrank.solve.linear.banded.WIDEST", widest)
    workload = workloads.ladder(3_000, 150_000, reach=20)
    table = rank(workload.frame(), prior=prior, intervals=False).table
    scores = table["score"].to_numpy()[np.argsort(workloads.numbers(table["item"]))]
    one = sparse.eye_array(3_000, format="csr")
    x = one[workload.winner] - one[workload.loser]
    q = special.expit(-x @ scores)
    newton_step = spsolve(
        x.T @ (x * (q * (1 - q))[:, None]) + prior * one, x.T @ q - prior * scores
    )
    assert np.abs(newton_step).max() < 1e-5


@pytest.mark.parametrize("method", ["mle", "spectral", "rank-centrality"])
@given(events=graphs, random=st.randoms(use_true_random=False))
def test_order_batching_and_renaming_change_nothing(method, events, random):
    expected = rank(events, method=method)
    renamed = [
        e | {side: e[side] + "é" for side in "ab"} for e in random.sample(events, len(events))
    ]
    board, cut = duelrank.Board(method=method), random.randrange(len(events))
    for batch in (renamed[:cut], renamed[cut:]):
        board.add(batch)
        ranking = board.refit()
    for name in ("score", "se"):
        found = {item[:-1]: value for item, value in column(ranking, name).items()}
        assert found == approx(column(expected, name), abs=1e-6)


def test_the_published_baseball_values(data):
    path = data / "classics" / "baseball.csv"
    teams = ["Boston", "Cleveland", "Detroit", "Milwaukee", "New York", "Toronto"]
    for features, scores, errors in (
        (
            [],
            [1.1077, 0.6839, 1.4364, 1.5814, 1.2476, 1.2945],
            [0.3339, 0.3319, 0.3396, 0.3433, 0.3359, 0.3367],
        ),
        (
            None,
            [1.1438, 0.7047, 1.4754, 1.6196, 1.2813, 1.3271],
            [0.3378, 0.3350, 0.3446, 0.3474, 0.3404, 0.3403],
        ),
    ):
        ranking = rank(path, prior=0, anchor={"Baltimore": 1000}, features=features)
        assert [column(ranking)[team] for team in teams] == approx(scores, abs=1e-4)
        assert [column(ranking, "se")[team] for team in teams] == approx(errors, abs=1e-4)
    home = ranking.summary["fit"]["effects"]["advantage"]
    assert home == approx({"value": 0.3023, "se": 0.1309}, abs=1e-4)


def test_the_published_llmfao_values(data):
    golden = pl.read_csv(data / "llmfao" / "llmfao-golden.csv").filter(algorithm="bradley_terry")
    scores = column(rank(data / "llmfao" / "crowd-comparisons.csv", prior=0))
    total = sum(np.exp(list(scores.values())))
    shares = {item: np.exp(score) / total for item, score in scores.items()}
    assert shares == approx(dict(golden.select("item", "score").rows()), rel=1e-4)


def test_features_that_the_data_cannot_identify_are_dropped_with_a_note():
    events = simulate(6, 500, seed=2, effects={"length": 0.5})
    clean = rank(events)
    for event in events:
        by_item = int(event["a"][1:]) ** 2 - int(event["b"][1:]) ** 2
        event["features"] |= {
            "zero": 0,
            "size": by_item,
            "twice": 2 * event["features"]["length"] + by_item,
        }
    ranking = rank(events)
    assert column(ranking) == approx(column(clean), abs=1e-7)
    assert column(ranking, "se") == approx(column(clean, "se"), abs=1e-7)
    assert list(ranking.summary["fit"]["effects"]) == ["length"]
    assert [note.split("'")[1] for note in ranking.summary["notes"]] == ["size", "twice", "zero"]


def test_spectral_methods_refuse_features_and_note_those_that_arrive():
    events = simulate(4, 50, seed=0, effects={"length": 1})
    for options in ({"features": ["length"]}, {"link": "probit"}):
        with pytest.raises(duelrank.Error, match="need method mle"):
            rank(events, method="spectral", **options)
    assert "'length' is unused" in rank(events, method="spectral").summary["notes"][0]


def test_separation_and_the_papers_prior():
    events = record("oak", "elm", 4, 2) + record("elm", "ash", 6, 2)
    assert rank(events, top=2, prior=0).summary["top"]["separation"] == approx(1 / 2 - 1 / 6)
    degree, games = 4 / 3, 7
    expected = games * np.sqrt(degree * np.log(3) / games)
    assert rank(events, prior="paper").summary["fit"]["prior"] == approx(expected)


def test_a_fit_that_did_not_converge_says_so(monkeypatch):
    monkeypatch.setattr("duelrank.solve.newton.MOST_STEPS", 1)
    summary = rank(record("oak", "elm", 900, 9) + record("elm", "ash", 90, 9), top=1).summary
    assert not summary["fit"]["converged"]
    assert not summary["top"]["settled"]
    assert "did not converge" in summary["notes"][0]


@pytest.mark.parametrize(
    "name", ["uniform, spread 0.3", "matchmade, spread 2", "3 divisions", "ladder, 1,000 items"]
)
def test_the_automatic_prior_is_near_the_best_fixed_one(name):
    result = prior.compare(prior.WORKLOADS[name](1))
    assert float(result["Spearman - best fixed"]) > -0.02
    assert result["RMSE / best fixed"] < 1.1 or "spread" not in name


def test_the_automatic_prior_sees_a_long_ladder():
    workload = workloads.ladder(10_000, 600_000)
    assert prior.judge(workload, workload.frame(), "auto")[1] > 0.95


def test_lucky_newcomers_do_not_displace_a_ladders_leaders():
    workload = workloads.ladder(1_000, 100_000)
    middle = workloads.item_names(1_000).gather(np.argsort(workload.truth)[485:515])
    lucky = pl.DataFrame({"winner": [f"new{k // 3}" for k in range(30)], "loser": middle})
    top = rank(pl.concat([workload.frame(), lucky]), top=30).top()
    assert not top["item"].str.starts_with("new").any()


def test_the_tennis_leaders_are_established_players(data):
    top = rank(sorted((data / "tennis").glob("*.csv"))).top()
    assert top["item"][0] == "Novak Djokovic"
    assert (top["wins"] + top["losses"]).min() > 50


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ("uniform", {"prior": 1}),
        ("uniform", {"prior": 1, "method": "spectral"}),
        ("uniform", {"prior": 1, "link": "probit"}),
        ("ladder", {"prior": 1}),
        ("ladder", {"prior": 0.001}),
    ],
)
def test_warm_refits_stay_close_and_a_quiet_board_finishes(shape, options, monkeypatch):
    pushes = []
    monkeypatch.setattr(
        estimate,
        "push",
        lambda *a, push=estimate.push: pushes.append((done := push(*a)).converged) or done,
    )
    frame = getattr(workloads, shape)(3_000, 66_000).frame()
    board = duelrank.Board(intervals=False, **options)
    board.add(frame[:60_000])
    first = board.refit()
    before = first.top(40)
    batches = [frame[:60_000]]
    for k in range(100):
        new = pl.DataFrame({"winner": [f"new{k}"], "loser": frame["loser"][k]})
        batches.append(pl.concat([frame.slice(60_000 + 20 * k, 20), new]))
        board.add(batches[-1])
        warm = board.refit()
    exact = rank(pl.concat(batches), **options)
    both = exact.table.join(warm.table, on="item")
    assert len(both) == 3_100
    assert ((both["score"] - both["score_right"]).abs() / both["se"]).max() < 0.05
    assert shape == "ladder" or sum(pushes) > 80
    assert column(board.refit()) == approx(column(exact), abs=1e-5)
    assert first.table.head(40).equals(before)


def test_a_quiet_board_reaches_the_batch_prior():
    frame = workloads.uniform(2_000, 46_000, spread=0.5).frame()
    board = duelrank.Board(intervals=False)
    for batch in (frame[:40_000], *frame[40_000:].iter_slices(1_000)):
        board.add(batch)
        board.refit()
    assert column(board.refit()) == approx(column(rank(frame, intervals=False)), abs=1e-4)


def test_threads_do_not_change_the_scores(monkeypatch):
    frame = workloads.uniform(500, 20_000).frame()
    expected = column(rank(frame))
    monkeypatch.setattr("duelrank.arrays.compiled.SHARE", 100)
    monkeypatch.setattr("duelrank.arrays.compiled.THREADS", 3)
    assert column(rank(frame)) == approx(expected, abs=1e-8)


@pytest.mark.parametrize("link", [stats.gumbel_r, stats.norm(1), stats.uniform(-1, 2), stats.t])
def test_a_link_that_would_give_wrong_scores_is_refused(link):
    with pytest.raises(duelrank.Error, match="link"):
        rank(record("oak", "elm", 3, 1), link=link)


def test_heavy_weights_do_not_make_spectral_scores_seem_too_far_apart():
    for seed in range(40):
        random = np.random.default_rng(seed)
        events = [e | {"weight": float(random.choice([1, 1e3]))} for e in simulate(10, 20, seed)]
        exact = dense_spectral(events, 1, fractions=False)
        assert column(rank(events, method="spectral", prior=1)) == approx(exact, abs=1e-6)


def test_a_bridge_too_faint_for_floats_is_no_crash():
    old, new = {"time": "2020-01-01"}, {"time": "2026-01-01"}
    events = record("oak", "elm", 2, 2, **new) + record("ash", "fir", 2, 2, **new)
    ranking = rank(events + record("elm", "ash", 1, 1, **old), prior=0, half_life="1d")
    assert ranking.table["se"].is_between(1e3, 1e20).all()
