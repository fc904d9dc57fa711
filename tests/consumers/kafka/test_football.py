import json
import subprocess

import pytest

from benchmarks.football import matches, stream
from tests.servers.service import command, environment


def test_football_through_kafka_and_redis_ranks_as_the_file_does(
    data, kafka, redis_server, tmp_path
):
    events = matches(data / "football" / "results.csv")
    assert len(events) == 49_520
    streamed = stream(kafka, redis_server, events)
    assert sum(streamed.accepted) == len(events)
    assert all(streamed.accepted)
    assert streamed.exit_codes == [0, 0, 0]

    file = tmp_path / "matches.jsonl"
    file.write_bytes(b"\n".join(events))
    printed = subprocess.check_output(command("rank", file, "--format", "json"), env=environment())
    expected = json.loads(printed)["items"]
    scores = {row["item"]: row["score"] for row in expected}
    published = streamed.document["items"]
    assert [row["item"] for row in published[:10]] == [row["item"] for row in expected[:10]]
    for row in published:
        assert row["score"] == pytest.approx(scores[row["item"]], abs=1e-6)
    assert streamed.top == [(row["item"], pytest.approx(row["rating"])) for row in expected[:10]]
