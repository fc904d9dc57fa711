"""Teams, orders, modelled ties and margins, as a user meets them."""

from itertools import combinations

import choix
import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import optimize, special

import duelrank
from benchmarks import games
from duelrank.errors import FitError, OptionError


def column(ranking, name="score"):
    return dict(ranking.table.select("item", name).rows())


def mixed(seed=0, count=60):
    """Pairs, teams and orders among twelve items, with every dimension."""
    random = np.random.default_rng(seed)
    events = [
        *games.teams(12, count, 2, seed=seed).events.to_dicts(),
        *games.teams(12, count // 4, 2, seed=seed, against=3).events.to_dicts(),
        *games.orders(12, count // 2, 5, seed=seed).events.to_dicts(),
        *games.wandering(12, count, 1, 0, seed=seed).events.drop("time").to_dicts(),
        {"order": ["p1", ["p2", "p3"], "p4"], "places": [1, 1, 3], "unplaced": ["p5", "p6"]},
        {"a": ["p1", "p2"], "b": ["p7", "p8"], "a_score": 3, "b_score": 3},
    ]
    for event in events:
        event["time"] = f"2024-{random.integers(1, 13):02}-01"
        event["voter"], event["tags"] = f"v{random.integers(4)}", {"map": f"m{random.integers(2)}"}
    return [events[k] for k in random.permutation(len(events))]


def test_netflix_is_met_to_its_printed_digits(data):
    """The package that printed them gives each film half a win and half a loss to a dummy."""
    published = {
        "Beverly Hills Cop": (0.67080, 0.07472),
        "The Mummy Returns": (-0.31404, 0.07593),
        "Mission: Impossible II": (-0.43128, 0.07489),
    }
    board = duelrank.Board(prior=0, anchor={"Mean Girls": 0})
    board.add(data / "ballots" / "netflix.soc")
    assert column(board.refit(), "se") == approx(
        {"Mean Girls": 0, **{film: se for film, (_, se) in published.items()}}, abs=1e-5
    )
    board.add([{"a": film, "b": "dummy", "winner": "tie"} for film in [*published, "Mean Girls"]])
    scores = column(board.refit())
    assert all(scores[film] == approx(score, abs=5e-6) for film, (score, _) in published.items())


def test_pudding_is_met_to_its_printed_digits(data):
    ranking = duelrank.rank(data / "classics" / "pudding.csv", prior=0, anchor={1: 0}, ties="model")
    table = ranking.table.sort("item")
    a, b, *counts = pl.read_csv(data / "classics" / "pudding.csv").to_numpy().T

    def loss(theta):
        half = (np.r_[0, 0, theta][a] - np.r_[0, 0, theta][b]) / 2
        return -np.sum(counts * special.log_softmax([half, -half, 0 * half + theta[-1]], axis=0))

    best = optimize.minimize(loss, np.zeros(6), jac="3-point", tol=1e-8).x
    assert list(table["score"][1:]) == approx(best[:5], abs=1e-5)
    # The printed 0.1753 stops short of that maximum, which has 0.1751.
    assert list(table["score"]) == approx([0, 0.2202, 0.1530, 0.1751, 0.1339, 0.3771], abs=5e-5)
    assert list(table["se"]) == approx([0, 0.1872, 0.1935, 0.1882, 0.1927, 0.1924], abs=5e-5)
    assert ranking.summary["fit"]["ties"] == approx({"value": -0.2919, "se": 0.0825}, abs=5e-5)


def test_nascar_is_met_and_drivers_who_were_always_last_are_named(data):
    races = pl.read_csv(data / "races" / "nascar-2002.csv")
    last = ["Andy Hillenburg", "Gary Bradberry", "Jason Hedlesky", "Randy Renfrow"]
    with pytest.raises(FitError, match=".*".join(last)):
        duelrank.rank(races, prior=0)
    races = races.filter(~pl.col("driver").is_in(last))
    scores = column(duelrank.rank(races, prior=0, anchor={"Austin Cameron": 0}))
    published = {"PJ Jones": 4.15, "Scott Pruett": 3.62, "Mark Martin": 2.08, "Joe Varde": -0.15}
    assert {name: scores[name] for name in published} == approx(published, abs=0.0051)


@pytest.mark.parametrize(("method", "peer"), [("mle", "ilsr"), ("spectral", "lsr")])
def test_orders_agree_with_choix(method, peer):
    events = games.orders(15, 300, 6).events
    table = duelrank.rank(events, prior=0, method=method).table
    orders = [[int(name[1:]) for name in order] for order in events["order"]]
    expected = getattr(choix, f"{peer}_rankings")(15, orders)
    assert table["score"].to_numpy() == approx(expected[games.numbers(table["item"])], abs=1e-6)


def test_a_choice_among_several_agrees_with_choix():
    orders = games.orders(8, 400, 4).events["order"].to_list()
    table = duelrank.rank([{"order": o[:1], "unplaced": o[1:]} for o in orders], prior=0).table
    expected = choix.ilsr_top1(8, [(int(o[0][1:]), [int(n[1:]) for n in o[1:]]) for o in orders])
    assert table["score"].to_numpy() == approx(expected[games.numbers(table["item"])], abs=1e-6)


@pytest.mark.parametrize(
    "board",
    [
        lambda: games.teams(600, 6_000, 2),
        lambda: games.teams(2_000, 12_000, 5, spread=0.5),
        lambda: games.orders(800, 1_200, 8),
    ],
)
def test_intervals_cover_the_truth(board):
    simulated = board()
    assert 0.92 < simulated.coverage(duelrank.rank(simulated.events).table) < 0.975


def test_errors_allow_for_models_that_suit_some_kinds_of_task():
    random = np.random.default_rng(0)
    skill, suits = random.normal(size=20), random.normal(size=(2, 20))

    def table(tasks, **options):
        scores = skill + random.normal(size=(tasks, 2)) @ suits + random.gumbel(size=(tasks, 20))
        events = pl.DataFrame({"order": games.named(np.argsort(-scores, axis=1))})
        return duelrank.rank(events, **options).table.sort("item")

    truth = table(4_000)["score"]
    samples = [table(50) for _ in range(25)]
    assert 0.92 < np.mean([(s["score"] - truth).abs() < 1.96 * s["se"] for s in samples]) < 0.97


def test_permanent_partners_are_unsure_apart_and_sure_together():
    simulated = games.teams(40, 4_000, 2, permanent=True)
    ranking = duelrank.rank(simulated.events)
    assert simulated.coverage(ranking.table) > 0.9
    assert ranking.compare("p0", "p1")["difference"] == approx(0, abs=1e-8)
    assert ranking.compare("p0", "p1")["se"] > 5 * ranking.compare(["p0", "p1"], ["p2", "p3"])["se"]
    with pytest.raises(FitError, match="always play together"):
        duelrank.rank(simulated.events, prior=0)


def test_partners_who_seldom_part_are_not_taken_for_a_ladder():
    together = games.teams(300, 2_700, 2, spread=0.7, permanent=True)
    events = pl.concat([together.events, games.teams(300, 300, 2, spread=0.7).events])
    assert together.errors(duelrank.rank(events).table).std() < 0.5


def test_a_ladder_of_teams_keeps_its_order():
    random = np.random.default_rng(0)
    truth = np.sort(random.normal(size=300))
    lobby = games.lobbies(20, 30_000, 4, random) + random.integers(281, size=(30_000, 1))
    a, b = lobby[:, :2], lobby[:, 2:]
    events = games.duels(a, b, truth[a].sum(axis=1) - truth[b].sum(axis=1), random)
    assert games.Games(truth, events).errors(duelrank.rank(events).table).std() < 0.4


@pytest.mark.parametrize("prior", ["auto", 0])
def test_an_extra_member_is_worth_what_it_was_given(prior):
    simulated = games.teams(12, 6_000, 2, against=3, extra=0.7)
    ranking = duelrank.rank(simulated.events, prior=prior)
    effect = ranking.summary["fit"]["effects"]["extra member"]
    assert effect["value"] == approx(0.7 + simulated.truth.mean(), abs=3 * effect["se"])
    assert 0.02 < effect["se"] < 0.06
    odds, truth = ranking.compare(["p0", "p1"], "p2"), simulated.truth
    assert odds["difference"] == approx(truth[0] + truth[1] - truth[2] + 0.7, abs=3 * odds["se"])
    assert odds["se"] < 0.2


OPTIONS = [
    {},
    {"ties": "model", "margins": True, "side_advantage": True},
    {"drift": "auto"},
    {"half_life": "200d", "hidden": ["p3"]},
    {"where": {"map": "m0"}, "exclude_voters": ["v1"], "aliases": {"p11": "p10"}},
    {"since": "2024-03-01", "active_within": "20d"},
]


@pytest.mark.parametrize("options", OPTIONS)
def test_a_live_board_equals_a_batch_in_another_order(options):
    events, board = mixed(), duelrank.Board(**options)
    stray = [{"order": ["p1", "p2", ["p3", "p9"]], "time": "2024-05-01", "tags": {"map": "m0"}}]
    for part in ([e for e in events if isinstance(e.get("a"), str)], stray):
        board.add(part)
        board.refit()
    for start in range(2):
        board.add([e for e in events if not isinstance(e.get("a"), str)][start::2])
        board.refit()
    board.add([{**stray[0], "retract": True}])
    live, batch = board.refit(), duelrank.rank(events[::-1], **options)
    for name in ("score", "se", "wins", "ties", "rank"):
        assert column(live, name) == approx(column(batch, name), abs=1e-6)
    assert live.summary["events"] == batch.summary["events"]


@pytest.mark.parametrize(
    ("simulated", "options"),
    [
        (lambda: games.teams(3_000, 30_000, 2, spread=0.7), {}),
        (lambda: games.orders(3_000, 8_000, 5), {}),
        (lambda: games.wandering(300, 30_000, 300, 100), {"drift": "auto"}),
    ],
)
def test_a_large_board_stays_near_the_batch_between_reviews(simulated, options):
    events, board = simulated().events, duelrank.Board(**options)
    board.add(events[:-600])
    board.refit()
    for start, size in ((-600, 5), (-595, 5), (-590, 580), (-10, 10)):
        board.add(events.slice(start, size))
        live = board.refit()
    batch = duelrank.rank(events, **options)
    both = live.table.join(batch.table, on="item")
    assert not board._view.exact
    assert ((both["score"] - both["score_right"]) / both["se"]).abs().max() < 0.12
    assert column(board.refit()) == approx(column(batch), abs=1e-4)


def test_an_order_is_one_event_and_to_win_it_is_to_come_first():
    ranking = duelrank.rank(
        [{"order": list("abcd"), "places": [1, 1, 3, 4]}, {"order": list("cab")}]
    )
    assert ranking.summary["events"] == 2
    records = {item: rest for item, *rest in ranking.table["item", "wins", "losses", "ties"].rows()}
    assert records == {"a": [0, 1, 1], "b": [0, 1, 1], "c": [1, 1, 0], "d": [0, 1, 0]}


def test_a_hidden_item_leaves_the_records_as_if_it_had_not_come():
    events = [{"order": ["x", "a", "b"]}, {"winner": ["x", "a"], "loser": ["b", "c"]}]
    events.append({"order": ["x"], "unplaced": ["a", "c"]})
    board = duelrank.Board(hidden="x")
    board.add(events)
    assert board.refit().summary["events"] == 1
    assert column(board.refit(), "wins") == {"a": 1, "b": 0, "c": 0}
    assert column(board.refit(), "losses") == {"a": 0, "b": 1, "c": 0}
    assert board.opponents("a").rows() == [("b", 1, 0, 0)]


def test_opponents_are_the_members_of_other_sides():
    board = duelrank.Board()
    board.add([{"order": [["a", "b"], "c", "d"], "places": [1, 2, 2], "unplaced": ["e", "f"]}])
    board.add([{"winner": "c", "loser": "a"}])
    assert board.opponents("c").rows() == [
        ("a", 1, 1, 0),
        ("b", 0, 1, 0),
        ("d", 0, 0, 1),
        ("e", 1, 0, 0),
        ("f", 1, 0, 0),
    ]
    assert board.opponents("e")["opponent"].to_list() == list("abcd")


def test_erasing_a_member_moves_no_other_rating():
    board = duelrank.Board()
    board.add(mixed())
    before = column(board.refit())
    board.erase_item("p4")
    assert column(board.refit()) == approx({k: v for k, v in before.items() if k != "p4"})


def test_a_voter_who_ranks_at_random_stands_out():
    events = games.orders(20, 800, 5, spread=1.5).events.to_dicts()
    random = np.random.default_rng(0)
    for number, event in enumerate(events):
        event["voter"] = f"v{number % 10}"
        if number % 10 == 3:
            random.shuffle(event["order"])
    board = duelrank.Board()
    board.add(events)
    first, *others = board.voters().to_dicts()
    assert (first["voter"], first["infit_z"] > 5) == ("v3", True)
    assert all(0.6 < other["infit"] < 1.1 for other in others)


def test_orders_that_share_a_context_have_wider_errors():
    random, events = np.random.default_rng(0), []
    for task in range(30):
        suits = random.normal(size=8)
        for _ in range(10):
            order = np.argsort(-suits - random.gumbel(size=8))
            events.append({"order": [f"p{item}" for item in order], "context": task})
    widened, plain = (duelrank.rank(events, cluster=units) for units in ("auto", []))
    assert "context" in widened.summary["fit"]["dependence"]
    assert widened.table["se"].mean() > 1.6 * plain.table["se"].mean()


@pytest.mark.parametrize("options", [{}, {"drift": 100}])
def test_the_events_that_fragility_lists_do_change_the_top(options):
    events = [{**event, "time": "2024-01-01"} for event in mixed()]
    events = [{k: v for k, v in event.items() if k not in ("voter", "tags")} for event in events]
    board = duelrank.Board(top=3, **options)
    board.add(events)
    found = board.fragility()
    assert 0 < found["events"] < 15
    board.add([{**e, "retract": True, "time": "2024-01-01"} for e in found["results"]])
    assert found["enters"] in board.refit().top()["item"]


@pytest.mark.parametrize(("players", "teams", "gap"), [(10, 2, 0), (12, 3, 0.15), (40, 2, 0.001)])
def test_a_lobby_is_split_as_evenly_as_can_be(players, teams, gap):
    ranking = duelrank.rank(games.teams(40, 2_000, 2).events)
    scores, lobby = column(ranking) | {"new": 0}, ["new", *(f"p{k}" for k in range(1, players))]
    split = ranking.balance(lobby, teams)
    assert sorted(name for team in split["teams"] for name in team) == sorted(lobby)
    assert ({*map(len, split["teams"])}, split["unrated"]) == ({players // teams}, ["new"])
    assert np.ptp([sum(map(scores.get, team)) for team in split["teams"]]) == approx(
        split["difference"]
    )
    if not gap:
        total = sum(map(scores.get, lobby))
        gap = min(abs(total - 2 * sum(map(scores.get, half))) for half in combinations(lobby, 5))
    assert split["difference"] <= gap + 1e-9


def scored(noise, seed=0):
    random = np.random.default_rng(seed)
    truth, (a, b) = random.normal(size=300), games.lobbies(300, 2_400, 2, random).T
    lead = truth[a] - truth[b] + random.logistic(size=len(a))
    margin = np.sign(lead) * (random.exponential(size=len(a)) if noise else np.abs(lead))
    sides = {"a": games.named(a), "b": games.named(b), "a_score": margin, "b_score": 0 * margin}
    return games.Games(truth, pl.DataFrame(sides).with_columns(pl.col("^._score$") + 30))


@pytest.mark.parametrize(("noise", "low", "high"), [(False, 0.7, 0.93), (True, 0.98, 1.02)])
def test_margins_help_where_they_tell_and_do_no_harm_where_they_do_not(noise, low, high):
    simulated = scored(noise)
    plain, used = (duelrank.rank(simulated.events, margins=use).table for use in (False, True))
    assert low < simulated.errors(used).std() / simulated.errors(plain).std() < high
    assert 0.91 < simulated.coverage(used) < 0.98


def test_a_tie_is_forecast_as_often_as_it_happens():
    counts = {"a": 500, "tie": 300, "b": 200}
    events = [{"a": "oak", "b": "elm", "winner": w, "weight": n} for w, n in counts.items()]
    odds = duelrank.rank(events, ties="model").compare("oak", "elm")
    assert (odds["p_win"], odds["p_tie"], odds["p_loss"]) == approx((0.5, 0.3, 0.2), abs=0.003)


@pytest.mark.parametrize(
    ("events", "options", "words"),
    [
        ([{"winner": ["a", "b"], "loser": "c"}], {"method": "spectral"}, "teams need method mle"),
        ([{"order": list("abc")}], {"method": "rank-centrality"}, "not rank-centrality"),
        ([{"order": list("abc")}], {"link": "probit"}, "needs the link logit"),
        ([], {"ties": "model", "link": "probit"}, "needs the link logit"),
        ([], {"margins": True, "method": "spectral"}, "margins needs method mle"),
        ([], {"drift": 50, "half_life": "1y"}, "choose one"),
        ([{"winner": "a", "loser": "b"}], {"drift": 50}, "drift needs events with a time"),
    ],
)
def test_a_combination_without_meaning_is_refused_by_name(events, options, words):
    with pytest.raises((FitError, OptionError), match=words):
        duelrank.rank(events, **options)
