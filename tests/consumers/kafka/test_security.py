"""SASL and TLS against a real broker, with every log level on."""

import logging
import subprocess

import pytest
from kafka.admin import ScramMechanism, UserScramCredentialUpsertion

from duelrank.errors import OptionError
from duelrank_consumers.kafka.clients import SourceError
from tests.consumers.kafka.reading import await_wins, consuming, failure, win
from tests.servers import support
from tests.servers.kafka import Kafka

SECRET = "correct-horse"
USER = {"sasl_username": "ann", "sasl_password": SECRET}
CLIENT = {"tls_cert": "cert.pem", "tls_key": "locked.pem", "tls_key_password": SECRET}
TRUST = {"tls_ca": "cert.pem"}
JAAS = "org.apache.kafka.common.security."


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """One self-signed certificate, which serves as the authority, the broker and the client."""
    folder, openssl = tmp_path_factory.mktemp("keys"), support.program("openssl", "install it")
    for command in (
        "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -addext keyUsage=digitalSignature,keyCertSign",
        f"pkey -in key.pem -aes256 -passout pass:{SECRET} -out locked.pem",
    ):
        subprocess.run([openssl, *command.split()], cwd=folder, check=True, capture_output=True)
    both = (folder / "key.pem").read_text() + (folder / "cert.pem").read_text()
    (folder / "broker.pem").write_text(both)
    return folder


@pytest.fixture(scope="module")
def broker(keys):
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": keys / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": keys / "cert.pem",
        "ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
    }
    for listener in ("sasl_ssl", "sasl_plaintext"):
        for mechanism, module in (
            ("plain", f'plain.PlainLoginModule required user_ann="{SECRET}";'),
            ("scram-sha-512", "scram.ScramLoginModule required;"),
        ):
            properties[f"listener.name.{listener}.{mechanism}.sasl.jaas.config"] = JAAS + module
    with Kafka(keys / "kafka", ["SSL", "SASL_SSL", "SASL_PLAINTEXT"], properties) as kafka:
        with kafka.admin() as admin:
            user = UserScramCredentialUpsertion("ann", ScramMechanism.SCRAM_SHA_512, SECRET)
            admin.alter_user_scram_credentials([user])
        kafka.send(kafka.create_topic(name="votes"), [win()])
        yield kafka


@pytest.fixture(autouse=True)
def secrets_stay_out_of_logs(keys, caplog, monkeypatch):
    monkeypatch.chdir(keys)
    caplog.set_level(logging.NOTSET, "kafka")
    caplog.set_level(logging.DEBUG)
    yield
    assert not [record for record in caplog.get_records("call") if SECRET in record.getMessage()]


@pytest.mark.parametrize(
    ("listener", "settings"),
    [
        ("SSL", TRUST | CLIENT),
        ("SASL_SSL", TRUST | USER),
        ("SASL_SSL", TRUST | USER | {"sasl_mechanism": "SCRAM-SHA-512"}),
        ("SASL_PLAINTEXT", USER | {"tls": False}),
    ],
)
def test_each_way_of_signing_in_reads_the_topic(store, broker, listener, settings):
    with consuming(store, broker.addresses[listener], "votes", **settings):
        await_wins(store, "votes", oak=1)


@pytest.mark.parametrize(
    ("listener", "settings", "message"),
    [
        ("SASL_SSL", TRUST | USER | {"sasl_password": SECRET + "!"}, "sasl_password"),
        ("SASL_SSL", USER, "certificate verify failed"),
        ("SSL", TRUST, "over TLS"),
        ("SASL_SSL", {}, "without TLS"),
    ],
    ids=["wrong password", "untrusted broker", "no client certificate", "no TLS"],
)
def test_a_refusal_says_what_to_check(store, broker, listener, settings, message):
    error = failure(store, broker.addresses[listener], "votes", connect_timeout=0.5, **settings)
    assert isinstance(error, SourceError)
    assert message in str(error)
    assert SECRET not in str(error)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tls_ca": "absent.pem"}, "cannot load tls_ca"),
        (CLIENT | {"tls_key_password": SECRET + "!"}, "cannot load the client certificate"),
        (CLIENT | {"tls_key_password": None}, "cannot load the client certificate"),
    ],
)
def test_files_that_cannot_be_loaded_are_named(store, broker, settings, message):
    error = failure(store, broker.addresses["SSL"], "votes", **settings)
    assert isinstance(error, OptionError)
    assert message in str(error)
    assert SECRET not in str(error)
