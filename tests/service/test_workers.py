"""Refits in worker processes, and what a person sees of a process."""

import json
import os
import pty
import re
import signal
import subprocess
from contextlib import closing
from importlib.metadata import version
from logging import makeLogRecord
from multiprocessing import Pipe
from pathlib import Path
from threading import Event, Thread

import pytest
from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner

from duelrank.storage import open_store
from duelrank_service.cli import app
from duelrank_service.logs import TextFormatter
from duelrank_service.workers.line import Line
from tests.engine.scheduler.rig import feed, head, win
from tests.servers.service import Service, command, environment
from tests.servers.support import wait_until

WIN = win("oak", "elm")


def samples(service, name):
    families = text_string_to_metric_families(service.http.get("/metrics").text)
    return [each for family in families for each in family.samples if each.name == name]


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def has_solver(pid):
    return "llvmlite" in Path(f"/proc/{pid}/maps").read_text()


@pytest.mark.parametrize("store_location", ["sqlite", "redis"], indirect=True)
def test_workers_share_the_boards_are_replaced_and_drain(store, store_location):
    with Service("--store", store_location, "--workers", 2) as service:
        service.post("a", [WIN])
        service.ranking("a", events=1)
        assert list(service.workers) == [1]
        assert has_solver(service.workers[1])
        assert service.http.get("/v1/boards/a/compare?a=oak&b=elm").json()["p_win"] > 0.5
        for board in "bc":
            service.post(board, [WIN])
        wait_until(lambda: service.log.count("took a board") > 3)  # One has changed hands.
        wait_until(lambda: [each.value for each in samples(service, "duelrank_tallies")] == [1] * 3)
        memory = samples(service, "process_resident_memory_bytes")
        assert [each.labels.get("worker") for each in memory] == [None, "1", "2"]

        os.kill(dead := service.workers[1], signal.SIGKILL)
        for board in "abc":
            service.post(board, [WIN])
            service.ranking(board, events=2)
        wait_until(lambda: service.workers[1] != dead)
        assert samples(service, "duelrank_worker_deaths_total")[0].value == 1
        assert service.stop() == 0
        assert not any(map(alive, service.workers.values()))
        assert [store.staleness(board) for board in "abc"] == [None] * 3


def test_a_stop_publishes_what_has_arrived_and_a_kill_takes_the_workers_too():
    with Service("--workers", 1, "--interval", 3_600) as service:
        service.http.put("/v1/boards/b", content="{}").raise_for_status()
        service.ranking("b")
        service.post("b", [WIN])
        os.killpg(service.process.pid, signal.SIGINT)  # as Ctrl-C does
        assert service.process.wait(120) == 0
        assert {json.loads(line)["level"] for line in service.log.splitlines()} == {"info"}
        with open_store(str(service.folder / "duelrank.db")) as store:
            assert head(store)["events"] == 1
        service.start()
        wait_until(lambda: service.log.count("took a board") == 2)
        os.kill(service.workers[1], signal.SIGSTOP)
        assert service.post("b", [WIN])["accepted"] == 1
        assert samples(service, "duelrank_workers")[0].value == 1
        os.kill(service.workers[1], signal.SIGCONT)
        service.process.kill()
        wait_until(lambda: not alive(service.workers[1]))


def test_without_workers_the_process_refits_for_itself():
    with Service("--workers", 0) as service:
        service.post("b", [WIN])
        service.ranking("b", events=1)
        assert (service.workers, has_solver(service.process.pid)) == ({}, True)


def test_a_commit_to_sqlite_wakes_a_linked_listener_that_does_not_poll(tmp_path, monkeypatch):
    monkeypatch.setattr("duelrank.storage.sqlite.database.POLL_SECONDS", 600)
    path, ends, stop = str(tmp_path / "db"), Pipe(), Event()
    with open_store(path) as parent, open_store(path) as worker:
        for store, end in zip((parent, worker), ends, strict=True):
            line = Line(end)
            line.rung = store.link(line.ring)
            Thread(target=list, args=[line.receive()], daemon=True).start()
        feed(parent, WIN)
        with closing(worker.changes(stop)) as changes:
            heard = [next(changes)]
            Thread(target=lambda: heard.append(next(changes)), daemon=True).start()
            wait_until(lambda: worker._database._written._waiters)
            feed(parent, WIN)
            wait_until(lambda: heard == ["b", "b"])


def test_logs_are_plain_text_on_a_terminal(tmp_path):
    screen, terminal = pty.openpty()
    arguments = command("demo", "--port", 0)
    with subprocess.Popen(arguments, stderr=terminal, cwd=tmp_path, env=environment()) as demo:
        os.close(terminal)
        with open(screen) as lines:  # noqa: PTH123
            try:
                line = next(line for line in lines if "took a board" in line)
            finally:
                demo.terminate()
                demo.wait(120)
    assert re.fullmatch(r"\d\d:\d\d:\d\d info +took a board  board=demo\n", line)


def test_a_name_in_a_log_cannot_command_the_terminal():
    record = makeLogRecord({"msg": "will retry", "levelname": "WARNING", "view": "a\x1b[2J\nb"})
    assert TextFormatter().format(record).endswith(r"warning will retry  view=a\x1b[2J\nb")


def test_version():
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.stdout) == (0, f"duelrank {version('duelrank')}\n")
