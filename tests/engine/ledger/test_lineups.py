"""Teams, orders and scores in a ledger, against a naive dict."""

from collections import Counter
from dataclasses import replace
from random import Random

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from duelrank.arrays.lineups import UNPLACED
from duelrank.events.joining import narrowed
from duelrank.events.tallies import SCORES, Tallies, column_type
from duelrank.ledger.erasure import Erasure
from duelrank.ledger.ledger import CANCELLED, Ledger
from duelrank.ledger.loss import losses
from duelrank.ledger.rollup import ROLLED_UP
from duelrank.options import DAY, BoardSettings
from duelrank.storage.contents import pack_snapshot, unpack_delta, unpack_snapshot
from duelrank.storage.format import pack_tallies, unpack
from duelrank.storage.joining import joined

MIRROR = [1, 0, 2, 3]


def game(sides, places=None, **more):
    """`sides` is like "ab cd": each letter is an item."""
    teams = [list(side) for side in sides.split()] if isinstance(sides, str) else sides
    return {"teams": teams, "places": places or list(range(1, len(teams) + 1)), **more}


def is_pair(event):
    return [len(team) for team in event["teams"]] == [1, 1]


def outcome_of(event):
    first, second = (place or UNPLACED for place in event["places"])
    return 2 + bool(event.get("both_bad")) if first == second else int(first > second)


def batch(*events):
    items = list(dict.fromkeys(x for each in events for team in each["teams"] for x in team))
    number, rows, lineups = {name: k for k, name in enumerate(items)}, [], []
    for each in events:
        teams = [[number[name] for name in team] for team in each["teams"]]
        if is_pair(each):
            row = {k: v for k, v in each.items() if k not in ("teams", "places", "both_bad")}
            row |= dict(zip(SCORES, row.pop("scores", None) or (), strict=False))
            rows.append({"a": teams[0][0], "b": teams[1][0], "outcome": outcome_of(each), **row})
        else:
            lineups.append(each | {"teams": teams})

    def frame(some):
        made = pl.DataFrame(some, {name: column_type(name) for each in some for name in each})
        return made.with_columns(pl.col("^weight$").fill_null(1.0))

    rows = frame(rows) if rows else Tallies.of_items().rows
    return Tallies(pl.Series("item", items), rows, frame(lineups) if lineups else None)


def ledger_of(*batches, **given):
    ledger = Ledger(BoardSettings(**given))
    for each in batches:
        ledger.add(each)
    return ledger


def stored(ledger):
    packed = pack_snapshot(ledger.frozen().snapshot())
    return Ledger.restore(unpack_snapshot(packed), ledger.settings)


def cell(teams, places, outcome, side, scores, feature, voter):
    """One spelling of a result, by names. `side` is where the first team was sent, if anywhere."""
    teams = ["".join(sorted(team)) for team in teams]
    if len(teams) > 2:
        return tuple(sorted(zip(places, teams, strict=True))), voter
    feature = feature or 0.0
    if teams[0] > teams[1]:
        teams, outcome, feature = teams[::-1], MIRROR[outcome], -feature
        side, scores = {"a": "b", "b": "a"}.get(side), scores and scores[::-1]
    return *teams, outcome, side, scores and tuple(scores), feature, voter


def naive(events):
    totals, seen = Counter(), set()
    for each in events:
        if each.get("id") in seen:
            continue
        seen |= {each.get("id")} - {None}
        given = [place or UNPLACED for place in each["places"]]
        places = [p if p == UNPLACED else 1 + sum(q < p for q in given) for p in given]
        outcome = outcome_of(each) if len(places) == 2 else 0
        more = each.get("scores"), each.get("feature:x"), each.get("voter")
        side = "a" if each.get("sided") else None
        totals[cell(each["teams"], places, outcome, side, *more)] += each.get("weight", 1.0)
    return {key: weight for key, weight in totals.items() if weight}


