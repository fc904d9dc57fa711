import pytest
from rich.pretty import pretty_repr

from duelrank.errors import OptionError
from duelrank_consumers.kafka.settings import KafkaSettings


def settings(**given):
    return KafkaSettings.parse({"brokers": "127.0.0.1:9092", "topic": "votes", **given})


@pytest.mark.parametrize("brokers", ["one:1, [::1]:2", ["one:1", "[::1]:2"]])
def test_brokers_are_a_list_or_text_with_commas(brokers):
    assert settings(brokers=brokers).addresses == ["one:1", "[::1]:2"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"brokers": ""}, "HOST:PORT"),
        ({"brokers": "one:99999"}, "HOST:PORT"),
        ({"brokers": "kafka://ann:hunter2@one:1"}, "HOST:PORT"),
        ({"topic": "a b"}, "cannot name a topic"),
        ({"sasl_password": "hunter2"}, "needs both"),
        ({"sasl_mechanism": "SCRAM-SHA-256"}, "needs both"),
        ({"tls_key": "key.pem"}, "needs tls_cert"),
        ({"tls": False, "tls_ca": "ca.pem"}, "tls is off"),
    ],
)
def test_bad_settings_are_refused_without_their_secrets(given, message):
    with pytest.raises(OptionError, match=message) as refusal:
        settings(**given)
    assert "hunter2" not in str(refusal.value)


def test_a_password_turns_tls_on_and_is_never_shown():
    signed = settings(sasl_username="ann", sasl_password="hunter2")
    assert signed.encrypted
    assert not settings().encrypted
    assert "hunter2" not in f"{signed} {signed!r} {pretty_repr(signed)}"
