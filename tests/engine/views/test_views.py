import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import duelrank
from benchmarks import workloads
from duelrank import limits, rank
from duelrank.ledger.ledger import Ledger
from duelrank.options import DAY, BoardSettings, ViewOptions
from duelrank.readers.stream import Stream
from duelrank.views.view import View
from tests.engine.plain import column, record, simulate

START = 1_700_006_400  # a midnight
NAMES = ["oak", "elm", "ash", "fir", "yew"]

events = st.builds(
    lambda pair, fields: {"a": pair[0], "b": pair[1], **fields},
    st.permutations(NAMES),
    st.fixed_dictionaries(
        {"winner": st.sampled_from(["a", "b", "tie", "both_bad"])},
        optional={
            "weight": st.sampled_from([0.1, 2.5]),
            "time": st.integers(0, 20 * DAY).map(lambda seconds: START + seconds),
            "voter": st.sampled_from(["u1", "u2"]),
            "tags": st.sampled_from([{"topic": "code"}, {"topic": "prose"}]),
            "features": st.sampled_from([{"home": 1}, {"home": 0}]),
        },
    ),
)
views = st.fixed_dictionaries(
    {"prior": st.sampled_from([1, "auto"]), "features": st.sampled_from([None, []])},
    optional={
        "where": st.just({"topic": "code"}),
        "exclude_voters": st.just(["u1"]),
        "aliases": st.just({"yew": "oak", "fir": "pine"}),
        "both_bad": st.just("drop"),
        "half_life": st.just("5d"),
        "window": st.just("9d"),
        "as_of": st.just(START + 12 * DAY),
    },
)


def stands_for(events, view):
    """The plain, weighted events that a view means."""
    aliases, kept = view.get("aliases", {}), []
    for event in events:
        a, b = (aliases.get(event[side], event[side]) for side in "ab")
        if (
            a != b
            and view.get("where", {}).items() <= event.get("tags", {}).items()
            and event.get("voter") not in view.get("exclude_voters", [])
            and (event["winner"], view.get("both_bad")) != ("both_bad", "drop")
        ):
            kept.append(event | {"a": a, "b": b})
    if view.keys() & {"half_life", "window", "as_of"}:
        timed = [event for event in kept if "time" in event]
        if kept and not timed:
            return None
        now = view.get("as_of", max((event["time"] for event in timed), default=0)) // DAY
        kept = []
        for event in timed:
            age = now - event["time"] // DAY
            if 0 <= age < (9 if "window" in view else 99):
                fade = 0.5 ** (age / 5) if "half_life" in view else 1
                kept.append(event | {"weight": event.get("weight", 1) * fade})
    return [{k: v for k, v in e.items() if k not in ("time", "voter", "tags")} for e in kept]


def tallies_of(events):
    taken = Stream().read(list(events), 2e9)
    assert not taken.rejections
    return taken.tallies


@settings(max_examples=100)
@given(
    st.lists(events, min_size=8, max_size=40),
    st.lists(events, max_size=6),
    views,
    st.randoms(use_true_random=False),
)
def test_a_view_is_a_plain_fit_whatever_the_order_batching_and_compaction(
    kept, undone, view, random
):
    stream = kept + undone + [event | {"retract": True} for event in undone]
    random.shuffle(stream)
    ledger = Ledger(BoardSettings())
    live = View(ledger, ViewOptions.parse(view))
    while stream:
        size = random.randint(1, 12)
        ledger.add(tallies_of(stream[:size]))
        del stream[:size]
        if random.random() < 0.15:
            ledger = Ledger.restore(ledger.frozen().snapshot(), ledger.settings)
            live = View(ledger, live.options)
        try:
            ranking = live.refit()
        except duelrank.Error:
            ranking = None
    plain = stands_for(kept, view)
    if plain is None:
        assert ranking is None
        return
    expected = rank(plain, prior=view["prior"], features=view["features"])
    assert column(ranking) == approx(column(expected), abs=1e-4)
    assert column(ranking, "se") == approx(column(expected, "se"), rel=0.02)
    assert not ledger.unmatched