def held(ledger, changes=None):
    names, totals = ledger.names.values.to_list(), Counter()
    for entries in changes or [ledger.entries()]:
        for k, (a, b) in enumerate(zip(entries.a, entries.b, strict=True)):
            teams, places = [[a], [b]], [1, 2]
            if a < 0:
                one = entries.lineups.take(np.array([~a]))
                teams, places = np.split(one.members, one.first_member[1:-1]), one.places.tolist()
                assert b == a
                assert places == ([1, 2] if len(places) == 2 else sorted(places))
                assert len(places) == 2 or not entries.counts[k, 1:].any()
            teams = [[names[member] for member in team] for team in teams]
            row = entries.details.row(k, named=True) if entries.details.width else {}
            scores = None if row.get("a_score") is None else [row[name] for name in SCORES]
            assert len(teams) == 2 or scores is None
            on_a, on_b = np.zeros((2, 4)) if entries.sides is None else entries.sides[k]
            parts = {"a": on_a, "b": on_b, None: entries.counts[k] - on_a - on_b}
            for side, counts in parts.items():
                assert len(teams) == 2 or side is None or not counts.any()
                for outcome, weight in enumerate(counts):
                    more = scores, row.get("feature:x"), row.get("voter")
                    totals[cell(teams, places, outcome, side, *more)] += weight
    return {key: weight for key, weight in totals.items() if weight}


def random_game(random):
    sizes = random.choice([[1, 1], [1, 1], [2, 1], [2, 2], [1, 1, 1], [1, 1, 1, 1], [2, 1, 1]])
    names = iter(random.sample("abcd", 4))
    teams = [[next(names) for _ in range(size)] for size in sizes]
    event = game(teams, [random.choice([1, 2, 5, None]) for _ in sizes])
    maybe = {
        "voter": random.choice("uv"),
        "weight": random.choice([0.5, 2.0]),
        "sided": True,
        "scores": [random.choice([0.0, 3.0]) for _ in sizes],
    }
    if len(sizes) == 2:
        maybe |= {"both_bad": True, "feature:x": random.choice([-1.0, 0.0, 1.0])}
    return event | {name: value for name, value in maybe.items() if random.random() < 0.3}


def retracted(event, random):
    """The same result, spelled in another way, and taken back."""
    order = list(range(len(event["teams"])))
    if not (len(order) == 2 and event.get("sided")) and not (
        is_pair(event) and "feature:x" in event
    ):
        random.shuffle(order)
    undo = event | {
        "teams": [random.sample(event["teams"][k], len(event["teams"][k])) for k in order],
        "places": [event["places"][k] and 2 * event["places"][k] + 1 for k in order],
        "weight": -event.get("weight", 1.0),
    }
    if "scores" in event:
        undo["scores"] = [event["scores"][k] for k in order]
    if "feature:x" in event and order[0]:
        undo["feature:x"] = -event["feature:x"]
    return undo


