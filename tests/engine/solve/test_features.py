import pytest
from pytest import approx

import duelrank
from duelrank import rank
from tests.engine.plain import column, simulate

EVENTS = simulate(20, 5_000, seed=0, effects={"length": 1.0})


def effect(ranking):
    return ranking.summary["fit"]["effects"]["length"]


@pytest.mark.parametrize("length", [-1e3, -1e4, -1e6])
@pytest.mark.parametrize("small", [0, 25_000])
def test_one_wild_value_has_bounded_influence_and_its_retraction_none(length, small, monkeypatch):
    monkeypatch.setattr("duelrank.solve.policy.SMALL", small)
    wild = {"a": "i0", "b": "i1", "winner": "a", "features": {"length": length}}
    board = duelrank.Board()
    board.add(EVENTS)
    clean = board.refit()
    board.add([wild])
    for ranking in (board.refit(), rank([*EVENTS, wild])):
        assert ranking.summary["fit"]["converged"]
        assert effect(ranking)["value"] == approx(effect(clean)["value"], abs=effect(clean)["se"])
        assert column(ranking) == approx(column(clean), abs=0.05)
        assert "'length' has values far beyond" in ranking.summary["notes"][0]
    board.add([wild | {"retract": True}])
    board.refit()
    assert column(board.refit()) == approx(column(clean), abs=1e-5)
    assert board.refit().summary["notes"] == clean.summary["notes"] == []