def test_changing_a_view_and_back_restores_the_ranking():
    board = duelrank.Board()
    board.add(record("oak", "elm", 6, 3, voter="fair") + record("elm", "oak", 40, voter="cheat"))
    before = board.refit().table
    board.configure(exclude_voters=["cheat"])
    assert board.refit().table["item"].to_list() == ["oak", "elm"]
    board.configure(exclude_voters=[])
    assert board.refit().table.equals(before)


def test_split_makes_a_view_for_each_value_up_to_a_limit(monkeypatch):
    monkeypatch.setattr(limits, "PARTS", 2)
    board = duelrank.Board(split="topic")
    board.add(record("oak", "elm", 5, 1, tags={"topic": "code"}))
    assert list(board.refit().parts) == ["code"]
    board.add(
        [
            e
            for topic in ("prose", "maths")
            for e in record("elm", "oak", 4, 1, tags={"topic": topic})
        ]
    )
    ranking = board.refit()
    assert {value: part.table["item"][0] for value, part in ranking.parts.items()} == {
        "code": "oak",
        "prose": "elm",
    }
    assert "first 2 values" in ranking.summary["notes"][0]


def test_a_hidden_item_counts_and_is_never_named():
    events = record("secret", "oak", 9) + record("oak", "elm", 3, 1) + record("elm", "ash", 2, 1)
    board = duelrank.Board(hidden=["secret"], top=1)
    board.add(events)
    ranking = board.refit()
    assert ranking.win_probability("oak", "elm") == approx(
        rank(events).win_probability("oak", "elm")
    )
    assert ranking.table["rank"].to_list() == [1, 2, 3]
    assert "secret" not in json.dumps([ranking.document(), board.opponents("oak").rows()])
    with pytest.raises(duelrank.Error, match=r"^a hidden item is unbeaten"):
        rank(events, hidden=["secret"], prior=0)


@pytest.mark.parametrize("options", [{}, {"half_life": "9d"}, {"aliases": {"old": "secret"}}])
def test_no_total_gives_a_hidden_items_rating_or_record(options):
    known = record("oak", "elm", 3, 1, time=START) + record("elm", "ash", 2, 1, time=START)
    secret = "old" if "aliases" in options else "secret"
    board = duelrank.Board(hidden=["secret"], **options)
    for batch in (known, record(secret, "oak", 9, 2, time=START + DAY)):
        board.add(batch)
        ranking = board.refit()
    record_of = ["item", "wins", "losses", "ties", "provisional"]
    assert ranking.table[record_of].sort("item").equals(rank(known).table[record_of].sort("item"))
    assert ranking.summary["events"] == 7
    assert ranking.table["rating"].mean() == approx(1000)


def test_a_retraction_that_matches_nothing_is_reported_and_waits():
    board = duelrank.Board()
    board.add(record("oak", "elm", 3, 1) + record("oak", "elm", 2, voter="u1", retract=True))
    ranking = board.refit()
    assert column(ranking, "wins") == {"oak": 3, "elm": 1}
    assert "2 retractions match no event" in ranking.summary["notes"][0]
    board.add(record("oak", "elm", 2, voter="u1"))
    assert (board.refit().summary["events"], board.refit().summary["notes"]) == (4, [])


def test_ids_count_once_within_the_window_and_through_a_snapshot():
    def votes(ids, **more):
        return tallies_of({"winner": "oak", "loser": "elm", "event_id": k, **more} for k in ids)

    ledger = Ledger(BoardSettings(dedupe_window=8_000))
    ledger.add(votes([*range(20_000), 19_999]))
    ledger = Ledger.restore(ledger.snapshot(), ledger.settings)
    ledger.add(votes(range(12_000, 20_000)))
    ledger.add(votes([19_999, 19_999], retract=True))
    assert (ledger.tallies().rows["weight"].to_list(), ledger.repeats.dropped) == ([19_999], 8_002)
    ledger.add(votes([0]))  # long forgotten
    assert ledger.tallies().rows["weight"].to_list() == [20_000]


