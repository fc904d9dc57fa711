from collections import defaultdict

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from duelrank.events.tallies import Tallies, column_type
from duelrank.events.values import Outcome
from duelrank.ledger import pairs
from duelrank.ledger.ledger import Ledger
from duelrank.ledger.rollup import ROLLED_UP
from duelrank.options import DAY, BoardSettings
from duelrank.storage.contents import pack_snapshot, unpack_snapshot
from duelrank.storage.joining import joined

ITEMS = ["ash", "elm", "oak"]
EVERYTHING = ("time", "voter", "context", "tags", "features")
MIRROR = [Outcome.B, Outcome.A, Outcome.TIE, Outcome.BOTH_BAD]


def row(a, b, outcome=Outcome.A, weight=1.0, **more):
    return {"a": a, "b": b, "outcome": int(outcome), "weight": weight, **more}


def batch(*rows):
    """Items are numbered as they appear, so a tally's orientation depends on the order."""
    items = list(dict.fromkeys(each[side] for each in rows for side in "ab"))
    numbered = [each | {side: items.index(each[side]) for side in "ab"} for each in rows]
    schema = {name: column_type(name) for each in rows for name in each}
    return Tallies(pl.Series("item", items), pl.DataFrame(numbered, schema))


def ledger_of(*batches, **given):
    ledger = Ledger(BoardSettings(**{"keep": EVERYTHING, **given}))
    for each in batches:
        ledger.add(each)
    return ledger


def stored(ledger):
    packed = pack_snapshot(ledger.frozen().snapshot())
    return Ledger.restore(unpack_snapshot(packed), ledger.settings)


def add_up(entries, names, totals):
    """By (first name, second name, context): the counts, then those with each name on side a."""
    for k in range(len(entries)):
        a, b = names[int(entries.a[k])], names[int(entries.b[k])]
        sides = np.zeros((2, 4)) if entries.sides is None else entries.sides[k]
        block = np.vstack([entries.counts[k], sides])
        context = entries.details["context"][k] if "context" in entries.details else None
        totals[min(a, b), max(a, b), context] += block if a < b else block[[0, 2, 1]][:, MIRROR]
    return totals


def blocks():
    return defaultdict(lambda: np.zeros((3, 4)))


def held(ledger):
    return add_up(ledger.entries(), ledger.names.values, blocks())


def naive(rows):
    totals = blocks()
    for each in rows:
        a, b, outcome = each["a"], each["b"], each["outcome"]
        block = totals[min(a, b), max(a, b), each["context"]]
        outcome = outcome if a < b else MIRROR[outcome]
        block[[0, 1 + (a > b)] if each["sided"] else [0], outcome] += each["weight"]
    for block in totals.values():
        np.maximum(block, 0, out=block)
        block[1:] *= np.minimum(1, block[0] / np.maximum(block[1:].sum(axis=0), 1e-300))
    return totals


rows = st.builds(
    lambda items, **more: row(*items[:2], **more),
    st.permutations(ITEMS),
    outcome=st.sampled_from([0, 0, 1, 1, 2, 3]),
    weight=st.sampled_from([1.0, 1.0, 0.1, 2.3, -1.0, -0.1]),
    sided=st.sampled_from([True, True, False, None]),
    context=st.sampled_from([None, None, None, 2**64 - 1]),
)


