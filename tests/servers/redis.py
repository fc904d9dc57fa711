"""Real Redis servers and Clusters on free loopback ports, and stores on them.

A fixture's server is shared and emptied for each test. To break a server, use `own_redis` or
make your own: `with RedisServer(folder, appendonly="no") as server: ...`.
The variable TEST_REDIS chooses among the BUILDS.
"""

import os
import re
import signal
import subprocess
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from duelrank.storage import open_store
from tests.servers.support import TARGET, free_port, program, wait_until

SLOTS = 16_384
FIXTURES = {"redis": "redis_server", "cluster": "redis_cluster"}
BUILDS = {  # the program, and how to get it
    "system": ("redis-server", "apt-get install redis-server"),
    "redis": (TARGET / "redis" / "bin" / "redis-server", "run `make redis`"),
    "valkey": (TARGET / "valkey" / "bin" / "valkey-server", "run `make valkey`"),
}


class Running:
    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self.kill()


class RedisServer(Running):
    """Settings are those of redis.conf, with underscores. By default it survives `kill`.

    With `tls`, a certificate and its key, it speaks only TLS.
    """

    def __init__(self, folder, tls=None, build=None, **settings):
        self.program = program(*BUILDS[build or os.environ.get("TEST_REDIS", "system")])
        self.folder, self.port, self.process = Path(folder), free_port(), None
        self.folder.mkdir(parents=True, exist_ok=True)
        self.settings = {"appendonly": "yes", "appendfsync": "no", "save": "", **settings}
        options = {"password": settings.get("requirepass"), "retry": Retry(NoBackoff(), 0)}
        if tls:
            certificate, key = tls
            options |= {"ssl": True, "ssl_ca_certs": str(certificate)}
            self.settings |= {"port": 0, "tls_port": self.port, "tls_cluster": "yes"}
            self.settings |= {"tls_cert_file": certificate, "tls_key_file": key}
            self.settings |= {"tls_ca_cert_file": certificate, "tls_auth_clients": "no"}
        self._options = options
        self.move(self.port)

    def move(self, port):
        """Use this port from the next start."""
        self.port = port
        self.client = redis.Redis("127.0.0.1", port, protocol=2, **self._options)

    @property
    def nodes(self):
        return [self]

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}"

    def start(self):
        command = [self.program]
        place = {"bind": "127.0.0.1", "port": self.port, "dir": self.folder, "logfile": "log"}
        for name, value in {**place, **self.settings}.items():
            values = value if isinstance(value, tuple) else [value]
            command += ["--" + name.replace("_", "-"), *map(str, values)]
        self.process = subprocess.Popen(command)
        wait_until(self._answers)

    def kill(self):
        if self.process is not None:
            self.process.kill()
            self.process.wait()
        self.client.close()

    def restart(self):
        """Without an append-only file, this goes back in time to the last `client.save()`."""
        self.kill()
        self.start()

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def config(self, **settings):
        """Change settings until the next restart."""
        for name, value in settings.items():
            self.client.config_set(name.replace("_", "-"), value)

    def flush(self):
        self.client.flushall()

    def cluster(self, *words):
        return self.client.execute_command("CLUSTER", *words)

    @property
    def alive(self):
        return self.process is not None and self.process.poll() is None

    def _answers(self):
        assert self.alive, (self.folder / "log").read_text()
        with suppress(redis.ConnectionError):
            return self.client.ping()


