import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy.special import expit

import duelrank
from benchmarks import dependence, workloads
from duelrank import rank
from tests.engine.plain import column


def errors(ranking):
    return ranking.table.sort("item")["se"].to_numpy()


@pytest.mark.parametrize(
    "name", ["20 prompts", "20 voters of unequal zeal", "30 voters and 30 prompts"]
)
def test_intervals_cover_the_truth_on_clustered_votes(name):
    covered, widened = dependence.coverage(25, **dependence.DESIGNS[name])
    assert 0.92 <= covered <= 0.985
    assert widened == 1
    assert dependence.coverage(25, [], **dependence.DESIGNS[name])[0] < 0.87


def test_independent_votes_keep_their_errors():
    for seed in range(10):
        frame, _ = dependence.clustered(seed, voter=(50, 0), context=(50, 0))
        assert errors(rank(frame)) == approx(errors(rank(frame, cluster=[])), rel=1e-9)


def test_errors_are_near_the_dense_sandwich_and_scores_do_not_move():
    frame, _ = dependence.clustered(0, items=8, events=30_000, context=(300, 0.8))
    ranking = rank(frame, prior=0)
    scores = ranking.table.sort("item")["score"].to_numpy()
    x = np.eye(8)[workloads.numbers(frame["a"])] - np.eye(8)[workloads.numbers(frame["b"])]
    p, gradients = expit(x @ scores), np.zeros((300, 8))
    excess = (frame["winner"] == "a").to_numpy() - p
    np.add.at(gradients, frame["context"].to_numpy(), x * excess[:, None])
    bread = np.linalg.pinv(x.T @ (x * (p * (1 - p))[:, None]))
    assert errors(ranking) == approx(np.linalg.norm(gradients @ bread, axis=0), rel=0.1)
    assert column(ranking) == approx(column(rank(frame, prior=0, cluster=[])), abs=1e-9)
    assert ranking.summary["notes"] == [
        "Errors are widened for dependence among a context's events."
    ]


@pytest.mark.parametrize("with_context", [True, False])
def test_both_orders_of_a_pair_are_one_piece_of_evidence(with_context):
    items = 20 if with_context else 300
    once = workloads.uniform(items, 3_000).frame().select(a="winner", b="loser", winner="winner")
    once = once.with_row_index("context") if with_context else once
    twice = pl.concat([once, once.with_columns(a="b", b="a")])
    assert np.median(errors(rank(twice)) / errors(rank(once))) == approx(1, abs=0.15)


def test_one_voter_is_not_a_cluster():
    frame = workloads.uniform(20, 2_000).frame()
    for cluster in ("auto", ["voter"]):
        judged = rank(frame.with_columns(voter=pl.lit("judge")), cluster=cluster)
        assert errors(judged) == approx(errors(rank(frame)))


def test_a_tag_can_be_the_unit():
    frame, _ = dependence.clustered(0, context=(20, 0.7))
    tagged = rank(frame.rename({"context": "topic"}), cluster="topic")
    assert errors(tagged) == approx(errors(rank(frame, cluster=["context"])))
    with pytest.raises(duelrank.Error, match="nearest is 'topic'"):
        rank(frame.rename({"context": "topic"}), cluster="topics")


def test_an_effects_error_allows_for_voters_who_differ_in_it():
    random, values, claimed = np.random.default_rng(0), [], []
    for _ in range(60):
        voter, x = random.integers(30, size=1_500), random.normal(size=1_500)
        won = random.random(1_500) < expit(x * random.normal(0, 0.7, 30)[voter])
        columns = {
            "a": "oak",
            "b": "elm",
            "winner": np.where(won, "a", "b"),
            "voter": voter,
            "x": x,
        }
        effect = rank(pl.DataFrame(columns), features="x").summary["fit"]["effects"]["x"]
        values.append(effect["value"])
        claimed.append(effect["se"])
    assert np.mean(claimed) == approx(np.std(values), rel=0.25)


def test_a_live_board_follows_its_clusters_without_reading_them_again(monkeypatch):
    monkeypatch.setattr("duelrank.views.audits.audit.FEW", 0)
    frame, _ = dependence.clustered(0, events=20_000, voter=(200, 0.7))
    flood = frame.filter(a="item-0").head(600).with_columns(voter=pl.lit(0, pl.Int64))
    board = duelrank.Board()
    board.add(frame)
    before = column(board.refit(), "se")["item-0"]
    with monkeypatch.context() as patch:
        patch.delattr("duelrank.views.audits.audit.Audit.of")
        board.add(flood)
        assert column(board.refit(), "se")["item-0"] > 2 * before
    assert errors(board.refit()) == approx(errors(rank(pl.concat([frame, flood]))))


def test_repeats_show_on_a_large_board():
    frame = workloads.uniform(3_000, 40_000).frame()
    assert not rank(frame).summary["fit"]["dependence"]
    assert rank(pl.concat([frame] * 3)).summary["fit"]["dependence"]["pair"] > 0.9


def test_a_repeating_judge_settles_nothing_wrongly_and_is_not_asked_again():
    def runs(cluster):
        return [dependence.repeating_judge(seed, 10, 1, 400, 40, cluster) for seed in range(20)]

    assert [claim for claim, _ in runs([])].count(False) >= 2
    assert [claim for claim, _ in runs("auto")].count(False) == 0
    repeats = dependence.repeating_judge(0, 40, 4, 600, 50)[1]
    assert len(repeats) > 200
    assert np.mean(repeats) < 0.1


def test_llmfao_has_shared_prompts_and_a_side_advantage(data):
    path = data / "llmfao" / "crowd-comparisons.csv"
    ranking = rank(path)
    assert np.median(errors(ranking) / errors(rank(path, cluster=[]))) == approx(1.7, abs=0.2)
    assert "side_advantage" in ranking.summary["notes"][-1]