@settings(max_examples=150)
@given(st.lists(rows, min_size=5, max_size=50), st.randoms(use_true_random=False))
def test_counts_and_sides_do_not_depend_on_order_batching_or_storage(sent, random):
    ledger, left = ledger_of(), random.sample(sent, len(sent))
    inbox = ledger.follow()
    while left:
        size = random.randint(1, 6)
        deltas = [batch(*part).merged() for part in (left[:1], left[1:size]) if part]
        del left[:size]
        for tallies in joined(deltas):
            ledger.add(tallies)
        # A snapshot settles retractions that named other sides than their events.
        if random.random() < 0.15 and not ledger._counts._sides_astray:
            ledger = stored(ledger)
            inbox = ledger.follow()
        if (changes := inbox.take()) is None:
            followed = held(ledger)
        for change in changes or ():
            assert (change.sides is None) == (ledger.entries().sides is None)
            add_up(change, ledger.names.values, followed)
    expected, entries = naive(sent), ledger.entries()
    for found in (held(ledger), followed):
        for key in {*expected, *found}:
            assert found[key] == pytest.approx(expected[key], abs=1e-9)
    if entries.sides is not None:
        assert entries.sides.min(initial=0) >= 0
        assert (entries.sides.sum(axis=1) <= entries.counts).all()


def test_sides_are_no_part_of_a_tally():
    sent = row("oak", "elm", sided=True), row("elm", "oak", Outcome.B, 2, sided=True)
    ledger = ledger_of(batch(*sent))
    assert (len(ledger), ledger.columns) == (1, [])
    assert ledger.entries().sides.tolist() == [[[1, 0, 0, 0], [2, 0, 0, 0]]]
    ledger.add(batch(row("oak", "elm", weight=-3)))
    entries = ledger.entries()
    assert (entries.counts.any(), entries.sides.any(), ledger.unmatched) == (False, False, 0)


def test_a_board_without_sided_rows_keeps_no_sides():
    ledger = stored(ledger_of(batch(row("oak", "elm", sided=False), row("elm", "ash"))))
    assert ledger.entries().sides is None
    assert "sided" not in ledger.tallies().rows


def test_a_filter_carries_the_sides():
    sent = row("oak", "elm", sided=True), row("ash", "elm", Outcome.TIE, sided=True)
    entries = ledger_of(batch(*sent)).entries().filter(np.array([False, True]))
    assert entries.sides.tolist() == [[[0, 0, 0, 0], [0, 0, 1, 0]]]


def test_a_frozen_ledger_keeps_its_sides():
    ledger = ledger_of(sent := batch(row("oak", "elm", sided=True)))
    frozen = ledger.frozen()
    ledger.add(sent)
    assert (frozen.entries().sides.sum(), ledger.entries().sides.sum()) == (1, 2)


@pytest.mark.parametrize("share", [0, 0.7, 1])
def test_the_table_of_all_pairs_serves_sided_rows(share):
    random = np.random.default_rng(0)
    sent = [
        row(*random.permutation(ITEMS)[:2].tolist(), random.integers(4), context=None)
        | {"sided": random.random() < share}
        for _ in range(500)
    ]
    tallies = batch(*sent)
    plain = tallies.rows["sided", "a", "b", "outcome"]
    assert len(pairs.counted(plain, len(ITEMS))) <= 48
    found = held(ledger_of(Tallies(tallies.items, plain)))
    assert {key: block.tolist() for key, block in found.items()} == {
        key: block.tolist() for key, block in naive(sent).items()
    }


def test_a_context_is_rolled_up_with_its_voter_and_the_sides_stay():
    old = [
        row("oak", "elm", time=0, voter="u", context=1, sided=True),
        row("elm", "oak", time=DAY, voter="v", context=2, sided=True),
    ]
    ledger = ledger_of(batch(*old), detail_for="5d")
    assert ledger.details["context"].to_list() == [1, 2]
    late = row("oak", "elm", time=9 * DAY, voter="u", context=3)
    ledger.add(batch(late, late | {"outcome": 1}))
    assert ledger.details.rows() == [(ROLLED_UP, None, None), (9 * DAY, "u", 3)]
    assert ledger.entries().sides[0].tolist() == [[1, 0, 0, 0], [0, 1, 0, 0]]


def test_a_board_that_drops_contexts_adds_them_up():
    ledger = ledger_of(batch(row("oak", "elm", context=1), row("oak", "elm", context=2)), keep=())
    assert (len(ledger), ledger.columns) == (1, [])
