"""The connection to a Redis server or Cluster, with its errors in the store's terms."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from hashlib import sha1
from importlib.resources import files
from threading import Event
from typing import Any
from urllib.parse import urlsplit

from redis import Redis, RedisCluster, exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry

from duelrank.storage.errors import StoreError, Unavailable, refusal
from duelrank.storage.format import FORMAT, newer

POLL_SECONDS = 0.1  # how soon a listener notices a stop
PING_POLLS = 50

_BAD_URL = (
    "the Redis URL cannot be read: write redis[s]://[USER:PASSWORD@]HOST[:PORT][/DB][?OPTIONS], "
    "with special characters in the password percent-encoded"
)
_PASSING_CODES = ("BUSY", "MISCONF", "NOREPLICAS")
_PASSING = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.ClusterError,
    exceptions.RedisClusterException,
    exceptions.AskError,
    exceptions.TryAgainError,
    exceptions.ReadOnlyError,
    exceptions.InvalidResponse,
    OSError,
)


class OutOfMemory(Unavailable):
    """Redis is at its maxmemory."""


class Outdated(StoreError):
    """A script that writes met format 1, and did nothing."""


def _read_scripts() -> dict[str, tuple[str, str]]:
    text = files(__package__).joinpath("scripts.lua").read_text()
    prelude, *parts = re.split(r"^--- (\w+) ?(.*)$", text, flags=re.MULTILINE)
    scripts = {}
    for name, flags, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        writes = "no-writes" not in flags and not name.startswith("migrate")
        facts = f"local FORMAT, NEEDS_MIGRATION = {FORMAT}, {str(writes).lower()}"
        source = f"#!lua flags={flags}\n{facts}\n{prelude}{body}"
        scripts[name] = source, sha1(source.encode(), usedforsecurity=False).hexdigest()
    return scripts


_SCRIPTS = _read_scripts()


class Server:
    """No error from here repeats the URL or chains another error, for either may hold a secret."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            # An unescaped / ? or # in a password would turn its start into the host and port.
            if not parts.hostname or "@" in parts.path + parts.query + parts.fragment:
                raise StoreError(_BAD_URL)
            if not re.fullmatch(r"/?\d*", parts.path):
                raise StoreError(_BAD_URL)
            self.address = f"{parts.hostname}:{parts.port or 6379}"
            with self.translated():
                self._client: Any = _connect(url)
            self.clustered = isinstance(self._client, RedisCluster)
        except (ValueError, TypeError):
            raise StoreError(_BAD_URL) from None

    def call(self, *command: object) -> Any:
        with self.translated():
            return self._client.execute_command(*command)

    def run(self, script: str, keys: Sequence[str], args: Iterable[object], board: str = "") -> Any:
        source, digest = _SCRIPTS[script]
        given = len(keys), *keys, *args
        with self.translated(board):
            try:
                return self._client.execute_command("EVALSHA", digest, *given)
            except exceptions.NoScriptError:
                return self._client.execute_command("EVAL", source, *given)

    def publish(self, channel: str, message: str) -> None:
        with self.translated():
            self._client.publish(channel, message)

    def listen(self, channel: str, stop: Event, first: Callable[[], list[str]]) -> Iterator[str]:
        """Yield `first()` each time that the subscription begins, and then its messages."""
        self.call("EXISTS", channel)  # A subscription alone never learns that its node has moved.
        with self.translated(), closing(self._client.pubsub()) as subscription:
            subscription.subscribe(channel)
            silent = 0
            while not stop.is_set():
                message = subscription.get_message(timeout=POLL_SECONDS)
                silent = 0 if message else silent + 1
                if silent == PING_POLLS:
                    subscription.execute_command("PING")
                elif silent > 2 * PING_POLLS:
                    raise exceptions.TimeoutError("it has stopped answering")
                elif message and message["type"] == "subscribe":
                    yield from first()
                elif message and message["type"] == "message":
                    yield message["data"].decode(errors="replace")

    def setting(self, name: str) -> set[str] | None:
        """Its values on all nodes, or None if one of them hides it."""
        nodes = [(self._client, True)]
        if self.clustered:
            nodes = [
                (self._client.get_redis_connection(node), node.server_type == "primary")
                for node in self._client.get_nodes()
            ]
        values = set()
        with self.translated():
            for node, primary in nodes:
                try:
                    values.add(node.config_get(name)[name])
                except (exceptions.ResponseError, KeyError):
                    return None
                except (exceptions.ConnectionError, exceptions.TimeoutError):
                    if primary:
                        self._client.ping()  # A Cluster learns here that the node was replaced.
                        raise
        return values

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def translated(self, board: str = "") -> Iterator[None]:
        try:
            yield
        except (exceptions.RedisError, exceptions.RedisClusterException, OSError) as error:
            raise self._translate(error, board) from None

    def _translate(self, error: Exception, board: str) -> Exception:
        redis, text = f"Redis at {self.address}", str(error)
        code, _, rest = text.partition(" ")
        if code == "REFUSED":
            reason: Any = rest
            return refusal(reason, board)
        if code == "FORMAT":
            return newer(int(rest)) if int(rest) > FORMAT else Outdated(f"{redis} is in format 1")
        if isinstance(error, exceptions.AuthenticationError):
            return StoreError(f"{redis} refused the user or password; check the store's URL")
        if isinstance(error, exceptions.OutOfMemoryError):
            return OutOfMemory(f"{redis} is out of memory; raise its maxmemory")
        if isinstance(error, exceptions.ReadOnlyError) and not self.clustered:
            self._client.connection_pool.disconnect(inuse_connections=False)  # It failed over.
        if isinstance(error, _PASSING) or code in _PASSING_CODES:
            return Unavailable(f"{redis} is unavailable: {text}")
        # The reply to an unknown command repeats its arguments.
        return StoreError(f"{redis} refused: {text.partition(', with args')[0]}")


def _connect(url: str) -> Any:
    # The client's own retries would hide an outage, after which Redis may have gone back in time.
    options: Any = {"protocol": 2, "retry": Retry(NoBackoff(), 0), "max_connections": 10_000}
    single: Any = Redis.from_url(url, **options)
    greeting = single.execute_command("HELLO", 2)  # Unlike INFO and CLUSTER, no ACL denies it.
    if dict(zip(greeting[::2], greeting[1::2], strict=True)).get(b"mode") != b"cluster":
        return single
    single.close()
    # By default the client forgets the URL's host, which alone leads to nodes that have all moved.
    return RedisCluster.from_url(
        url, require_full_coverage=False, dynamic_startup_nodes=False, **options
    )
