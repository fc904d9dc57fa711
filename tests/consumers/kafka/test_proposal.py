import json

import pytest

from duelrank.options import BoardSettings
from duelrank.readers.options import ReadOptions
from duelrank_consumers.kafka.preview import report
from duelrank_consumers.kafka.proposal import as_flags, propose
from duelrank_consumers.kafka.reading import Reading
from duelrank_consumers.kafka.records import Record

WIN = {"winner": "oak", "loser": "elm"}
CLOUD = {"specversion": "1.0", "type": "finished", "id": "1"}
THREE = [{"id": "oak"}, {"id": "elm"}, {"id": "ash"}]


def records(*values):
    return [Record("t", 0, n, 0, None, json.dumps(v).encode()) for n, v in enumerate(values)]


def proposed(*values, **options):
    flags = as_flags(propose(records(*values), Reading(ReadOptions(**options)), BoardSettings()))
    return flags.replace("--column ", "")


@pytest.mark.parametrize(
    ("values", "flags"),
    [
        ([WIN], ""),
        ([{"winner_id": 1, "loser_id": 2}], "winner=winner_id loser=loser_id"),
        ([{"white": "x", "black": "y", "result": "1-0"}], "white=white black=black winner=result"),
        (
            [{"winner": {"id": 1, "name": "x"}, "loser": {"id": 2, "name": "x"}}],
            "winner=winner.id loser=loser.id",
        ),
        (
            [{"players": THREE[:2], "scores": [3, 1]}],
            "a=players.0.id b=players.1.id a_score=scores.0 b_score=scores.1",
        ),
        ([{"players": THREE, "winner": "oak"}], ""),
        ([{"ranking": ["oak", "elm", "ash"]}], "order=ranking"),
        ([{"game": {"ranking": THREE}}], "'order=game.ranking.*.id'"),
        (
            [{"teams": [["oak", "elm"], ["ash"]], "scores": [3, 1]}],
            "a=teams.0 b=teams.1 a_score=scores.0 b_score=scores.1",
        ),
        (
            [
                CLOUD | {"source": "/eu", "data": WIN},
                CLOUD | {"source": "/us", "data": WIN},
                CLOUD | {"source": "/ap", "type": "joined", "data": {}},
            ],
            "event=data event_id=source event_id=id --only type=finished",
        ),
        (
            [{"op": "c", "after": WIN | {"id": 4}, "source": {"lsn": 9}}],
            "event=after previous=before event_id=after.id event_id=source.lsn",
        ),
    ],
    ids=[
        *("event", "ids", "chess", "objects", "lists", "three players", "order"),
        *("order of objects", "teams", "CloudEvents", "Debezium"),
    ],
)
def test_flags_are_proposed_for_a_known_shape(values, flags):
    assert proposed(*values) == flags


def test_an_id_is_proposed_only_if_the_sample_bears_it_out():
    one = WIN | {"match_id": "m1"}
    assert proposed(one, one) == "event_id=match_id"
    assert proposed(one, one | {"winner": "ash"}) == ""


def test_what_the_user_gave_is_not_proposed_again():
    value = {"winner_id": 1, "loser_id": 2, "ts": 1_700_000_000}
    assert proposed(value, column={"winner": "winner_id", "loser": "loser_id"}) == "time=ts"


def test_a_path_is_quoted_for_the_shell():
    assert proposed({"$(x)": WIN}) == "'event=$(x)'"


def test_where_nothing_fits_the_paths_are_listed():
    lines = list(report(records({"game": {"first": "oak"}}), 10, Reading(), BoardSettings()))
    assert "  game.first = 'oak'" in lines
