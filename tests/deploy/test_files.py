"""The deployment files, as far as they can be checked without running a container."""

import re
import shutil
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer.main
import yaml

from duelrank_service.cli import app
from tests.servers.service import environment
from tests.servers.support import program

ROOT = Path(__file__).parents[2]
PROMETHEUS = ROOT / "deploy" / "prometheus"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def succeeds(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def kustomize(folder, scratch):
    """Some builds of kubectl ask the current cluster for its version, so theirs is a dead port."""
    kubectl = program("kubectl", "install kubectl 1.22 or later")
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        server = f"http://127.0.0.1:{dead.getsockname()[1]}"
        config = {
            "current-context": "none",
            "contexts": [{"name": "none", "context": {"cluster": "none"}}],
            "clusters": [{"name": "none", "cluster": {"server": server}}],
        }
        (scratch / "config").write_text(yaml.safe_dump(config))
        variables = environment({"KUBECONFIG": str(scratch / "config")})
        return succeeds(kubectl, "kustomize", folder, env=variables)


@pytest.fixture
def compose(tmp_path):
    """Compose's `config`, in a folder without the developer's own .env."""
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    (tmp_path / "deploy").symlink_to(ROOT / "deploy")
    plugin = shutil.which("docker") and run("docker", "compose", "version").returncode == 0
    tool = ["docker", "compose"] if plugin else [program("docker-compose", "install Compose")]
    return lambda: run(*tool, "config", cwd=tmp_path, env=environment())


def test_compose_needs_the_token_that_the_documented_line_generates(compose, tmp_path):
    refusal = compose()
    assert refusal.returncode != 0
    assert "generate one" in refusal.stderr

    program("openssl", "install the package openssl")
    manual = (ROOT / "docs" / "deploy.md").read_text()
    [generate] = re.findall(r"^(.+); docker compose up", manual, re.MULTILINE)
    for _ in range(2):  # The second time keeps the token.
        succeeds("sh", "-c", generate, cwd=tmp_path)
    [token] = re.findall(r"DUELRANK_TOKEN=(\w{48})\n", (tmp_path / ".env").read_text())
    assert (tmp_path / ".env").stat().st_mode & 0o077 == 0

    services = yaml.safe_load(compose().stdout)["services"]
    assert [name for name, service in services.items() if token in str(service)] == ["api"]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert ["127.0.0.1" in str(port) for port in ports] == [True] * 3


def test_the_image_is_built_from_the_sources_alone():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = settings["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    needed = {"pyproject.toml", "constraints.txt", "LICENSE", settings["project"]["readme"]}
    rules = (ROOT / ".dockerignore").read_text().splitlines()
    admitted = {rule[1:] for rule in rules[rules.index("*") :] if rule.startswith("!")}
    assert admitted == needed | {package.split("/")[0] for package in packages}


def test_the_image_has_the_extra_of_every_message_format():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    formats = {path.stem for path in (ROOT / "consumers").glob("*/schemas/*.py")} & extras.keys()
    [installed] = re.findall(
        r'pip install .*"\.\[(.+)\]"', (ROOT / "deploy/Dockerfile").read_text()
    )
    assert set(installed.split(",")) == formats


def test_the_manifests_are_valid_and_set_what_their_commands_read(tmp_path):
    rendered = kustomize(ROOT / "deploy" / "kubernetes", tmp_path)
    (tmp_path / "all.yaml").write_text(rendered)
    validator = shutil.which("kubernetes-validate", path=Path(sys.executable).parent)
    succeeds(validator, "--strict", tmp_path / "all.yaml")

    documents = list(yaml.safe_load_all(rendered))
    maps = {each["metadata"]["name"]: each["data"] for each in documents if "data" in each}
    pods = [each["spec"]["template"] for each in documents if each["kind"] == "Deployment"]
    commands = typer.main.get_command(app).commands
    for pod in pods:
        [container] = pod["spec"]["containers"]
        given = {variable["name"] for variable in container["env"]}
        for source in container.get("envFrom", []):
            given |= maps[source["configMapRef"]["name"]].keys()
        assert given <= {flag.envvar for flag in commands[container["args"][0]].params}
        assert pod["spec"]["securityContext"]["runAsNonRoot"]
    services = [each["spec"] for each in documents if each["kind"] == "Service"]
    headless = [each for each in services if each.get("clusterIP") == "None"]
    assert len(pods) == 3
    assert [each["selector"] for each in headless] == [pod["metadata"]["labels"] for pod in pods]
    assert all(each["publishNotReadyAddresses"] for each in headless)
    [balanced] = [each for each in services if each not in headless]
    assert balanced["selector"] == pods[0]["metadata"]["labels"]
    assert "publishNotReadyAddresses" not in balanced


def test_every_alert_has_a_passing_case():
    promtool = program("promtool", "install the package prometheus")
    succeeds(promtool, "check", "config", PROMETHEUS / "prometheus.yml")
    succeeds(promtool, "test", "rules", PROMETHEUS / "alerts.test.yml")
    alerts = re.findall(r"alert: (\w+)", (PROMETHEUS / "alerts.yml").read_text())
    assert re.findall(r"alertname: (\w+)", (PROMETHEUS / "alerts.test.yml").read_text()) == alerts
