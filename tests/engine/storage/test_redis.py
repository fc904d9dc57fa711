import subprocess
import traceback
from contextlib import closing, suppress
from threading import Event

import pytest

from duelrank.options import BoardSettings
from duelrank.storage import open_store
from duelrank.storage.errors import StoreError, Unavailable
from duelrank.storage.format import FormatError
from duelrank.storage.log import Commit
from duelrank.storage.publications import Head
from tests.faults.relay import Relay
from tests.servers.redis import RedisCluster, RedisServer, admit
from tests.servers.service import Service
from tests.servers.support import program, wait_until

SECRET = "hunter" + "2"


def refusal(url):
    """All that a log could show of the error."""
    with pytest.raises(StoreError) as caught:
        open_store(url)
    text = "".join(traceback.format_exception(caught.value))
    assert SECRET not in text
    return text


def test_other_programs_can_read_the_ranking(redis_server):
    client = redis_server.client
    with open_store(redis_server.url) as store, client.pubsub() as subscription:
        subscription.subscribe("duelrank:{b}:updates")
        wait_until(subscription.get_message)
        store.create("b", BoardSettings())
        lease = store.acquire("b", "me", [])
        store.publish(lease, "v", Head(b"1", [("gone", 2000.0)]), {})
        store.publish(lease, "v", Head(b"2", [("oak", 1100.123456789), ("elm", 900.0)]), {})
        assert client.get("duelrank:{b}:ranking:v") == b"2"
        top = client.zrange("duelrank:{b}:top:v", 0, -1, desc=True, withscores=True)
        assert top == [(b"oak", 1100.123456789), (b"elm", 900.0)]
        assert wait_until(subscription.get_message)["data"] == b"v"
        store.commit("b", Commit("1", b"delta"))
        store.delete("b")
        assert client.keys() == [b"duelrank:{_}:format"]


def test_a_commit_is_one_command(redis_server):
    with open_store(redis_server.url) as store:
        store.create("b", BoardSettings())
        store.commit("b", Commit("1", b"delta"))
        before = redis_server.client.info("stats")["total_writes_processed"]
        store.commit("b", Commit("2", b"delta"))
        # The other reply is that of the first INFO.
        assert redis_server.client.info("stats")["total_writes_processed"] == before + 2


@pytest.mark.parametrize("policy", ["allkeys-lru", "volatile-ttl"])
def test_an_evicting_redis_is_refused_even_when_trusted(own_redis, policy):
    with pytest.raises(StoreError, match=f"maxmemory-policy to noeviction, not {policy}"):
        open_store(own_redis(maxmemory_policy=policy).url, trust_redis=True)


def test_every_node_of_a_cluster_is_checked(redis_cluster):
    redis_cluster.nodes[2].config(maxmemory_policy="allkeys-lru")
    try:
        assert "noeviction" in refusal(redis_cluster.url)
    finally:
        redis_cluster.config(maxmemory_policy="noeviction")


def test_durability_needs_the_append_only_file(own_redis):
    server = own_redis(appendonly="no")
    with open_store(server.url) as store:
        with pytest.raises(StoreError, match="appendonly to yes"):
            store.check_durable()
        server.config(appendonly="yes")
        store.check_durable()


def test_hidden_settings_must_be_vouched_for(own_redis):
    server = own_redis(rename_command=("CONFIG", ""))
    assert "--trust-redis" in refusal(server.url)
    with open_store(server.url, trust_redis=True) as store:
        store.check_durable()


def test_a_newer_format_is_refused_untouched(redis_server):
    redis_server.client.set("duelrank:{_}:format", 3)
    with pytest.raises(FormatError, match="upgrade"):
        open_store(redis_server.url)
    assert redis_server.client.dbsize() == 1