class RedisCluster(Running):
    """Three primaries, with `replicas` each."""

    def __init__(self, folder, replicas=0, **settings):
        settings = {
            "cluster_enabled": "yes",
            "cluster_node_timeout": 2000,
            "cluster_replica_validity_factor": 0,
            "repl_diskless_sync_delay": 0,
            **settings,
        }
        self.nodes = [
            RedisServer(Path(folder) / str(k), cluster_port=free_port(), **settings)
            for k in range(3 * (1 + replicas))
        ]

    @property
    def url(self):
        return next(node.url for node in self.nodes if node.alive)

    @property
    def primaries(self):
        alive = (node for node in self.nodes if node.alive)
        return [node for node in alive if node.client.info("replication")["role"] == "master"]

    def start(self):
        for k, node in enumerate(self.nodes):
            node.start()
            node.cluster("SET-CONFIG-EPOCH", k + 1)
            if k < 3:
                node.cluster("ADDSLOTSRANGE", k * SLOTS // 3, (k + 1) * SLOTS // 3 - 1)
            for other in self.nodes[:k]:
                node.cluster("MEET", "127.0.0.1", other.port, other.settings["cluster_port"])
        self.settle()
        for k, node in enumerate(self.nodes[3:]):
            node.cluster("REPLICATE", self.nodes[k % 3].cluster("MYID"))
        self.settle()

    def settle(self):
        """Wait until the live nodes agree, serve every slot and have their replicas in step."""

        def settled():
            alive = [node for node in self.nodes if node.alive]
            ports, layouts = {node.port for node in alive}, set()
            for node in alive:
                nodes, slots = node.cluster("NODES"), node.cluster("SLOTS")
                if (
                    b"cluster_state:ok" not in node.cluster("INFO")
                    or b"handshake" in nodes
                    or nodes.count(b"\n") != len(self.nodes)
                    or node.client.info("replication").get("master_link_status") == "down"
                    or any(owner[1] not in ports for _, _, owner, *_ in slots)
                ):
                    return False
                roles = sorted(line.split()[:4:3] for line in nodes.splitlines())
                layouts.add(str([roles, [(low, owner[1]) for low, _, owner, *_ in slots]]))
            return len(layouts) == 1

        wait_until(settled)

    def deliver(self):
        """Wait until every node has had what was published so far. The bus keeps their order."""
        for node in self.nodes:
            with node.client.pubsub() as subscription:
                subscription.subscribe(channel := f"delivered {node.port}")
                wait_until(subscription.get_message)
                for sender in self.nodes:
                    sender.client.publish(channel, "")
                    wait_until(subscription.get_message)

    def owner(self, board):
        """The primary that holds a board. The board `_` stands for the store's shared keys."""
        node = self.primaries[0]
        slot = node.cluster("KEYSLOT", board)
        [port] = [at[1] for low, high, at, *_ in node.cluster("SLOTS") if low <= slot <= high]
        return next(node for node in self.nodes if node.port == port)

    def fail_over(self, board):
        """Kill a board's primary and wait for its replica. Returns the dead node, to `start`."""
        dead = self.owner(board)
        dead.kill()
        self.settle()
        return dead

    def move(self):
        """Start every node again on a new port. They still find each other by their bus."""
        self.kill()
        for node in self.nodes:
            node.move(free_port())
            node.start()
        self.settle()

    def reshard(self, board):
        """Move a board's slot to another primary, a key at a time."""
        source, primaries = self.owner(board), self.primaries
        target = next(node for node in primaries if node is not source)
        slot, target_id = source.cluster("KEYSLOT", board), target.cluster("MYID")
        target.cluster("SETSLOT", slot, "IMPORTING", source.cluster("MYID"))
        source.cluster("SETSLOT", slot, "MIGRATING", target_id)
        while found := source.cluster("GETKEYSINSLOT", slot, 1):
            source.client.migrate("127.0.0.1", target.port, found, 0, 30_000, replace=True)
        for node in dict.fromkeys([target, source, *primaries]):
            node.cluster("SETSLOT", slot, "NODE", target_id)
        self.settle()

    def config(self, **settings):
        for node in self.nodes:
            node.config(**settings)

    def flush(self):
        for node in self.primaries:
            node.flush()

    def kill(self):
        for node in self.nodes:
            node.kill()


def admit(server, command=None):
    """Run an ACL SETUSER on every node, by default the manual's. Returns that user's URL."""
    manual = Path(__file__).parents[2] / "docs" / "operations.md"
    words = (command or re.search("^ACL SETUSER .*", manual.read_text(), re.MULTILINE)[0]).split()
    for node in server.nodes:
        node.client.execute_command(*words)
        node.settings["user"] = tuple(words[2:])  # for its next start
    return server.url.replace("//", f"//{words[2]}:PASSWORD@")


@pytest.fixture(scope="session")
def shared_redis(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="session")
def shared_cluster(tmp_path_factory):
    with RedisCluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def redis_server(shared_redis):
    shared_redis.flush()
    return shared_redis


@pytest.fixture
def redis_cluster(shared_cluster):
    shared_cluster.flush()
    return shared_cluster


@pytest.fixture
def own_redis(tmp_path_factory):
    """Start a server with the given settings, for this test alone."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(
            RedisServer(tmp_path_factory.mktemp("redis"), **settings)
        )


@pytest.fixture(params=["sqlite", "redis"])
def store_location(request, tmp_path):
    """An empty store of each kind. Parametrize it indirectly to add "cluster"."""
    if request.param == "sqlite":
        return str(tmp_path / "duelrank.db")
    return request.getfixturevalue(FIXTURES[request.param]).url


@pytest.fixture
def store(store_location, request):
    """On Redis it has just the permissions that the manual lists, so every test checks them."""
    for server in map(request.getfixturevalue, set(request.fixturenames) & {*FIXTURES.values()}):
        if server.url == store_location:
            store_location = admit(server)
    with closing(open_store(store_location)) as opened:
        yield opened
