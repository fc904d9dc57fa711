"""The compose file's own commands and settings, as local processes under a real Prometheus."""

import json
import math
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
import yaml

from tests.servers.redis import RedisServer
from tests.servers.service import Service, command, environment
from tests.servers.support import free_port, program, wait_until

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
DASHBOARD = json.loads((DEPLOY / "grafana" / "dashboards" / "duelrank.json").read_text())
HOW = "install the package prometheus"


@contextmanager
def running(arguments, **options):
    with subprocess.Popen(arguments, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def flags(name):
    """A service's flags that have values."""
    return dict(re.findall(r"--([\w-]+) (?!--)(\S+)", SERVICES[name]["command"]))


def localized(name, addresses):
    """A service's arguments and variables, with local addresses and a token."""

    def local(text):
        for inside, outside in addresses.items():
            text = text.replace(inside, outside)
        return re.sub(r"\$\{DUELRANK_TOKEN:.*\}", "secret", text)

    service = SERVICES[name]
    variables = {key: local(value) for key, value in service["environment"].items() if value}
    return shlex.split(local(service["command"])), variables


@contextmanager
def prometheus(folder, roles):
    """The shipped configuration, with each name that DNS would resolve replaced by its replicas."""
    config = yaml.safe_load((DEPLOY / "prometheus" / "prometheus.yml").read_text())
    config["global"]["scrape_interval"] = "1s"
    config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
    for job in config["scrape_configs"]:
        [lookup] = job.pop("dns_sd_configs")
        [name] = lookup["names"]
        assert str(lookup["port"]) == SERVICES[name]["environment"]["DUELRANK_PORT"]
        job["static_configs"] = [{"targets": [f"127.0.0.1:{role.port}" for role in roles[name]]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"
    arguments = [
        program("prometheus", HOW),
        f"--config.file={folder / 'prometheus.yml'}",
        f"--storage.tsdb.path={folder / 'series'}",
        f"--web.listen-address={address}",
        "--log.level=warn",
    ]
    with running(arguments), httpx.Client(base_url=f"http://{address}", trust_env=False) as http:

        def query(expression):
            with suppress(httpx.TransportError):
                answer = http.get("/api/v1/query", params={"query": expression})
                assert answer.status_code in (200, 503), answer.text
                found = answer.json()["data"]["result"] if answer.is_success else []
                return [each for each in found if math.isfinite(float(each["value"][1]))]

        yield query


@pytest.fixture(scope="module")
def stack(kafka, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    kafka.create_topic(int(flags("topic")["partitions"]), flags("topic")["topic"])
    with ExitStack() as started:
        redis = started.enter_context(RedisServer(folder / "redis", **flags("redis")))
        addresses = {
            "redis://redis:6379": redis.url,
            "kafka:9092": kafka.address,
            "0.0.0.0": "127.0.0.1",
        }
        roles = {}
        for name in ("api", "scheduler", "consumer"):
            (role, *arguments), variables = localized(name, addresses)
            replicas = range(SERVICES[name].get("deploy", {}).get("replicas", 1))
            roles[name] = [Service(*arguments, env=variables, command=role) for _ in replicas]
        query = started.enter_context(prometheus(folder, roles))
        arguments, variables = localized("producer", addresses)
        started.enter_context(running(command(*arguments), env=environment(variables)))
        processes = [process for replicas in roles.values() for process in replicas]
        with ThreadPoolExecutor() as pool:
            list(pool.map(started.enter_context, processes))
        [api], board = roles["api"], flags("consumer")["board"]
        wait_until(lambda: api.ranking(board)["events"] > 500, 180)
        yield SimpleNamespace(api=api, board=board, processes=processes, query=query)


def test_simulated_events_reach_the_api_through_kafka_and_redis(stack):
    assert len(stack.api.ranking(stack.board)["items"]) == 10
    assert [each.http.get("/readyz").status_code for each in stack.processes] == [200] * 4
    event, route = {"winner": "oak", "loser": "elm"}, f"{stack.api.url}/v1/boards/trees/events"
    assert httpx.post(route, json=event, trust_env=False).status_code == 401
    stack.api.post("trees", [event])
    assert stack.api.ranking("trees", 1)["items"][0]["item"] == "oak"


def test_every_role_is_scraped_and_passes_promtool(stack):
    wait_until(lambda: len(stack.query("up == 1") or ()) == len(stack.processes))
    for process in stack.processes:
        metrics = process.http.get("/metrics").raise_for_status().content
        check = [program("promtool", HOW), "check", "metrics"]
        result = subprocess.run(check, input=metrics, capture_output=True, check=False)
        assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    "target",
    [target for panel in DASHBOARD["panels"] for target in panel.get("targets", [])],
    ids=lambda target: re.search(r"\w+(?=\{)", target["expr"])[0],
)
def test_a_dashboard_query_has_data_and_the_labels_of_its_legend(stack, target):
    expression = target["expr"].replace("$board", stack.board).replace("$__rate_interval", "1m")
    found = wait_until(lambda: stack.query(expression))
    assert set(re.findall(r"\{\{(\w+)\}\}", target["legendFormat"])) <= found[0]["metric"].keys()


def test_alerts_and_the_board_picker_read_metrics_that_exist(stack):
    [group] = yaml.safe_load((DEPLOY / "prometheus" / "alerts.yml").read_text())["groups"]
    text = str([rule["expr"] for rule in group["rules"]]) + str(DASHBOARD["templating"])
    for selector in set(re.findall(r"\b(?:duelrank_|process_|up\b)\w*(?:\{.*?\})?", text)):
        wait_until(lambda selector=selector: stack.query(selector))