def test_errors_never_show_the_password(own_redis):
    server = own_redis(requirepass="right")
    at = f"127.0.0.1:{server.port}"
    assert "refused the user or password" in refusal(f"redis://:{SECRET}@{at}")
    assert "refused the user or password" in refusal(f"redis://{at}")
    assert "percent-encoded" in refusal(f"redis://:{SECRET}/x@{at}")
    assert "percent-encoded" in refusal(f"redis://:{SECRET}@{at}?socket_timeout={SECRET}")
    assert "percent-encoded" in refusal(f"redis://:right@{at}?{SECRET}=1")
    assert "redis://" in refusal(f"reddis://:{SECRET}@{at}")
    server.kill()
    assert f"Redis at {at} is unavailable" in refusal(f"redis://:{SECRET}@{at}")


def test_a_listener_hears_of_an_outage(own_redis):
    server = own_redis()
    with open_store(server.url) as store:
        store.create("b", BoardSettings())
        changes = store.changes(Event())
        assert next(changes) == "b"
        server.kill()
        with pytest.raises(Unavailable):
            next(changes)


def test_a_cluster_with_tls_and_a_password(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    command = [program("openssl", "apt-get install openssl"), *request.split()]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    with RedisCluster(tmp_path, tls=(certificate, key), requirepass=f"{SECRET}/@") as cluster:
        url = f"rediss://:{SECRET}%2F%40@127.0.0.1:{cluster.nodes[0].port}"
        assert "certificate" in refusal(url)
        with open_store(f"{url}?ssl_ca_certs={certificate}") as store:
            for board in "abc":
                store.create(board, BoardSettings())
                store.commit(board, Commit("1", b"delta"))
            assert [store.status(board).log_deltas for board in "abc"] == [1, 1, 1]
            assert next(store.changes(Event())) == "a"


@pytest.mark.parametrize("kind", [RedisServer, RedisCluster])
def test_valkey_is_known_for_one_server_or_a_cluster(tmp_path, kind):
    with kind(tmp_path, build="valkey") as server, open_store(server.url) as store:
        for board in "abc":  # one on each node
            store.create(board, BoardSettings())
        assert store.boards() == list("abc")


def test_a_cluster_is_known_without_keyslot_or_info(redis_cluster):
    url = admit(redis_cluster, "ACL SETUSER narrow on >PASSWORD ~* &* +@all -cluster|keyslot -info")
    with open_store(url) as store:
        for board in "abc":
            store.create(board, BoardSettings())
        assert store.boards() == list("abc")


def test_a_cluster_is_found_again_when_every_node_has_moved(tmp_path):
    """The relay stands for a host name that follows a node."""

    def hears():
        with suppress(Unavailable):
            return next(listener.changes(Event())) == "a"

    with RedisCluster(tmp_path) as cluster, closing(Relay(cluster.nodes[0].port)) as name:
        url = f"redis://127.0.0.1:{name.port}"
        with open_store(url) as listener, Service("--store", url, command="api") as api:
            listener.create("a", BoardSettings())
            assert api.http.get("/readyz").status_code == 200
            cluster.move()
            assert api.http.get("/readyz").status_code == 503
            assert not hears()
            name.target = "127.0.0.1", cluster.nodes[0].port
            wait_until(lambda: api.http.get("/readyz").status_code == 200)
            assert api.http.get("/v1/boards/a").status_code == 200
            wait_until(hears)


@pytest.mark.parametrize("store_location", ["redis", "cluster"], indirect=True)
def test_the_manuals_user_reaches_only_duelranks_keys(store):
    """That user also runs the contract suite, and the consumers and schedulers of tests/faults."""
    store.check_durable()
    with pytest.raises(StoreError, match="permissions"):
        store._call("GET", "other")


def test_the_manuals_user_can_serve(redis_server):
    with Service("--store", admit(redis_server) + "/1") as service:
        service.post("b", [{"winner": "oak", "loser": "elm"}])
        assert service.ranking("b", 1)["version"]
        assert service.http.get("/readyz").status_code == 200
        assert service.stop() == 0