@settings(max_examples=120, deadline=None, derandomize=True)
@given(st.integers())
def test_any_order_and_batching_adds_up_to_what_a_dict_holds(seed):
    random = Random(seed)
    events = [random_game(random) for _ in range(random.randint(1, 25))]
    events += [retracted(each, random) for each in events if random.random() < 0.4]
    random.shuffle(events)
    ledger, batches, rest = ledger_of(), [], events
    inbox, changes = ledger.follow(), []
    while rest:
        size = random.randint(1, 12)
        tallies, rest = batch(*rest[:size]), rest[size:]
        tallies = tallies.merged() if random.random() < 0.5 else tallies
        batches += unpack_delta(pack_tallies(tallies), False)
        ledger.add(batches[-1])
        news = inbox.take()
        if news is None:
            now = ledger.entries()
            sides = None if now.sides is None else now.sides.copy()
            changes, news = [], [replace(now, counts=now.counts.copy(), sides=sides)]
        changes += news
    expected = naive(events)
    assert held(ledger) == held(ledger, changes) == expected
    assert held(stored(ledger)) == held(ledger_of(*joined(batches))) == expected
    assert ledger.unmatched == 0
    half = stored(ledger_of(*batches[: len(batches) // 2]))
    for each in batches[len(batches) // 2 :]:
        half.add(each)
    assert held(half) == expected


@pytest.mark.parametrize("seed", range(5))
def test_the_first_event_with_an_id_counts_however_deltas_are_joined(seed):
    random = Random(seed)
    events = [random_game(random) | {"id": random.randrange(12)} for _ in range(30)]
    [whole] = joined(map(batch, events))
    assert held(ledger_of(whole)) == held(ledger_of(*map(batch, events))) == naive(events)


def test_a_repeat_differs_only_if_its_result_does():
    firsts = batch(game("ab cd", id=1), game("a b c", [1, 1, 3], id=2))
    ledger = ledger_of(firsts, batch(game("dc ba", [2, 1], id=1), game("b a c", [1, 1, 2], id=2)))
    assert ledger.repeats == (2, 0)
    ledger.add(batch(game("cd ab", id=1), game("a b c", id=2)))
    assert ledger.repeats == (4, 2)


def test_either_winner_of_a_duel_shares_its_lineup_and_tally():
    ledger = ledger_of(batch(game("ab cd"), game("dc ba"), game("cd ab", [1, 1])))
    assert len(ledger) == len(ledger.lineups) == 1
    assert ledger.entries().counts.tolist() == [[1, 1, 1, 0]]


@pytest.mark.parametrize("sides", ["a b", "ab c"])
def test_nil_all_is_a_score(sides):
    ledger = ledger_of(batch(game(sides, [1, 1]), game(sides, [1, 1], scores=[0.0, 0.0])))
    assert stored(ledger).details["a_score"].to_list() == [None, 0.0]
    without = BoardSettings(keep=("time",))
    assert losses(ledger, without) == ["keep would drop the scores of 1 events"]
    assert len(Ledger.restore(ledger.snapshot(), without)) == 1


def test_long_orders_and_large_teams_have_one_spelling():
    random, names = Random(1), [f"p{k}" for k in range(600)]
    ledger = ledger_of(Tallies.of_items(names))
    race = game([[name] for name in names], [1 + k // 7 for k in range(600)])
    for event in (race, game([names[:300], names[300:]])):
        ledger.add(batch(event, *(retracted(event, random) | {"weight": 1.0} for _ in range(3))))
    assert ledger.lineups.members.tolist() == [*range(600)] * 2
    assert ledger.entries().counts.sum(axis=1).tolist() == [4, 4]


def test_the_first_lineup_resets_the_inboxes_and_the_next_does_not():
    ledger = ledger_of(batch(game("a b")))
    inbox = ledger.follow()
    inbox.take()
    assert ledger.entries().lineups is None
    ledger.add(batch(game("a b c")))
    assert inbox.take() is None
    ledger.add(batch(game("ab c")))
    assert [len(each.lineups) for each in inbox.take()] == [2]


def test_cancelled_lineups_and_their_items_leave():
    games = [game([["a", f"p{k}"], ["b"]]) for k in range(CANCELLED + 1)]
    ledger = ledger_of(batch(*games, game("c d e")))
    ledger.add(batch(*(each | {"weight": -1.0} for each in games)))
    assert len(ledger) == len(ledger.lineups) == 1
    assert stored(ledger).names.values.to_list() == ["c", "d", "e"]
    assert held(stored(ledger)) == naive([game("c d e")])


def test_old_lineups_roll_up():
    days = [1, 2, 3, 50, 51]
    games = [game("ab c", time=day * DAY + 5, voter="u") for day in days]
    ledger = stored(ledger_of(batch(*games), detail_for="7d"))
    assert ledger.details.rows() == [(ROLLED_UP, None), (50 * DAY, "u"), (51 * DAY, "u")]
    assert ledger.entries().counts[:, 0].tolist() == [3, 1, 1]


def test_an_erased_member_and_voter_live_on_under_their_tokens():
    ledger = ledger_of(batch(game("ab c", voter="u")))
    item, voter = Erasure("item", "a"), Erasure("voter", "u")
    ledger.erase(item)
    ledger.erase(voter)
    assert held(stored(ledger)) == naive([game([[item.token, "b"], ["c"]], voter=voter.token)])
    tokens = unpack(pack_snapshot(ledger.snapshot()))["erased"]["token"]
    assert tokens.to_list() == [item.token, voter.token]


def test_a_batch_counts_stamps_and_narrows_both_frames():
    tallies = batch(game("a b"), game("a b c"), game("a b c"), game("ab c", time=9))
    assert (tallies.size, tallies.merged().size) == (4, 3)
    assert [each["time"].to_list() for each in tallies.stamped(7).frames] == [[7], [7, 7, 9]]
    assert [each.size for each in narrowed([tallies, tallies])] == [4, 4]
