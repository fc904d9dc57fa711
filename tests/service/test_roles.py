"""The service's commands, as real processes."""

import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import httpx
from typer.testing import CliRunner

from duelrank.errors import Error
from duelrank.options import ViewOptions
from duelrank.storage.replica import read_ledger
from duelrank_consumers.http import Intake
from duelrank_service.cli import app
from tests.servers.service import Service, command, environment, server_sent
from tests.servers.support import free_port, program, wait_until

WIN = {"winner": "oak", "loser": "elm"}


def run(*arguments, env=None, cwd=None):
    return subprocess.run(
        command(*arguments),
        env=environment(env),
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=120,
    )


def invoke(*arguments):
    """In this process, for commands that neither serve nor set up logs."""
    return CliRunner().invoke(app, list(arguments))


def test_serve_drains_on_sigterm_and_holds_exactly_what_it_acknowledged(store, store_location):
    with Service("--store", store_location) as service, ThreadPoolExecutor(4) as pool:

        def post_until_refused():
            count = 0
            with suppress(httpx.TransportError):
                while True:
                    count += service.post("b", [WIN])["accepted"]
            return count

        service.post("b", [WIN])
        service.ranking("b", events=1)
        assert "oak" in invoke("top", "--board", "b", "--store", store_location).stdout
        with service.http.stream("GET", "/v1/boards/b/stream") as response:
            posters = [pool.submit(post_until_refused) for _ in range(4)]
            events = server_sent(response)
            next(data for kind, data in events if kind == "ranking" and data["events"] > 50)
            assert service.stop() == 0
            list(events)  # A stream that was cut off, and not ended, would raise here.
        acknowledged = 1 + sum(poster.result() for poster in posters)
        assert read_ledger(store, "b").entries().counts.sum() == acknowledged
        assert {json.loads(line)["level"] for line in service.log.splitlines()} == {"info"}


def test_flags_come_before_variables_and_variables_before_the_file(tmp_path):
    config = tmp_path / "duelrank.toml"
    config.write_text(
        f'store = "{tmp_path}/file.db"\ntoken = "of-the-file"\nprivate = true\n'
        "[boards.b.views.default]\ntop = 3\n"
    )
    env = {"DUELRANK_TOKEN": "of-the-variable", "DUELRANK_PORT": "1", "DUELRANK_LOG_LEVEL": "debug"}
    with Service("--config", config, env=env, command="api") as api:
        assert api.http.get("/v1/boards/b/views/default").json()["top"] == 3
        stranger = {"Authorization": "Bearer of-the-file"}
        assert api.http.get("/v1/boards", headers=stranger).status_code == 401
        sent = run("simulate", "--url", api.url, "--events", 30, "--rate", 1000, env=env)
        assert sent.returncode == 0, sent.stderr
        top = invoke("top", "--board", "demo", "--config", str(config), "--format", "json")
        assert json.loads(top.stdout)["events"] == 30
        assert api.stop() == 0
        assert "of-the" not in api.log


def test_a_port_in_use_is_a_clear_error_that_leaves_nothing_behind(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run("serve", "--port", port, cwd=tmp_path)
    assert result.returncode == 1
    assert result.stderr == f"error: port {port} is in use; choose another with --port\n"
    assert not list(tmp_path.iterdir())


def test_demo_serves_a_moving_board_and_spares_the_configured_store(tmp_path):
    with Service(command="demo", env={"DUELRANK_STORE": str(tmp_path / "real.db")}) as demo:
        first = demo.ranking("demo", view="default:code")
        wait_until(lambda: demo.ranking("demo", view="default:code")["events"] > first["events"])
        assert demo.http.get("/v1/boards/demo/voters").json()["total"] == 12
        assert demo.stop() == 0
        assert demo.url in demo.output
    assert not list(tmp_path.iterdir())


def test_top_and_dead_letters_need_no_scheduler(store, store_location, tmp_path):
    events = [{**WIN, "tags": {"soil": "clay"}}, {"winner": "ash", "loser": "yew"}]
    with closing(Intake(store)) as intake:
        lines = [*map(json.dumps, events), "\x1b[2J"]
        intake.submit("b", "\n".join(lines).encode()).result()
    store.put_view("b", "default", ViewOptions(split="soil", hidden=("yew",)))
    place = ["--board", "b", "--store", store_location]
    table = invoke("top", *place).stdout
    assert ("ash" in table, "yew" in table) == (True, False)
    part = json.loads(invoke("top", *place, "--view", "default:clay", "--format", "json").stdout)
    assert [row["item"] for row in part["items"]] == ["oak", "elm"]
    [letter] = invoke("dead-letters", *place).stdout.splitlines()
    assert (letter.isprintable(), json.loads(letter)["payload"]) == (True, "\x1b[2J")
    absent = invoke("top", "--board", "b", "--store", str(tmp_path / "typo.db"))
    assert isinstance(absent.exception, Error)
    assert not (tmp_path / "typo.db").exists()


def test_a_real_prometheus_scrapes_every_role_of_a_cluster(redis_server, kafka, tmp_path):
    promtool, prometheus = (
        program(n, "apt-get install prometheus") for n in ("promtool", "prometheus")
    )
    source = ["--brokers", kafka.address, "--topic", f"simulated-{free_port()}"]
    sent = run("simulate", *source, "--events", 200, "--rate", 10_000)
    assert sent.returncode == 0, sent.stderr
    env = {"DUELRANK_STORE": redis_server.url, "DUELRANK_BOARD": "b"}
    with ExitStack() as stack:
        roles = [Service(env=env, command=role) for role in ("api", "schedule")]
        roles.append(Service(*source, env=env, command="consume"))
        targets = [f"127.0.0.1:{role.port}" for role in roles]
        job = {"job_name": "duelrank", "static_configs": [{"targets": targets}]}
        config = {"global": {"scrape_interval": "500ms"}, "scrape_configs": [job]}
        (tmp_path / "prometheus.yml").write_text(json.dumps(config))
        address = f"127.0.0.1:{free_port()}"
        flags = [f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/data"]
        server = subprocess.Popen([prometheus, *flags, f"--web.listen-address={address}"])
        stack.callback(server.wait)
        stack.callback(server.kill)
        with ThreadPoolExecutor() as pool:
            list(pool.map(stack.enter_context, roles))

        roles[0].ranking("b", events=200)  # What a board has when it is loaded has no delay.
        roles[0].post("b", [{**WIN, "event_id": 1}, {**WIN, "event_id": 1}, {}])
        roles[0].ranking("b", events=201)

        def scraped(query):
            with suppress(httpx.HTTPError):
                url = f"http://{address}/api/v1/query"
                answer = httpx.get(url, params={"query": query}, trust_env=False)
                return answer.raise_for_status().json()["data"]["result"]

        for query in [
            "sum(up) == 3",
            'duelrank_events_accepted_total{board="b",source="kafka"} == 200',
            'duelrank_events_accepted_total{board="b",source="http"} == 2',
            'duelrank_events_rejected_total{source="http"} == 1',
            "duelrank_events_duplicate_total == 1",
            "duelrank_consumer_lag_messages == 0",
            'duelrank_fit_converged{view="default"} == 1',
            "duelrank_event_to_board_seconds_count > 0",
        ]:
            wait_until(lambda query=query: scraped(query))
        for role in roles:
            metrics = role.http.get("/metrics").text
            check = subprocess.run([promtool, "check", "metrics"], input=metrics, text=True)
            assert (check.returncode, role.http.get("/readyz").status_code) == (0, 200)
        assert [role.stop() for role in roles] == [0, 0, 0]