def test_times_by_date_and_their_errors():
    events = record("oak", "elm", 5, 1, time="2026-01-05T23:00") + record(
        "elm", "oak", 9, time="2026-01-06"
    )
    for as_of in ("2026-01-05", date(2026, 1, 5)):
        assert rank(events, as_of=as_of).summary["events"] == 6
    assert rank(events, window="30m").summary["events"] == 9
    partly = rank(events + record("oak", "elm", 2), half_life="9d").summary
    assert partly["notes"] == ["2 events have no time and are left out."]
    with pytest.raises(duelrank.Error, match="none has one"):
        rank(record("oak", "elm", 2), window="9d")
    with pytest.raises(duelrank.Error, match="time_grain"):
        duelrank.Board(half_life="6h")
    with pytest.raises(duelrank.Error, match="add voter to the board setting keep"):
        duelrank.Board(keep=["time"], exclude_voters=["u1"])


def test_stamp_time_gives_untimed_events_the_present():
    board = duelrank.Board(stamp_time=True, window="7d")
    board.add(record("oak", "elm", 2) + record("elm", "oak", 5, time="2020-01-01"))
    assert board.refit().summary["events"] == 2


@pytest.mark.parametrize("order", [1, -1])
def test_old_detail_rolls_up_and_views_say_what_they_lack(order):
    board = duelrank.Board(detail_for="10d")
    for day in range(30)[::order]:
        board.add(record("oak", "elm", 2, 1, time=START + day * DAY, voter=f"u{day}"))
        board.refit()
    board.add(record("oak", "elm", 2, time=START, voter="u0", retract=True))
    assert len(board._ledger) == 11
    assert (board.refit().summary["events"], board.refit().summary["notes"]) == (88, [])
    for options, events, note in (
        ({"window": "10d"}, 30, ""),
        ({"window": "20d"}, 30, "lost their times"),
        ({"window": None, "exclude_voters": ["u29"]}, 85, "lost their voters"),
    ):
        board.configure(**options)
        summary = board.refit().summary
        assert summary["events"] == events
        assert note in summary["notes"][0] if note else not summary["notes"]
    board.configure(as_of=START + DAY)
    with pytest.raises(duelrank.Error, match="detail_for"):
        board.refit()


def test_a_large_decayed_view_follows_time_warm():
    frame = workloads.uniform(2_000, 52_000).frame()
    frame = frame.with_columns(time=START + pl.int_range(len(frame)) * 150)
    board = duelrank.Board(half_life="60d", prior=1)
    for batch in (frame[:50_000], *frame[50_000:].iter_slices(100)):
        board.add(batch)
        warm = board.refit()
    both = rank(frame, half_life="60d", prior=1).table.join(warm.table, on="item")
    assert ((both["score"] - both["score_right"]).abs() / both["se"]).max() < 0.05


def test_records_against_opponents():
    board = duelrank.Board(aliases={"Oak": "oak"})
    board.add(
        record("oak", "elm", 3, 1) + record("elm", "Oak", 2, voter="u1") + record("ash", "oak", 1)
    )
    assert board.opponents("oak").rows() == [("ash", 0, 1, 0), ("elm", 3, 3, 0)]
    assert board.voters()["voter"].to_list() == ["u1"]
    assert duelrank.Board().voters().is_empty()


