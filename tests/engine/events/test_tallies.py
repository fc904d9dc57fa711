import polars as pl

from duelrank.events.tallies import Tallies, column_type
from duelrank.options import BoardSettings


def oak_beats_elm(**details):
    columns = {"a": [0] * 4, "b": [1] * 4, "outcome": [0] * 4, **details}
    rows = pl.DataFrame(columns, {name: column_type(name) for name in columns})
    return Tallies(pl.Series("item", ["oak", "elm"]), rows)


def test_a_board_may_drop_contexts_but_always_keeps_sides():
    tallies = oak_beats_elm(sided=[True] * 4, context=[1, 2, 3, None])
    assert tallies.keeping(BoardSettings(keep=("context",))).rows.equals(tallies.rows)
    assert tallies.keeping(BoardSettings(keep=())).rows.equals(tallies.rows.drop("context"))


def test_rows_merge_only_with_the_same_context_and_sides():
    last = 2**64 - 1
    merged = oak_beats_elm(sided=[True, True, False, True], context=[last] * 3 + [None]).merged()
    assert merged.rows["sided", "context", "weight"].rows() == [
        (True, last, 2),
        (False, last, 1),
        (True, None, 1),
    ]
