import pytest

from duelrank.storage.base import Move
from duelrank_consumers.kafka.clients import SourceError
from duelrank_consumers.kafka.positions import Position, mend, positions_in
from duelrank_consumers.kafka.topic import Extent


def extent(*ranges, topic_id="id"):
    first, end = (dict(enumerate(side)) for side in zip(*ranges, strict=True))
    return Extent("t", topic_id, first, end)


def stored(*offsets):
    return {partition: Position("id", offset) for partition, offset in enumerate(offsets)}


def crossed(positions, held, cause):
    with pytest.raises(SourceError, match=cause) as stop:
        mend(positions, held, [0], "another code")
    return mend(positions, held, [0], str(stop.value).split()[-1])


def test_only_this_topics_positions_are_read():
    everything = {"kafka:t:2": "id:7", "kafka:t2:0": "other:1", "file:t": "done"}
    assert positions_in("t", everything) == {2: Position("id", 7)}


def test_a_new_board_starts_at_the_oldest_message_and_says_so(caplog):
    assert mend({}, extent((5, 9)), [0], None).moves == {"kafka:t:0": Move(None, "id:5")}
    assert "already deleted" in caplog.text


def test_a_later_partition_starts_at_zero_so_that_a_loss_in_it_shows():
    commit = mend(stored(9), extent((5, 9), (3, 8)), [0], None)
    assert commit.moves == {"kafka:t:1": Move(None, "id:0")}


def test_a_gap_is_left_to_the_partitions_owner():
    assert mend(stored(9, 1), extent((5, 9), (3, 8)), [0], None) is None


def test_one_code_crosses_the_gaps_of_all_partitions_at_once():
    commit = crossed(stored(1, 2, 6), extent((5, 9), (3, 8), (6, 6)), "2 partitions have a gap")
    assert commit.moves == {"kafka:t:0": Move("id:1", "id:5"), "kafka:t:1": Move("id:2", "id:3")}
    assert len(commit.dead_letters) == 2


def test_a_partition_that_became_shorter_is_a_gap():
    commit = crossed(stored(9), extent((0, 4)), "the brokers lost messages")
    assert commit.moves == {"kafka:t:0": Move("id:9", "id:4")}


def test_a_topic_recreated_with_fewer_partitions_leaves_no_old_position():
    commit = crossed(stored(9, 9), extent((0, 20), topic_id="new"), "re-created")
    assert [move.new for move in commit.moves.values()] == ["new:0", "new:0"]


def unnamed(*offsets):
    return {partition: Position("", offset) for partition, offset in enumerate(offsets)}


def test_a_topic_that_gains_an_id_keeps_its_offsets():
    commit = mend(unnamed(7, 8), extent((0, 9), (0, 8)), [0], None)
    assert commit.moves == {"kafka:t:0": Move(":7", "id:7"), "kafka:t:1": Move(":8", "id:8")}
    assert not commit.dead_letters


def test_gaining_an_id_hides_no_gap():
    crossed(unnamed(7), extent((0, 4)), "the brokers lost messages")


def test_a_broker_that_is_not_upgraded_yet_changes_nothing():
    assert mend(stored(7), extent((0, 9), topic_id=""), [0], None) is None


def test_a_partition_that_is_away_at_the_start_begins_at_its_oldest_message():
    without = Extent("t", "id", {0: 5}, {0: 9}, frozenset([1]))
    begun = {name: move.new for name, move in mend({}, without, [0, 1], None).moves.items()}
    waiting = positions_in("t", begun)
    assert mend(waiting, without, [0, 1], None) is None
    commit = mend(waiting, extent((5, 9), (3, 8)), [0, 1], None)
    assert commit.moves == {"kafka:t:1": Move("id:-1", "id:3")}