def test_the_report_on_voters_finds_planted_cheats():
    random = np.random.default_rng(0)
    truth, events = np.linspace(2, -2, 20), []
    for voter in ["random", "stuffer", "lazy", *(f"honest{k}" for k in range(100))]:
        for a, b in zip(*workloads.uniform_pairs(20, 150, random), strict=True):
            p = {"random": 0.5, "lazy": 1}.get(voter, 1 / (1 + np.exp(truth[b] - truth[a])))
            if voter == "stuffer" and 12 in (a, b):
                p = a == 12
            events.append(
                {"a": int(a), "b": int(b), "winner": "ba"[int(random.random() < p)], "voter": voter}
            )
    events += [{"a": 12, "b": k, "winner": "a", "voter": "stuffer"} for k in range(10)]
    board = duelrank.Board(exclude_voters=["lazy"])
    board.add(events)
    report = board.voters()
    cheats = report.head(3).rows_by_key("voter", named=True, unique=True)
    assert cheats["random"]["infit"] > 1.5
    assert cheats["stuffer"]["favourite"] == "12"
    assert cheats["lazy"]["side_bias"] > 0.8
    assert cheats["lazy"]["excluded"]
    assert report[3:]["infit"].mean() == approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"hlf_life": "9d"}, "use half_life"),
        ({"half_life": "9"}, "not a duration"),
        ({"prior": -1}, "prior"),
        ({"top": 0}, "top"),
        ({"link": "cauchit"}, "link"),
        ({"aliases": {"a": "b", "b": "a"}}, "circle"),
        ({"as_of": "soon"}, "as_of"),
    ],
)
def test_a_bad_option_is_named(options, cause):
    with pytest.raises(duelrank.Error, match=cause):
        rank([], **options)


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ({"top": np.int64(1), "intervals": np.False_}, {"top": 1, "intervals": False}),
        ({"anchor": {"elm": np.float64(0)}}, {"anchor": {"elm": 0}}),
        ({"hidden": "oak"}, {"hidden": ["oak"]}),
        ({"hidden": pl.Series(["oak"])}, {"hidden": ["oak"]}),
        ({"where": {"topic": {"code"}}}, {"where": {"topic": ["code"]}}),
        ({"half_life": timedelta(hours=36)}, {"half_life": "129600.000000s"}),
        ({"window": timedelta(weeks=1)}, {"window": "7d"}),
    ],
)
def test_options_may_be_written_as_python_has_them(written, plain):
    events = record("oak", "elm", 3, 1, time=START)
    assert rank(events, **written).options == rank(events, **plain).options


def test_one_name_is_one_item():
    board = duelrank.Board()
    board.add_items("oak")
    board.add_items("elm")
    assert set(board.suggest()[0]) == {"oak", "elm"}


def test_a_half_life_fades_whole_pairs_under_rank_centrality():
    events = record("oak", "elm", 9, 1, time=START) + record(
        "ash", "elm", 6, 4, time=START + 90 * DAY
    )
    table = rank(events, method="rank-centrality", half_life="1d").table
    assert table["item"][0] == "ash"
    assert table["se"].max() < 3


def test_a_part_finishes_converging_after_the_whole_has(monkeypatch):
    monkeypatch.setattr("duelrank.solve.policy.SMALL", 0)
    code, prose = (
        [event | {"tags": {"topic": topic}} for event in simulate(20, 500, seed)]
        for seed, topic in enumerate(["code", "prose"])
    )
    board = duelrank.Board(split="topic")
    for batch in (code[:480], code[480:] + prose):
        board.add(batch)
        board.refit()
    assert column(board.refit().parts["code"]) == approx(column(rank(code)), abs=1e-4)


def test_a_view_that_nothing_reached_is_not_solved_again():
    board = duelrank.Board(where={"topic": "code"})
    board.add(record("oak", "elm", 3, 1, tags={"topic": "code"}))
    before = board.refit()
    board.add(record("ash", "elm", 3, 1, tags={"topic": "prose"}))
    assert board.refit() is before


def test_a_feature_is_fitted_once_it_stops_being_zero(monkeypatch):
    monkeypatch.setattr("duelrank.solve.policy.SMALL", 0)
    board = duelrank.Board()
    board.add(record("oak", "elm", 300, 100, features={"home": 0}))
    assert not board.refit().summary["fit"]["effects"]
    board.add(record("oak", "elm", 9, 1, features={"home": 1}))
    assert board.refit().summary["fit"]["effects"]["home"]["value"] > 1


def test_a_tiny_weight_outlives_the_retraction_of_a_huge_one():
    board = duelrank.Board(prior="paper")
    board.add(record("oak", "elm", 1e9) + record("ash", "fir", 1e-9))
    board.refit()
    board.add(record("oak", "elm", 1e9, retract=True))
    assert board.refit().table["item"].to_list() == ["ash", "fir"]
