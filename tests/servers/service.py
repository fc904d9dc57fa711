"""A real duelrank process on loopback."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from tests.servers.support import free_port, wait_until


def command(*arguments):
    return [sys.executable, "-m", "duelrank_service", *map(str, arguments)]


def environment(more=None):
    """This process's variables, less any that would configure duelrank."""
    own = {name: value for name, value in os.environ.items() if not name.startswith("DUELRANK_")}
    return own | (more or {})


class Service:
    """`duelrank serve`, or another role, in a temporary folder that holds its default store.

    It keeps its port and its folder across restarts. `http` sends the token, if `env` has one.
    """

    def __init__(self, *arguments, env=None, command="serve"):
        self._temporary = TemporaryDirectory(prefix="duelrank-")
        self.folder, self.port = Path(self._temporary.name), free_port()
        self._arguments, self._env = [command, "--port", self.port, *arguments], environment(env)
        self.url, self.process = f"http://127.0.0.1:{self.port}", None
        token = self._env.get("DUELRANK_TOKEN")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)  # Its workers write to the folder too.
            self.process.wait()
        self.http.close()
        self._temporary.cleanup()

    def start(self):
        with (self.folder / "log").open("ab") as log, (self.folder / "out").open("ab") as out:
            self.process = subprocess.Popen(
                command(*self._arguments),
                env=self._env,
                cwd=self.folder,
                stdout=out,
                stderr=log,
                process_group=0,
            )
        wait_until(self._answers, 120)
        return self

    def stop(self):
        """Send SIGTERM, and return the exit code."""
        self.process.terminate()
        return self.process.wait(120)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def workers(self):
        """The id of the latest process that was started under each worker's number."""
        entries = [json.loads(line) for line in self.log.splitlines() if "started a worker" in line]
        return {entry["worker"]: entry["pid"] for entry in entries}

    @property
    def output(self):
        return (self.folder / "out").read_text()

    def post(self, board, events):
        body = "\n".join(json.dumps(event) for event in events)
        return self.http.post(f"/v1/boards/{board}/events", content=body).raise_for_status().json()

    def ranking(self, board, events=None, **query):
        """Wait for a published ranking: any, or one that counts exactly so many events."""

        def published():
            assert self.process.poll() is None, self.log
            document = self.http.get(f"/v1/boards/{board}/ranking", params=query).json()
            return document.get("version") and events in (None, document["events"]) and document

        return wait_until(published, 180)

    def _answers(self):
        assert self.process.poll() is None, self.log
        try:
            return self.http.get("/healthz").is_success
        except httpx.TransportError:
            return False


def server_sent(response):
    """Yield the kind and the data of each event in a streamed response."""
    kind = None
    for line in response.iter_lines():
        if line.startswith("event: "):
            kind = line.removeprefix("event: ")
        elif line.startswith("data: "):
            yield kind, json.loads(line.removeprefix("data: "))
